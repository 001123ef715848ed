"""Defines the limits on a student's function, and the thread that enforces them."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from autograder.errors import GraderError
from autograder.runner import deadline
from autograder.runner.processes import Process


@dataclass(frozen=True)
class Limits:
    """The time and memory for all the calls of one function. Waiting for a busy processor is not counted."""

    cpu_seconds: float = 5
    wall_seconds: float = 15
    memory_mb: int = 1024


def step_limits() -> Limits:
    """Return the limits for the grader's own code in a child."""
    return Limits(cpu_seconds=deadline.STEP_SECONDS, wall_seconds=deadline.STEP_SECONDS)


class Stopped(Exception):
    """Raised when a function's process has ended or been killed. The text completes "Your function ..."."""

    def __init__(self, mistake: str, text: str) -> None:
        super().__init__(text)
        self.mistake = mistake


class Watchdog:
    """Kills a child that is over its limits, and keeps the reason in `violation`.

    That also ends the grader's wait for the child's reply.
    """

    def __init__(self, process: Process, limits: Limits) -> None:
        self.violation: Stopped | GraderError | None = None
        self._process, self._limits = process, limits
        self._meter = deadline.Meter()
        self._start, self._waiting = 0.0, False
        self._lock = threading.Lock()  # so that one request's time is never held against the next
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def reset(self, limits: Limits) -> None:
        """Count the child's time from zero again, against these limits."""
        with self._lock:
            self._limits, self._start = limits, self._process.seconds()
            self._meter.reset(self._start)

    def used(self) -> float:
        """Return the seconds that the child has worked or slept since the last reset."""
        return self._process.seconds() - self._start + self._meter.asleep

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Mark a block in which the grader waits for the child. Time counts only there."""
        self._waiting = True
        try:
            yield
        finally:
            with self._lock:
                self._waiting = False

    def await_end(self) -> None:
        """Let a child that has hung up end by itself, so that its exit code is its own."""
        with suppress(OSError):
            while self._thread.is_alive() and self._process.usage().alive:
                time.sleep(0.002)

    def stop(self) -> None:
        """Stop watching, and leave the child as it is."""
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        with suppress(OSError):  # a child that cannot be watched must not run on
            while not self.violation and not self._done.wait(deadline.TICK_SECONDS):
                with self._lock:
                    self.violation = self._check_limits()
        if not self._done.is_set():
            self._process.kill()

    def _check_limits(self) -> Stopped | GraderError | None:
        """Read the child's usage, and return the limit that it has passed, if any."""
        limits, meter = self._limits, self._meter
        cpu, _, runnable, excess = self._process.usage()
        meter.add(cpu, runnable, counts=self._waiting)
        if excess:
            return Stopped("resource-limit", excess)
        if meter.working > limits.cpu_seconds:
            return Stopped("time-limit", f"was still running after {limits.cpu_seconds:g} s of work")
        if meter.working + meter.asleep > limits.wall_seconds:
            return Stopped("time-limit", f"had not returned after {limits.wall_seconds:g} s")
        if meter.frozen > deadline.STEP_SECONDS:
            return deadline.stalled("the student's process's wait for a disk or a processor")
        return None
