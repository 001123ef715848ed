"""Sends requests to a submission's child process, and validates its replies."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from autograder.errors import GraderError
from autograder.intake.workspace import Workspace
from autograder.runner import wire
from autograder.runner.child.calling import OUT_OF_MEMORY, Outcome
from autograder.runner.processes import Process, Runner
from autograder.runner.values import map_leaves
from autograder.runner.watchdog import Limits, Stopped, Watchdog, step_limits

MAX_CALLBACKS = 5000
WINDOWS_ERRORS = 0xC0000000  # from here up, an exit code is the status of a crash

__all__ = ["Function", "Limits", "Session", "Stopped"]


class Function(Protocol):
    """The interface to a student's function, in a child (`Session`) or in this process (`LocalFunction`)."""

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        """Call it once with each tuple of arguments. For the modes, see `ObservedFunction.call`."""

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        """Carry out one operation on the student's objects: see `Host.perform`."""

    def inspect(self) -> Outcome:
        """Report the globals that it reads, and any result that it drops, without calling it."""

    def clock(self) -> float:
        """Read the clock by which its calls are timed, in seconds."""


class Session:
    """Runs statements in a child, picks a function that they define, and then serves as that `Function`.

    It has one child at a time. A request raises `Stopped` if the child passes a limit or ends.
    """

    def __init__(self, runner: Runner, limits: Limits) -> None:
        self._runner, self._limits = runner, limits
        self._process: Process | None = None
        self._stopped: Stopped | GraderError | None = None
        self._is_out_of_memory = False
        self._callbacks: list[Callable[..., Any]] = []
        self.seconds = 0.0  # how long the last statement took

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def usable(self) -> bool:
        """Whether there is a child, and it has neither passed a limit nor filled its memory."""
        return self._process is not None and not self._is_out_of_memory and not self._watchdog.violation

    def start(self, workspace: Workspace | None = None) -> None:
        """Replace the child by a new one. Only with a workspace can it import from its scratch folder."""
        self.close()
        self._process = self._runner.start(workspace.libraries if workspace else ())
        self._watchdog = Watchdog(self._process, self._limits)
        self._stopped, self._is_out_of_memory = None, False
        if workspace:
            self._process.stage(workspace.spellings | workspace.own | workspace.ours)
            modules = [name for name in workspace.own if name.endswith((".py", ".ipynb"))]
            entry = {
                "main": workspace.main,
                "modules": modules,
                "libraries": workspace.libraries,
                "owners": workspace.owners,
            }
            self._watchdog.reset(step_limits())
            try:
                self._ask(("enter", entry))
            except Stopped as stopped:
                raise GraderError(f"the set-up for the student's code {stopped}") from None

    def run(
        self, place: str, line: int, source: str, *, stub: str = "", limits: Limits | None = None
    ) -> Outcome:
        """Run one statement. `stub` names the graded function that it only holds a place for."""
        self._require_process()
        self._watchdog.reset(limits or self._limits)
        # As an array, since text has a lower limit on the wire.
        request = ("run", place, line, np.frombuffer(source.encode(), np.uint8), stub)
        (outcome,) = self._ask(request)
        self.seconds = self._watchdog.used()
        return outcome

    def excess(self) -> str:
        """Name a resource limit that the child is past, or return "". It completes "Your function ..."."""
        return self._require_process().usage().excess

    def pick(self, name: str) -> Outcome:
        """Take what `name` holds as the function to call from now on, with a new allowance of time."""
        self._require_process()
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
        return self._ask(("call", [tuple(map(self._to_wire, args)) for args in calls], mode), len(calls))

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        args, named = map_leaves(self._to_wire, (args, named))
        return self._ask(("perform", action, args, named, mode, list(forbidden)))[0]

    def inspect(self) -> Outcome:
        return self._ask(("inspect",))[0]

    def search(self, verb: str, *args: Any) -> Any:
        """Call a method of runner/search/search.py on the function that was picked."""
        return self._ask(("search", verb, *map(self._to_wire, args)))[0].value

    def allow(self, limits: Limits) -> None:
        """Give the child a new allowance of time."""
        self._watchdog.reset(limits)

    def clock(self) -> float:
        return self._require_process().clock()

    def close(self) -> int:
        """End the child, if there is one, and return its exit code."""
        process, self._process = self._process, None
        if process is None:
            return 0
        self._watchdog.stop()
        return process.end()

    def _to_wire(self, item: Any) -> Any:
        """Replace a function by a Callback. It is valid until the next pick, since a model may keep it."""
        if not callable(item):
            return item
        self._callbacks.append(item)
        return wire.Callback(len(self._callbacks) - 1)

    def _require_process(self) -> Process:
        if self._process is None:
            raise self._stopped or GraderError("no function is loaded")
        return self._process

    def _ask(self, request: tuple[Any, ...], count: int = 1) -> list[Outcome]:
        """Send a request, and return its `count` outcomes. If the child is lost, close it and raise why."""
        process = self._require_process()
        with self._watchdog.waiting():
            try:
                outcomes = self._exchange(process, request, count)
                self._is_out_of_memory |= any(outcome.error == "MemoryError" for outcome in outcomes)
                return outcomes
            except Stopped as stopped:
                self._stopped = stopped
            except (EOFError, OSError):
                self._watchdog.await_end()
        self.seconds = self._watchdog.used()
        code = self.close()
        self._stopped = self._stopped or self._watchdog.violation or _explain_exit(code)
        raise self._stopped

    def _exchange(self, process: Process, request: tuple[Any, ...], count: int) -> list[Outcome]:
        """Send a request, and answer the child's callbacks until it replies with its outcomes."""
        passed = 0  # bytes. They are limited, since a callback may keep what it is given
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
                    request = _run_callback(self._callbacks[number], args, named)
                case ("done", *messages) if len(messages) == count and all(map(_is_well_formed, messages)):
                    return [Outcome(**message) for message in messages]
                case _:
                    raise Stopped("crash", "wrote to the grader's own connection")
        raise Stopped(
            "time-limit", f"called the functions given to it {MAX_CALLBACKS} times without returning"
        )


def _run_callback(
    callback: Callable[..., Any], args: tuple[Any, ...], named: dict[Any, Any]
) -> tuple[Any, str]:
    """Return a callback's value and "", or None and the text of its TypeError for a wrong call."""
    try:
        return callback(*args, **named), ""
    except TypeError as error:
        return None, str(error).replace(callback.__qualname__, callback.__name__)[:500]


def _is_text(item: Any) -> bool:
    return type(item) is str


def _is_count(item: Any) -> bool:
    return type(item) is int and 0 <= item < 2**62


def _is_well_formed(message: Any) -> bool:
    """Whether what a child sent as an `Outcome` has only that record's fields, each of its type."""
    return type(message) is dict and all(_is_valid_field(name, item) for name, item in message.items())


def _is_valid_field(name: Any, item: Any) -> bool:
    """Whether `Outcome` has a field of this name, and `item` is of its type."""
    match name, item:
        case ("value", _) | ("after", dict()) | ("autograd", bool()):
            return True
        case "error" | "detail" | "near_name" | "busiest", _:
            return _is_text(item)
        case "library_lines", _:
            return _is_count(item)
        case "error_bases" | "frames" | "changed", list():
            return all(map(_is_text, item))
        case "outside" | "forbidden", dict():
            return all(map(_is_text, [*item, *item.values()]))
        case "lines", dict():
            return all(map(_is_text, item)) and all(map(_is_count, item.values()))
        case "kept", dict():
            return all(map(_is_count, item.values()))
    return False


def _explain_exit(code: int) -> Stopped:
    """Turn the exit code of a child that ended by itself into the reason that the student is given."""
    if code == OUT_OF_MEMORY:
        return Stopped("memory-limit", "used up all the memory that it is allowed")
    if code == -9:  # a confined child can send no signal, so this was none of its doing
        raise GraderError("the student's process was killed from outside; is the machine out of memory?")
    if code >= WINDOWS_ERRORS:
        return Stopped("crash", f"crashed Python (Windows error 0x{code:X})")
    if code >= 0:
        return Stopped("exit", f"ended the Python process (exit code {code}) instead of returning")
    return Stopped("crash", f"crashed Python ({signal.strsignal(-code)})")
