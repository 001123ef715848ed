"""Detects whether a student's function uses PyTorch's automatic differentiation."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# The public functions can be imported by name before they are watched. This private one is behind both.
_ENGINE = "_engine_run_backward"
_AUTOGRAD_ENTRIES = "backward", "grad", _ENGINE


def autograd_fault(arrays: str) -> str:
    """Say why autograd cannot be detected in this PyTorch, or return "". Call it once PyTorch is loaded."""
    if arrays != "torch" or hasattr(sys.modules["torch.autograd"], _ENGINE):
        return ""
    return (
        f"PyTorch {sys.modules['torch'].__version__} has no torch.autograd.{_ENGINE}, so gradients from "
        "autograd could go unnoticed. Install a version that has it: pip install torch==2.13.0"
    )


@contextmanager
def watch_autograd() -> Iterator[list[bool]]:
    """Yield a list that gains an entry whenever PyTorch differentiates something."""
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
