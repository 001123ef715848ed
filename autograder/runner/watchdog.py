"""The limits on a function, and the thread that enforces them."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from autograder.runner.processes import Process

TICK_SECONDS = 0.05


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
        self.verdict: Stopped | None = None
        self._process, self._limits = process, limits
        self._cpu = self._idle = 0.0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def reset(self) -> None:
        self._cpu = self._idle = 0.0

    def await_end(self) -> None:
        """Let a child that has hung up end by itself, so that its exit code is its own."""
        with suppress(OSError):
            while self._thread.is_alive() and self._process.usage().alive:
                time.sleep(0.002)

    def stop(self) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        limits, last = self._limits, None
        while not self.verdict and not self._done.wait(TICK_SECONDS):
            try:
                cpu, _, runnable, excess = self._process.usage()
            except OSError:  # a child that cannot be watched must not run on
                break
            worked, last = (0.0 if last is None else cpu - last), cpu
            if self.waiting:
                self._cpu += worked
                self._idle += 0 if runnable else max(0, TICK_SECONDS - worked)
            if excess:
                self.verdict = Stopped("resource-limit", excess)
            elif self._cpu > limits.cpu_seconds:
                self.verdict = Stopped(
                    "time-limit", f"was still running after {limits.cpu_seconds:g} s of work"
                )
            elif self._cpu + self._idle > limits.wall_seconds:
                self.verdict = Stopped("time-limit", f"had not returned after {limits.wall_seconds:g} s")
        if not self._done.is_set():
            self._process.kill()
