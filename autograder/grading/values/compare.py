"""Helpers with which checks judge returned values: their form first, then their numbers."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.values.canonical import (
    inexact,
    is_column,
    is_missing,
    is_number,
    is_pandas,
    is_table,
    numbers_of,
)
from autograder.runner.child.calling import Outcome
from autograder.runner.wire import Opaque, Reference

ZERO = 1e-12  # an error this small is rounding, even beside an expected zero

_KINDS: list[tuple[Any, str]] = [
    (type(None), "None"),
    (str, "text"),
    (bytes, "bytes"),
    (dt.date | np.datetime64, "a date"),
    (dt.time, "a time of day"),
    (dt.timedelta | np.timedelta64, "a duration"),
]


def describe(value: Any) -> str:
    """A value's form, in words."""
    if isinstance(value, Opaque) and value.kind.startswith("very large"):
        return f"a {value.kind}"
    if isinstance(value, Opaque | Reference):
        return f"a value of type {value.kind}"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if is_table(value):
        rows = count_of(len(value), "row")
        if value.ndim == 1:
            return f"a Series of {rows}"
        return f"a DataFrame of {rows} and {count_of(value.shape[1], 'column')}"
    if is_column(value):
        return f"{'an Index' if is_pandas(value, 'Index') else 'an array'} of {count_of(len(value), 'item')}"
    if isinstance(value, list | tuple | dict | set | frozenset):
        return f"a {type(value).__name__} of {count_of(len(value), 'item')}"
    if is_number(value):
        return "True or False" if isinstance(value, bool | np.bool_) else "a single number"
    if is_missing(value):
        return "a missing value"
    known = (words for kinds, words in _KINDS if isinstance(value, kinds))
    return next(known, f"a value of type {type(value).__name__}")


def count_of(count: int, noun: str) -> str:
    """A count with its noun, as "1 row" or "2 rows"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def pair(value: Any, wanted: str) -> tuple[Any, Any]:
    """The two items of a result. Any other form fails the check, with `wanted` as what it should be."""
    if isinstance(value, tuple | list) and len(value) == 2:
        return value[0], value[1]
    raise Wrong(
        Mistake("wrong-return", f"Your function returned {describe(value)}; it should return {wanted}.")
    )


def array(value: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """A result as an array of floats. Any other form or shape fails the check."""
    found = as_numbers(value)
    if found is None or found.shape != shape:
        seen = describe(value if found is None or not found.ndim else found)
        raise Wrong(Mistake("wrong-return", f"`{name}` is {seen}; it should be an array of shape {shape}."))
    return found


def number(value: Any, name: str) -> float:
    """A result as one float. Any other form fails the check."""
    found = as_numbers(value)
    if found is None or found.size != 1:
        raise Wrong(Mistake("wrong-return", f"`{name}` is {describe(value)}; it should be a single number."))
    return found.item()


def as_numbers(value: Any) -> np.ndarray | None:
    """The value as an array of floats, or None if it holds anything else."""
    found = numbers_of(value)
    if found is None:
        return None
    found = inexact(found)
    return found if found.dtype.kind == "f" else None


def size(value: Any) -> float:
    """The largest absolute value among the entries."""
    return abs(value) if isinstance(value, float) else float(np.abs(value).max(initial=0))


def close(returned: Any, expected: Any, tolerance: float, scale: float | None = None) -> bool:
    """Whether the largest error is within `tolerance` of the largest expected entry, or of `scale`.

    NaN is never close.
    """
    return size(returned - expected) <= max(tolerance * (size(expected) if scale is None else scale), ZERO)


def ratio(returned: Any, expected: Any, tolerance: float = 1e-4) -> float | None:
    """The factor k for which returned = k * expected, if there is one."""
    factor = float(np.vdot(returned, expected) / np.vdot(expected, expected))
    scale = max(size(returned), 1e-3 * size(expected))
    if math.isfinite(factor) and close(returned, factor * expected, tolerance, scale):
        return 0.0 if abs(factor) < 1e-6 else float(f"{factor:.6g}")
    return None


def common_ratio(returned: Sequence[Any], expected: Sequence[Any]) -> float | None:
    """The factor, other than zero, that holds for several problems at once."""
    first, *others = (ratio(one, other) for one, other in zip(returned, expected, strict=True))
    return first if first and all(other and close(other, first, 1e-4) for other in others) else None


def is_rounded(returned: Sequence[Any], expected: Sequence[Any], tolerance: float) -> bool:
    """Whether results are the expected ones, cut to so few decimals that it exceeds the tolerance.

    The expected values must have many digits.
    """
    found, wanted = (np.concatenate([np.ravel(item) for item in items]) for items in (returned, expected))
    error = size(found - wanted)
    if not found.any():  # they were never filled in
        return False
    return error > 1e-12 and any(
        error < 10.0**-decimals and size(found - found.round(decimals)) < 1e-12
        for decimals in range(6)
        if 10.0**-decimals >= tolerance
    )


def mutations(outcomes: Sequence[Outcome]) -> list[Mistake]:
    """The mistake of changing an argument in place, if any of these calls did."""
    changed = list(dict.fromkeys(f"`{name}`" for outcome in outcomes for name in outcome.changed))
    if not changed:
        return []
    text = f"Your function changes its argument {', '.join(changed[:4])} in place (by `*=`, `+=` or the like)"
    return [Mistake("mutates-input", f"{text}; the caller still needs it.")]


def unchanged(outcome: Outcome) -> None:
    """Fail the check if the call changed an argument in place."""
    if outcome.changed:
        raise Wrong(*mutations([outcome]))
