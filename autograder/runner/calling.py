"""One call of a student's function, observed in the same way in a notebook and in a child."""

from __future__ import annotations

import builtins
import dis
import inspect
import linecache
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from autograder.runner.lines import LineCounter
from autograder.runner.recording import recorded
from autograder.runner.values import adapt, plain, watch_autograd, with_scalars

MAX_FRAMES = 5
OUT_OF_MEMORY = 77  # the exit code of a child that has too little left even to say so


@dataclass(frozen=True)
class Outcome:
    """What a call did. `error` is an exception's type, and `detail` its text.

    `frames` are the student's own, each as "place: source". `lines` counts how often each such
    line ran, and is empty if they were not counted or the count was disturbed; `busiest` is the
    one that set off most lines of libraries. `outside` gives
    the kind ("array", "count", "number" or "missing") of each variable that it reads from outside.
    """

    value: Any = None
    error: str = ""
    detail: str = ""
    frames: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    autograd: bool = False
    lines: dict[str, int] = field(default_factory=dict)
    library_lines: int = 0
    outside: dict[str, str] = field(default_factory=dict)
    busiest: str = ""


@dataclass(frozen=True)
class Student:
    """A student's function. `place` names the cell of a code file, or is None if it is not theirs."""

    function: Callable[..., Any]
    arrays: str
    place: Callable[[str], str | None]

    def call(self, args: tuple[Any, ...], mode: str = "") -> Outcome:
        """Call it, on arguments that it may change. `mode` is "", "count" (lines), "time" or "record"."""
        watched = {} if mode == "time" else dict(enumerate(args))
        before = {number: _state(arg) for number, arg in watched.items() if isinstance(arg, np.ndarray)}
        counter = LineCounter(lambda file: self.place(file) is not None)
        function = adapt(self.function, self.arrays)
        function = recorded(function) if mode == "record" else function
        args = tuple(with_scalars(arg) if callable(arg) else arg for arg in args)
        try:
            with watch_autograd() as autograd, counter if mode == "count" else nullcontext():
                value = function(*args)
            value = plain(value)
        except (Exception, SystemExit, GeneratorExit) as error:
            return failure(error, self.place)
        changed = [number for number, old in before.items() if _state(args[number]) != old]
        counted = {} if counter.disturbed else counter.own
        return Outcome(
            value,
            changed=[self._parameter(number) for number in changed],
            autograd=bool(autograd),
            lines={_quote(self.place, *where): count for where, count in counted.items()},
            library_lines=counter.library.total(),
            busiest=next((_quote(self.place, *where) for where, _ in counter.library.most_common(1)), ""),
        )

    def inspect(self) -> Outcome:
        """Find the data that the function and its helpers read from outside their arguments."""
        outside, seen, waiting = {}, set(), [inspect.unwrap(self.function)]
        while waiting:
            function = waiting.pop()
            if not isinstance(function, FunctionType) or not self.place(function.__code__.co_filename):
                continue
            for name in [name for name in _globals(function.__code__) if name not in seen]:
                seen.add(name)
                value = function.__globals__.get(name, getattr(builtins, name, ...))
                if callable(value):
                    waiting.append(value)
                elif kind := _kind(value):
                    outside[name] = kind
        return Outcome(outside=outside)

    def _parameter(self, number: int) -> str:
        names = list(inspect.signature(self.function).parameters)
        return names[number] if number < len(names) else f"argument {number + 1}"


def _state(array: np.ndarray) -> tuple[object, ...]:
    """Compared without NumPy's functions, which the student's code may have replaced."""
    return array.shape, array.tobytes()


def failure(error: BaseException, place: Callable[[str], str | None]) -> Outcome:
    traceback.clear_frames(error.__traceback__)  # their variables may be what filled the memory
    steps = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames = [_quote(place, file, line) for file, line in steps if place(file)]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return Outcome(error=kind, detail=str(error)[:500], frames=frames[-MAX_FRAMES:])


def _quote(place: Callable[[str], str | None], file: str, line: int) -> str:
    return f"{place(file)}, line {line}: {linecache.getline(file, line or 0).strip()[:200]}"


def _kind(value: Any) -> str:
    if value is ...:
        return "missing"
    data = plain(value)
    if isinstance(data, np.ndarray):
        return "array" if data.size > 1 else ""
    if not isinstance(data, int | float) or data in (0, 1):  # a switch or a unit stands in for no argument
        return ""
    return "count" if isinstance(data, int) and data > 2 else "number"


def _globals(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return names + [
        name for inner in code.co_consts if isinstance(inner, CodeType) for name in _globals(inner)
    ]
