"""Supports graded methods, which a student may write in their class or in a cell of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def method_of(owner: type) -> Callable[[Method], Method]:
    """Make a decorator that adds a function to a class, as if it had been written there."""

    def add(method: Method) -> Method:
        setattr(owner, method.__name__, method)
        return method

    return add


def with_methods(names: Mapping[str, Any], owners: Mapping[str, str]) -> dict[str, Any]:
    """Return `names` with each graded method added: what its class in `owners` has, or else None."""
    methods = {name: getattr(names.get(owner), name, None) for name, owner in owners.items()}
    return {**names, **methods}
