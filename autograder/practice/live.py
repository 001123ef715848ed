"""Checks a function where it is: in the student's own kernel."""

from __future__ import annotations

import io
import linecache
import os
import re
import sys
import sysconfig
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from types import FrameType
from typing import Any

import numpy as np

from autograder.errors import UsageError
from autograder.grading.judge import judge, not_attempted
from autograder.grading.trials.trial import Trial
from autograder.outputs.reveal import revealed
from autograder.practice import stored
from autograder.practice.hidden_state import find_hidden_state
from autograder.practice.reminder import note_verdict
from autograder.practice.report import NotPassed, Report, nbgrader_step, private_remarks
from autograder.practice.speed import estimate_speedup
from autograder.practice.watch import Watch, kernel
from autograder.results import CheckResult
from autograder.runner.child.host import LocalFunction
from autograder.runner.child.methods import with_methods
from autograder.runner.values import adapt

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
    caller = sys._getframe(1)
    names = with_methods(caller.f_globals, practice.template.owners)
    name = name or _graded_name(function, names, practice.tasks)
    if name not in practice.tasks or not callable(function):
        raise UsageError(f"check takes one of these functions itself: {', '.join(practice.tasks)}")
    if (owner := practice.tasks[name].method_of) and names[name] is not function:
        remedy = f"run its cell again, with `@method_of({owner})` above the `def`"
        raise UsageError(f"this {name} is not a method of {owner} just now: {remedy}")
    watch = Watch(practice.folder)
    with _brief_output():
        checks, others = _judge(practice, name, function, names, watch)
    checks = revealed(checks, practice.rubric.reveal)
    advice = find_hidden_state(function, name=name, practice=practice, violations=watch.seen)
    report = Report(checks, warnings=advice.warnings)
    if report.passed:
        report = replace(report, remarks=[*advice.remarks, *private_remarks(practice.private_points([name]))])
    is_wrong = any(each.status == "failed" for each in checks)
    note_verdict(name, has_failed=is_wrong)
    if is_wrong and practice.rubric.reveal == "example" and names.get(name) is function:
        search = partial(_search, checks, name=name, practice=practice, others=others, cells=_cells(caller))
        report = replace(report, search=search)
    if step and not report.passed:
        raise NotPassed(f"\n{report}")
    return report


def on_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that takes and returns NumPy's arrays, whichever library the course uses."""
    return adapt(function, stored.load().rubric.arrays)


def _judge(
    practice: stored.Practice, name: str, function: Any, names: dict[str, Any], watch: Watch
) -> tuple[list[CheckResult], list[CheckResult]]:
    """Judge a function. Also returns the results of those in `names` that its checks depend on."""
    task = practice.tasks[name]
    if not callable(function):
        return not_attempted(task, practice.rubric, f"{name} is not defined: run its cell."), []
    others = [
        result
        for other in task.dependencies(practice.tasks.values())
        for result in _judge(practice, other.function, names.get(other.function), names, watch)[0]
    ]
    student = _InKernel(names | {name: function}, function, practice, watch)
    return judge(Trial(student, practice.keys[name], timer=estimate_speedup), others=others), others


def _search(checks: Sequence[CheckResult], **more: Any) -> Sequence[CheckResult]:
    """`find_suspects`, imported late because right work never needs it."""
    from autograder.practice.suspects import find_suspects

    return find_suspects(checks, **more)


def _cells(caller: FrameType) -> list[tuple[str, str]]:
    """The place and text of each cell that the kernel has run, or else of the calling script."""
    shell, file = kernel(), caller.f_code.co_filename
    if shell and caller.f_globals is shell.user_global_ns:
        return [
            (f"cell In[{count}]", text) for count, text in enumerate(shell.history_manager.input_hist_raw)
        ]
    return [(os.path.basename(file), "".join(linecache.getlines(file)))]


def _graded_name(function: object, names: Mapping[str, Any], graded: Collection[str]) -> str:
    """The graded name that the notebook gives a function, or else its own.

    `functools.wraps` may have changed its own.
    """
    own = getattr(function, "__name__", "")
    given = [name for name in graded if names.get(name) is function]
    return given[0] if given and own not in given else own


@contextmanager
def _brief_output() -> Iterator[None]:
    """Show the start of what the block prints, and each of its warnings once, even if it is interrupted.

    A debug print would otherwise appear once for each of many calls, and bury the verdict.
    """
    printed = _LimitedOutput()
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


class _LimitedOutput(io.StringIO):
    """A stream that keeps only its first MAX_PRINTED characters."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, MAX_PRINTED - self.tell())])
        return len(text)


class _InKernel(LocalFunction):
    """The student's code, under NumPy's warnings as the kernel has them, and watched for what is refused."""

    def __init__(self, names: dict[str, Any], function: Any, practice: stored.Practice, watch: Watch) -> None:
        hidden = (*_LIBRARIES, f"{practice.folder / 'checks'}{os.sep}")
        super().__init__(names, function, practice.rubric.arrays, partial(_place, hidden))
        self._numpy_errors = np.geterr()  # the judge silences them, for its own arithmetic
        self._watch = watch

    @contextmanager
    def setting(self, mode: str) -> Iterator[None]:
        # Showing a warning runs lines of Python, which would be counted.
        errors = {} if mode else {kind: "warn" for kind, way in self._numpy_errors.items() if way != "ignore"}
        with np.errstate(**errors), self._watch:  # type: ignore[arg-type]
            yield


def _place(hidden: tuple[str, ...], file: str) -> str | None:
    """What to call a file of the student's, or None for a library's or the checks' own."""
    if file.startswith(hidden) or re.search(r"[\\/](site|dist)-packages[\\/]", file):
        return None
    shell = kernel()
    if shell and hasattr(shell.compile, "format_code_name"):  # a student may have an older IPython
        match shell.compile.format_code_name(file):
            case (_, prompt) if prompt != "In[0]":
                return f"cell {prompt}"
    return os.path.basename(file)
