"""The grader's side of the conversation with one submission's child."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from autograder.errors import GraderError
from autograder.runner import wire
from autograder.runner.calling import OUT_OF_MEMORY, Outcome
from autograder.runner.processes import Process, Runner
from autograder.runner.watchdog import Limits, Stopped, Watchdog

MAX_CALLBACKS = 5000

__all__ = ["Function", "Limits", "Session", "Stopped"]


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
        self._stopped: Stopped | GraderError | None = None
        self._exhausted = False
        self._callbacks: list[Callable[..., Any]] = []

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, name: str, statements: Sequence[tuple[str, int, str]]) -> Outcome:
        """Define the function to call from now on, with a new allowance of time."""
        if self._exhausted:  # the last function may still hold all the memory
            self.close()
        if self._process is None:
            self._exhausted = False
            self._process = self._runner.start()
            self._watchdog = Watchdog(self._process, self._limits)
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
            outcomes = self._converse(process, request, count)
            self._exhausted |= any(outcome.error == "MemoryError" for outcome in outcomes)
            return outcomes
        except Stopped as stopped:
            self.close()
            self._stopped = stopped
        except (EOFError, OSError):
            self._watchdog.await_end()
            code = self.close()
            self._stopped = self._watchdog.verdict or _ended(code)
        finally:
            self._watchdog.waiting = False
        raise self._stopped

    def _converse(self, process: Process, request: tuple[Any, ...], count: int) -> list[Outcome]:
        passed = 0  # stand-ins keep what they are given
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
                    passed += sum(getattr(arg, "nbytes", 0) for arg in (*args, *named.values()))
                    if passed > wire.MAX_ARRAY_BYTES:
                        raise Stopped("resource-limit", "passed on far more data than it was given")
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
    if code == OUT_OF_MEMORY:
        return Stopped("memory-limit", "used up all the memory that it is allowed")
    if code == -9:  # a confined child can send no signal, so this was none of its doing
        raise GraderError("the student's process was killed from outside; is the machine out of memory?")
    if code >= 0:
        return Stopped("exit", f"ended the Python process (exit code {code}) instead of returning")
    return Stopped("crash", f"crashed Python ({signal.strsignal(-code)})")
