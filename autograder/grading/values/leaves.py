"""Cuts a plain value into the parts that a mistake can change one by one, and each into text and numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograder.grading.values.canonical import (
    cells,
    entries,
    inexact,
    is_column,
    is_missing,
    is_pandas,
    labels,
    numbers_of,
    stable_text,
)
from autograder.grading.values.display import show

MAX_PARTS = 16  # of a tuple or a dict that is cut up

_NONE = np.empty(0)


def leaves(label: str, value: Any) -> list[tuple[str, Any]]:
    """A value's parts, each with its path: it is cut at short tuples and dicts, and at a frame's columns.

    A list is cut only where it stands for a tuple, as `[total, array]` does.
    """
    if isinstance(value, float | np.ndarray):
        return [(label, value)]
    if isinstance(value, tuple | list | dict) and 0 < len(value) <= MAX_PARTS:
        if isinstance(value, dict):
            keys = sorted(value, key=stable_text)
            return [leaf for key in keys for leaf in leaves(f"{label}[{show(key)}]", value[key])]
        if isinstance(value, tuple) or _is_mixed(value):
            return [leaf for place, item in enumerate(value) for leaf in leaves(f"{label}[{place}]", item)]
    if is_pandas(value, "DataFrame") and value.shape[1]:
        return [(f"{label}[{show(name)}]", column) for name, column in value.items()]
    return [(label, value)]


def _is_mixed(items: list[Any]) -> bool:
    """Whether a list holds arrays or dicts that do not stack into one array."""
    return any(isinstance(item, np.ndarray | dict) for item in items) and numbers_of(items) is None


def split_leaf(leaf: Any) -> tuple[str, np.ndarray]:
    """A stable text for all of a value that is not a finite number, and those numbers as one flat array.

    NaN and the infinities are alike. The array may share its memory with the value.
    """
    if type(leaf) is float and math.isfinite(leaf):
        return "", np.array([leaf])
    if type(leaf) is np.ndarray and leaf.dtype.kind == "f":
        return _split_numbers(leaf)
    if isinstance(leaf, str):
        return stable_text(leaf), _NONE
    if is_pandas(leaf, "DataFrame"):
        head = f"{labels(leaf.columns)}{_index_text(leaf.index)}"
        return _joined(head, [cells(column) for _, column in leaf.items()])
    if is_column(leaf):
        text, found = split_leaf(cells(leaf))
        return (_index_text(leaf.index) if is_pandas(leaf, "Series") else "") + text, found
    if (numbers := numbers_of(math.nan if is_missing(leaf) else leaf)) is not None:
        return _split_numbers(numbers)
    if isinstance(leaf, dict):
        keys = sorted(leaf, key=stable_text)
        return _joined(stable_text(keys), [leaf[key] for key in keys])
    if isinstance(leaf, np.ndarray) and not leaf.ndim:
        return split_leaf(leaf[()])
    if isinstance(leaf, list | tuple | np.ndarray):
        return _joined("", entries(leaf))
    return stable_text(leaf), _NONE


def _split_numbers(numbers: np.ndarray) -> tuple[str, np.ndarray]:
    shape = "" if numbers.size == 1 else str(numbers.shape) if numbers.size else "()"
    flat = inexact(numbers).ravel()
    if flat.dtype.kind == "c":
        flat = np.concatenate([flat.real, flat.imag]) if flat.imag.any() else flat.real
    finite = np.isfinite(flat)
    if finite.all():
        return shape, flat
    return f"{shape}!{np.packbits(finite).tobytes().hex()}", flat[finite]


def _index_text(index: Any) -> str:
    """A stable text for an index. It is empty for the default one, as that Series may stand for an array."""
    texts = labels(index)
    return "" if texts == list(map(str, range(len(texts)))) else f"@{','.join(texts)}"


def _joined(head: str, parts: Any) -> tuple[str, np.ndarray]:
    """Split several parts as one leaf: join their texts after `head`, and concatenate their numbers."""
    pieces = [split_leaf(part) for part in parts]
    numbers = [found for _, found in pieces if found.size]
    return f"{head}[{','.join(text for text, _ in pieces)}]", np.concatenate([_NONE, *numbers])
