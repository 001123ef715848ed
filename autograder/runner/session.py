"""The grader's side of the conversation with one submission's child."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from autograder.errors import GraderError
from autograder.intake.workspace import Workspace
from autograder.runner import deadline, wire
from autograder.runner.child.calling import OUT_OF_MEMORY, Outcome
from autograder.runner.processes import Process, Runner
from autograder.runner.values import map_leaves
from autograder.runner.watchdog import Limits, Stopped, Watchdog

MAX_CALLBACKS = 5000
WINDOWS_ERRORS = 0xC0000000  # from here up, an exit code is the status of a crash

__all__ = ["Function", "Limits", "Session", "Stopped"]


class Function(Protocol):
    """A student's function, wherever it runs."""

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        """Call it once with each tuple of arguments."""

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        """Carry out an operation on the code around it: see runner/child/host.py."""

    def inspect(self) -> Outcome: ...

    def clock(self) -> float: ...


class Session:
    """One child at a time: runs statements in it, picks a function, and calls that."""

    def __init__(self, runner: Runner, limits: Limits) -> None:
        self._runner, self._limits = runner, limits
        self._process: Process | None = None
        self._stopped: Stopped | GraderError | None = None
        self._exhausted = False
        self._callbacks: list[Callable[..., Any]] = []
        self.seconds = 0.0  # what the last statement took

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def usable(self) -> bool:
        """Whether there is a child, and it has neither passed a limit nor filled its memory."""
        return self._process is not None and not self._exhausted and not self._watchdog.verdict

    def start(self, workspace: Workspace | None = None) -> None:
        """Replace the child by a new one. Only with a workspace can it import from its scratch folder."""
        self.close()
        self._process = self._runner.start(workspace.libraries if workspace else ())
        self._watchdog = Watchdog(self._process, self._limits)
        self._stopped, self._exhausted = None, False
        if workspace:
            self._process.stage(workspace.spellings | workspace.own | workspace.ours)
            modules = [name for name in workspace.own if name.endswith((".py", ".ipynb"))]
            entry = {
                "main": workspace.main,
                "modules": modules,
                "libraries": workspace.libraries,
                "owners": workspace.owners,
            }
            self._watchdog.reset(
                Limits(cpu_seconds=deadline.STEP_SECONDS, wall_seconds=deadline.STEP_SECONDS)
            )
            try:
                self._ask(("enter", entry))
            except Stopped as stopped:
                raise GraderError(f"the set-up for the student's code {stopped}") from None

    def run(
        self, place: str, line: int, source: str, *, stub: str = "", limits: Limits | None = None
    ) -> Outcome:
        """Run one statement. `stub` names the graded function that it only holds a place for."""
        self._running()
        self._watchdog.reset(limits or self._limits)
        # As an array, since text has a lower limit on the wire.
        request = ("run", place, line, np.frombuffer(source.encode(), np.uint8), stub)
        (outcome,) = self._ask(request)
        self.seconds = self._watchdog.used()
        return outcome

    def excess(self) -> str:
        """What the child has too much of just now, if anything. It completes "Your function ..."."""
        return self._running().usage().excess

    def pick(self, name: str) -> Outcome:
        """Take what `name` holds as the function to call from now on, with a new allowance of time."""
        self._running()
        self._watchdog.reset(self._limits)
        self._callbacks = []
        return self._ask(("pick", name))[0]

    def load(self, name: str, statements: Sequence[tuple[str, int, str]]) -> Outcome:
        """Run the grader's own (place, line, source) statements, and pick a function."""
        if not self.usable:
            self.start()
        for statement in statements:
            self.run(*statement)
        return self.pick(name)

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        return self._ask(("call", [tuple(map(self._sent, args)) for args in calls], mode), len(calls))

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        args, named = map_leaves(self._sent, (args, named))
        return self._ask(("perform", action, args, named, mode, list(forbidden)))[0]

    def inspect(self) -> Outcome:
        return self._ask(("inspect",))[0]

    def search(self, verb: str, *args: Any) -> Any:
        """Call a method of runner/search/search.py on the function that was picked."""
        return self._ask(("search", verb, *map(self._sent, args)))[0].value

    def allow(self, limits: Limits) -> None:
        """Give the child a new allowance of time."""
        self._watchdog.reset(limits)

    def clock(self) -> float:
        return self._running().clock()

    def close(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        self._watchdog.stop()
        return process.end()

    def _sent(self, item: Any) -> Any:
        """A function stays here. It can be called until the next pick, since a model may keep it."""
        if not callable(item):
            return item
        self._callbacks.append(item)
        return wire.Callback(len(self._callbacks) - 1)

    def _running(self) -> Process:
        if self._process is None:
            raise self._stopped or GraderError("no function is loaded")
        return self._process

    def _ask(self, request: tuple[Any, ...], count: int = 1) -> list[Outcome]:
        process = self._running()
        with self._watchdog.waiting():
            try:
                outcomes = self._converse(process, request, count)
                self._exhausted |= any(outcome.error == "MemoryError" for outcome in outcomes)
                return outcomes
            except Stopped as stopped:
                self._stopped = stopped
            except (EOFError, OSError):
                self._watchdog.await_end()
        self.seconds = self._watchdog.used()
        code = self.close()
        self._stopped = self._stopped or self._watchdog.verdict or _ended(code)
        raise self._stopped

    def _converse(self, process: Process, request: tuple[Any, ...], count: int) -> list[Outcome]:
        passed = 0  # stand-ins keep what they are given
        for _ in range(MAX_CALLBACKS):
            wire.write(process.requests, request, self._runner.settings.shared)
            try:
                reply, size = wire.read_sized(process.replies)
            except wire.WireError:
                reply = None
            match reply:
                case ("callback", int(number), tuple(args), dict(named)) if (
                    0 <= number < len(self._callbacks)
                ):
                    passed += size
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
            dict(kept),
            dict(),
            dict(forbidden),
            list(bases),
            str(),
        ]:
            texts = [*frames, *changed, *lines, *outside, *outside.values(), *forbidden, *forbidden.values()]
            texts += bases
            counts = [*lines.values(), library, *kept.values()]
            return all(type(text) is str for text in texts) and all(
                type(n) is int and 0 <= n < 2**62 for n in counts
            )
    return False


def _ended(code: int) -> Stopped:
    if code == OUT_OF_MEMORY:
        return Stopped("memory-limit", "used up all the memory that it is allowed")
    if code == -9:  # a confined child can send no signal, so this was none of its doing
        raise GraderError("the student's process was killed from outside; is the machine out of memory?")
    if code >= WINDOWS_ERRORS:
        return Stopped("crash", f"crashed Python (Windows error 0x{code:X})")
    if code >= 0:
        return Stopped("exit", f"ended the Python process (exit code {code}) instead of returning")
    return Stopped("crash", f"crashed Python ({signal.strsignal(-code)})")
