"""The grader's side of the conversation with one submission's child."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from autograder.errors import GraderError
from autograder.runner import wire
from autograder.runner.calling import Outcome
from autograder.runner.processes import Process, Runner

MAX_CALLBACKS = 5000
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


class Function(Protocol):
    """A student's function, wherever it runs."""

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        """Call it once with each tuple of arguments."""

    def inspect(self) -> Outcome: ...

    def clock(self) -> float: ...


class Session:
    """Runs one function after another in a child, and replaces the child when one of them ends it."""

    def __init__(self, runner: Runner, limits: Limits) -> None:
        self._runner, self._limits = runner, limits
        self._process: Process | None = None
        self._stopped: Stopped | None = None
        self._callbacks: list[Callable[..., Any]] = []

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, name: str, statements: Sequence[tuple[str, int, str]]) -> Outcome:
        """Define the function to call from now on, with a new allowance of time."""
        if self._process is None:
            self._process = self._runner.start()
            self._watchdog = _Watchdog(self._process, self._limits)
            try:
                greeting = wire.read(self._process.replies)
            except (EOFError, wire.WireError):
                greeting = "it ended at once"
            if greeting != "ready":
                self.close()
                raise GraderError(f"cannot start a process for the student's code: {greeting}")
        self._stopped = None
        self._watchdog.reset()
        return self._ask(("load", name, list(statements)))[0]

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        self._callbacks = kept = [arg for args in calls for arg in args if callable(arg)]
        sent = [tuple(wire.Callback(kept.index(a)) if callable(a) else a for a in args) for args in calls]
        return self._ask(("call", sent, mode), len(calls))

    def inspect(self) -> Outcome:
        return self._ask(("inspect",))[0]

    def clock(self) -> float:
        return self._running().clock()

    def close(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        self._watchdog.stop()
        return process.end()

    def _running(self) -> Process:
        if self._process is None:
            raise self._stopped or GraderError("no function is loaded")
        return self._process

    def _ask(self, request: tuple[Any, ...], count: int = 1) -> list[Outcome]:
        process = self._running()
        self._watchdog.waiting = True
        try:
            return self._converse(process, request, count)
        except Stopped as stopped:
            self.close()
            self._stopped = stopped
        except (EOFError, OSError):
            code = self.close()
            self._stopped = self._watchdog.verdict or _ended(code)
        finally:
            self._watchdog.waiting = False
        raise self._stopped

    def _converse(self, process: Process, request: tuple[Any, ...], count: int) -> list[Outcome]:
        for _ in range(MAX_CALLBACKS):
            wire.write(process.requests, request, self._runner.settings.shared)
            try:
                reply = wire.read(process.replies)
            except wire.WireError:
                reply = None
            match reply:
                case ("callback", int(number), tuple(args), dict(named)) if (
                    0 <= number < len(self._callbacks)
                ):
                    request = _answer(self._callbacks[number], args, named)
                case ("done", *outcomes) if len(outcomes) == count and all(map(_well_formed, outcomes)):
                    return [Outcome(*fields) for fields in outcomes]
                case _:
                    raise Stopped("crash", "wrote to the grader's own connection")
        raise Stopped(
            "time-limit", f"called the functions given to it {MAX_CALLBACKS} times without returning"
        )


def _answer(callback: Callable[..., Any], args: tuple[Any, ...], named: dict[Any, Any]) -> tuple[Any, str]:
    """A stand-in's answer, or its complaint (a TypeError) about how it was called."""
    try:
        return callback(*args, **named), ""
    except TypeError as error:
        return None, str(error).replace(callback.__qualname__, callback.__name__)[:500]


def _well_formed(fields: Any) -> bool:
    match fields:
        case [_]:
            return True
        case [
            _,
            str(),
            str(),
            list(frames),
            list(changed),
            bool(),
            dict(lines),
            int(library),
            dict(outside),
            str(),
        ]:
            texts = [*frames, *changed, *lines, *outside, *outside.values(), *fields[1:3]]
            counts = [*lines.values(), library]
            return all(type(text) is str for text in texts) and all(
                type(n) is int and 0 <= n < 2**62 for n in counts
            )
    return False


def _ended(code: int) -> Stopped:
    if code >= 0:
        return Stopped("exit", f"ended the Python process (exit code {code}) instead of returning")
    return Stopped("crash", f"crashed Python ({signal.strsignal(-code)})")


class _Watchdog:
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

    def stop(self) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        limits, last = self._limits, None
        while not self.verdict and not self._done.wait(TICK_SECONDS):
            try:
                cpu, runnable, full = self._process.usage()
            except OSError:  # the server is gone, and the child with it
                return
            worked, last = (0.0 if last is None else cpu - last), cpu
            if self.waiting:
                self._cpu += worked
                self._idle += 0 if runnable else max(0, TICK_SECONDS - worked)
            if full:
                self.verdict = Stopped("disk-limit", "wrote more files or data than its scratch folder holds")
            elif self._cpu > limits.cpu_seconds:
                self.verdict = Stopped(
                    "time-limit", f"was still running after {limits.cpu_seconds:g} s of work"
                )
            elif self._cpu + self._idle > limits.wall_seconds:
                self.verdict = Stopped("time-limit", f"had not returned after {limits.wall_seconds:g} s")
        if self.verdict:
            self._process.kill()
