"""Codecs for NumPy's arrays and scalars, and for tensors."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autograder.runner.codecs.codec import Codec, Conversion, record, require

MAX_ENTRIES = 32 << 20

_UNITS = "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns"
_TIMES = [f"{kind}8[{unit}]" for kind in "Mm" for unit in _UNITS]
_DTYPES = {dtype.str: dtype for dtype in map(np.dtype, [*"?bBhHiIqQefdFD", *_TIMES])}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_TEXT_CODE = re.compile(r"(<U|\|S)[1-9][0-9]{0,7}")


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether an array of this dtype crosses as its bytes."""
    return bool(code_of(dtype))


def code_of(dtype: np.dtype[Any]) -> str:
    """Return a plain dtype's name on the wire, or "" for any other."""
    return _CODES.get(dtype) or (dtype.str if _TEXT_CODE.fullmatch(dtype.str) else "")


def dtype_of(code: str) -> np.dtype[Any]:
    """Return the dtype that has this name on the wire. Raises ValueError if none has."""
    if code in _DTYPES:
        return _DTYPES[code]
    require(_TEXT_CODE.fullmatch(code))
    return np.dtype(code)


def entries_of(shape: Sequence[Any]) -> int:
    """Count the entries of a shape. Raises ValueError for a bad one, such as endless empty rows."""
    require(len(shape) <= 32 and all(type(length) is int and length >= 0 for length in shape))
    entries = math.prod(shape)
    require(entries or math.prod(filter(None, shape)) <= MAX_ENTRIES)
    return entries


def find(dtype: np.dtype[Any]) -> Codec | Conversion | None:
    """Find the codec or conversion for an array whose dtype is not plain, or None."""
    if dtype.kind in "OT":  # objects, and NumPy 2's text of any length
        return OBJECTS
    nearest = {"f": "d", "c": "D", "M": "M8[ns]", "m": "m8[ns]"}.get(dtype.kind)
    native = dtype.newbyteorder("=")
    if is_plain(native) or nearest:
        return lambda array: array.astype(native if is_plain(native) else nearest)
    return None


def _join_objects(parts: Iterable[Any]) -> np.ndarray:
    shape, entries = parts
    require(type(shape) is tuple and type(entries) is list and entries_of(shape) == len(entries))
    return np.fromiter(entries, object, len(entries)).reshape(shape)


def _split_objects(array: np.ndarray) -> tuple[tuple[int, ...], list[Any]]:
    if array.size > MAX_ENTRIES:
        raise OverflowError
    return array.shape, array.ravel().tolist()


def _join_time(array: np.ndarray) -> np.generic:
    require(array.dtype.kind in "Mm" and array.shape == (1,))
    return array[0]


def from_tensor(tensor: Any) -> np.ndarray:
    """Convert a tensor to an array, which may share its memory."""
    try:
        return tensor.numpy(force=True)
    except TypeError:  # it is sparse, or of a dtype that NumPy lacks, such as bfloat16
        return tensor.detach().to_dense().double().numpy(force=True)


OBJECTS = Codec("objects", _split_objects, _join_objects)
# `item` would turn a time in nanoseconds into an integer.
_TIME = record("time64", split=lambda value: (np.array([value]),), join=_join_time, takes=(np.ndarray,))

TABLE: dict[str, Codec | Conversion] = {
    "numpy.ndarray": np.asarray,  # for subclasses
    "numpy.bool": bool,
    "numpy.bool_": bool,
    "numpy.integer": int,
    "numpy.floating": float,
    "numpy.complexfloating": complex,
    "numpy.datetime64": _TIME,
    "numpy.timedelta64": _TIME,
    "torch.Tensor": from_tensor,
}
