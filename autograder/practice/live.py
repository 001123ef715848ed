"""Checks a function where it is: in the student's own kernel."""

from __future__ import annotations

import inspect
import io
import os
import re
import sys
import sysconfig
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autograder.errors import UsageError
from autograder.grading.judge import judge
from autograder.grading.trial import Args, Trial
from autograder.practice import stored
from autograder.practice.doubts import find_doubts
from autograder.practice.report import NotPassed, Report, nbgrader_step
from autograder.practice.speed import estimate_speedup
from autograder.practice.watch import Watch, kernel
from autograder.runner.calling import Outcome, Student
from autograder.runner.values import adapt, fresh, plain

MAX_PRINTED = 2000
MAX_WARNINGS = 5

# Not all of sys.prefix, which may be the student's own folder.
_LIBRARIES = (
    sysconfig.get_path("stdlib") + os.sep,
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    "<frozen",
    "<__array",
)


def check(function: Callable[..., Any], name: str = "") -> Report:
    """Judge a function by the rules of the official grade. `name` is its stub's, if it has another."""
    step = nbgrader_step()
    practice = stored.load()
    names = inspect.currentframe().f_back.f_globals  # type: ignore[union-attr]
    name = name or _name(function, names, practice.tasks)
    if name not in practice.tasks or not callable(function):
        raise UsageError(f"check takes one of these functions itself: {', '.join(practice.tasks)}")
    student = _Local(function, practice)
    speedup = partial(estimate_speedup, student, practice, practice.tasks[name])
    trial = Trial(student, practice.keys[name], practice.rubric, speedup, practice.data)
    with _brief_output():
        checks = judge(practice.tasks[name], trial)
    doubts = find_doubts(function, name=name, practice=practice, trespasses=student.trespasses)
    report = Report(checks, warnings=doubts.warnings)
    if report.passed:
        report = replace(report, remarks=doubts.remarks)
    if step and not report.passed:
        raise NotPassed(f"\n{report}")
    return report


def on_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that takes and returns NumPy's arrays, whichever library the course uses."""
    return adapt(function, stored.load().rubric.arrays)


def _name(function: object, names: Mapping[str, Any], graded: Collection[str]) -> str:
    """The graded name that the notebook gives it. Its own, which `functools.wraps` changes, comes second."""
    own = getattr(function, "__name__", "")
    given = [name for name in graded if names.get(name) is function]
    return given[0] if given and own not in given else own


@contextmanager
def _brief_output() -> Iterator[None]:
    """Show the start of what the block prints, and each of its warnings once, even if it is interrupted.

    A debug print would otherwise appear once for each of many calls, and bury the verdict.
    """
    printed = _Head()
    raised: dict[str, None] = {}

    def keep(message: Warning | str, category: type[Warning], file: str, line: int, *_: object) -> None:
        place = _place(_LIBRARIES, file)
        where = f"{place}, line {line}: " if place else ""
        raised[f"{where}{category.__name__}: {message}"] = None

    try:
        with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
            warnings.showwarning = keep  # type: ignore[assignment]
            yield
    finally:
        print(printed.getvalue(), end="\n[...]\n" if printed.tell() >= MAX_PRINTED else "")
        for text in list(raised)[:MAX_WARNINGS]:
            print(text, file=sys.stderr)


class _Head(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, MAX_PRINTED - self.tell())])
        return len(text)


class _Local:
    def __init__(self, function: Callable[..., Any], practice: stored.Practice) -> None:
        hidden = (*_LIBRARIES, f"{practice.folder / 'checks'}{os.sep}")
        self._student = Student(function, practice.rubric.arrays, partial(_place, hidden))
        self._numpy_errors = np.geterr()  # the judge silences them, for its own arithmetic
        self._watch = Watch(practice.folder)
        self.trespasses = self._watch.seen

    def call(self, calls: Sequence[Args], mode: str = "") -> list[Outcome]:
        # Showing a warning runs lines of Python, which would be counted.
        errors = {} if mode else {kind: "warn" for kind, way in self._numpy_errors.items() if way != "ignore"}
        calls = calls if mode == "time" else [tuple(map(_given, fresh(args))) for args in calls]
        with np.errstate(**errors), self._watch:  # type: ignore[arg-type]
            return [self._student.call(args, mode) for args in calls]

    def inspect(self) -> Outcome:
        return self._student.inspect()

    def clock(self) -> float:
        return time.perf_counter()


def _given(arg: Any) -> Any:
    """A stand-in sees snapshots of its arguments, as it does across the official runner's pipe."""
    if not callable(arg):
        return arg

    def stand_in(*args: Any, **named: Any) -> Any:
        try:
            return arg(*plain(args), **plain(named))
        except TypeError as error:
            raise TypeError(str(error).replace(arg.__qualname__, arg.__name__)) from None

    return stand_in


def _place(hidden: tuple[str, ...], file: str) -> str | None:
    """What to call a file of the student's, or None for a library's or the checks' own."""
    if file.startswith(hidden) or re.search(r"[\\/](site|dist)-packages[\\/]", file):
        return None
    shell = kernel()
    count = getattr(shell and shell.compile, "_filename_map", {}).get(file)
    return f"cell In[{count}]" if count else os.path.basename(file)
