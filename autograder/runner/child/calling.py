"""Calls a student's function and observes what it does, in the same way in a notebook and in a child."""

from __future__ import annotations

import builtins
import dis
import inspect
import linecache
import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from autograder.runner import wire
from autograder.runner.child.autograd import watch_autograd
from autograder.runner.child.forbidden import Calls, watch_calls
from autograder.runner.child.hints import dropped_line, near_name
from autograder.runner.child.lines import LineCounter
from autograder.runner.child.objects import ObjectTable, is_mutable
from autograder.runner.child.recording import recorded
from autograder.runner.values import adapt, plain_copy, with_scalars

MAX_FRAMES = 5
OUT_OF_MEMORY = 77  # the exit code of a child that has too little left even to say so

# Maps a code object's file name to the student's cell or module, or to None if it is not the student's.
PlaceOf = Callable[[str], str | None]


@dataclass(frozen=True)
class Outcome:
    """What one call of a student's function returned or raised, and what was observed while it ran.

    A line of the student's code is quoted as "place, line N: source".
    """

    value: Any = None
    # If it raised an exception:
    error: str = ""  # the name of its type
    error_bases: list[str] = field(default_factory=list)  # the names of that type's bases
    detail: str = ""  # its text
    frames: list[str] = field(default_factory=list)  # the student's own lines in its traceback
    near_name: str = ""  # what may have been meant by a name that was not found
    # If it returned:
    changed: list[str] = field(default_factory=list)  # the parameters whose arguments it changed
    autograd: bool = False  # whether PyTorch differentiated anything
    # In the mode "count":
    lines: dict[str, int] = field(default_factory=dict)  # how often each ran; empty if that was disturbed
    library_lines: int = 0  # how many lines of libraries ran
    busiest: str = ""  # the student's line that set off most of those
    # From `inspect`: the kind ("array", "count", "number" or "missing") of each global that it reads.
    outside: dict[str, str] = field(default_factory=dict)
    # From an operation of a `Host`:
    kept: dict[int, int] = field(default_factory=dict)  # see `ObjectTable.keep_parts`
    after: dict[int | str, Any] = field(default_factory=dict)  # the changed arguments, by position or keyword
    forbidden: dict[str, str] = field(default_factory=dict)  # the line that called each forbidden function

    def to_message(self) -> dict[str, Any]:
        """Return the fields to send to the grader: the value, and the others that are set."""
        return {name: item for name, item in vars(self).items() if name == "value" or item}


@dataclass(frozen=True)
class ObservedFunction:
    """Wraps a student's function so that each call gives an `Outcome`.

    With `objects`, the parts of a result that are not plain data are kept there.
    """

    function: Callable[..., Any]
    arrays: str
    place: PlaceOf
    objects: ObjectTable | None = None

    def call(
        self,
        args: tuple[Any, ...],
        mode: str = "",
        *,
        named: Mapping[str, Any] | None = None,
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        """Call the function, on arguments that it may change, and note its calls of `forbidden` functions.

        `mode` is "" for a plain call, "count" to count lines, "time" to leave out the costly look for changed
        arguments, or "record" to play a script to it (see recording.py).
        """
        if mode == "record":
            function = recorded(adapt(self.function, self.arrays))
            return ObservedFunction(function, "numpy", self.place).call(args)
        args = tuple(with_scalars(arg) if callable(arg) else arg for arg in args)
        observe = adapt(lambda *args, **named: self._observe(args, named, mode, forbidden), self.arrays)
        try:
            return observe(*args, **(named or {}))
        except (Exception, SystemExit, GeneratorExit) as error:
            return error_outcome(error, self.place)

    def _observe(
        self, args: tuple[Any, ...], named: dict[str, Any], mode: str, forbidden: Sequence[str]
    ) -> Outcome:
        """Make one call, and note its result, the arguments that it changed, and the rules that it broke."""
        objects = self.objects
        if objects:
            args, named = objects.resolve((args, named))
        given: dict[int | str, Any] = {} if mode == "time" else arguments_by_key(args, named)
        before = {key: _contents(arg) for key, arg in given.items() if is_mutable(arg) or type(arg) is tuple}
        counter = LineCounter(lambda file: self.place(file) is not None) if mode == "count" else None
        calls: AbstractContextManager[Calls] = (
            watch_calls(forbidden, self.place) if forbidden else nullcontext({})
        )
        with watch_autograd() as autograd, calls as called, counter or nullcontext():
            result = self.function(*args, **named)
        changed = [key for key, old in before.items() if _contents(given[key]) != old]
        outcome = Outcome(
            plain_copy(result, objects.keep if objects else None),
            changed=[self._parameter_name(key) for key in changed],
            autograd=bool(autograd),
            forbidden={name: _quote(self.place, *where) for name, where in called.items()},
        )
        if objects:
            after = {key: plain_copy(given[key], objects.keep) for key in changed}
            outcome = replace(outcome, kept=objects.keep_parts(result), after=after)
        return self._with_line_counts(outcome, counter) if counter else outcome

    def _with_line_counts(self, outcome: Outcome, counter: LineCounter) -> Outcome:
        counted = {} if counter.disturbed else counter.own
        return replace(
            outcome,
            lines={_quote(self.place, *where): count for where, count in counted.items()},
            library_lines=counter.library.total(),
            busiest=next((_quote(self.place, *where) for where, _ in counter.library.most_common(1)), ""),
        )

    def inspect(self) -> Outcome:
        """Find the data that the function and its helpers read from outside their arguments.

        `frames` quotes a line of the function whose result is dropped, if it has one.
        """
        own = inspect.unwrap(self.function)
        outside, seen, waiting = {}, set(), [own]
        while waiting:
            function = waiting.pop()
            if isinstance(function, type):
                waiting += [method for method in vars(function).values() if isinstance(method, FunctionType)]
            if not isinstance(function, FunctionType) or not self.place(function.__code__.co_filename):
                continue
            for name in [name for name in _global_names(function.__code__) if name not in seen]:
                seen.add(name)
                value = function.__globals__.get(name, getattr(builtins, name, ...))
                if callable(value):
                    waiting.append(value)
                elif kind := _kind_of_global(value):
                    outside[name] = kind
        is_own = isinstance(own, FunctionType) and self.place(own.__code__.co_filename)
        line = dropped_line(own) if is_own else 0
        dropped = [_quote(self.place, own.__code__.co_filename, line)] if line else []
        return Outcome(outside=outside, frames=dropped)

    def _parameter_name(self, key: int | str) -> str:
        """Name the parameter that takes the argument with this position or keyword."""
        if isinstance(key, str):
            return key
        with suppress(ValueError, IndexError):  # a builtin has no signature
            return list(inspect.signature(self.function).parameters)[key]
        return f"argument {key + 1}"


def arguments_by_key(args: Sequence[Any], named: Mapping[str, Any]) -> dict[int | str, Any]:
    """Map each position and keyword of a call to its argument."""
    return dict([*enumerate(args), *named.items()])


def _contents(value: Any) -> object:
    """Return what an argument holds, for comparing. NumPy's functions are avoided: they may be replaced."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.shape, value.tobytes()
    return wire.dumps(plain_copy(value))


def error_outcome(error: BaseException, place: PlaceOf) -> Outcome:
    """Describe an exception as an `Outcome`, with only the student's own frames."""
    near = near_name(error)
    traceback.clear_frames(error.__traceback__)  # their variables may be what filled the memory
    steps = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames = [_quote(place, file, line) for file, line in steps if place(file)]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    bases = [base.__name__ for base in type(error).__mro__[1:-1]]
    return Outcome(
        error=kind, detail=str(error)[:500], frames=frames[-MAX_FRAMES:], error_bases=bases, near_name=near
    )


def _quote(place: PlaceOf, file: str, line: int) -> str:
    return f"{place(file)}, line {line}: {linecache.getline(file, line or 0).strip()[:200]}"


def _kind_of_global(value: Any) -> str:
    """Classify a global that may be used in place of an argument, or return "" if it is harmless."""
    if value is ...:
        return "missing"
    if isinstance(shape := getattr(value, "shape", None), tuple) and math.prod(shape) > 1:
        return "array"
    data = plain_copy(value)
    if not isinstance(data, int | float) or data in (0, 1):  # a switch or a unit stands in for no argument
        return ""
    return "count" if isinstance(data, int) and data > 2 else "number"


def _global_names(code: CodeType) -> list[str]:
    """List the global names that some code reads, with those of the functions inside it."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += _global_names(inner)
    return names
