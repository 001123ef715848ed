"""The boundary between a student's objects and plain data, for each array library."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from autograder.runner import codecs, wire
from autograder.runner.codecs.arrays import from_tensor

# The limits of one snapshot. Its arrays share wire.MAX_ARRAY_BYTES.
MAX_ITEMS = 1_000_000
MAX_CHARACTERS = 8_000_000
MAX_DEPTH = 64

_KEPT_LEVELS = 3  # so many outer levels of a value keep their form when a part of it is too large
_UNCHANGING = frozenset([type(None), bool, float, wire.Opaque, wire.Reference, wire.Callback])
_CONTAINERS = tuple, list, dict, set, frozenset
_USUAL_LEAVES = frozenset([*_UNCHANGING, int, str, np.ndarray])
_LEAST, _SHORT = -codecs.SHORT, codecs.SHORT

# The public functions can be imported by name before they are watched. This private one is behind both.
_ENGINE = "_engine_run_backward"
_AUTOGRAD_ENTRIES = "backward", "grad", _ENGINE


def plain_copy(value: object, keep: Callable[[Any], Any] | None = None) -> Any:
    """A snapshot of `value` that has none of its behaviour: what the other end of the wire would get.

    Whatever is not plain data becomes `keep(item)`, or without `keep` an Opaque. An array or a frame that
    holds such a thing is not plain data itself. What is past a limit becomes `Opaque("very large ...")`.
    """
    return _Snapshot(keep).take(value, 0)


class _NotPlain(Exception):
    """The text says what kind of value was met."""


class _Snapshot:
    """Copies one value, and keeps what is left of its allowances. Past one, it raises OverflowError."""

    def __init__(self, keep: Callable[[Any], Any] | None) -> None:
        self._keep = keep
        self._items, self._characters, self._bytes = MAX_ITEMS, MAX_CHARACTERS, wire.MAX_ARRAY_BYTES

    def take(self, item: Any, depth: int) -> Any:
        """Copy an item, or give what stands for it."""
        try:
            return self._copy(item, depth, self.take)
        except _NotPlain as error:
            return self._keep(item) if self._keep else wire.Opaque(str(error)[:100])
        except OverflowError:
            if depth >= _KEPT_LEVELS:
                raise
            kind = f"array of shape {item.shape}" if isinstance(item, np.ndarray) else type(item).__name__
            return wire.Opaque(f"very large {kind}"[:100])

    def _take_plain(self, item: Any, depth: int) -> Any:
        """Copy a part of an array or a frame, where nothing can stand for it."""
        return self._copy(item, depth, self._take_plain)

    def _copy(self, item: Any, depth: int, take: Callable[[Any, int], Any]) -> Any:
        kind: type = type(item)
        if kind in _UNCHANGING or (kind is int and _LEAST < item < _SHORT):
            return item
        if kind is tuple or kind is list:
            parts = self._parts(item, depth, take)
            return parts if kind is list else tuple(parts)
        if kind is str:
            self._characters = _spend(self._characters, len(item))
            return item
        if kind is np.ndarray and wire.is_plain(item.dtype):
            if not item.ndim:
                return self._copy(item[()], depth, take)
            self._items = _spend(self._items, 2 + item.ndim)
            self._bytes = _spend(self._bytes, item.nbytes)
            if not item.size:
                _spend(MAX_ITEMS, math.prod(filter(None, item.shape)))
            return item.copy()
        codec = codecs.find(item)
        if codec is None or (self._keep and codecs.has_own_methods(kind)):
            raise _NotPlain(codecs.kind_of(item))
        if isinstance(codec, codecs.Codec):
            return self._rebuild(codec, item, depth, take)
        return self._copy(codec(item), depth, take)

    def _parts(self, parts: Any, depth: int, take: Callable[[Any, int], Any]) -> list[Any]:
        if depth >= MAX_DEPTH:
            raise OverflowError
        self._items = _spend(self._items, 2 + len(parts))
        copies = []
        for part in parts:
            kind = type(part)
            is_scalar = kind in _UNCHANGING or (kind is int and _LEAST < part < _SHORT)
            copies.append(part if is_scalar else take(part, depth + 1))
        return copies

    def _rebuild(self, codec: codecs.Codec, item: Any, depth: int, take: Callable[[Any, int], Any]) -> Any:
        try:
            parts = self._parts(codec.split(item), depth, take if codec.is_container else self._take_plain)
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
    """Arguments that a function may change without harm."""
    return map_leaves(_copy_of, args)


def _copy_of(leaf: Any) -> Any:
    if type(leaf) is np.ndarray and not leaf.dtype.hasobject:
        return leaf.copy("K")
    return leaf if type(leaf) in (int, float, str) or callable(leaf) else copy.deepcopy(leaf)


def with_scalars(stand_in: Callable[..., Any]) -> Callable[..., Any]:
    """Answer with NumPy's floats, as the function that it stands in for would: they have `.item()`."""

    def scalar(leaf: Any) -> Any:
        return np.float64(leaf) if isinstance(leaf, float) else leaf

    return lambda *args, **named: map_leaves(scalar, stand_in(*args, **named))


def adapt(function: Callable[..., Any], arrays: str) -> Callable[..., Any]:
    """Make a function written for the library `arrays` take and return NumPy's arrays."""
    if arrays == "numpy":
        return function
    import torch

    def tensor(leaf: Any) -> Any:
        if callable(leaf):
            return lambda *args, **named: tensors(answer(leaf(*ndarrays(args), **ndarrays(named))))
        is_numeric = isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biufc"
        return torch.from_numpy(leaf) if is_numeric else leaf

    def answer(item: Any) -> Any:
        """The loss in a (loss, dW) comes as a tensor too, since right code calls its `.item()`."""
        if not isinstance(item, tuple):
            return item
        return tuple(np.array(part) if isinstance(part, float) else part for part in item)

    def ndarray(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return from_tensor(leaf) if leaf.ndim else leaf.item()
        return leaf

    tensors, ndarrays = partial(map_leaves, tensor), partial(map_leaves, ndarray)

    def adapted(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tensors((args, kwargs))
        floats = [arg.dtype for arg in args if isinstance(arg, torch.Tensor) and arg.is_floating_point()]
        before = torch.get_default_dtype()
        # Right code multiplies its inputs by a plain torch.zeros(N, C), so the dtypes must agree.
        torch.set_default_dtype(floats[0] if floats else before)
        try:
            return ndarrays(function(*args, **kwargs))
        finally:
            torch.set_default_dtype(before)

    return adapted


def autograd_fault(arrays: str) -> str:
    """Why this PyTorch cannot be graded with, or "" if it can. Call it once PyTorch is loaded."""
    if arrays != "torch" or hasattr(sys.modules["torch.autograd"], _ENGINE):
        return ""
    return (
        f"PyTorch {sys.modules['torch'].__version__} has no torch.autograd.{_ENGINE}, so gradients from "
        "autograd could go unnoticed. Install a version that has it: pip install torch==2.13.0"
    )


@contextmanager
def watch_autograd() -> Iterator[list[bool]]:
    """Yields a list that gains an entry whenever PyTorch differentiates something."""
    uses: list[bool] = []
    autograd = sys.modules.get("torch.autograd")
    originals = {name: getattr(autograd, name) for name in _AUTOGRAD_ENTRIES if hasattr(autograd, name)}

    def watched(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            uses.append(True)
            return original(*args, **kwargs)

        return call

    for name, original in originals.items():
        setattr(autograd, name, watched(original))
    try:
        yield uses
    finally:
        for name, original in originals.items():
            setattr(autograd, name, original)
