"""The check that a loss function is vectorized: no Python loop, and fast."""

from __future__ import annotations

import timeit
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring.answers import PARTS, part_of
from autograder.authoring.classifier import Loss, real
from autograder.authoring.compare import close
from autograder.authoring.loops import forbid_loops
from autograder.authoring.penalties import l2, stray_strength
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.trial import Args, Race, Trial, value_of
from autograder.runner.session import Stopped

SMALL_BATCH = 25


def judge_speed(loss: Loss, baseline: str, trial: Trial) -> str:
    forbid_loops(trial)
    threshold = trial.rubric.min_speedup
    race = Race(
        baseline,
        draw=partial(real, loss, None),
        agrees=partial(_agrees, loss, trial),
        yardstick=_double_loop,
        expect=partial(_from_small_batches, trial),
    )
    try:
        speedup = trial.speedup(race)
    except Stopped as stopped:
        if stopped.mistake != "time-limit":
            raise
        raise Wrong(Mistake("too-slow", f"On 500 images your function {stopped}.")) from None
    if speedup.ratio < threshold:
        text = (
            f"Your function has no Python loop, but on 500 images it is not {threshold:g} times as fast "
            "as a plain double loop. Look for a three-dimensional array, or `np.add.at`, "
            "where one matrix product would do."
        )
        raise Wrong(Mistake("too-slow", text), evidence=f"measured speed-up = {speedup.ratio:.2f}")
    return ""


def _double_loop(args: Args) -> float:
    """The seconds that a loop takes which only touches one column for each image and class."""
    W, X, *_ = args
    # A short run is seldom interrupted, even on a busy machine.
    sample, columns = X[:30], np.zeros_like(W)

    def loop() -> None:
        for row in sample:
            for number, factor in enumerate(W[0]):  # no matrix product, which could wait for threads
                columns[:, number] += factor * row

    return min(timeit.repeat(loop, number=1, repeat=5)) * len(X) / len(sample)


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
    W = args[0]
    for part, wanted in zip(PARTS, expected, strict=True):
        found, tolerance = part_of(value, part, W), trial.rubric.tolerance[part]
        if not close(found, wanted, tolerance):
            # A penalty that ignores reg has already cost the penalty's points.
            found = found - stray_strength(loss, trial, part) * l2(part, W)
            if not close(found, wanted, tolerance):
                return False
    return True
