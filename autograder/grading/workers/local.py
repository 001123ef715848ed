"""Worker processes on this machine. They are forks of the grader, and students' code never runs in one.

Each returns its results through a pipe of its own, which closes if it dies. `ProcessPoolExecutor` has one
pipe for all, and waits for ever on the half of a result that a killed worker leaves in it.
"""

from __future__ import annotations

import gc
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from autograder.errors import GraderError

T = TypeVar("T")
R = TypeVar("R")

MIN_ITEMS = 20  # for fewer quick items, forking costs more than it saves
AHEAD = 64


class WorkerDied(Exception):
    """A worker ended before its time, so no result that was under way will come."""


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def parallel_map(work: Callable[[T], R], items: Sequence[T], jobs: int | None = None) -> Iterator[R]:
    """Like `map`, but in workers if there are many items. `work` changes nothing in this process."""
    count = jobs or core_count()
    if count < 2 or len(items) < MIN_ITEMS or sys.platform != "linux":
        yield from map(work, items)
        return

    def attempt(index: int) -> tuple[R | None, Exception | None]:
        try:
            return work(items[index]), None
        except Exception as error:
            return None, error

    try:
        with local_workers(count, attempt) as workers:
            running = deque(map(workers.submit, range(min(AHEAD, len(items)))))
            for index in range(len(items)):
                value, error = running.popleft().result()
                if error:
                    raise error
                if index + AHEAD < len(items):
                    running.append(workers.submit(index + AHEAD))
                yield value
    except WorkerDied:
        raise GraderError("a worker was killed; is the machine out of memory?") from None


@contextmanager
def local_workers(
    count: int, work: Callable[[Any], Any], close: Callable[[], None] = lambda: None
) -> Iterator[LocalWorkers]:
    """Fork `count` workers for the block. Each calls `work` on its items, and `close` when it ends."""
    from autograder.runner.sandbox.limits import widen_pipe

    context = multiprocessing.get_context("fork")
    cores = sorted(os.sched_getaffinity(0))
    tasks, processes, pipes = context.SimpleQueue(), [], []
    try:
        for number in range(count):
            ours, theirs = context.Pipe(duplex=False)
            widen_pipe(theirs.fileno())
            # A worker and its child take turns, which is much quicker on one core. With cores to spare, the
            # system knows better which are free.
            allowed = [cores[number]] if count == len(cores) else cores
            process = context.Process(target=_work, args=(work, close, allowed, tasks, theirs), daemon=True)
            with theirs:
                process.start()
            processes.append(process)
            pipes.append(ours)
        yield LocalWorkers(tasks, pipes)
        for _ in processes:
            tasks.put(None)
    except BaseException:
        # An interrupt should not wait for a time limit. Each server tidies up when its worker ends.
        for process in processes:
            process.kill()
        raise
    finally:
        for process in processes:
            process.join()
        tasks.close()


class LocalWorkers:
    """Hands items to forked workers, and settles their futures from a thread that reads their pipes."""

    def __init__(self, tasks: Any, pipes: list[Connection]) -> None:
        self._tasks, self._pipes = tasks, pipes
        self._numbers = itertools.count()
        self._pending: dict[int, Future[Any]] = {}
        self._lock, self._broken = threading.Lock(), False
        threading.Thread(target=self._collect, daemon=True).start()

    def submit(self, item: Any) -> Future[Any]:
        """Queue an item for the next free worker. Raises WorkerDied if one has died."""
        number = next(self._numbers)
        with self._lock:
            if self._broken:
                raise WorkerDied
            future = self._pending[number] = Future()
        self._tasks.put((number, item))
        return future

    def window(self) -> int:
        """How many items to keep under way: one at work in each worker, and one waiting for it."""
        return 2 * len(self._pipes)

    def _collect(self) -> None:
        """Settle each future as its result comes, and fail all the rest once a pipe closes."""
        try:
            while True:
                for pipe in wait(self._pipes):
                    assert isinstance(pipe, Connection)
                    number, outcome = pipe.recv()
                    self._pending.pop(number).set_result(outcome)
        except Exception:  # the end of a pipe, at the latest when the workers are done
            with self._lock:
                self._broken = True
            for future in self._pending.values():
                future.set_exception(WorkerDied())


def _work(
    work: Callable[[Any], Any], close: Callable[[], None], cores: list[int], tasks: Any, results: Connection
) -> None:
    """A worker's main loop: send back the result of each item in `tasks`, until None comes."""
    from autograder.runner.sandbox.limits import die_with_parent

    gc.freeze()  # or each collection would walk, and so copy, all that was inherited
    die_with_parent()
    os.sched_setaffinity(0, cores)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        for number, item in iter(tasks.get, None):
            results.send((number, work(item)))
    finally:
        close()
