"""Predicting a class for each image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring import (
    Edge,
    Images,
    Mistake,
    Problem,
    Raised,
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
    """Many images have only negative scores. Each best score leads by more than float32 blurs."""
    while True:
        W, X = rng.random((7, 12)), rng.standard_normal((40, 7))
        if np.diff(np.sort(X @ W))[:, -1].min() > 1e-4:
            return W, X


def scaled(factor: float, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    W, X = whole_numbers(4, rng, images)
    return W * factor, X


def tied(rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """Two classes have the same weights, and share the first image's best score."""
    W, X = whole_numbers(4, rng, images)
    best = (X[0] @ W).argmax()
    W[:, 3 - best] = W[:, best]
    return W, X


def many(rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """More images than the validation set has. Their best classes differ, since half are negated."""
    W, X = whole_numbers(4, rng, images)
    return W, np.vstack([X, -X])[rng.integers(8, size=1100)]


TIES = Mistake(
    "ties", "Your function goes wrong when scores tie, as at W = 0. Give each image one of its best classes."
)
# Each special problem, with the mistake of code that is right on the ordinary ones.
EDGES = {
    "zero": Edge(partial(scaled, 0), TIES),
    "tied": Edge(tied, TIES),
    "small scores": Edge(
        partial(scaled, 1e-6), Mistake("small-scores", "Your function goes wrong when the scores are tiny.")
    ),
    "large scores": Edge(
        partial(scaled, 1e5), Mistake("large-scores", "Your function goes wrong when the scores are huge.")
    ),
    "many": Edge(many, Mistake("fixed-shape", "Your function is right for 40 images, and not for 1100.")),
}
PROBLEMS: dict[str, Problem] = {
    "by hand": partial(whole_numbers, 4),
    "one image": partial(whole_numbers, 1),
    "larger": larger,
    **{name: edge.draw for name, edge in EDGES.items()},
}


@check("predict")
def labels(trial: Trial) -> None:
    """The best class for each image"""
    trial.prepare(list(PROBLEMS))
    for name in PROBLEMS:
        W, X = trial.problem(name)
        if name in EDGES and trial.outcome(name).error:
            raise Raised(trial.outcome(name), EDGES[name].mistake)
        answer, expected = trial.answer(name), trial.expected(name)
        unchanged(trial.outcome(name))
        if not _all_best(answer, expected, X @ W):
            mistake = EDGES[name].mistake if name in EDGES else _slip(trial)
            # A known slip is worth showing even where it has the wrong shape.
            if not (mistake and isinstance(answer, np.ndarray | list | int)):
                answer = array(answer, expected.shape, "labels")
            evidence = example({"W": W, "X": X}, "labels", expected, answer)
            raise Wrong(mistake or Mistake("", "Some of your labels are wrong."), evidence=evidence)


def _all_best(answer: Any, expected: np.ndarray, scores: np.ndarray) -> bool:
    """Whether each label is the expected one, or a class that ties with it."""
    try:
        found = array(answer, expected.shape, "labels")
    except Wrong:
        return False
    chosen = np.abs(found[:, None] - np.arange(scores.shape[1])) < 1e-6
    return bool((chosen & (scores == np.take_along_axis(scores, expected[:, None], 1))).any(1).all())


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
