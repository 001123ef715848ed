"""Copies and converts the values that pass between the grader and a student's function."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograder.runner import codecs, wire
from autograder.runner.codecs.arrays import from_tensor, is_plain

# The limits of one `plain_copy`. Its arrays share wire.MAX_ARRAY_BYTES.
MAX_ITEMS = 1_000_000
MAX_CHARACTERS = 8_000_000
MAX_DEPTH = 64

_KEPT_LEVELS = 3  # so many outer levels of a value keep their form when a part of it is too large
_UNCHANGING = frozenset([type(None), bool, float, wire.Opaque, wire.Reference, wire.Callback])
_CONTAINERS = tuple, list, dict, set, frozenset
_USUAL_LEAVES = frozenset([*_UNCHANGING, int, str, np.ndarray])

_CopyPart = Callable[[Any, int], Any]  # takes an item and its depth


def plain_copy(value: object, keep: Callable[[Any], Any] | None = None) -> Any:
    """Copy `value` as plain data, with none of its behaviour: what the other end of the wire would get.

    Whatever is not plain data becomes `keep(item)`, or without `keep` an Opaque. An array or a frame that
    holds such a thing is not plain data itself. What is past a limit becomes `Opaque("very large ...")`.
    """
    return _Copier(keep).copy_or_replace(value, 0)


class _NotPlain(Exception):
    """Raised for a value that is not plain data. The text names its kind."""


class _Copier:
    """Copies one value, and counts its size against the limits. Past one, it raises OverflowError."""

    def __init__(self, keep: Callable[[Any], Any] | None) -> None:
        self._keep = keep
        self._items, self._characters, self._bytes = MAX_ITEMS, MAX_CHARACTERS, wire.MAX_ARRAY_BYTES

    def copy_or_replace(self, item: Any, depth: int) -> Any:
        """Copy an item, or return a placeholder if it is not plain data or is too large."""
        try:
            return self._copy(item, depth, self.copy_or_replace)
        except _NotPlain as error:
            return self._keep(item) if self._keep else wire.Opaque(str(error)[:100])
        except OverflowError:
            if depth >= _KEPT_LEVELS:
                raise
            kind = f"array of shape {item.shape}" if isinstance(item, np.ndarray) else type(item).__name__
            return wire.Opaque(f"very large {kind}"[:100])

    def _copy_plain(self, item: Any, depth: int) -> Any:
        """Copy a part of an array or a frame, where no placeholder can go."""
        return self._copy(item, depth, self._copy_plain)

    def _copy(self, item: Any, depth: int, copy_part: _CopyPart) -> Any:
        """Copy one value as plain data, counting it against the limits."""
        kind: type = type(item)
        if kind in _UNCHANGING or (kind is int and abs(item) < codecs.SHORT):
            return item
        if kind is tuple or kind is list:
            parts = self._copy_parts(item, depth, copy_part)
            return parts if kind is list else tuple(parts)
        if kind is str:
            self._characters = _spend(self._characters, len(item))
            return item
        if kind is np.ndarray and is_plain(item.dtype):
            if not item.ndim:
                return self._copy(item[()], depth, copy_part)
            self._items = _spend(self._items, 2 + item.ndim)
            self._bytes = _spend(self._bytes, item.nbytes)
            if not item.size:
                _spend(MAX_ITEMS, math.prod(filter(None, item.shape)))
            return item.copy()
        codec = codecs.find(item)
        if codec is None or (self._keep and codecs.has_own_methods(kind)):
            raise _NotPlain(codecs.kind_of(item))
        if isinstance(codec, codecs.Codec):
            return self._rebuild(codec, item, depth, copy_part)
        return self._copy(codec(item), depth, copy_part)

    def _copy_parts(self, parts: Any, depth: int, copy_part: _CopyPart) -> list[Any]:
        if depth >= MAX_DEPTH:
            raise OverflowError
        self._items = _spend(self._items, 2 + len(parts))
        copies = []
        for part in parts:  # scalars skip two calls each, since this counts toward the student's time
            kind = type(part)
            is_scalar = kind in _UNCHANGING or (kind is int and abs(part) < codecs.SHORT)
            copies.append(part if is_scalar else copy_part(part, depth + 1))
        return copies

    def _rebuild(self, codec: codecs.Codec, item: Any, depth: int, copy_part: _CopyPart) -> Any:
        """Copy an item by splitting it with its codec, copying the parts, and joining those."""
        try:
            parts = self._copy_parts(
                codec.split(item), depth, copy_part if codec.is_container else self._copy_plain
            )
        except _NotPlain as error:
            innermost = str(error).rpartition(" holding ")[2]
            raise _NotPlain(f"{codecs.kind_of(item)} holding {innermost}") from None
        if codec.keys and any(map(codecs.is_long_key, parts[codec.keys])):
            raise OverflowError
        try:
            if codec.cost:
                self._items = _spend(self._items, codec.cost(parts))
            return codec.join(parts)
        except (TypeError, ValueError):  # such as a key whose snapshot is a list
            raise _NotPlain(codecs.kind_of(item)) from None


def _spend(allowance: int, amount: int) -> int:
    if amount > allowance:
        raise OverflowError
    return allowance - amount


def map_leaves(convert: Callable[[Any], Any], value: Any) -> Any:
    """Rebuild tuples, lists, dicts (keys too) and sets, with `convert` applied to everything else.

    A subclass is rebuilt as its base type, unless it has methods of its own: then it is a leaf.
    """
    kind = type(value)
    if kind in _USUAL_LEAVES:
        return convert(value)
    if kind not in _CONTAINERS:
        if not issubclass(kind, _CONTAINERS) or codecs.has_own_methods(kind):
            return convert(value)
        kind = next(base for base in _CONTAINERS if issubclass(kind, base))
    if kind is dict:
        return {map_leaves(convert, key): map_leaves(convert, entry) for key, entry in value.items()}
    return kind([map_leaves(convert, entry) for entry in value])


def all_leaves(value: Any) -> list[Any]:
    """List the items that `map_leaves` would convert."""
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def copy_arguments(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copy a call's arguments, so that the function cannot change the originals."""
    return map_leaves(copy_leaf, args)


def copy_leaf(leaf: Any) -> Any:
    """Copy one item that is not a container. Functions are not copied."""
    if type(leaf) is np.ndarray and not leaf.dtype.hasobject:
        return leaf.copy("K")
    if type(leaf) in (int, float, str) or callable(leaf):
        return leaf
    return copy.deepcopy(leaf)


def with_scalars(stand_in: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a stand-in so that it returns NumPy's floats, which have `.item()`, as the real function would."""

    def scalar(leaf: Any) -> Any:
        return np.float64(leaf) if isinstance(leaf, float) else leaf

    return lambda *args, **named: map_leaves(scalar, stand_in(*args, **named))


def adapt(function: Callable[..., Any], arrays: str) -> Callable[..., Any]:
    """Wrap a function written for the library `arrays`, so that it takes and returns NumPy's arrays."""
    if arrays == "numpy":
        return function
    import torch

    def to_tensor(leaf: Any) -> Any:
        if callable(leaf):
            return lambda *args, **named: to_tensors(
                floats_as_arrays(leaf(*to_arrays(args), **to_arrays(named)))
            )
        is_numeric = isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biufc"
        return torch.from_numpy(leaf) if is_numeric else leaf

    def floats_as_arrays(item: Any) -> Any:
        """Make the loss in a (loss, dW) become a tensor too, since right code calls its `.item()`."""
        if not isinstance(item, tuple):
            return item
        return tuple(np.array(part) if isinstance(part, float) else part for part in item)

    def to_array(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return from_tensor(leaf) if leaf.ndim else leaf.item()
        return leaf

    to_tensors, to_arrays = partial(map_leaves, to_tensor), partial(map_leaves, to_array)

    def adapted(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = to_tensors((args, kwargs))
        floats = [arg.dtype for arg in args if isinstance(arg, torch.Tensor) and arg.is_floating_point()]
        before = torch.get_default_dtype()
        # Right code multiplies its inputs by a plain torch.zeros(N, C), so the dtypes must agree.
        torch.set_default_dtype(floats[0] if floats else before)
        try:
            return to_arrays(function(*args, **kwargs))
        finally:
            torch.set_default_dtype(before)

    return adapted
