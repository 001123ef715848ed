"""One form for plain values that count as the same: their numbers, their entries and a stable text."""

from __future__ import annotations

import datetime as dt
import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from autograder.runner.wire import Opaque, Reference

MISSING = "nan"  # the stable text of NaN, NA and NaT

_NUMBERS = int, float, complex, Fraction, Decimal, np.number, np.bool_
_WHOLE = int, np.integer, np.bool_
_NANOSECONDS = {
    "W": 7 * 86400e9,
    "D": 86400e9,
    "h": 3600e9,
    "m": 60e9,
    "s": 1e9,
    "ms": 1e6,
    "us": 1e3,
    "ns": 1,
}


def is_pandas(value: Any, *names: str) -> bool:
    """Whether a value is of one of these classes of pandas. There is none unless pandas is loaded."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, name) for name in names))


def is_table(value: Any) -> bool:
    """Whether a value is a Series or a DataFrame."""
    return is_pandas(value, "Series", "DataFrame")


def is_column(value: Any) -> bool:
    """Whether a value is a Series, an Index or one of pandas' own arrays."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    )


def is_number(value: Any) -> bool:
    """Whether a value is a single number or bool, of Python or NumPy."""
    return _is_number_type(type(value))


def _is_number_type(kind: type) -> bool:
    return issubclass(kind, _NUMBERS) and not issubclass(kind, np.timedelta64)


def is_missing(value: Any) -> bool:
    """Whether a value is NaN, NA or NaT."""
    if is_number(value) or isinstance(value, np.datetime64 | np.timedelta64):
        return bool(value != value)
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def cells(column: Any) -> Any:
    """A pandas column's entries: an array of numbers, or a list with NaN for whatever is missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufc":
        return np.asarray(column)
    return [math.nan if item is None or is_missing(item) else item for item in column.tolist()]


def entries(sequence: Any) -> Any:
    """The items of a list or a tuple, or the rows of an array."""
    if isinstance(sequence, np.ndarray) and sequence.ndim == 1 and sequence.dtype.kind not in "Mm":
        return sequence.tolist()
    return sequence


def numbers_of(value: Any) -> np.ndarray | None:
    """A number, or a grid of them, as an array that loses no digit. None for anything else.

    Numbers that no one dtype holds stay objects. `np.asarray` would round them, and would pad every text
    in a list to the length of the longest.
    """
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biufc":
            return value
        if not value.size:
            return np.empty(value.shape)
        return numbers_of(value.tolist()) if value.dtype == object else None
    if is_number(value):
        return _row([value], {type(value)}).reshape(())
    if is_column(value):
        return numbers_of(cells(value))
    if not isinstance(value, list | tuple):
        return None
    kinds = set(map(type, value))
    if all(map(_is_number_type, kinds)):
        return _row(value, kinds)
    rows: list[np.ndarray] = []
    for item in value:
        row = numbers_of(item)
        if row is None or row.ndim >= 32 or (rows and row.shape != rows[0].shape):
            return None
        rows.append(row)
    return np.array(rows, None if len({row.dtype for row in rows}) == 1 else object)


def _row(numbers: Any, kinds: set[type]) -> np.ndarray:
    """An array of a flat sequence of numbers, whose types are `kinds`."""
    if kinds == {int}:
        is_short = min(numbers) >= -(2**63) and max(numbers) < 2**63
        return np.array(numbers, np.int64 if is_short else object)
    return np.array(numbers, None if len(kinds) <= 1 else object)


def is_whole(numbers: np.ndarray) -> bool:
    """Whether an array from `numbers_of` holds only integers and bools, perhaps with some missing."""
    if numbers.dtype != object:
        return numbers.dtype.kind in "biu"
    return all(isinstance(number, _WHOLE) or number != number for number in numbers.flat)


def inexact(numbers: np.ndarray) -> np.ndarray:
    """An array from `numbers_of` as floats, or as complex numbers if it has any."""
    if numbers.dtype != object:
        return numbers.astype(complex if numbers.dtype.kind == "c" else float, copy=False)
    return np.array([_inexact(number) for number in numbers.flat]).reshape(numbers.shape)


def _inexact(number: Any) -> float | complex:
    try:
        return complex(number) if isinstance(number, complex | np.complexfloating) else float(number)
    except OverflowError:
        return sys.float_info.max if number > 0 else -sys.float_info.max


def stable_text(value: Any, digits: int = 12) -> str:
    """A text that equal keys and labels share, on any machine. A fraction is given to so many digits."""
    if isinstance(value, str):
        return ascii(str(value))
    if type(value) is int:
        return str(value) if value.bit_length() < 1000 else hex(value)
    if is_missing(value):
        return MISSING
    if is_number(value):
        return _number_text(value, digits)
    if isinstance(value, set | frozenset):
        return "{" + ",".join(sorted(stable_text(item, digits) for item in value)) + "}"
    if isinstance(value, dict):
        return "{" + ",".join(sorted(stable_text(item, digits) for item in value.items())) + ":}"
    if isinstance(value, np.ndarray) and not (value.size and value.ndim):
        return stable_text(value[()], digits) if value.size else "()"
    if isinstance(value, tuple | list | np.ndarray) or is_column(value):
        items = cells(value) if is_column(value) else value
        return "(" + ",".join(stable_text(item, digits) for item in entries(items)) + ")"
    if isinstance(value, dt.date | np.datetime64):
        return _moment_text(value)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return _duration_text(value)
    if isinstance(value, dt.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return f"b{value.hex()}"
    if is_pandas(value, "Interval"):
        return f"{value.closed}{stable_text((value.left, value.right), digits)}"
    if is_pandas(value, "Period"):
        return f"period {value}"
    if isinstance(value, Opaque | Reference):
        return f"<{value.kind!a}>"
    return "None" if value is None else f"<{type(value).__name__}>"


def _number_text(number: Any, digits: int) -> str:
    if isinstance(number, _WHOLE) or (isinstance(number, Fraction) and number.denominator == 1):
        return stable_text(int(number))
    rounded = _inexact(number)
    if rounded.imag:
        return f"{_number_text(rounded.real, digits)}+{_number_text(rounded.imag, digits)}j"
    if not rounded.real.is_integer():
        return f"{rounded.real:.{digits}g}"
    return stable_text(int(number if isinstance(number, Decimal) else rounded.real))


def _moment_text(moment: Any) -> str:
    """What the clock shows, and its offset from UTC. A date is its midnight."""
    offset = None
    if isinstance(moment, dt.datetime) and moment.tzinfo:
        offset, moment = moment.utcoffset(), moment.replace(tzinfo=None)
    if not isinstance(moment, np.datetime64):
        moment = moment.asm8 if is_pandas(moment, "Timestamp") else np.datetime64(moment)
    clock = str(np.datetime_as_string(moment, "ns")).rstrip("0").rstrip(".")
    return clock if offset is None else f"{clock}{offset.total_seconds():+.0f}"


def _duration_text(duration: Any) -> str:
    if is_pandas(duration, "Timedelta"):
        duration = duration.asm8
    if isinstance(duration, dt.timedelta):
        return f"{duration // dt.timedelta(microseconds=1) * 1000}ns"
    count, (unit, _) = int(duration.astype(np.int64)), np.datetime_data(duration.dtype)
    return f"{count * int(_NANOSECONDS[unit])}ns" if unit in _NANOSECONDS else f"{count}{unit}"


def labels(index: Any) -> list[str]:
    """The stable text of each label of a pandas Index."""
    return list(map(stable_text, entries(cells(index))))
