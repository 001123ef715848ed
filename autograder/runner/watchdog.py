"""The limits on a function, and the thread that enforces them."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from autograder.errors import GraderError
from autograder.runner import deadline
from autograder.runner.processes import Process


@dataclass(frozen=True)
class Limits:
    """For all the calls of one function. Time spent waiting for a busy processor is not counted."""

    cpu_seconds: float = 5
    wall_seconds: float = 15
    memory_mb: int = 1024


class Stopped(Exception):
    """The function's process is gone. The text completes "Your function ..."."""

    def __init__(self, mistake: str, text: str) -> None:
        super().__init__(text)
        self.mistake = mistake


class Watchdog:
    """Kills a child that is over its limits, which also ends the grader's wait for it."""

    def __init__(self, process: Process, limits: Limits) -> None:
        self.waiting = False
        self.verdict: Stopped | GraderError | None = None
        self._process, self._limits = process, limits
        self._meter = deadline.Meter()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def reset(self) -> None:
        self._meter.reset()

    def await_end(self) -> None:
        """Let a child that has hung up end by itself, so that its exit code is its own."""
        with suppress(OSError):
            while self._thread.is_alive() and self._process.usage().alive:
                time.sleep(0.002)

    def stop(self) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        limits, meter = self._limits, self._meter
        while not self.verdict and not self._done.wait(deadline.TICK_SECONDS):
            try:
                cpu, _, runnable, excess = self._process.usage()
            except OSError:  # a child that cannot be watched must not run on
                break
            meter.add(cpu, runnable, counts=self.waiting)
            if excess:
                self.verdict = Stopped("resource-limit", excess)
            elif meter.working > limits.cpu_seconds:
                self.verdict = Stopped(
                    "time-limit", f"was still running after {limits.cpu_seconds:g} s of work"
                )
            elif meter.working + meter.asleep > limits.wall_seconds:
                self.verdict = Stopped("time-limit", f"had not returned after {limits.wall_seconds:g} s")
            elif meter.frozen > deadline.STEP_SECONDS:
                self.verdict = deadline.stalled("the student's process's wait for a disk or a processor")
        if not self._done.is_set():
            self._process.kill()
