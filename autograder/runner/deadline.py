"""Limits the time of each of the grader's own steps, such as starting or ending a process."""

from __future__ import annotations

import select
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from autograder.errors import GraderError

TICK_SECONDS = 0.05
# Only Linux tells a process that waits for a busy processor from one that hangs.
STEP_SECONDS = 60 if sys.platform == "linux" else 600


class Meter:
    """Adds up the time that a process works and sleeps, from one reading a tick.

    Waiting for a processor or a disk is left out of both. `frozen` is how long it has now waited without
    running at all, which a busy machine keeps short.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self, cpu_seconds: float | None = None) -> None:
        """Start again from zero, at this reading or else at the next."""
        self._last = cpu_seconds
        self.working = self.asleep = self.frozen = 0.0

    def add(self, cpu_seconds: float, runnable: bool, counts: bool = True) -> None:
        """Take one tick's reading. Unless it `counts`, it is only the starting point for the next."""
        worked = 0.0 if self._last is None else cpu_seconds - self._last
        self._last = cpu_seconds
        if not counts:
            return
        self.working += worked
        if not runnable:
            self.asleep += max(0, TICK_SECONDS - worked)
        self.frozen = self.frozen + TICK_SECONDS if runnable and not worked else 0.0


def stalled(step: str) -> GraderError:
    """Make the error for a step that took too long."""
    return GraderError(
        f"{step} took more than {STEP_SECONDS:g} s. See that the disks with Python and the temporary folder "
        "respond, run `autograder doctor`, and grade again"
    )


def answers_soon(descriptor: int) -> bool:
    """Whether there is something to read within a tick. Most steps then need no thread to watch them."""
    if sys.platform != "linux":
        return False
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(TICK_SECONDS * 1000))


@contextmanager
def time_limit(step: str, pid: int, abort: Callable[[], None]) -> Iterator[None]:
    """Raise GraderError if the block waits too long for process `pid`. `abort` must end that wait."""
    done, expired = threading.Event(), threading.Event()

    def watch() -> None:
        meter = Meter()
        while not done.wait(TICK_SECONDS):
            meter.add(*reading(pid))
            if max(meter.working + meter.asleep, meter.frozen) > STEP_SECONDS:
                expired.set()
                abort()
                return

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if expired.is_set():
            raise stalled(step)


def reading(pid: int) -> tuple[float, bool]:
    """Return a process's CPU time and whether it is runnable. One that cannot be seen counts as asleep."""
    if sys.platform == "linux":
        from autograder.runner.sandbox.limits import cpu_seconds, status

        with suppress(OSError):
            return cpu_seconds(pid), status(pid).runnable
    return 0.0, False
