"""Finds and words the first difference between two plain values: in type, shape, keys, then values."""

from __future__ import annotations

import numbers
import operator
from itertools import takewhile
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.compare import as_numbers, close, describe, is_table
from autograder.grading.display import example, show

MAX_PARTS = 16  # of a tuple or a dictionary that is cut into leaves

_SEQUENCES = list, tuple, np.ndarray


def difference(label: str, returned: Any, expected: Any, tolerance: float) -> Wrong | None:
    """What is wrong with a returned value, or None if it counts as the expected one."""
    if is_table(expected):
        return _tables(label, returned, expected, tolerance)
    if isinstance(expected, dict):
        return _dictionaries(label, returned, expected, tolerance)
    if isinstance(expected, set | frozenset):
        return _sets(label, returned, expected)
    if isinstance(expected, numbers.Number):
        return _number(label, returned, expected, tolerance)
    if isinstance(expected, _SEQUENCES):
        return _sequences(label, returned, expected, tolerance)
    if not isinstance(returned, type(expected)):
        return _form(label, returned, expected)
    if returned is expected or returned == expected:
        return None
    if isinstance(expected, str | bytes) and len(expected) > 80:
        at = sum(takewhile(bool, map(operator.eq, returned, expected)))
        start = max(at - 30, 0)
        return _wrong(f"{label}[{start}:{at + 30}]", returned[start : at + 30], expected[start : at + 30])
    return _wrong(label, returned, expected)


def leaves(label: str, value: Any) -> list[tuple[str, Any]]:
    """A value's arrays, numbers and texts, each with its path."""
    if isinstance(value, tuple) and 0 < len(value) <= MAX_PARTS:
        return [leaf for number, item in enumerate(value) for leaf in leaves(f"{label}[{number}]", item)]
    if isinstance(value, dict) and 0 < len(value) <= MAX_PARTS:
        return [leaf for key in sorted(value, key=repr) for leaf in leaves(f"{label}[{key!r}]", value[key])]
    if is_table(value) and value.ndim == 2 and 0 < value.shape[1] <= MAX_PARTS:
        return [(f"{label}[{name!r}]", value.iloc[:, number]) for number, name in enumerate(value.columns)]
    return [(label, value)]


def split_leaf(leaf: Any) -> tuple[str, np.ndarray]:
    """A text for all of a value that is not a finite number, and those numbers."""
    found = None if is_table(leaf) else as_numbers(leaf)
    if found is not None:
        flat, finite = found.ravel(), np.isfinite(found).ravel()
        form = "" if found.size == 1 else str(found.shape)
        return (form, flat) if finite.all() else (f"{form}{np.flatnonzero(~finite).tolist()}", flat[finite])
    if is_table(leaf):
        head, parts = repr([axis.tolist() for axis in leaf.axes]), _cells(leaf.to_numpy().ravel())
    elif isinstance(leaf, dict):
        keys = sorted(leaf, key=repr)
        head, parts = repr(keys), [leaf[key] for key in keys]
    elif isinstance(leaf, _SEQUENCES):
        head, parts = "", list(leaf)
    else:
        return repr(sorted(leaf, key=repr)) if isinstance(leaf, set | frozenset) else show(leaf), np.empty(0)
    pieces = [split_leaf(part) for part in parts]
    return f"{head}[{','.join(form for form, _ in pieces)}]", np.concatenate(
        [[], *(each for _, each in pieces)]
    )


def _form(label: str, returned: Any, expected: Any) -> Wrong:
    text = f"`{label}` is {describe(returned)}; it should be {describe(expected)}."
    return Wrong(Mistake("wrong-return", text), evidence=example({}, label, expected, returned))


def _wrong(label: str, returned: Any, expected: Any, text: str = "is wrong") -> Wrong:
    return Wrong(Mistake("", f"`{label}` {text}."), evidence=example({}, label, expected, returned))


def _number(label: str, returned: Any, expected: Any, tolerance: float) -> Wrong | None:
    if isinstance(returned, np.ndarray) and returned.size == 1:
        returned = returned.item()
    if not _is_number(returned):
        return _form(label, returned, expected)
    if returned == expected:
        return None
    if isinstance(expected, float | complex):
        try:
            if _are_close(np.array(complex(returned)), np.array(expected), tolerance):
                return None
        except (OverflowError, ValueError):
            pass
    return _wrong(label, returned, expected)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number)


def _are_close(returned: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    """Whole numbers must be equal, and NaN and the infinities must match in place."""
    if expected.dtype.kind in "biu":
        return bool((returned == expected).all())
    finite = np.isfinite(expected)
    same = (returned == expected) | (np.isnan(returned) & np.isnan(expected))
    return bool(same[~finite].all()) and close(returned[finite], expected[finite], tolerance)


def _numeric(value: Any) -> np.ndarray | None:
    try:
        found = np.asarray(value)
    except ValueError:
        return None
    return found if found.dtype.kind in "biufc" else None


def _sequences(label: str, returned: Any, expected: Any, tolerance: float) -> Wrong | None:
    if is_table(returned) and returned.ndim == 1:
        returned = returned.to_numpy()
    if not isinstance(returned, _SEQUENCES):
        return _form(label, returned, expected)
    # The items of a tuple, and the arrays in a list, are different things, each with a scale of its own.
    is_uniform = isinstance(expected, np.ndarray) or (
        isinstance(expected, list) and not any(isinstance(item, tuple | np.ndarray) for item in expected)
    )
    if is_uniform and (right := _numeric(expected)) is not None and (found := _numeric(returned)) is not None:
        if found.shape != right.shape and (found.size or right.size or right.ndim > 1):
            return _form(label, found if isinstance(expected, np.ndarray) else returned, expected)
        if not right.size or _are_close(found, right, tolerance):
            return None
        return _wrong(label, found, right)
    if len(returned) != len(expected):
        return _form(label, returned, expected)
    ours, theirs = (each.tolist() if isinstance(each, np.ndarray) else each for each in (expected, returned))
    for number, (item, right_item) in enumerate(zip(theirs, ours, strict=True)):
        if wrong := difference(f"{label}[{number}]", item, right_item, tolerance):
            if isinstance(expected, list) and sorted(map(repr, theirs)) == sorted(map(repr, ours)):
                return _wrong(label, returned, expected, "has the right items in another order")
            return wrong
    return None


def _dictionaries(label: str, returned: Any, expected: dict[Any, Any], tolerance: float) -> Wrong | None:
    if not isinstance(returned, dict):
        return _form(label, returned, expected)
    missing, extra = (
        [key for key in expected if key not in returned],
        [key for key in returned if key not in expected],
    )
    if missing or extra:
        text = f"has no key {show(missing[0])}" if missing else f"should not have the key {show(extra[0])}"
        evidence = example({}, "keys", list(expected), list(returned))
        return Wrong(Mistake("wrong-return", f"`{label}` {text}."), evidence=evidence)
    found = (
        difference(f"{label}[{show(key)}]", returned[key], right, tolerance)
        for key, right in expected.items()
    )
    return next(filter(None, found), None)


def _sets(label: str, returned: Any, expected: Any) -> Wrong | None:
    if not isinstance(returned, set | frozenset):
        return _form(label, returned, expected)
    for items, words in (expected - returned, "lacks"), (returned - expected, "should not hold"):
        if items:
            return _wrong(label, returned, expected, f"{words} {show(min(items, key=repr))}")
    return None


def _tables(label: str, returned: Any, expected: Any, tolerance: float) -> Wrong | None:
    if not is_table(returned) or returned.ndim != expected.ndim:
        return _form(label, returned, expected)
    for what, theirs, ours in reversed(
        list(zip(("rows", "columns"), returned.axes, expected.axes, strict=False))
    ):
        if len(theirs) != len(ours):
            return _wrong(label, returned, expected, f"has {len(theirs)} {what}, and should have {len(ours)}")
        if difference("", _cells(theirs), _cells(ours), tolerance):
            reordered = sorted(map(repr, theirs)) == sorted(map(repr, ours))
            text = f"has its {what} in another order" if reordered else f"has other labels on its {what}"
            return _wrong(label, returned, expected, text)
    yours, right = (each.to_frame() if each.ndim == 1 else each for each in (returned, expected))
    for number, name in enumerate(right.columns):
        if difference("", _cells(yours.iloc[:, number]), _cells(right.iloc[:, number]), tolerance):
            where = f" in the column {show(name)}" if expected.ndim == 2 else ""
            return _wrong(label, returned, expected, f"is wrong{where}")
    return None


def _cells(column: Any) -> list[Any]:
    """The entries of a column or an index, with NaN for each kind of missing value."""
    missing = "NoneType", "NAType", "NaTType"
    return [np.nan if type(item).__name__ in missing else item for item in column.tolist()]
