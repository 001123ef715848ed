"""The checks of any linear classifier's loss function: loss, gradient, penalty and speed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring.answers import LABELS, expected, returned, rounds, sizes
from autograder.authoring.classifier import PENALTIES, PROBES, SHAPES, SPARES, Loss, Reading, problems
from autograder.authoring.compare import BY_HAND, close, example, mutations, size
from autograder.authoring.diagnosis import Evidence, diagnose, locate
from autograder.authoring.loops import require_loop
from autograder.authoring.penalties import judge_penalty, l2, stray_strength
from autograder.authoring.speed import judge_speed
from autograder.authoring.task import Task
from autograder.grading.checks import Check, Mistake, Wrong
from autograder.grading.trial import Trial
from autograder.results import Picture

SLIGHT = 1e-3  # an error below this is one of precision

_AUTOGRAD = Mistake("autograd", "Your gradient comes from autograd. The task is to derive it yourself.")


def loss_task(function: str, prefix: str, loss: Loss, faster_than: str = "", loops: bool = False) -> Task:
    """Checks named `prefix`.loss, .gradient, .penalty and, given a slow function to beat, .speed.

    With `loops`, the loss and the gradient count only if the function has a Python loop.
    """
    checks = [
        Check(f"{prefix}.loss", "The value of the loss", partial(_judge_part, "loss", loss, loops)),
        Check(
            f"{prefix}.gradient", "The gradient of the loss", partial(_judge_part, "gradient", loss, loops)
        ),
        Check(f"{prefix}.penalty", "The L2 penalty", partial(judge_penalty, loss)),
    ]
    if faster_than:
        speed, needs = partial(judge_speed, loss, faster_than), (checks[0].id, checks[1].id)
        checks.append(Check(f"{prefix}.speed", "Speed, without Python loops", speed, needs))
    return Task(function, checks, dict(problems(loss)), shared=bool(faster_than))


@dataclass(frozen=True)
class _Part:
    """A function's loss or gradient, less the `stray` penalty that it adds even at reg = 0."""

    name: str
    loss: Loss
    trial: Trial
    stray: float

    def value(self, problem: str) -> Any:
        value = returned(self.loss, self.trial, problem, self.name)
        return value - self.stray * l2(self.name, self.trial.problem(problem)[0]) if self.stray else value

    def is_wrong(self, problem: str) -> bool:
        tolerance = self.trial.rubric.tolerance[self.name]
        if problem == "many":  # a sum kept in float32 gains an error from each image
            tolerance *= 25
        return not close(self.value(problem), expected(self.trial, problem, self.name), tolerance)

    def error(self, problem: str) -> float:
        """The largest error, over the largest expected entry."""
        right = expected(self.trial, problem, self.name)
        return size(self.value(problem) - right) / (size(right) or 1)

    def reading(self, problem: str) -> Reading:
        W, X, y, _ = self.trial.problem(problem)
        return Reading(W, X, y, *self.trial.expected(problem))


def _judge_part(name: str, loss: Loss, loops: bool, trial: Trial) -> None:
    """At reg = 0, so that a mistake in the penalty costs only the penalty's points."""
    asked = ["by hand", *loss.edges, *PROBES, *SHAPES]
    trial.prepare([*asked, *(f"{problem}+reg" for problem in PENALTIES)])
    habits = []
    if name == "gradient":
        outcomes = [trial.outcome(problem) for problem in asked]
        if any(outcome.autograd for outcome in outcomes):
            raise Wrong(_AUTOGRAD)
        habits = mutations(outcomes)

    part = _Part(name, loss, trial, 0.0)
    failed = list(filter(part.is_wrong, asked))
    if failed and (stray := stray_strength(loss, trial, name)):
        part = _Part(name, loss, trial, stray)
        failed = list(filter(part.is_wrong, asked))
    if rounds(loss, trial, name):  # whether or not the digits that it drops happen to be small
        rounded = Mistake(
            "rounded", f"Your {name} is rounded. Return every digit; round only what you print."
        )
        raise _with_example(part, _smallest(part, failed or list(PROBES)), [rounded, *habits])
    if failed:
        raise _with_example(part, _smallest(part, failed), [*_mistakes(part, asked, failed), *habits])
    if habits:
        raise Wrong(*habits)
    if loops:
        require_loop(trial)


def _mistakes(part: _Part, asked: list[str], failed: list[str]) -> list[Mistake]:
    trial, loss, name = part.trial, part.loss, part.name
    suspects = {problem: edge.mistake for problem, edge in loss.edges.items()}
    for problem in SHAPES:
        if part.error(problem) < SLIGHT:  # no assumed size does so little harm
            continue
        text = f"Your {name} goes wrong only for some sizes, such as {sizes(trial, problem)}."
        suspects[problem] = Mistake("fixed-shape", text)
    evidence = {
        problem: Evidence(
            part.reading(problem), part.value(problem), wrong=problem in failed, suspect=suspects.get(problem)
        )
        for problem in asked
    }
    theory = loss.loss_slips if name == "loss" else loss.gradient_slips
    if mistakes := diagnose(name, theory, evidence, trial.rubric.tolerance[name]):
        return mistakes

    if all(problem in failed and part.error(problem) < SLIGHT for problem in PROBES):
        error, allowed = max(map(part.error, PROBES)), trial.rubric.tolerance[name]
        text = f"Your {name} is close, but off by {error:.2g} of its size, where {allowed:g} is allowed."
        return [Mistake("imprecise", text)]
    with suppress(Wrong):
        if {"by hand", *PROBES} <= set(failed) and "real" not in failed and not part.is_wrong("ten classes"):
            return [Mistake("fixed-shape", f"Your {name} is right for ten classes, and wrong for fewer.")]
    if not all(np.isfinite(evidence[problem].returned).all() for problem in PROBES):
        return [Mistake("not-finite", f"Your {name} holds NaN or infinity. Look for a division by zero.")]
    text = f"Your {name} is wrong. Work this example by hand, and compare each step with your code."
    return (locate(evidence) if name == "gradient" else []) or [Mistake("", text)]


def _smallest(part: _Part, failed: list[str]) -> str:
    """A failing problem that can be worked by hand, if one can be found."""
    for problem in *failed, *SPARES:
        with suppress(Wrong):
            W, X, _, _ = part.trial.problem(problem)
            if max(W.size, X.size) <= BY_HAND and part.is_wrong(problem):
                return problem
    return failed[0]


def _with_example(part: _Part, problem: str, mistakes: list[Mistake]) -> Wrong:
    trial, value = part.trial, part.value(problem)
    inputs = dict(zip(("W", "X", "y", "reg"), trial.problem(problem), strict=True))
    evidence = example(inputs, LABELS[part.name], expected(trial, problem, part.name), value)
    if part.stray:
        evidence += "\n(yours is shown without the penalty that it adds even at reg = 0)"
    picture = _picture(part.reading(problem), value) if part.name == "gradient" else None
    return Wrong(*mistakes, evidence=evidence, picture=picture)


def _picture(reading: Reading, dW: np.ndarray) -> Picture | None:
    weights = reading.weights_in(dW)
    if weights is None:
        return None
    # Adding zero turns -0 into 0.
    yours, right = ((np.round(grid, 3) + 0.0).tolist() for grid in (weights, reading.weights))
    return Picture(yours, right, reading.y.tolist())
