"""The checks of the vote. They make up the distances, so none of the student's are needed."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.authoring import Trial, check

CLASSES = 10


def vote(trial: Trial, y_train: Any, rankings: Any, k: int) -> Any:
    """The labels that a classifier gives, where each ranking lists the training images from near to far."""
    model = trial.code.KNearestNeighbor()
    model.train(np.zeros((len(y_train), 2)), np.array(y_train))
    dists = np.zeros((len(rankings), len(y_train)))
    for row, ranking in zip(dists, rankings, strict=True):
        row[ranking] = np.cumsum(trial.rng.integers(1, 9, len(y_train))) / 4
    return model.predict_labels(dists, k)


def has_leader(labels: np.ndarray) -> bool:
    """Whether one label is commoner than every other."""
    counts = sorted(map(list(labels).count, set(labels)))
    return counts.count(counts[-1]) == 1


def clear_rankings(rng: Any, y_train: np.ndarray, k: int, count: int) -> list[np.ndarray]:
    """Rankings with no tie among the first k, nor among those that a slip would take in their place."""
    rankings: list[np.ndarray] = []
    while len(rankings) < count:
        ranking = rng.permutation(len(y_train))
        if all(has_leader(y_train[part]) for part in (ranking[:k], ranking[1 : k + 1], ranking[-k:])):
            rankings.append(ranking)
    return rankings


def ranking_with(rng: Any, y_train: np.ndarray, first: Any) -> list[int]:
    """A ranking that begins with images of the labels `first`."""
    rest = rng.permutation(len(y_train)).tolist()
    front = [rest.pop([y_train[image] for image in rest].index(label)) for label in first]
    return front + rest


@check("vote.nearest")
def nearest(trial: Trial) -> Iterator[tuple[str, Any]]:
    """With k = 1, the label of the nearest image"""
    rng = trial.rng
    for y_train, count in (rng.permutation([2, 4, 5, 7]), 3), (rng.permutation(30) % CLASSES, 40):
        yield "labels", vote(trial, y_train, clear_rankings(rng, y_train, 1, count), 1)


@check("vote.majority", needs="vote.nearest")
def majority(trial: Trial) -> Iterator[tuple[str, Any]]:
    """The commonest label of the k nearest"""
    rng = trial.rng
    y_train = np.array([2, 7, 5, 2, 7, 5, 2])
    fronts = (2, 7, 7, 2, 5, 2, 5), (5, 2, 5, 2, 7, 7, 2), (7, 7, 2, 2, 5, 2, 5)
    yield "labels", vote(trial, y_train, [ranking_with(rng, y_train, front) for front in fronts], 3)
    y_train = rng.permutation(30) % CLASSES
    for k, count in (4, 20), (7, 35), (12, 12):
        yield "labels", vote(trial, y_train, clear_rankings(rng, y_train, k, count), k)
    with trial.edge("ten-classes", "It works only for the labels 0 to 9. Other data has other classes."):
        y_train = rng.permutation(15) % 5 * 11
        yield "labels", vote(trial, y_train, clear_rankings(rng, y_train, 3, 12), 3)
    trial.unchanged()


@check("vote.ties", needs="vote.majority")
def ties(trial: Trial) -> Iterator[tuple[str, Any]]:
    """A tie goes to the smaller label"""
    rng = trial.rng
    with trial.edge("ties", "Where labels have equally many votes, the smallest does not always win."):
        yield "labels", vote(trial, [6, 3, 8, 1], [[0, 1, 2, 3], [1, 0, 3, 2], [2, 0, 1, 3]], 2)
        y_train = rng.permutation(30) % CLASSES
        # Every pair in both orders, since a set or a dictionary may put just a few of them the wrong way.
        pairs = itertools.permutations(range(CLASSES), 2)
        yield "labels", vote(trial, y_train, [ranking_with(rng, y_train, pair) for pair in pairs], 2)
        for shares in (1, 1, 1), (2, 2, 1), (3, 3, 2, 1), (2, 2, 2, 1, 1):
            fronts = [np.repeat(rng.permutation(CLASSES)[: len(shares)], shares) for _ in range(12)]
            rankings = [ranking_with(rng, y_train, rng.permutation(front)) for front in fronts]
            yield "labels", vote(trial, y_train, rankings, sum(shares))
