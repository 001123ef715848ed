"""Predicting a class for each image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring import Images, Mistake, Task, Trial, Wrong, array, check, example, unchanged

# What students return in place of the labels, from the scores and the expected labels.
SLIPS: list[tuple[Callable[[np.ndarray, np.ndarray], Any], Mistake]] = [
    (
        lambda s, _: s.argmax(0),
        Mistake(
            "wrong-axis",
            "You find the best image for each class, not the best class for each image: look at the axis.",
        ),
    ),
    (
        lambda s, _: s.argmax(),
        Mistake(
            "wrong-axis", "You find the one highest score of all; each image needs its own. Look at the axis."
        ),
    ),
    (lambda s, _: s.argmin(1), Mistake("lowest-score", "You pick the class with the lowest score.")),
    (
        lambda s, _: s.max(1),
        Mistake("scores-not-labels", "You return each image's best score, not the class that has it."),
    ),
    (lambda s, _: s, Mistake("scores-not-labels", "You return all the scores, not a class for each image.")),
    (
        lambda _, labels: labels + 1,
        Mistake("labels-off-by-one", "Your classes count from 1; the labels count from 0."),
    ),
]


def whole_numbers(N: int, D: int, C: int, rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """No two scores of an image are equal, so there is one right answer."""
    while True:
        W, X = np.floor(rng.random((D, C)) * 9) - 4, np.floor(rng.random((N, D)) * 9) - 4
        if np.diff(np.sort(X @ W)).all():
            return W, X


def larger(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Many images have only negative scores, so the largest in size is not the best."""
    return rng.random((7, 12)) - 0.2, rng.standard_normal((40, 7))


PROBLEMS = {
    "by hand": partial(whole_numbers, 4, 2, 3),
    "one image": partial(whole_numbers, 1, 2, 3),
    "larger": larger,
}


@check("predict")
def labels(trial: Trial) -> None:
    """Each image gets the class with the highest score"""
    trial.prepare(list(PROBLEMS))
    for name in PROBLEMS:
        W, X = trial.problem(name)
        answer, expected = trial.answer(name), trial.expected(name)
        unchanged(trial.outcome(name))
        if not _same(answer, expected):
            many_W, many_X = trial.problem("larger")
            slips = (
                mistake
                for slip, mistake in SLIPS
                if _same(trial.answer("larger"), slip(many_X @ many_W, trial.expected("larger")))
            )
            mistake = next(slips, None)
            returned = (
                np.asarray(answer)
                if mistake and isinstance(answer, np.ndarray | int)
                else array(answer, expected.shape, "labels")
            )
            evidence = example({"W": W, "X": X}, "labels", expected, returned)
            raise Wrong(mistake or Mistake("", "Some of your labels are wrong."), evidence=evidence)


def _same(answer: Any, labels: Any) -> bool:
    try:
        return bool(np.abs(array(answer, np.shape(labels), "labels") - labels).max() < 1e-6)
    except Wrong:
        return False


PREDICT = Task("predict", [labels], PROBLEMS)
