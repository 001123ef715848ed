"""Writes values out for a student, within a bounded size."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from autograder.grading.compare import as_numbers, describe, is_table
from autograder.runner.wire import Opaque, Reference

BY_HAND = 30  # the most entries of an array or a container that a message prints
MAX_TEXT = 400
MAX_ROWS = 12
WIDTH = 90
MAX_LEVELS = 4

_short = reprlib.Repr()
_short.maxstring = _short.maxother = _short.maxlong = MAX_TEXT


def example(inputs: Mapping[str, Any], name: str, expected: Any, returned: Any) -> str:
    """A failing input with both results. Large arrays are given by their shape and worst entry."""
    large = isinstance(expected, np.ndarray) and expected.size > BY_HAND and expected.dtype.kind in "biuf"
    if large and (numbers := as_numbers(returned)) is not None:
        returned = numbers
    results = {f"expected {name}": expected, f"your {name}": returned}
    if large and isinstance(returned, np.ndarray) and expected.shape == returned.shape:
        errors = np.where(returned == expected, 0, np.nan_to_num(np.abs(returned - expected), nan=np.inf))
        worst = np.unravel_index(np.argmax(errors), expected.shape)
        results = {f"{label}{list(map(int, worst))}": value[worst] for label, value in results.items()}
    return "\n".join(
        f"{label} = {show(value, len(label) + 3)}" for label, value in {**inputs, **results}.items()
    )


def show(value: Any, indent: int = 0, level: int = 0) -> str:
    """A value as a student would type or see it. Its later lines start with `indent` spaces."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, Opaque | Reference):
        return f"<{value.kind}>"
    if isinstance(value, int) and value.bit_length() > 4 * MAX_TEXT:
        return f"<a number of {value.bit_length()} bits>"
    if isinstance(value, np.ndarray):
        return _array(value, indent)
    if is_table(value):
        frame = value.to_frame() if value.ndim == 1 else value
        text = frame.to_string(max_rows=MAX_ROWS, max_cols=MAX_ROWS, max_colwidth=40)
        return text.replace("\n", "\n" + " " * indent)
    if isinstance(value, dict | list | tuple | set | frozenset) and value:
        return _container(value, indent, level) if level < MAX_LEVELS else "..."
    return _short.repr(value)


def _container(value: Any, indent: int, level: int) -> str:
    if isinstance(value, dict):
        keys = [(f"{show(key, 0, level + 1)}: ", item) for key, item in list(value.items())[:BY_HAND]]
        items = [key + show(item, indent + 1 + len(key), level + 1) for key, item in keys]
    else:
        parts = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        items = [show(item, indent + 1, level + 1) for item in parts[: BY_HAND // (level + 1)]]
    items += [f"... {len(value) - len(items)} more"] * (len(items) < len(value))
    opening, closing = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
    line = ", ".join(items) + "," * (isinstance(value, tuple) and len(value) == 1)
    if "\n" in line or (len(line) > WIDTH and max(map(len, items)) > 20):
        line = (",\n" + " " * (indent + 1)).join(items)
    return opening + line + closing


def _array(value: np.ndarray, indent: int) -> str:
    if value.size > BY_HAND or not value.size:
        return describe(value)
    if value.ndim > 2:
        return "[" + (",\n" + " " * (indent + 1)).join(_array(part, indent + 1) for part in value) + "]"
    if value.dtype.kind == "f":
        entries = np.atleast_2d(value.astype(float).round(12)).tolist()
        cells = [[f"{entry + 0.0:.6g}" for entry in row] for row in entries]
    else:
        cells = [list(map(show, row)) for row in np.atleast_2d(value).tolist()]
    width = max(len(cell) for row in cells for cell in row)
    rows = ["[" + ", ".join(cell.rjust(width) for cell in row) + "]" for row in cells]
    return rows[0] if value.ndim < 2 else "[" + (",\n" + " " * (indent + 1)).join(rows) + "]"
