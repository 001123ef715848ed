"""Writes values out for a student, within a bounded size."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from autograder.grading.values.canonical import cells, entries, is_column, is_pandas, is_table, stable_text
from autograder.grading.values.compare import as_numbers, describe
from autograder.runner.wire import Opaque, Reference

BY_HAND = 30  # the most entries of an array or a container that a message prints
MAX_TEXT = 300
MAX_ROWS, MAX_COLUMNS, MAX_CELL = 12, 8, 30
MAX_LEVELS = 5
MAX_LENGTH = 2000
WIDTH = 90


def example(inputs: Mapping[str, Any], name: str, expected: Any, returned: Any) -> str:
    """A failing input with both results. Large arrays are given by their shape and worst entry."""
    results = {f"expected {name}": expected, f"your {name}": returned}
    right = None if is_table(expected) else as_numbers(expected)
    if right is not None and right.size > BY_HAND and (found := as_numbers(returned)) is not None:
        results[f"your {name}"] = found
        if found.shape == right.shape:
            same = (found == right) | (np.isnan(found) & np.isnan(right))
            with np.errstate(all="ignore"):
                errors = np.where(same, 0, np.nan_to_num(np.abs(found - right), nan=np.inf))
            worst = np.unravel_index(np.argmax(errors), right.shape)
            entry = f"{name}{list(map(int, worst))}"
            results = {f"expected {entry}": right[worst], f"your {entry}": found[worst]}
    return assignments({**inputs, **results})


def assignments(values: Mapping[str, Any]) -> str:
    """A line `name = value` for each."""
    return "\n".join(f"{name} = {show(value, len(name) + 3)}" for name, value in values.items())


def show(value: Any, indent: int = 0) -> str:
    """A value as a student would type or see it. Its later lines start with `indent` spaces."""
    return _cut(_text(value, MAX_LENGTH, 0), 2 * MAX_LENGTH).replace("\n", "\n" + " " * indent)


def _text(value: Any, room: int, level: int) -> str:
    """Write a value out. A container stops listing its items once they have taken `room` characters."""
    if isinstance(value, np.ndarray):
        return _array(value, level) if value.ndim else _text(value[()], room, level)
    if isinstance(value, dict | list | tuple | set | frozenset) and value:
        return _container(value, room, level) if level < MAX_LEVELS else "..."
    if is_table(value):
        return describe(value) if level >= MAX_LEVELS else _table(value, level)
    if is_column(value):
        if len(value) > BY_HAND:
            return describe(value)
        return _text(list(entries(cells(value))), room, level + 1)
    return _scalar(value)


def _scalar(value: Any) -> str:
    """Write out a value that has no parts."""
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    if isinstance(value, float | complex):
        return f"{value:.7g}"
    if isinstance(value, str | bytes):
        more = f"... and {len(value) - MAX_TEXT} more characters" if len(value) > MAX_TEXT else ""
        return f"{value[:MAX_TEXT]!r}{more}"
    if isinstance(value, int) and value.bit_length() > 3 * MAX_TEXT:
        return f"<a number of about {round(value.bit_length() * 0.30103)} digits>"
    if isinstance(value, Fraction):
        return f"Fraction({_scalar(value.numerator)}, {_scalar(value.denominator)})"
    if isinstance(value, Opaque | Reference):
        return f"<{value.kind}>"
    if is_pandas(value, "Interval"):
        ends = f"{_scalar(value.left)}, {_scalar(value.right)}"
        return f"{'[' if value.closed_left else '('}{ends}{']' if value.closed_right else ')'}"
    if isinstance(value, dt.date | dt.time | dt.timedelta | np.generic) or is_pandas(value, "Period"):
        return str(value)
    return _cut(repr(value), MAX_TEXT)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def _container(value: Any, room: int, level: int) -> str:
    """Write out a list, tuple, set or dict, on one line if it fits."""
    items: list[str] = []
    ordered = sorted(value, key=stable_text) if isinstance(value, set | frozenset) else value
    for item in islice(ordered, BY_HAND):
        text = _text(item, room, level + 1)
        if isinstance(value, dict):
            text = _hanging(f"{text}: ", _text(value[item], room - len(text), level + 1))
        items.append(text)
        room -= len(text) + 2
        if room <= 0:
            break
    if len(items) < len(value):
        items.append(f"... and {len(value) - len(items)} more")
    opening, closing = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
    line = ", ".join(items)
    if "\n" in line or (len(line) > WIDTH and max(map(len, items)) > 20):
        line = ",\n".join(items)
    if isinstance(value, tuple) and len(value) == 1:
        line += ","
    return _hanging(opening, line) + closing


def _hanging(head: str, text: str) -> str:
    """Put `head` before a text, and indent the text's later lines to match."""
    return head + text.replace("\n", "\n" + " " * min(len(head), WIDTH))


def _array(array: np.ndarray, level: int) -> str:
    """Write out a small array in aligned columns. A large one is only described."""
    if array.shape == (0,):
        return "[]"
    if not 0 < array.size <= BY_HAND or (array.dtype == object and level >= MAX_LEVELS):
        return describe(array)
    if array.ndim > 2:
        return _hanging("[", ",\n".join(_array(part, level) for part in array)) + "]"
    if array.dtype.kind == "f":
        # Rounding errors beside the other entries would only distract.
        noise = 1e-12 * min(np.abs(array[np.isfinite(array)]).max(initial=0).item(), 1)
        rows = np.atleast_2d(array).tolist()
        texts = [["0" if abs(entry) <= noise else f"{entry:.6g}" for entry in row] for row in rows]
    else:
        texts = [[_cell(entry, level) for entry in entries(row)] for row in np.atleast_2d(array)]
    width = max(len(text) for row in texts for text in row)
    lines = ["[" + ", ".join(text.rjust(width) for text in row) + "]" for row in texts]
    return lines[0] if array.ndim < 2 else _hanging("[", ",\n".join(lines)) + "]"


def _cell(value: Any, level: int) -> str:
    return _cut(_text(value, MAX_CELL, max(level + 1, MAX_LEVELS - 1)).replace("\n", " "), 2 * MAX_CELL)


def _table(table: Any, level: int) -> str:
    """Write a table's top left corner out. pandas' own layout depends on its version and its options."""

    def texts(column: Any) -> list[str]:
        return [_cell(item, level) for item in entries(cells(column))]

    corner = table.iloc[:MAX_ROWS]
    if table.ndim == 1:
        columns = [texts(corner.index), texts(corner)]
    else:
        corner = corner.iloc[:, :MAX_COLUMNS]
        columns = [["", *texts(corner.index)]]
        columns += [[_cell(name, level), *texts(column)] for name, column in corner.items()]
    widths = [max(map(len, column), default=0) for column in columns]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]
    if corner.shape != table.shape or not table.size:
        lines.append(f"({describe(table)})")
    return "\n".join(lines)
