"""Graded methods: each is written in a cell of its own, or in its class, and is looked up on the class."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def method_of(owner: type) -> Callable[[Method], Method]:
    """A decorator that adds a function to a class, as if it had been written there."""

    def add(method: Method) -> Method:
        setattr(owner, method.__name__, method)
        return method

    return add


def with_methods(names: Mapping[str, Any], owners: Mapping[str, str]) -> dict[str, Any]:
    """The names, where each method of `owners` is what its class has under that name, or else None."""
    methods = {name: getattr(names.get(owner), name, None) for name, owner in owners.items()}
    return {**names, **methods}
