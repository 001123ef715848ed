"""Keeps the garbage collector away from imported modules, which saves a command a third of a second."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_first = True


@contextmanager
def loading() -> Iterator[None]:
    """Import without collecting garbage.

    The first time, also exempt all objects from later collections.
    """
    global _first
    is_first, _first, was_enabled = _first, False, gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.freeze()
        if was_enabled:
            gc.enable()
