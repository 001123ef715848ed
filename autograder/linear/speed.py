"""The check that a loss function is vectorized: no Python loop, and fast."""

from __future__ import annotations

import timeit
from functools import partial
from typing import Any

import numpy as np

from autograder.cifar10.batch import Images
from autograder.grading.checks import value_of
from autograder.grading.mistakes.tables import FIT
from autograder.grading.speed.race import Args, BaselineEstimate, Race, timed
from autograder.grading.trials.rules import require_speedup
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import close
from autograder.linear.answers import PARTS, part_of
from autograder.linear.diagnosis import best_hypothesis
from autograder.linear.loops import forbid_loops
from autograder.linear.part import LossPart, fixed_penalty_strength, l2
from autograder.linear.problems import Loss, real
from autograder.runner.session import Function
from autograder.runner.values import adapt

SMALL_BATCH = 25


def judge_speed(loss: Loss, baseline: str, trial: Trial) -> None:
    """Fail a loss function that loops in Python, or does not beat `baseline` by the rubric's factor."""
    forbid_loops(trial)
    threshold, images = trial.rubric.min_speedup, trial.load(Images)
    changes_arguments = any(outcome.changed for outcome in trial.history.outcomes.values())
    race = Race(
        baseline,
        draw=lambda rng: real(loss, None, rng, images),
        agrees=partial(_agrees, loss, trial),
        fast=partial(_timed_on_copies, trial.key.task.function) if changes_arguments else timed,
        estimate=BaselineEstimate(
            "a plain double loop",
            seconds=partial(_double_loop, trial.rubric.arrays),
            expect=partial(_from_small_batches, trial),
        ),
    )
    seen = f"on 500 images it is not {threshold:g} times as fast as a plain double loop"
    require_speedup(trial, race, on="500 images", too_slow=f"Your function has no Python loop, but {seen}.")


def _timed_on_copies(name: str, function: Function, args: Args) -> tuple[float, Any]:
    """Time a function that changes its arguments. X and y are copied before the clock starts."""
    W, X, y, reg = args
    target = value_of(function.perform("lookup", (name,), {}))
    held = [value_of(function.perform("hold", (each.copy(),), {}, "time")) for each in (X, y)]
    start = function.clock()
    outcome = function.perform("call", (target, W, *held, reg), {}, "time")
    return max(function.clock() - start, 1e-9), value_of(outcome)


def _double_loop(arrays: str, args: Args) -> float:
    """Estimate the seconds of a naive solution, by timing a bare loop over the images and classes.

    It runs on the course's kind of array, as the solution's loop does: a step costs far more on tensors.
    """
    W, X, *_ = args

    def loop(sample: Any, scratch: Any, factors: Any) -> None:
        for row in sample:
            for number, factor in enumerate(factors):  # no matrix product, which could wait for threads
                scratch[:, number] += factor * row

    # A short run is seldom interrupted, even on a busy machine.
    sample = X[:30].copy()
    run = partial(adapt(loop, arrays), sample, np.zeros_like(W), W[0].tolist())
    return min(timeit.repeat(run, number=1, repeat=5)) * len(X) / len(sample)


def _from_small_batches(trial: Trial, args: Args) -> tuple[Any, ...]:
    """The loss and gradient of a batch, as the mean of what the function gives for small parts of it."""
    W, X, y, reg = args
    parts = [slice(start, start + SMALL_BATCH) for start in range(0, len(X), SMALL_BATCH)]
    values = list(map(value_of, trial.function.call([(W, X[part], y[part], reg) for part in parts])))
    sizes = [len(y[part]) for part in parts]
    return tuple(
        np.average([part_of(value, part, W) for value in values], axis=0, weights=sizes) for part in PARTS
    )


def _agrees(loss: Loss, trial: Trial, args: Args, value: Any, expected: Any) -> bool:
    """Whether a timed result is right, but for the mistakes that other checks have already charged for."""
    W = args[0]
    for name, wanted in zip(PARTS, expected, strict=True):
        found, tolerance = part_of(value, name, W), trial.rubric.tolerance[name]
        if not close(found, wanted, tolerance):
            part = LossPart(name, loss, trial, fixed_penalty_strength(trial, name))
            found = found - part.fixed_penalty * l2(name, W)
            if not close(found, wanted, tolerance) and not _is_explained(part, args, found):
                return False
    return True


def _is_explained(part: LossPart, args: Args, found: Any) -> bool:
    """Whether a wrong timed result is what the mistakes diagnosed on small problems would give."""
    failed = list(filter(part.is_wrong, part.problem_names))
    hypothesis = best_hypothesis(part) if failed else None
    if hypothesis is None:
        return False
    key = part.trial.key.edited(hypothesis.edits)
    solution = key.solution() if key else None
    if solution is None:  # practice cannot work out what a mistake leads to
        return bool(hypothesis.mistakes)
    if not hypothesis.mistakes:
        # A mistake at an edge can touch a few of 5,000 margins, but not the bulk of the result.
        return close(found, part_of(value_of(solution.call([args])[0]), part.name, args[0]), 0.2)
    predicted = hypothesis.factor(args) * part_of(value_of(solution.call([args])[0]), part.name, args[0])
    return close(found, predicted, FIT)
