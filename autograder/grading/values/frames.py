"""Finds the first difference between two Series or DataFrames: in columns, rows, index, then values."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from autograder.grading.values.canonical import cells, entries, is_table, labels, numbers_of
from autograder.grading.values.compare import count_of, describe
from autograder.grading.values.display import MAX_COLUMNS, MAX_ROWS, show
from autograder.grading.values.mismatches import (
    Compare,
    Mismatch,
    ValuePath,
    both_values,
    first_mismatch,
    how_many,
    item_path,
    with_values,
    wrong_keys,
    wrong_type,
)
from autograder.grading.values.tolerance import entry_errors, is_reordered
from autograder.runner.values import plain_copy


def compare_tables(
    path: ValuePath, found: Any, right: Any, tolerance: float, compare: Compare
) -> Mismatch | None:
    """The first mismatch of a Series or a DataFrame. `compare` judges a cell that is not a number."""
    if not is_table(found) or found.ndim != right.ndim:
        return wrong_type(path, found, right)
    if right.ndim == 2 and (mismatch := _column_names(path, found.columns, right.columns)):
        return mismatch
    if len(found) != len(right):
        text = f"is {describe(found)}; it should have {count_of(len(right), 'row')}"
        return with_values(path, text, found, right, is_form=True)

    theirs, ours = _columns(found), _columns(right)
    mismatch = first_mismatch(
        _column(path, found, right, number=number, pair=pair, tolerance=tolerance, compare=compare)
        for number, pair in enumerate(zip(theirs, ours, strict=True))
    )
    their_labels, our_labels = labels(found.index), labels(right.index)
    is_relabelled = their_labels != our_labels
    if not mismatch and not is_relabelled:
        return None
    has_same_rows = is_reordered([their_labels, *theirs], [our_labels, *ours], tolerance)
    if not has_same_rows and mismatch and is_reordered(theirs, ours, tolerance):
        # The same values beside other labels are other rows, unless the labels only count them.
        has_same_rows = our_labels == list(map(str, range(len(right))))
    if has_same_rows:
        return with_values(path, "has the right rows, in another order", found, right, is_form=is_relabelled)
    if not is_relabelled:
        return mismatch
    row = list(map(operator.eq, their_labels, our_labels)).index(False)
    opening = "has another index" if mismatch else "has the right values, and only its index differs"
    text = f"{opening}: its label at position {row} is {show(found.index[row])}"
    return with_values(path, f"{text}, and should be {show(right.index[row])}", found, right, is_form=True)


def _column_names(path: ValuePath, found: Any, right: Any) -> Mismatch | None:
    """The mismatch between two tables' column names or their order, if there is one."""
    if labels(found) == labels(right):
        return None
    theirs, ours = list(entries(cells(found))), list(entries(cells(right)))
    reordered = "has the right columns, in another order"
    return wrong_keys(path, theirs, ours, "column") or Mismatch(
        path, lambda: (reordered, both_values("columns", theirs, ours)), is_form=True
    )


def _columns(table: Any) -> list[Any]:
    return [cells(table)] if table.ndim == 1 else [cells(column) for _, column in table.items()]


def _column(
    path: ValuePath,
    found: Any,
    right: Any,
    *,
    number: int,
    pair: tuple[Any, Any],
    tolerance: float,
    compare: Compare,
) -> Mismatch | None:
    """Compare one column of two tables. `pair` holds its cells in each."""
    names = [right.columns[number]] if right.ndim == 2 else []

    def cell(row: int) -> ValuePath:
        return lambda: item_path(lambda: f"{path()}.loc", right.index[row], *names)()

    theirs, ours = map(numbers_of, pair)
    if theirs is not None and ours is not None and theirs.ndim == ours.ndim == 1:
        errors = entry_errors(theirs, ours, tolerance)
    else:
        rows = enumerate(zip(*map(entries, pair), strict=True))
        mismatches = [compare(cell(row), item, right_item, tolerance) for row, (item, right_item) in rows]
        if (mismatch := first_mismatch(mismatches)) and mismatch.is_form:
            return mismatch
        errors = np.array([mismatch is not None for mismatch in mismatches])
    if not errors.any():
        return None

    def words() -> tuple[str, str]:
        row = int(np.argmax(errors))
        column = f"the column {show(names[0])}, at " if names else ""
        text = f"is wrong in {column}the row {show(right.index[row])}"
        evidence = both_values(cell(row)(), plain_copy(pair[0][row]), plain_copy(pair[1][row]))
        if len(right) <= MAX_ROWS and right.size <= MAX_ROWS * MAX_COLUMNS and show(found) != show(right):
            evidence = both_values(path(), found, right)
        return text, f"{how_many(errors, 'rows')}\n{evidence}"

    return Mismatch(path, words)
