"""The format on the pipes: a JSON tree, then the bytes of its arrays.

The grader decodes what a student's process wrote, so only numbers, text, arrays and containers of
them can be expressed, and sizes are capped before anything is allocated.
"""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

MAX_TREE_BYTES = 1 << 20
MAX_ARRAY_BYTES = 32 << 20
MAX_DEPTH = 12

_SCALARS = frozenset([type(None), bool, int, float, str])
_SIZES = struct.Struct("<II")
_DTYPES = {dtype.str: dtype for dtype in map(np.dtype, "?bBhHiIqQefd")}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


class WireError(Exception):
    """Bytes that are not a message."""


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data, such as an object that equals everything."""

    kind: str


@dataclass(frozen=True)
class Callback:
    """Stands for a function that stays with the grader and is called across the pipe."""

    number: int


def is_plain(dtype: np.dtype[Any]) -> bool:
    return dtype in _CODES


def write(stream: IO[bytes], value: object, shared: Sequence[np.ndarray] = ()) -> None:
    """Send a value. Arrays in `shared` are held by both ends, and travel as their number."""
    arrays: list[np.ndarray] = []

    def tree(item: Any) -> object:
        kind = type(item)
        if kind in _SCALARS:
            return item
        if kind is tuple or kind is list:
            return [kind.__name__, *map(tree, item)]
        if isinstance(item, np.ndarray):
            for number, array in enumerate(shared):
                if item is array:
                    return ["shared", number]
            arrays.append(item)
            return ["array", _CODES[item.dtype], item.shape]
        if isinstance(item, dict):
            return ["dict", *([tree(key), tree(entry)] for key, entry in item.items())]
        if isinstance(item, list | tuple):
            return tree(tuple(item))
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, Callback):
            return ["callback", item.number]
        if isinstance(item, Opaque):
            return ["opaque", item.kind]
        if isinstance(item, np.random.Generator):
            return ["generator", tree(item.bit_generator.state)]
        raise TypeError(f"a {type(item).__name__} cannot be passed to a graded function")

    text = _encode(tree(value)).encode()
    size = sum(array.nbytes for array in arrays)
    _check_sizes(len(text), size)
    stream.write(_SIZES.pack(len(text), size) + text)
    for array in arrays:
        stream.write(array.ravel().data)
    stream.flush()


def read(
    stream: IO[bytes], shared: Sequence[np.ndarray] = (), callback: Callable[[int], object] | None = None
) -> Any:
    """Receive a value. Generators and callbacks are accepted only where `callback` is given."""
    tree_size, size = _SIZES.unpack(_exactly(stream, _SIZES.size))
    _check_sizes(tree_size, size)
    text = _exactly(stream, tree_size)

    def value(item: Any, depth: int = 0) -> Any:
        nonlocal size
        if type(item) is not list:
            if type(item) is dict:
                raise WireError("an unknown kind of value")
            return item
        if depth > MAX_DEPTH:
            raise WireError("nested too deeply")
        match item:
            case ["array", str(code), list(shape)] if all(type(n) is int and n >= 0 for n in shape):
                size -= math.prod(shape[:64]) * _DTYPES[code].itemsize
                if size < 0:
                    raise WireError("an array is larger than announced")
                array = np.empty(shape, _DTYPES[code])
                if stream.readinto(array.ravel().data) != array.nbytes:  # type: ignore[attr-defined]
                    raise EOFError
                return array
            case ["tuple", *items]:
                return tuple([value(entry, depth + 1) for entry in items])
            case ["list", *items]:
                return [value(entry, depth + 1) for entry in items]
            case ["dict", *pairs]:
                return {value(key, depth + 1): value(entry, depth + 1) for key, entry in pairs}
            case ["opaque", str(kind)]:
                return Opaque(kind[:100])
            case ["shared", int(number)]:
                return shared[number]
            case ["callback", int(number)] if callback:
                return callback(number)
            case ["generator", state] if callback:
                generator = np.random.default_rng(0)
                generator.bit_generator.state = value(state)
                return generator
        raise WireError("an unknown kind of value")

    try:
        result = value(_decode(text.decode())[0])
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise WireError(type(error).__name__) from error
    if size:
        raise WireError("the arrays are smaller than announced")
    return result


def _check_sizes(tree: int, arrays: int) -> None:
    if tree > MAX_TREE_BYTES or arrays > MAX_ARRAY_BYTES:
        raise WireError("too large")


def _exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data
