"""Lets `multiprocessing.pool.ThreadPool` run in a confined child.

Its workers are threads, yet it wakes its manager through a pipe and two semaphores, which confinement
refuses. A queue in memory does the same, so the confinement stays as it is.
"""

from __future__ import annotations

import queue
from functools import cache
from multiprocessing.pool import Pool, ThreadPool
from types import SimpleNamespace
from typing import Any


class _Notifier(queue.SimpleQueue[None]):
    _reader = None  # the pool asks for the end of its pipe


@cache
def keep_thread_pools_in_memory() -> None:
    """Patch ThreadPool (and so `multiprocessing.dummy.Pool`) to need nothing but threads."""
    context: Any = SimpleNamespace(SimpleQueue=_Notifier)
    wait_on_pipe = Pool._wait_for_updates  # type: ignore[attr-defined]

    def initialize(self: Pool, processes: Any = None, initializer: Any = None, initargs: Any = ()) -> None:
        Pool.__init__(self, processes, initializer, initargs, context=context)

    def wait(sentinels: Any, notifier: Any, timeout: float | None = None) -> None:
        if isinstance(notifier, _Notifier):
            notifier.get()
        else:
            wait_on_pipe(sentinels, notifier, timeout)

    ThreadPool.__init__ = initialize  # type: ignore[method-assign]
    # A ThreadPool's manager calls Pool's method, and not its own.
    Pool._wait_for_updates = staticmethod(wait)  # type: ignore[attr-defined]
