"""Settings of memory management that make commands quicker."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_first = True


@contextmanager
def loading() -> Iterator[None]:
    """Import without collecting garbage, which saves a command a third of a second.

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


def reuse_large_blocks() -> None:
    """Have glibc keep freed blocks of a notebook's size, which saves an export a tenth of its time.

    It would give each back to the system, and fault the next one in again. Freeing one larger block raises
    the size from which it does so: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(8 << 20)
