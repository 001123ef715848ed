"""Marks how near an output is to the solution's. Marks only guide the search: the real checks decide."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.runner import wire

RAISED, MISSHAPEN, WRONG, MULTIPLE, RIGHT = range(5)

TOLERANCE = 1e-5
MAX_PARTS = 16  # of one tuple, list, dict or table

# The indices and keys that lead to a part of a value.
Path = tuple[Any, ...]


def parts(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Cut a value into the parts that could each be right or wrong alone."""
    if isinstance(value, tuple | list) and 0 < len(value) <= MAX_PARTS and not _is_series(value):
        keys: Any = range(len(value))
    elif isinstance(value, dict) and 0 < len(value) <= MAX_PARTS:
        keys = value
    elif hasattr(value, "columns"):
        keys = value.columns[:MAX_PARTS]
    else:
        yield path, value
        return
    for key in keys:
        yield from parts(value[key], (*path, key))


def _is_series(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float | str) for item in value)


class Goal:
    """One part of an output, as the solution gives it. `name` is the same for that part in every case."""

    def __init__(self, name: tuple[Any, ...], path: Path, value: Any) -> None:
        self.name, self.path, self._value = name, path, value
        array = _numbers(value)
        self._shape = None if array is None else array.shape
        self._is_finite = array is None or bool(np.isfinite(array).all())
        self.numbers = None if array is None else self._flat(array)
        self._square = 0.0 if self.numbers is None else float(self.numbers @ self.numbers)

    def mark(self, output: Any) -> tuple[int, np.ndarray | None]:
        """The mark of this part of an output, and its numbers if it has the right shape."""
        try:
            for key in self.path:
                output = output[key]
            if self.numbers is None:
                return (RIGHT if _equal(output, self._value) else WRONG), None
            if type(output) is list and any(item is output for item in output):  # NumPy would never finish
                return MISSHAPEN, None
            array = np.asarray(output, float)
        except Exception:
            return MISSHAPEN, None
        if output is None or (array.shape != self._shape and (self._shape or array.size != 1)):
            return MISSHAPEN, None
        numbers = self._flat(array)
        return self.mark_numbers(numbers), numbers

    def mark_numbers(self, numbers: np.ndarray) -> int:
        """RIGHT if the numbers equal the goal's, MULTIPLE if they are proportional, and otherwise WRONG."""
        assert self.numbers is not None
        square, product = float(numbers.dot(numbers)), float(numbers.dot(self.numbers))
        if not math.isfinite(square):
            return WRONG
        if square - 2 * product + self._square <= TOLERANCE**2 * self._square + 1e-24:
            return RIGHT
        is_multiple = product * product > (1 - TOLERANCE**2) * square * self._square > 0
        return MULTIPLE if is_multiple and len(numbers) > 2 else WRONG

    def _flat(self, array: np.ndarray) -> np.ndarray:
        return (array if self._is_finite else np.nan_to_num(array, nan=math.pi, posinf=7, neginf=-7)).ravel()


def _numbers(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except ValueError:  # its rows differ in length
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def _equal(found: Any, expected: Any) -> bool:
    if isinstance(expected, wire.Reference | wire.Opaque):
        return found is not None
    if hasattr(expected, "shape"):
        return np.asarray(found).astype(str).tolist() == np.asarray(expected).astype(str).tolist()
    return bool(found == expected)
