"""Replaces a method of one of nbgrader's classes, where a subclass would come too late."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

# nbgrader loads its configuration many times, and each time must start from its own method.
_ORIGINALS: dict[tuple[type, str], Any] = {}


def replace_method(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    """Have a method call `replacement(self, original, ...)`, where `original` is nbgrader's bound method."""
    original = _ORIGINALS.setdefault((owner, name), getattr(owner, name))

    @wraps(original)
    def method(self: object, *args: Any, **named: Any) -> Any:
        return replacement(self, original.__get__(self), *args, **named)

    setattr(owner, name, method)
