"""Runs a task's checks and scores them: the same rules for practice and for the grade."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autograder.grading.checks import Check, Mistake, NotAttempted, Raised, Task, Undecided, Wrong
from autograder.grading.mistakes.costs import Deductions
from autograder.grading.mistakes.failures import FileContext, dropped_result, in_context
from autograder.grading.rubric import Rubric
from autograder.grading.trials.play import FORM_ERRORS, as_wrong
from autograder.grading.trials.rules import forbidden_calls
from autograder.grading.trials.scenario import judge_scenario
from autograder.grading.trials.stand_ins import with_stand_ins
from autograder.grading.trials.trial import Trial
from autograder.results import CheckResult
from autograder.runner.session import Stopped

MAX_MESSAGE = 6000


def not_attempted(task: Task, rubric: Rubric, message: str) -> list[CheckResult]:
    """The results of a task that was not attempted, without running its checks."""
    return [_result(task, check, rubric, "not-attempted", message) for check in task.checks]


def all_failed(task: Task, rubric: Rubric, wrong: Wrong) -> list[CheckResult]:
    """The results of a task whose checks all fail for one cause, without running them."""
    return [_failed(task, check, rubric, wrong, Deductions({})) for check in task.checks]


def judge(
    trial: Trial, context: FileContext | None = None, others: Sequence[CheckResult] = ()
) -> list[CheckResult]:
    """Run and score each check of the trial's task. `others` are the results of the tasks it depends on."""
    task, deductions = trial.key.task, Deductions(trial.rubric.costs)
    context = context or FileContext()
    results = {result.id: result for result in others}
    for check in task.checks:
        needed = [results[id] for id in check.needs]
        if unmet := [each for each in needed if each.status != "passed" and not each.costed]:
            results[check.id] = _result(task, check, trial.rubric, *_waiting(task, unmet))
        else:
            results[check.id] = _judge_check(check, trial, context, others, deductions)
    return [results[check.id] for check in task.checks]


def _judge_check(
    check: Check, trial: Trial, context: FileContext, others: Sequence[CheckResult], deductions: Deductions
) -> CheckResult:
    """Run one check, and turn the way in which it ends into a result."""
    task, rubric = trial.key.task, trial.rubric
    try:
        return _result(task, check, rubric, "passed", run_check(check, trial, others, context))
    except Undecided as undecided:
        return _result(task, check, rubric, "undecided", str(undecided))
    except NotAttempted as untouched:
        failure = dropped_result(untouched, trial)
        if failure is None:
            return _result(task, check, rubric, "not-attempted", str(untouched))
    except Stopped as stopped:
        hint = " Look for a loop that never ends." if stopped.mistake == "time-limit" else ""
        failure = Wrong(Mistake(stopped.mistake, f"Your function {stopped}.{hint}"))
    except Wrong as wrong:
        if isinstance(wrong, Raised) and wrong.outcome.error == "NotImplementedError":
            return _result(task, check, rubric, "not-attempted", _unfinished(task, wrong))
        failure = in_context(wrong, trial.begin(check), context)
    return _failed(task, check, rubric, failure, deductions)


def run_check(
    check: Check, trial: Trial, others: Sequence[CheckResult] = (), context: FileContext | None = None
) -> str:
    """Run a check, with stand-ins if it needs them. Return its remark, or raise Wrong if it fails."""
    unbound = context.failed if context else ()
    return with_stand_ins(partial(_run_once, check, trial), trial.begin(check), others, unbound)


def _run_once(check: Check, trial: Trial) -> str:
    """Run a check, and raise one Wrong for its own failure and all the rules that were broken."""
    trial = trial.begin(check, trial.key.played(check).in_place if check.is_scenario else ())
    failures: list[Wrong] = []
    remark = None
    with np.errstate(all="ignore"):
        try:
            if check.is_scenario:
                judge_scenario(trial)
            else:
                remark = _run_plain(check, trial)
        except Wrong as wrong:
            failures.append(wrong)
        failures += [*trial.play.broken, *forbidden_calls(trial.client)]
        if failures:
            raise _merged(failures)
    return remark or ""


def _run_plain(check: Check, trial: Trial) -> str | None:
    """Run a check that is no scenario.

    If the check's own code trips over a result, the student fails it, unless it trips on the solution too.
    """
    try:
        remark = check.judge(trial)
    except FORM_ERRORS as error:
        if solution := trial.key.solution():
            check.judge(Trial(solution, trial.key).begin(check))
        raise as_wrong(error, trial.client) from None
    if not isinstance(remark, str | None):
        raise TypeError(f"{check.id} returns {remark!r}: a check yields values, or fails by raising Wrong")
    return remark


def _merged(failures: Sequence[Wrong]) -> Wrong:
    """Join a check's failures into one. A first exception stands alone, since it may cause the rest."""
    first = failures[0]
    if isinstance(first, Raised) or len(failures) == 1:
        return first
    unnamed = Mistake("", "It also raises an exception on other input.")
    mistakes = dict.fromkeys(mistake for wrong in failures for mistake in wrong.mistakes or [unnamed])
    paragraphs = [paragraph for wrong in failures for paragraph in wrong.evidence.split("\n\n") if paragraph]
    evidence = "\n\n".join(dict.fromkeys(paragraphs))
    return Wrong(*mistakes, evidence=evidence, picture=first.picture)


def _waiting(task: Task, unmet: Sequence[CheckResult]) -> tuple[str, str]:
    """The status and message of a check whose needs are not met."""
    if all(other.status == "not-attempted" and other.function == task.function for other in unmet):
        return "not-attempted", unmet[0].message
    names = " and ".join(other.id for other in unmet)
    if all(other.status == "undecided" for other in unmet):
        return "undecided", f"This is judged after {names}, which is undecided."
    return "blocked", f"This is judged once you pass {names}."


def _unfinished(task: Task, raised: Raised) -> str:
    """The message for a function that raised NotImplementedError."""
    text = f"{task.function} is not finished: it still raises NotImplementedError"
    if len(raised.outcome.frames) > 1:
        text += f", at {raised.outcome.frames[-1].partition(': ')[0]}"
    return f"{text}."


def _failed(task: Task, check: Check, rubric: Rubric, wrong: Wrong, deductions: Deductions) -> CheckResult:
    """The result of a failed check, with partial credit if all its mistakes have a cost."""
    ids = tuple(dict.fromkeys(mistake.id for mistake in wrong.mistakes))
    costed = deductions.covers(ids)
    score, cost = deductions.charge(ids, rubric.points[check.id]) if costed else (0, "")
    diagnosis = " ".join(" ".join([*(mistake.text for mistake in wrong.mistakes), cost]).split())
    result = _result(task, check, rubric, "failed", f"{diagnosis}\n\n{wrong.evidence}".strip())
    return replace(
        result, score=score, mistakes=tuple(filter(None, ids)), picture=wrong.picture, costed=costed
    )


def _result(task: Task, check: Check, rubric: Rubric, status: Any, message: str) -> CheckResult:
    points = rubric.points[check.id]
    # An exception's text may hold half a character, which no file could store.
    message = message[:MAX_MESSAGE].encode(errors="replace").decode()
    return CheckResult(
        id=check.id,
        title=check.title,
        function=task.function,
        status=status,
        score=points if status == "passed" else 0,
        max_score=points,
        message=message,
    )
