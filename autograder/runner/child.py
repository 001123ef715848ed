"""The process that runs a student's code. Nothing that it says is trusted."""

from __future__ import annotations
import __future__

import importlib
import linecache
import os
import random
import sys
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import IO, Any

import numpy as np

from autograder.runner import wire
from autograder.runner.calling import OUT_OF_MEMORY, Outcome, Student, failure
from autograder.runner.values import autograd_fault, plain

_PREFIX = "<submitted>"


def prepare(setup: IO[bytes]) -> dict[str, Any]:
    """Read the grader's settings, and load what every submission needs."""
    settings = wire.read(setup)
    warnings.simplefilter("ignore")
    np.random.seed(0)
    if settings["arrays"] == "torch":
        importlib.import_module("torch").manual_seed(0)
    return settings


def serve(requests: IO[bytes], replies: IO[bytes], settings: dict[str, Any]) -> None:
    """Answer requests until the grader hangs up."""
    shared = settings["shared"]
    # Code that draws from the global streams must get the same grade each time.
    random.seed(0)

    def callback(number: int) -> Callable[..., Any]:
        def remote(*args: Any, **kwargs: Any) -> Any:
            wire.write(replies, ("callback", number, *plain((args, kwargs))))
            value, complaint = wire.read(requests)
            if complaint:
                raise TypeError(complaint)
            return value

        return remote

    wire.write(replies, autograd_fault(settings["arrays"]) or "ready")
    student = None
    try:
        while True:
            match wire.read(requests, shared, callback):
                case ("load", name, statements):
                    student, *outcomes = load(name, statements, settings["arrays"])
                case ("call", calls, mode) if student:
                    outcomes = []
                    for args in calls:  # filling the memory takes a while, so once is enough
                        exhausted = outcomes and outcomes[-1].error == "MemoryError"
                        outcomes.append(outcomes[-1] if exhausted else student.call(args, mode))
                case ("inspect",) if student:
                    outcomes = [student.inspect()]
            try:
                wire.write(replies, ("done", *map(_fields, outcomes)))
            except wire.WireError:
                wire.write(replies, ("done", *[[wire.Opaque("very large value")]] * len(outcomes)))
    except BaseException as error:
        os._exit(OUT_OF_MEMORY if isinstance(error, MemoryError) else 1)


def _fields(outcome: Outcome) -> list[Any]:
    """Most outcomes are only a value."""
    fields = list(vars(outcome).values())
    return fields if any(fields[1:]) else fields[:1]


def load(
    name: str, statements: Sequence[tuple[str, int, str]], arrays: str
) -> tuple[Student | None, Outcome]:
    """Run (place, line, source) statements in a new module, and pick out the function `name`.

    A statement that fails matters only if the function turns out to need it. One that lacks a name
    is tried again, since cells may be saved in another order than they were run in.
    """
    module = sys.modules["__main__"] = ModuleType("__main__")  # as in a notebook
    shown: dict[str, list[str]] = {}
    waiting = []
    for place, line, source in statements:
        file = _PREFIX + place
        lines = shown.setdefault(file, [])
        own = source.split("\n")
        lines += [""] * (line - 1 + len(own) - len(lines))
        lines[line - 1 : line - 1 + len(own)] = own
        linecache.cache[file] = (0, None, lines, file)
        waiting.append(("\n" * (line - 1) + source, file))

    failures: dict[tuple[str, str], Outcome] = {}
    while waiting:
        again = []
        for statement in waiting:
            failures.pop(statement, None)
            try:
                exec(compile(*statement, "exec", __future__.annotations.compiler_flag, True), vars(module))
            except BaseException as error:
                failures[statement] = failure(error, _place)
                if isinstance(error, NameError):
                    again.append(statement)
        waiting = again if len(again) < len(waiting) else []

    skipped = [f"{bad.frames[0]}  ({bad.error}: {bad.detail})" for bad in failures.values() if bad.frames]
    function = vars(module).get(name)
    if callable(function):
        return Student(function, arrays, _place), Outcome(frames=skipped)
    return None, Outcome(error="NameError", detail=f"{name} is not defined as a function", frames=skipped)


def _place(file: str) -> str | None:
    return file.removeprefix(_PREFIX) if file.startswith(_PREFIX) else None


def silence() -> None:
    """Point the standard streams at nothing, so that printing is harmless and reading ends at once."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(null, descriptor)
    os.close(null)


def main() -> None:
    """The unconfined child, which has the grader on its standard input and output."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    settings = prepare(requests)
    silence()
    if sys.platform == "linux":
        from autograder.runner.limits import die_with_parent, restrict_resources

        die_with_parent()
        restrict_resources(settings["memory_mb"])
    serve(requests, replies, settings)
