"""Runs a task's checks and words their verdicts: the same rules for practice and for the grade."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograder.grading.checks import Check, Mistake, Task, Undecided, Wrong
from autograder.grading.rubric import Rubric
from autograder.grading.trial import Raised, Trial
from autograder.results import CheckResult
from autograder.runner.calling import Outcome
from autograder.runner.session import Stopped

MAX_MESSAGE = 6000

_PYTHON_2 = re.compile(
    r"Missing parentheses in call to|TabError|name '(xrange|unicode|basestring|long|reduce)' is not"
    r"|no attribute '(iteritems|itervalues|iterkeys|has_key)'|multiple exception types must be"
)
_IS_PYTHON_2 = Mistake("python-2", "This is Python 2, and the course runs on Python 3.")

_DID_NOT_RUN = "These lines did not run in the grader:\n"
_SIZE_ERRORS = "ValueError", "IndexError", "RuntimeError"
# The kinds of notebook variable that can be behind a mistake.
_CAUSES = {
    "fixed-shape": ("array", "count"),
    "axes-swapped": ("array",),
    "wrong-return": ("array",),
    "gradient-not-from-images": ("array",),
    "argument-ignored": ("array", "count", "number"),
    "penalty-ignores-reg": ("count", "number"),
}


@dataclass(frozen=True)
class Context:
    """What is known of the file around a function.

    `variables` are the names that it assigns. `skipped` quotes the statements that raised an exception
    and that the function may need. `lost` says why a name was never bound, where that is the whole cause.
    `failed` quotes, by name, the line at which the statement that was to bind it raised an exception.
    Of those names, `assigned` come from plain assignments: they are helpers only if they are called.
    """

    variables: Collection[str] = ()
    skipped: Sequence[str] = ()
    lost: Mapping[str, Wrong] = field(default_factory=dict)
    failed: Mapping[str, str] = field(default_factory=dict)
    assigned: Collection[str] = ()


def not_attempted(task: Task, rubric: Rubric, message: str) -> list[CheckResult]:
    return [_result(task, check, rubric, "not-attempted", message) for check in task.checks]


def all_failed(task: Task, rubric: Rubric, wrong: Wrong) -> list[CheckResult]:
    return [_failed(task, check, rubric, wrong) for check in task.checks]


def syntax_error(quote: str) -> Wrong:
    unparsable = Mistake("syntax-error", "Python cannot read this function, or a helper of it.")
    return Wrong(_IS_PYTHON_2 if _PYTHON_2.search(quote) else unparsable, evidence=quote)


def judge(task: Task, trial: Trial, context: Context | None = None) -> list[CheckResult]:
    """Run each of the task's checks on the trial's function."""
    results: dict[str, CheckResult] = {}
    rubric = trial.rubric
    for check in task.checks:
        unmet = [results[id] for id in check.needs if results[id].status != "passed"]
        try:
            if not unmet:
                with np.errstate(all="ignore"):
                    result = _result(task, check, rubric, "passed", check.judge(trial) or "")
            elif all(other.status == "not-attempted" for other in unmet):
                result = _result(task, check, rubric, "not-attempted", unmet[0].message)
            else:
                waiting = " and ".join(other.id for other in unmet)
                result = _result(task, check, rubric, "blocked", f"This is judged once you pass {waiting}.")
        except Undecided as undecided:
            result = _result(task, check, rubric, "undecided", str(undecided))
        except Stopped as stopped:
            hint = " Look for a loop that never ends." if stopped.mistake == "time-limit" else ""
            result = _failed(
                task, check, rubric, Wrong(Mistake(stopped.mistake, f"Your function {stopped}.{hint}"))
            )
        except Wrong as wrong:
            if isinstance(wrong, Raised) and wrong.outcome.error == "NotImplementedError":
                text = f"{task.function} is not finished: it still raises NotImplementedError."
                result = _result(task, check, rubric, "not-attempted", text)
            else:
                result = _failed(task, check, rubric, _in_context(wrong, trial, context or Context()))
        results[check.id] = result
    return list(results.values())


def _in_context(wrong: Wrong, trial: Trial, context: Context) -> Wrong:
    """Add what holds for any function: what its exception means, and what it leans on."""
    if isinstance(wrong, Raised) and wrong.outcome.error == "NameError":
        for name, cause in context.lost.items():
            if wrong.outcome.detail.startswith(f"name '{name}' is not defined"):
                return cause
        for name, line in context.failed.items():
            is_helper = name not in context.assigned or f"{name}(" in wrong.evidence
            if is_helper and wrong.outcome.detail.startswith(f"name '{name}' is not defined"):
                text = f"`{name}` was never defined, because the statement that defines it failed."
                return Wrong(Mistake("exception", text), evidence=f"{wrong.evidence}\n\n{_DID_NOT_RUN}{line}")
    mistakes, evidence = list(wrong.mistakes), wrong.evidence
    leaning = list(_leaning(trial, context.variables, wrong))
    if isinstance(wrong, Raised):
        mistakes = leaning or mistakes or [_exception(wrong.outcome, trial.rubric)]
        if wrong.outcome.error == "NameError" and context.skipped and not leaning:
            evidence += f"\n\n{_DID_NOT_RUN}" + "\n".join(context.skipped[:5])
    else:
        mistakes += leaning
    return Wrong(*mistakes, evidence=evidence, picture=wrong.picture)


def _leaning(trial: Trial, variables: Collection[str], wrong: Wrong) -> Iterator[Mistake]:
    """Blame only the kinds of variable that could cause what was seen, so that a constant is left alone."""
    ids = {mistake.id for mistake in wrong.mistakes} - {""}
    kinds = {kind for id in ids for kind in _CAUSES.get(id, ())}
    if isinstance(wrong, Raised) and wrong.outcome.error == "NameError":
        kinds = {"missing"}
    elif not ids and (not isinstance(wrong, Raised) or wrong.outcome.error in _SIZE_ERRORS):
        kinds = {"array", "count"} if isinstance(wrong, Raised) else {"array"}
    if not kinds:
        return
    with suppress(Stopped):
        outside = trial.function.inspect().outside
        names = [name for name, kind in outside.items() if kind in kinds]
        # A missing name that the notebook never assigns is a misspelling, which the traceback explains.
        names = [name for name in names if outside[name] != "missing" or name in variables]
        if names:
            yield Mistake(
                "notebook-variable",
                f"Your function reads the notebook variable {', '.join(f'`{name}`' for name in names[:5])}. "
                "It is called with other data than the notebook's, so take everything from its arguments.",
            )


def _exception(outcome: Outcome, rubric: Rubric) -> Mistake:
    if outcome.error == "MemoryError" or "can't allocate memory" in outcome.detail:
        return Mistake(
            "memory-limit", f"Your function asked for more than {rubric.limits.memory_mb} MB of memory."
        )
    if outcome.error == "SystemExit":
        return Mistake("exit", "Your function tried to end the Python process instead of returning.")
    if outcome.error == "PermissionError":
        return Mistake(
            "forbidden", "Your function reached for a file, process or network that grading closes off."
        )
    if _PYTHON_2.search(outcome.detail):
        return _IS_PYTHON_2
    return Mistake("exception", f"Your function raised {outcome.error[:100]}.")


def _failed(task: Task, check: Check, rubric: Rubric, wrong: Wrong) -> CheckResult:
    diagnosis = " ".join(" ".join(mistake.text for mistake in wrong.mistakes).split())
    ids = tuple(dict.fromkeys(mistake.id for mistake in wrong.mistakes if mistake.id))
    message = f"{diagnosis}\n\n{wrong.evidence}".strip()
    return _result(task, check, rubric, "failed", message, mistakes=ids, picture=wrong.picture)


def _result(task: Task, check: Check, rubric: Rubric, status: Any, message: str, **more: Any) -> CheckResult:
    points = rubric.points[check.id]
    # An exception's text may hold half a character, which no file could store.
    message = message[:MAX_MESSAGE].encode(errors="replace").decode()
    score = points if status == "passed" else 0
    return CheckResult(check.id, check.title, task.function, status, score, points, message=message, **more)
