"""Defines a codec: a way to take one kind of value apart, and to put it together again."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

# Gives the simpler value that another crosses as: an array for a tensor, a float for NumPy's.
Conversion = Callable[[Any], Any]


@dataclass(frozen=True)
class Codec:
    """`split` gives a value's parts, which are simpler values, and `join` makes the value of them.

    `join` may be given parts that an untrusted process chose. It refuses them with any exception, and
    takes no more time or memory than they did, but for `cost(parts)`, which is counted in items.
    `keys` picks the parts that `join` hashes. A container may hold anything; the rest, only plain data.
    A codec whose name is "package.Name" needs that package to be installed.
    """

    name: str
    split: Callable[[Any], Collection[Any]]
    join: Callable[[Iterable[Any]], Any]
    cost: Callable[[list[Any]], int] | None = None
    keys: slice | None = None
    is_container: bool = False


def record(
    name: str,
    *,
    split: Callable[[Any], Collection[Any]],
    join: Callable[..., Any],
    takes: tuple[Any, ...],
    cost: Callable[[list[Any]], int] | None = None,
) -> Codec:
    """Make a codec for a fixed number of parts, which go to `join` if they have the types in `takes`."""

    def checked(parts: Iterable[Any]) -> Any:
        parts = list(parts)
        for part, kind in zip(parts, takes, strict=True):
            require(isinstance(part, kind))
        return join(*parts)

    return Codec(name, split, checked, cost)


def require(condition: object) -> None:
    """Raise ValueError unless a condition on a value's parts holds."""
    if not condition:
        raise ValueError("the parts do not make a value")
