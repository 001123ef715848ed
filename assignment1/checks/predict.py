"""Predicting a class for each image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring import (
    Images,
    Mistake,
    Problem,
    Task,
    Trial,
    Wrong,
    array,
    check,
    example,
    unchanged,
)

# What students return in place of the labels, from the scores and the expected labels.
SLIPS: list[tuple[Callable[[np.ndarray, np.ndarray], Any], str, str]] = [
    (lambda s, _: s.argmax(0), "wrong-axis", "You find the best image for each class: look at the axis."),
    (lambda s, _: s.argmax(), "wrong-axis", "You find the one highest score of all: look at the axis."),
    (lambda s, _: s.argmin(1), "lowest-score", "You pick the class with the lowest score."),
    (lambda s, _: abs(s).argmax(1), "negative-scores", "You drop the scores' signs before comparing them."),
    (lambda s, _: s.clip(0).argmax(1), "negative-scores", "A negative score never wins, even the highest."),
    (lambda s, _: s.max(1), "scores-not-labels", "You return each image's best score, not its class."),
    (lambda s, _: s, "scores-not-labels", "You return all the scores, not a class for each image."),
    (lambda _, y: y + 1, "labels-off-by-one", "Your classes count from 1; the labels count from 0."),
]


def whole_numbers(N: int, rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """No two scores of an image are equal. The first image's are all negative, and class 0 is not best."""
    while True:
        W, X = np.floor(rng.random((2, 3)) * 9) - 4, np.floor(rng.random((N, 2)) * 9) - 4
        W[0], X[0] = [3, *rng.permutation([1, 4])], [-2, 0]
        if np.diff(np.sort(X @ W)).all():
            return W, X


def larger(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Many images have only negative scores."""
    return rng.random((7, 12)), rng.standard_normal((40, 7))


PROBLEMS: dict[str, Problem] = {
    "by hand": partial(whole_numbers, 4),
    "one image": partial(whole_numbers, 1),
    "larger": larger,
}


@check("predict")
def labels(trial: Trial) -> None:
    """The best class for each image"""
    trial.prepare(list(PROBLEMS))
    for name in PROBLEMS:
        W, X = trial.problem(name)
        answer, expected = trial.answer(name), trial.expected(name)
        unchanged(trial.outcome(name))
        if not _same(answer, expected):
            mistake = _slip(trial)
            # A known slip is worth showing even where it has the wrong shape.
            if not (mistake and isinstance(answer, np.ndarray | list | int)):
                answer = array(answer, expected.shape, "labels")
            evidence = example({"W": W, "X": X}, "labels", expected, answer)
            raise Wrong(mistake or Mistake("", "Some of your labels are wrong."), evidence=evidence)


def _slip(trial: Trial) -> Mistake | None:
    W, X = trial.problem("larger")
    answer, right = trial.answer("larger"), trial.expected("larger")
    for slip, id, text in SLIPS:
        if _same(answer, slip(X @ W, right)) and not _same(answer, right):
            return Mistake(id, text)
    return None


def _same(answer: Any, labels: Any) -> bool:
    try:
        return bool(np.abs(array(answer, np.shape(labels), "labels") - labels).max() < 1e-6)
    except Wrong:
        return False


PREDICT = Task("predict", [labels], PROBLEMS)
