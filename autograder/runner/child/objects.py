"""Keeps the student's objects that cannot cross the wire, so that a check can refer to them by number."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograder.runner.values import map_leaves
from autograder.runner.wire import Reference

WHOLE = -1  # in place of an index: the result itself
MAX_PARTS = 16

_CONTAINERS = tuple, list, dict, set
_MUTABLE_CLASSES = "Tensor", "DataFrame", "Series"


class ObjectTable:
    """The objects that have been kept, by the numbers in their references."""

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def keep(self, item: Any) -> Reference:
        """Add an object to the table, and return the reference that stands for it on the wire."""
        if isinstance(item, Reference):
            return item
        self._kept.append(item)
        return Reference(len(self._kept) - 1, type(item).__name__)

    def keep_parts(self, result: Any) -> dict[int, int]:
        """Keep a result and the containers in it, and return their numbers by their indices (or WHOLE).

        A plain copy loses their classes, so a cache that is passed back has to be the object itself.
        """
        parts = {WHOLE: result} if is_mutable(result) or isinstance(result, tuple) else {}
        if isinstance(result, tuple | list) and len(result) <= MAX_PARTS:
            parts |= {index: item for index, item in enumerate(result) if isinstance(item, _CONTAINERS)}
        return {index: self.keep(item).number for index, item in parts.items()}

    def resolve(self, value: Any) -> Any:
        """Replace the references in a value by their objects."""
        return map_leaves(lambda item: self._kept[item.number] if type(item) is Reference else item, value)


def is_mutable(value: Any) -> bool:
    """Whether a value is data that can be changed in place: a container, an array, a tensor or a table."""
    return isinstance(value, list | dict | set | np.ndarray) or type(value).__name__ in _MUTABLE_CLASSES


def overwrite(target: Any, value: Any) -> None:
    """Change `target` in place, so that it holds what `value` does."""
    if isinstance(target, dict | set):
        target.clear()
        target.update(value)
    elif isinstance(target, list):
        target[:] = value
    elif hasattr(target, "iloc"):
        target.__init__(value)  # the one public way that can change its rows and columns too
    else:
        target[...] = value
