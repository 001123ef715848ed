"""The checks of any linear classifier's loss function: loss, gradient, penalty and speed."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import numpy as np

from autograder.cifar10.batch import Images
from autograder.grading.checks import Check, Mistake, NotAttempted, Raised, Task, Wrong
from autograder.grading.trials.rules import AUTOGRAD
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import mutations, size
from autograder.grading.values.display import BY_HAND, example
from autograder.linear.answers import LABELS, PARTS, fixed_shape, returned, rounds_result
from autograder.linear.diagnosis import SLIGHT, Probe, diagnose
from autograder.linear.forms import PENALTY_MISTAKES
from autograder.linear.loops import require_loop
from autograder.linear.part import LossPart, fixed_penalty_strength
from autograder.linear.penalties import conventions, judge_penalty
from autograder.linear.problems import PENALTIES, PROBES, SETTINGS, SPARES, Loss, problems
from autograder.linear.speed import judge_speed
from autograder.linear.weights import diagnose_weights, picture

MISTAKES = (
    *(f"{part}-{kind}" for part in PARTS for kind in ("missing", "not-averaged", "scale", "sign")),
    *PENALTY_MISTAKES,
    *("half-penalty", "rounded", "fixed-shape", "true-class-weight", "other-class-weight"),
)


def loss_task(function: str, prefix: str, loss: Loss, faster_than: str = "", loops: bool = False) -> Task:
    """Make the task of a loss function, with the checks `prefix`.loss, .gradient and .penalty.

    Given a slow function of the solution's as `faster_than`, it also has `prefix`.speed.

    With `loops`, the loss and the gradient count only if the function has a Python loop.
    """
    titles = {"loss": "The value of the loss", "gradient": "The gradient of the loss"}
    checks = [
        Check(f"{prefix}.{part}", title, partial(_judge_part, part, loss, loops), probe=Probe(loss, part))
        for part, title in titles.items()
    ]
    checks.append(Check(f"{prefix}.penalty", "The L2 penalty", _judge_penalty))
    if faster_than:
        speed, needs = partial(judge_speed, loss, faster_than), (checks[0].id, checks[1].id)
        checks.append(Check(f"{prefix}.speed", "Speed, without Python loops", speed, needs))
    return Task(
        function,
        checks,
        problems(loss),
        source=Images,
        shared=bool(faster_than),
        settings=SETTINGS,
        costs={edge.mistake.id: edge.cost for edge in loss.edges.values() if edge.cost is not None},
        mistakes=MISTAKES,
        conventions=conventions,
    )


def _judge_penalty(trial: Trial) -> None:
    _require_attempt(trial)
    judge_penalty(trial)


def _judge_part(name: str, loss: Loss, loops: bool, trial: Trial) -> None:
    """Judge the loss or the gradient at reg = 0, so that a wrong penalty costs only the penalty's points."""
    part = LossPart(name, loss, trial)
    trial.prepare([*part.problem_names, *(f"{problem}+reg" for problem in PENALTIES)])
    _require_attempt(trial)
    outcomes = [trial.outcome(problem) for problem in part.problem_names]
    if name == "gradient" and any(outcome.autograd for outcome in outcomes):
        raise Wrong(AUTOGRAD)

    failed = list(filter(part.is_wrong, part.problem_names))
    if failed and (fixed_penalty := fixed_penalty_strength(trial, name)):
        part = LossPart(name, loss, trial, fixed_penalty)
        failed = list(filter(part.is_wrong, part.problem_names))
    changes = mutations(outcomes)
    mistakes = []
    if rounds_result(trial, name):  # whether or not the digits that it drops happen to be small
        text = f"Your {name} is rounded. Return every digit; round only what you print."
        mistakes, failed = [Mistake("rounded", text)], failed or list(PROBES)
    elif failed:
        mistakes = _mistakes(part, failed, changes)
    if name == "gradient":
        mistakes += [change for change in changes if change not in mistakes]
    # A mistake that has a cost leaves points, so it must not hide this one.
    if loops and all(mistake.id in trial.rubric.costs for mistake in mistakes):
        mistakes += require_loop(trial)
    if mistakes and failed:
        raise _with_example(part, _smallest_problem(part, failed, mistakes), mistakes)
    if mistakes:
        raise Wrong(*mistakes)


def _require_attempt(trial: Trial) -> None:
    """Raise NotAttempted for starter code that returns zeros, so that it is not shown the right result."""
    with suppress(Wrong):
        if not any(size(returned(trial, f"{name}+reg", part)) for name in PENALTIES for part in PARTS):
            raise NotAttempted(f"{trial.key.task.function} is not finished: it returns nothing but zeros.")


def _mistakes(part: LossPart, failed: list[str], changes: list[Mistake]) -> list[Mistake]:
    """The best explanation of a wrong loss or gradient. `changes` are those made to its arguments."""
    name = part.name
    if all(size(part.value(problem)) <= 1e-9 * size(part.right(problem)) for problem in (*PROBES, "many")):
        return [
            Mistake(f"{name}-missing", f"Apart from any penalty, your {name} is zero: it is never filled in.")
        ]
    if mistakes := diagnose(part, failed):
        return mistakes
    sums = [part.value(problem) * len(part.trial.problem(problem)[1]) for problem in PROBES]
    if name == "gradient" and all(map(_is_integral, sums)):
        return [Mistake("rounded", "Your gradient is summed in whole numbers. Is it an array of integers?")]
    if changes:
        return [*changes, Mistake("", f"Your {name} is wrong too, perhaps because of that.")]
    if all(problem in failed and part.error(problem) < SLIGHT for problem in PROBES):
        error, allowed = max(map(part.error, PROBES)), part.trial.rubric.tolerance[name]
        text = f"Your {name} is close, but off by {error:.2g} of its size, where {allowed:g} is allowed."
        return [Mistake("imprecise", text)]
    with suppress(Wrong):
        if {"by hand", *PROBES} <= set(failed) and "real" not in failed and not part.is_wrong("ten classes"):
            return [fixed_shape(f"Your {name} is right for ten classes, and wrong for fewer.")]
    if not all(np.isfinite(part.value(problem)).all() for problem in PROBES):
        return [Mistake("not-finite", f"Your {name} holds NaN or infinity. Look for a division by zero.")]
    if name == "gradient" and (mistakes := diagnose_weights(part)):
        return mistakes
    text = f"Your {name} is wrong. Work this example by hand, and compare each step with your code."
    return [Mistake("", text)]


def _is_integral(dW: np.ndarray) -> bool:
    """Whether a gradient holds whole numbers that differ from pixel to pixel, as mere counts would not."""
    return size(dW - dW.round()) < 1e-9 and bool(np.ptp(dW, axis=0).any())


def _smallest_problem(part: LossPart, failed: list[str], mistakes: list[Mistake]) -> str:
    """Choose a failing problem that can be worked by hand. An edge that is not blamed comes last."""
    edges = part.loss.edges
    unblamed = [problem for problem in failed if problem in edges and edges[problem].mistake not in mistakes]
    for problem in *(problem for problem in failed if problem not in unblamed), *SPARES, *unblamed:
        with suppress(Wrong):
            W, X, _, _ = part.trial.problem(problem)
            if max(W.size, X.size) <= BY_HAND and part.is_wrong(problem):
                return problem
    return failed[0]


def _with_example(part: LossPart, problem: str, mistakes: list[Mistake]) -> Wrong:
    """The failure with these mistakes, whose evidence is a problem with both results."""
    trial, label = part.trial, LABELS[part.name]
    inputs = dict(zip(("W", "X", "y", "reg"), trial.problem(problem), strict=True))
    if (outcome := trial.outcome(problem)).error:
        evidence = example(inputs, label, part.right(problem), outcome.error)
        return Wrong(*mistakes, evidence=f"{evidence}\n\n{Raised(outcome).evidence}")
    evidence = example(inputs, label, part.right(problem), part.value(problem))
    if part.fixed_penalty:
        evidence += "\n(yours is shown without the penalty that it adds even at reg = 0)"
    return Wrong(
        *mistakes, evidence=evidence, picture=picture(part, problem) if part.name == "gradient" else None
    )
