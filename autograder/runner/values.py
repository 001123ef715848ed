"""The boundary between a student's objects and plain data, for each array library."""

from __future__ import annotations

import copy
import numbers
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograder.runner import wire

MAX_ITEMS = 20_000
MAX_DEPTH = 4

# The public functions can be imported by name before they are watched. This private one is behind both.
_ENGINE = "_engine_run_backward"
_AUTOGRAD_ENTRIES = "backward", "grad", _ENGINE


def plain(value: object) -> Any:
    """A snapshot of `value` that has none of its behaviour: builtin types and bare arrays."""
    torch = sys.modules.get("torch")
    items, size = MAX_ITEMS, wire.MAX_ARRAY_BYTES

    def convert(item: Any, depth: int) -> Any:
        nonlocal items, size
        if item is None or type(item) in (bool, float):
            return item
        if type(item) is tuple and len(item) < 10 and depth < MAX_DEPTH:  # the usual case, sooner
            return tuple([convert(entry, depth + 1) for entry in item])
        if torch and isinstance(item, torch.Tensor):
            item = item.numpy(force=True)
        if isinstance(item, (np.ndarray, np.generic)):
            if not wire.is_plain(item.dtype):
                if item.dtype.kind != "f":
                    return wire.Opaque(f"array of {item.dtype}")
                item = item.astype(float)
            size -= item.nbytes
            if size < 0:
                return wire.Opaque(f"very large array of shape {item.shape}")
            return np.array(item, order="C") if item.ndim else item.item()
        if isinstance(item, numbers.Integral) and int(item).bit_length() < 64:
            return int(item)
        if isinstance(item, float):
            return float(item)
        if isinstance(item, str):
            return str(item)[:100]
        if isinstance(item, list | tuple | deque | Mapping):
            items -= len(item)
            if items < 0 or depth == MAX_DEPTH:
                return wire.Opaque(f"very large {type(item).__name__}")
            if isinstance(item, Mapping):
                return {convert(key, depth + 1): convert(entry, depth + 1) for key, entry in item.items()}
            entries = [convert(entry, depth + 1) for entry in item]
            return tuple(entries) if isinstance(item, tuple) else entries
        return wire.Opaque(type(item).__name__)

    return convert(value, 0)


def fresh(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Arguments that a function may change without harm."""
    return tuple(arg if callable(arg) else copy.deepcopy(arg) for arg in args)


def with_scalars(stand_in: Callable[..., Any]) -> Callable[..., Any]:
    """Answer with NumPy's floats, as the function that it stands in for would: they have `.item()`."""

    def scalars(item: Any) -> Any:
        return np.float64(item) if isinstance(item, float) else _map(scalars, item)

    return lambda *args, **named: scalars(stand_in(*args, **named))


def adapt(function: Callable[..., Any], arrays: str) -> Callable[..., Any]:
    """Make a function written for the library `arrays` take and return NumPy's arrays."""
    if arrays == "numpy":
        return function
    import torch

    def tensors(item: Any) -> Any:
        if callable(item):
            return lambda *args, **named: tensors(answer(item(*ndarrays(args), **ndarrays(named))))
        return torch.from_numpy(item) if isinstance(item, np.ndarray) else _map(tensors, item)

    def answer(item: Any) -> Any:
        """The loss in a (loss, dW) comes as a tensor too, since right code calls its `.item()`."""
        if not isinstance(item, tuple):
            return item
        return tuple(np.array(part) if isinstance(part, float) else part for part in item)

    def ndarrays(item: Any) -> Any:
        if isinstance(item, torch.Tensor):
            return item.numpy(force=True) if item.ndim else item.item()
        return _map(ndarrays, item)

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


def _map(convert: Callable[[Any], Any], item: Any) -> Any:
    if isinstance(item, dict):
        return {key: convert(entry) for key, entry in item.items()}
    if isinstance(item, list | tuple):
        return (list if isinstance(item, list) else tuple)(map(convert, item))
    return item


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
