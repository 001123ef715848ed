"""Runs many small jobs on all cores, so that one which hangs or crashes costs only itself. Linux only."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

from autograder.runner.child.emulation import EVENTS, SandboxEmulator

Item = TypeVar("Item")
Answer = TypeVar("Answer")

MEMORY_MB = 2048
PATIENCE = 30  # a job may wait this many times as long as it may compute


def isolated(
    job: Callable[[Item], Answer], items: Sequence[Item], seconds: float
) -> Iterator[tuple[Item, Answer | None]]:
    """Yield each item with `job(item)`, in order. Each job runs in a fork, and can write no file of ours.

    The answer is None if the job raised an exception, ended its process or computed for over `seconds`.
    """
    waiting = deque(range(len(items)))
    answers: dict[int, Answer | None] = {}
    workers: dict[Any, _Worker[Item, Answer]] = {}
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for number, item in enumerate(items):
                while number not in answers:
                    while waiting and len(workers) < cores:
                        worker = _Worker(job, items, seconds, scratch)
                        workers[worker.pipe] = worker
                        worker.begin(waiting.popleft())
                    for pipe in wait(list(workers)):
                        worker = workers[pipe]
                        is_alive, answers[worker.number] = worker.collect()
                        if is_alive and waiting:
                            worker.begin(waiting.popleft())
                        else:
                            workers.pop(pipe).close()
                yield item, answers.pop(number)
        finally:
            for worker in workers.values():
                worker.close()


def cpu_time(run: Callable[[], Any]) -> float:
    """The seconds of CPU time that a call takes, from which a limit for its like can be set."""
    start = time.process_time()
    run()
    return time.process_time() - start


class _Worker(Generic[Item, Answer]):
    """A process that does one job at a time. `number` is that of its item."""

    def __init__(self, job: Callable[[Item], Answer], items: Sequence[Item], seconds: float, scratch: str):
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.number = -1
        self._process = context.Process(target=_work, args=(job, items, seconds, scratch, theirs))
        with theirs:
            self._process.start()

    def begin(self, number: int) -> None:
        self.number = number
        with suppress(OSError):  # `collect` then finds that it has ended
            self.pipe.send(number)

    def collect(self) -> tuple[bool, Answer | None]:
        """Whether the process has lived through its job, and its answer."""
        try:
            return True, self.pipe.recv()
        except (EOFError, OSError):
            return False, None

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _work(
    job: Callable[[Any], Any], items: Sequence[Any], seconds: float, scratch: str, pipe: Connection
) -> None:
    """A worker's loop: receive an item's number, do its job under the timers, and send the answer."""
    _restrict(scratch)
    while True:
        item = items[pipe.recv()]
        # These signals end the process, which unlike an exception also stops a loop in compiled code.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, PATIENCE * seconds)
        try:
            answer = job(item)
        except Exception:
            answer = None
        for timer in signal.ITIMER_PROF, signal.ITIMER_REAL:
            signal.setitimer(timer, 0)
        pipe.send(answer)


def _restrict(scratch: str) -> None:
    """Make this process quiet and harmless. The code is the author's, so only accidents are stopped."""
    from autograder.runner.sandbox.limits import die_with_parent, restrict_resources

    gc.freeze()  # or each collection would walk, and so copy, all that was inherited
    die_with_parent()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in signal.SIGPROF, signal.SIGALRM:
        signal.signal(ending, signal.SIG_DFL)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in 0, 1, 2:
        os.dup2(nothing, stream)
    sys.stdout = sys.stderr = os.fdopen(nothing, "w")
    restrict_resources(MEMORY_MB, inherited_files=len(os.listdir("/proc/self/fd")))
    tempfile.tempdir = scratch
    sandbox = SandboxEmulator(scratch, readable=[os.sep])

    def refuse(event: str, args: tuple[Any, ...]) -> None:
        if event in EVENTS and (objection := sandbox.objection(event, args)):
            raise PermissionError(f"An audit refuses code that {objection}")

    sys.addaudithook(refuse)
