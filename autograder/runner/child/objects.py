"""The student's objects that a check refers to by number."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograder.runner.values import map_leaves
from autograder.runner.wire import Reference

WHOLE = -1  # the place of a result itself, beside those of its items
MAX_PARTS = 16

_CONTAINERS = (tuple, list, dict, set)


class ObjectTable:
    def __init__(self) -> None:
        self._kept: list[Any] = []

    def keep(self, item: Any) -> Reference:
        """Hold on to an object, and give what stands for it on the wire."""
        if isinstance(item, Reference):
            return item
        self._kept.append(item)
        return Reference(len(self._kept) - 1, type(item).__name__)

    def keep_parts(self, result: Any) -> dict[int, int]:
        """Keep a result and the containers in it, and give their numbers by their places.

        A snapshot loses their classes, so a cache that is passed back has to be the object itself.
        """
        parts = {WHOLE: result} if is_mutable(result) or isinstance(result, tuple) else {}
        if isinstance(result, tuple | list) and len(result) <= MAX_PARTS:
            parts |= {place: item for place, item in enumerate(result) if isinstance(item, _CONTAINERS)}
        return {place: self.keep(item).number for place, item in parts.items()}

    def resolve(self, value: Any) -> Any:
        """The value with the kept objects in place of their references."""
        return map_leaves(lambda item: self._kept[item.number] if type(item) is Reference else item, value)


def is_mutable(value: Any) -> bool:
    """Whether a value is data that can be changed in place: a container, an array, a tensor or a table."""
    return isinstance(value, list | dict | set | np.ndarray) or type(value).__name__ in (
        "Tensor",
        "DataFrame",
        "Series",
    )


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
