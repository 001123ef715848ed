"""Predicting a class for each image."""

from __future__ import annotations

from collections.abc import Iterator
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
    diagnose,
    example,
    unchanged,
)


def whole_numbers(N: int, rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """No two scores of an image are equal. The first image's are all negative, and class 0 is not best."""
    while True:
        W, X = np.floor(rng.random((2, 3)) * 9) - 4, np.floor(rng.random((N, 2)) * 9) - 4
        W[0], X[0] = [3, *rng.permutation([1, 4])], [-2, 0]
        if all(len(set(row)) == 3 for row in (X @ W).tolist()):
            return W, X


def larger(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Many images have only negative scores. No two of an image's are as close as float32 blurs."""
    while True:
        W, X = rng.random((7, 12)), rng.standard_normal((40, 7))
        if np.diff(np.sort(X @ W)).min() > 2e-5:
            return W, X


def scaled(factor: float, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    W, X = whole_numbers(4, rng, images)
    return W * factor, X


def tied(rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """Two classes have the same weights, and share the first image's best score."""
    W, X = whole_numbers(4, rng, images)
    W[:, 1:] = W[:, 1:2]
    W[0, 1:] = 1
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
    "many": Edge(
        many,
        Mistake("fixed-shape", "Your function is right for 40 images, and not for 1100.", ("array", "count")),
    ),
}
PROBLEMS: dict[str, Problem] = {
    "by hand": partial(whole_numbers, 4),
    "one image": partial(whole_numbers, 1),
    "larger": larger,
    **{name: edge.draw for name, edge in EDGES.items()},
}


def probe(trial: Trial) -> Iterator[tuple[str, Any]]:
    yield "labels", trial.answer("larger")


@check("predict", probe=probe)
def labels(trial: Trial) -> None:
    """The best class for each image"""
    trial.prepare(list(PROBLEMS))
    for name in PROBLEMS:
        W, X = trial.problem(name)
        if name in EDGES and trial.outcome(name).error:
            raise Raised(trial.outcome(name), EDGES[name].mistake)
        answer, expected = trial.answer(name), trial.expected(name)
        if not _all_best(answer, expected, X @ W):
            mistakes = [EDGES[name].mistake] if name in EDGES else diagnose(trial)
            # A known mistake is worth showing even where it has the wrong shape.
            if not (mistakes and isinstance(answer, np.ndarray | list | int)):
                answer = array(answer, expected.shape, "labels")
            evidence = example({"W": W, "X": X}, "labels", expected, answer)
            raise Wrong(*mistakes or [Mistake("", "Some of your labels are wrong.")], evidence=evidence)
    for name in PROBLEMS:
        unchanged(trial.outcome(name))


def _all_best(answer: Any, expected: np.ndarray, scores: np.ndarray) -> bool:
    """Whether each label is the expected one, or a class that ties with it."""
    try:
        found = array(answer, expected.shape, "labels")
    except Wrong:
        return False
    return all(
        found[image] in np.flatnonzero(scores[image] == scores[image, expected[image]])
        for image in np.flatnonzero(~(np.abs(found - expected) < 1e-6))
    )


PREDICT = Task("predict", [labels], PROBLEMS)
