"""Lists the kinds of value that count as plain data, each with the codec that takes it across the wire.

None, bools, short integers, floats, text and arrays of a plain dtype need no codec. Everything else is split
into those. Copies (values.py) and messages (wire.py) both go by this table.
"""

from __future__ import annotations

import sys
from fractions import Fraction
from functools import lru_cache
from types import BuiltinFunctionType, ClassMethodDescriptorType, MethodDescriptorType
from typing import Any

import numpy as np

from autograder.runner.codecs import arrays, frames, standard
from autograder.runner.codecs.codec import Codec, Conversion

__all__ = ["BY_NAME", "SHORT", "Codec", "find", "has_own_methods", "is_long_key", "kind_of"]

SHORT = 1 << 64  # an integer below this size needs no codec
MAX_KEY_BITS = 1 << 14

# By package and class, so that no library is imported to look for its types.
_TABLE = standard.TABLE | arrays.TABLE | frames.TABLE
BY_NAME = {
    codec.name: codec
    for codec in (*_TABLE.values(), standard.LONG_INTEGER, arrays.OBJECTS)
    if isinstance(codec, Codec)
}

_LIBRARIES = frozenset([*sys.stdlib_module_names, "numpy", "pandas", "torch"])
_BUILT_IN_METHODS = BuiltinFunctionType, ClassMethodDescriptorType, MethodDescriptorType


def find(value: Any) -> Codec | Conversion | None:
    """Find the codec or conversion for a value that needs one, or None if it is not plain data."""
    kind: type = type(value)
    if kind is np.ndarray:
        return arrays.find(value.dtype)
    if kind is int:
        return standard.LONG_INTEGER
    found = _find_by_type(kind)
    return frames.find_categorical(value) if found is frames.CATEGORICAL else found


@lru_cache(maxsize=256)
def _find_by_type(kind: type) -> Codec | Conversion | None:
    names = (f"{_package(base)}.{base.__name__}" for base in kind.__mro__)
    return next((_TABLE[name] for name in names if name in _TABLE), None)


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def kind_of(value: Any) -> str:
    """Name the kind of a value that is not plain data, for a message."""
    return f"array of {value.dtype}" if type(value) is np.ndarray else type(value).__name__


@lru_cache(maxsize=256)
def has_own_methods(kind: type) -> bool:
    """Whether a class has public methods that are not a library's, as `class Stack(list)` with a `push`."""
    return any(
        (callable(member) or isinstance(member, property | classmethod))
        and not isinstance(member, _BUILT_IN_METHODS)
        for base in kind.__mro__
        if not _is_from_library(base)
        for name, member in vars(base).items()
        if not name.startswith("_")
    )


def _is_from_library(kind: type) -> bool:
    """Whether a library defines a class. One that `exec` made only claims to be from builtins."""
    return _package(kind) in _LIBRARIES and hasattr(sys.modules.get(kind.__module__), kind.__name__)


def is_long_key(key: Any) -> bool:
    """Whether a key holds so long an integer that comparing it with a Decimal would take a while."""
    kind = type(key)
    if kind is tuple or kind is frozenset:
        return any(map(is_long_key, key))
    if kind is Fraction:
        return is_long_key(key.as_integer_ratio())
    return kind is int and key.bit_length() > MAX_KEY_BITS
