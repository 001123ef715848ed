"""Which numbers, and which rows of them, are near enough to count as the expected ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograder.grading.values.canonical import entries, inexact, is_number, is_whole, numbers_of, stable_text
from autograder.grading.values.compare import ZERO, size

MAX_SORTED = 200_000  # the most entries that are sorted to see whether only their order is wrong

_FLOAT32 = 2.0**-23  # how exact a float32 can be


def entry_errors(found: np.ndarray, right: np.ndarray, tolerance: float) -> np.ndarray:
    """How far off each entry is, or 0 where that is allowed. Both arrays are from `numbers_of`."""
    ours, theirs = inexact(right), inexact(found)
    errors = np.abs(theirs - ours)
    both_missing = np.isnan(theirs) & np.isnan(ours)
    if is_whole(right):
        if found.dtype != right.dtype and not size(ours) < 2**53:  # NumPy would compare them as floats
            found, right = found.astype(object), right.astype(object)
        allowed = found == right
    else:
        if np.float32 in (found.dtype, right.dtype):
            tolerance = max(tolerance, _FLOAT32)
        scale = size(ours[np.isfinite(ours)])
        allowed = (errors <= max(tolerance * scale, ZERO)) | (theirs == ours)
    return np.where(allowed | both_missing, 0, np.where(errors > 0, errors, np.inf))


def is_reordered(found: list[Any], right: list[Any], tolerance: float) -> bool:
    """Whether two lists of equally long columns hold the same rows."""
    if not right or not 1 < len(right[0]) <= MAX_SORTED // len(right):
        return False

    def in_order(columns: list[Any]) -> list[list[Any]]:
        rows = sorted(zip(*map(entries, columns), strict=True), key=lambda row: stable_text(row, digits=4))
        return [list(column) for column in zip(*rows, strict=True)]

    def is_same(theirs: list[Any], ours: list[Any]) -> bool:
        their_numbers, our_numbers = _as_number_column(theirs), _as_number_column(ours)
        if their_numbers is None or our_numbers is None:
            pairs = zip(theirs, ours, strict=True)
            return all(stable_text(one, digits=7) == stable_text(other, digits=7) for one, other in pairs)
        return not entry_errors(their_numbers, our_numbers, tolerance).any()

    return all(map(is_same, in_order(found), in_order(right)))


def _as_number_column(column: list[Any]) -> np.ndarray | None:
    return numbers_of(column) if all(map(is_number, column)) else None
