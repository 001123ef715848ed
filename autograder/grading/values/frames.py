"""Finds the first difference between two Series or DataFrames: in columns, rows, index, then values."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from autograder.grading.values.canonical import (
    cells,
    entries,
    is_table,
    labels,
    numbers_of,
)
from autograder.grading.values.compare import counted, describe
from autograder.grading.values.display import MAX_COLUMNS, MAX_ROWS, show
from autograder.grading.values.faults import (
    Compare,
    Fault,
    Path,
    both_values,
    first_fault,
    how_many,
    item_path,
    shown_fault,
    wrong_keys,
    wrong_type,
)
from autograder.grading.values.tolerance import entry_errors, is_reordered
from autograder.runner.values import plain_copy


def compare_tables(path: Path, found: Any, right: Any, tolerance: float, compare: Compare) -> Fault | None:
    """The first fault of a Series or a DataFrame. `compare` judges a cell that is not a number."""
    if not is_table(found) or found.ndim != right.ndim:
        return wrong_type(path, found, right)
    if right.ndim == 2 and (fault := _column_names(path, found.columns, right.columns)):
        return fault
    if len(found) != len(right):
        text = f"is {describe(found)}; it should have {counted(len(right), 'row')}"
        return shown_fault(path, text, found, right, is_form=True)

    theirs, ours = _columns(found), _columns(right)
    fault = first_fault(
        _column(path, found, right, number=number, pair=pair, tolerance=tolerance, compare=compare)
        for number, pair in enumerate(zip(theirs, ours, strict=True))
    )
    their_labels, our_labels = labels(found.index), labels(right.index)
    is_relabelled = their_labels != our_labels
    if not fault and not is_relabelled:
        return None
    has_same_rows = is_reordered([their_labels, *theirs], [our_labels, *ours], tolerance)
    if not has_same_rows and fault and is_reordered(theirs, ours, tolerance):
        # The same values beside other labels are other rows, unless the labels only count them.
        has_same_rows = our_labels == list(map(str, range(len(right))))
    if has_same_rows:
        return shown_fault(path, "has the right rows, in another order", found, right, is_form=is_relabelled)
    if not is_relabelled:
        return fault
    row = list(map(operator.eq, their_labels, our_labels)).index(False)
    opening = "has another index" if fault else "has the right values, and only its index differs"
    text = f"{opening}: its label at position {row} is {show(found.index[row])}"
    return shown_fault(path, f"{text}, and should be {show(right.index[row])}", found, right, is_form=True)


def _column_names(path: Path, found: Any, right: Any) -> Fault | None:
    if labels(found) == labels(right):
        return None
    theirs, ours = list(entries(cells(found))), list(entries(cells(right)))
    reordered = "has the right columns, in another order"
    return wrong_keys(path, theirs, ours, "column") or Fault(
        path, lambda: (reordered, both_values("columns", theirs, ours)), is_form=True
    )


def _columns(table: Any) -> list[Any]:
    return [cells(table)] if table.ndim == 1 else [cells(column) for _, column in table.items()]


def _column(
    path: Path,
    found: Any,
    right: Any,
    *,
    number: int,
    pair: tuple[Any, Any],
    tolerance: float,
    compare: Compare,
) -> Fault | None:
    """Compare one column of two tables. `pair` holds its cells in each."""
    names = [right.columns[number]] if right.ndim == 2 else []

    def cell(row: int) -> Path:
        return lambda: item_path(lambda: f"{path()}.loc", right.index[row], *names)()

    theirs, ours = map(numbers_of, pair)
    if theirs is not None and ours is not None and theirs.ndim == ours.ndim == 1:
        errors = entry_errors(theirs, ours, tolerance)
    else:
        rows = enumerate(zip(*map(entries, pair), strict=True))
        faults = [compare(cell(row), item, right_item, tolerance) for row, (item, right_item) in rows]
        if (fault := first_fault(faults)) and fault.is_form:
            return fault
        errors = np.array([fault is not None for fault in faults])
    if not errors.any():
        return None

    def words() -> tuple[str, str]:
        row = int(np.argmax(errors))
        text = "is wrong in " + "".join(f"the column {show(name)}, " for name in names)
        text += f"{'at ' if names else ''}the row {show(right.index[row])}"
        evidence = both_values(cell(row)(), plain_copy(pair[0][row]), plain_copy(pair[1][row]))
        if len(right) <= MAX_ROWS and right.size <= MAX_ROWS * MAX_COLUMNS and show(found) != show(right):
            evidence = both_values(path(), found, right)
        return text, f"{how_many(errors, 'rows')}\n{evidence}"

    return Fault(path, words)
