"""Finds and words the first difference between two plain values: in type, shape, keys, then values."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.values.canonical import (
    cells,
    entries,
    is_column,
    is_missing,
    is_number,
    is_table,
    numbers_of,
    stable_text,
)
from autograder.grading.values.compare import count_of, describe
from autograder.grading.values.display import BY_HAND, show
from autograder.grading.values.frames import compare_tables
from autograder.grading.values.leaves import MAX_PARTS
from autograder.grading.values.mismatches import (
    Mismatch,
    ValuePath,
    both_values,
    first_mismatch,
    how_many,
    item_path,
    not_plain,
    unmatched,
    with_values,
    wrong_keys,
    wrong_type,
)
from autograder.grading.values.tolerance import entry_errors, is_reordered
from autograder.runner.values import plain_copy
from autograder.runner.wire import Opaque, Reference

SHORT_TEXT = 80

_SEQUENCES = list, tuple, np.ndarray


def difference(label: str, returned: Any, expected: Any, tolerance: float) -> Wrong | None:
    """What is wrong with a returned value, or None if it counts as the expected one.

    A mismatch of form, anywhere in the value, comes before a wrong value.
    """
    with np.errstate(all="ignore"):
        mismatch = _compare(lambda: label, plain_copy(returned), plain_copy(expected), tolerance)
        if mismatch is None:
            return None
        text, evidence = mismatch.words()
    id = mismatch.id if mismatch.is_form else ""
    return Wrong(Mistake(id, f"`{mismatch.path()}` {text}."), evidence=evidence)


def _compare(path: ValuePath, found: Any, right: Any, tolerance: float) -> Mismatch | None:
    """The first mismatch between two plain values. The kind of the right one decides how to compare."""
    if type(right) in (str, int, float) and type(found) is type(right) and found == right:
        return None
    if isinstance(found, Opaque | Reference):
        return wrong_type(path, found, right)
    mismatch = _by_kind(path, found, right, tolerance)
    if mismatch and mismatch.is_form:
        return _misshapen(path, found, right, tolerance) or mismatch
    return mismatch


def _misshapen(path: ValuePath, found: Any, right: Any, tolerance: float) -> Mismatch | None:
    """The mismatch of a value that is the right one in another form: in a tuple, or with other axes."""

    def named(id: str, text: str) -> Mismatch:
        return replace(with_values(path, text, found, right, is_form=True), id=id)

    if isinstance(found, tuple) and not isinstance(right, tuple) and len(found) <= MAX_PARTS:
        for place, item in enumerate(found):
            if not _compare(path, item, right, tolerance):
                text = f"is {describe(found)}; it should be just item {place} of those, which is right"
                return named("result-in-tuple", text)
        if isinstance(right, np.ndarray) and numbers_of(found) is None and len(set(map(describe, found))) > 1:
            return wrong_type(path, found, right)
    if not isinstance(right, np.ndarray) or (numbers := numbers_of(found)) is None:
        return None
    shapes = f"Its shape is {numbers.shape}, and should be {right.shape}"
    has_extra_axis = numbers.ndim > right.ndim and numbers.squeeze().shape == right.squeeze().shape
    if has_extra_axis and not _compare(path, numbers.reshape(right.shape), right, tolerance):
        return named("result-extra-axis", f"has the right numbers, but a needless axis. {shapes}")
    is_turned = numbers.ndim == 2 and numbers.T.shape == right.shape != numbers.shape
    if is_turned and not _compare(path, numbers.T, right, tolerance):
        return named("result-transposed", f"has the right numbers, but is transposed. {shapes}")
    return None


def _by_kind(path: ValuePath, found: Any, right: Any, tolerance: float) -> Mismatch | None:
    """Compare by the rules for the right value's type."""
    if is_table(right):
        return compare_tables(path, found, right, tolerance, _compare)
    if isinstance(right, _SEQUENCES) or is_column(right):
        return _sequences(path, found, right, tolerance)
    if isinstance(right, dict):
        return _dicts(path, found, right, tolerance)
    if isinstance(right, set | frozenset):
        return _sets(path, found, right)
    return _scalars(path, found, right, tolerance)


def _scalars(path: ValuePath, found: Any, right: Any, tolerance: float) -> Mismatch | None:
    """Compare with a single right value: a number within the tolerance, and anything else exactly."""
    if is_number(right) and isinstance(found, np.ndarray) and found.size == 1:
        return _scalars(path, plain_copy(found.flat[0]), right, tolerance)
    if is_missing(found) and is_missing(right):
        return None
    if is_number(found) and is_number(right):
        is_same = not entry_errors(_number(found), _number(right), tolerance).any()
    elif describe(found) == describe(right):
        is_same = found == right if isinstance(right, str) else stable_text(found) == stable_text(right)
    elif (is_missing(found) or is_missing(right)) and _is_single(found):
        is_same = False
    else:
        return wrong_type(path, found, right)
    if is_same:
        return None
    if (
        isinstance(right, str | bytes)
        and type(found) is type(right)
        and max(len(found), len(right)) > SHORT_TEXT
    ):
        return Mismatch(path, lambda: _long_texts(path(), found, right))
    return with_values(path, "is wrong", found, right)


def _is_single(value: Any) -> bool:
    has_parts = isinstance(value, (*_SEQUENCES, dict, set, frozenset)) or is_table(value) or is_column(value)
    return not (has_parts or value is None or isinstance(value, Opaque | Reference))


def _number(number: Any) -> np.ndarray:
    return np.array([number], float if isinstance(number, float) else object)


def _long_texts(name: str, found: Any, right: Any) -> tuple[str, str]:
    """Word the difference of two long texts by the stretch around its first position."""
    at = sum(takewhile(bool, map(operator.eq, found, right)))
    start, end = max(at - 30, 0), at + 30
    text = f"first differs at position {at}"
    if isinstance(right, str) and "\n" in right:
        line = right[:at].count("\n") + 1
        text += f", in line {line}"
    return text, both_values(f"{name}[{start}:{end}]", found[start:end], right[start:end])


def _grids(path: ValuePath, found: np.ndarray, right: np.ndarray, tolerance: float) -> Mismatch | None:
    """Compare two arrays of numbers that have the same shape."""
    errors = entry_errors(found, right, tolerance)
    if not errors.any():
        return None

    def words() -> tuple[str, str]:
        if right.size <= BY_HAND and show(found) != show(right):
            return "is wrong", both_values(path(), found, right)
        worst = tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))
        evidence = both_values(item_path(path, *worst)(), plain_copy(found[worst]), plain_copy(right[worst]))
        return "is wrong", f"{how_many(errors, 'entries')} The worst:\n{evidence}"

    return Mismatch(path, words)


def _sequences(path: ValuePath, found: Any, right: Any, tolerance: float) -> Mismatch | None:
    """Compare lists, tuples or arrays: by shape, then length, then items."""
    if not (isinstance(found, _SEQUENCES) or is_column(found)):
        return wrong_type(path, found, right)
    if not len(found) and not len(right) and 1 in (getattr(found, "ndim", 1), getattr(right, "ndim", 1)):
        return None
    ours = numbers_of(right) if _has_one_scale(right) else None
    theirs = None if ours is None else numbers_of(found)
    shape, right_shape = _shape(found, theirs), _shape(right, ours)
    if shape is not None and right_shape is not None and shape != right_shape:
        is_flat_list = isinstance(right, list) and len(shape) == len(right_shape) == 1
        if not is_flat_list:  # which is told its length instead
            seen = (
                describe(found) if isinstance(found, np.ndarray) else f"{describe(found)}, of shape {shape}"
            )
            text = f"is {seen}; it should have shape {right_shape}"
            return with_values(path, text, found, right, is_form=True)
    if len(found) != len(right):
        text = f"is {describe(found)}; it should have {count_of(len(right), 'item')}"
        return with_values(path, text, found, right, is_form=True)

    found, right = (cells(each) if is_column(each) else each for each in (found, right))
    if ours is not None and theirs is not None:
        mismatch = _grids(path, theirs, ours, tolerance)
    else:
        mismatch = first_mismatch(_items(path, found, right, tolerance))
    if mismatch and isinstance(right, list) and is_reordered([found], [right], tolerance):
        return with_values(path, "has the right items, in another order", found, right)
    return mismatch


def _has_one_scale(right: Any) -> bool:
    """Whether one tolerance fits all entries. A tuple's items, or a list's arrays, each have their own."""
    if isinstance(right, list):
        return all(isinstance(item, list) and _has_one_scale(item) for item in right if not is_number(item))
    return not isinstance(right, tuple)


def _shape(value: Any, numbers: np.ndarray | None) -> tuple[int, ...] | None:
    if numbers is not None:
        return numbers.shape
    return value.shape if isinstance(value, np.ndarray) and value.dtype != object else None


def _items(path: ValuePath, found: Any, right: Any, tolerance: float) -> Iterator[Mismatch | None]:
    for place, (theirs, ours) in enumerate(zip(entries(found), entries(right), strict=True)):
        yield _compare(item_path(path, place), theirs, ours, tolerance)


def _dicts(path: ValuePath, found: Any, right: dict[Any, Any], tolerance: float) -> Mismatch | None:
    """The first difference between two dictionaries: in their keys, or else in their values."""
    if not isinstance(found, dict):
        return wrong_type(path, found, right)
    if mismatch := wrong_keys(path, list(found), list(right), "key"):
        return mismatch
    by_text = {stable_text(key): item for key, item in found.items()}
    return first_mismatch(
        _compare(
            item_path(path, key), found[key] if key in found else by_text[stable_text(key)], item, tolerance
        )
        for key, item in right.items()
    )


def _sets(path: ValuePath, found: Any, right: Any) -> Mismatch | None:
    if not isinstance(found, set | frozenset):
        return wrong_type(path, found, right)
    missing, extra = unmatched(found, right)
    if not missing and not extra:
        return None
    text = f"{'lacks' if missing else 'should not hold'} {show(min(missing or extra, key=stable_text))}"
    return not_plain(path, extra) or with_values(path, text, found, right)
