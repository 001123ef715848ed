"""The checks of the vote. They make up the distances, so none of the student's are needed.

A ranking lists the numbers of the training images, from near to far. No class is absent from the training
labels outside the edge `absent-class`, so that code which counts on that pays for it once.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from autograder.authoring import Mistake, Raised, Trial, Wrong, check

CLASSES = 10
OUTVOTED = (
    "unanimous-vote-lost",
    "Even where the k nearest images all have one label, you give another. So other images vote, or the "
    "winner is misread.",
)
MISCOUNTED = (
    "miscounted",
    "Your label is right where all k neighbours agree, but not where their votes have to be counted.",
)
ABSENT_CLASS = (
    "absent-class",
    "It works where every label from 0 up occurs among the training images, but not where some do not.",
)
LABEL_CHANGED = (
    "label-changed",
    "You find the nearest image, but its label can come out as another, and always as the same other.",
)


def vote(trial: Trial, y_train: Any, rankings: Any, k: int) -> Any:
    """The labels that a classifier gives to images with these rankings."""
    model = trial.code.KNearestNeighbor()
    model.train(np.zeros((len(y_train), 2)), np.array(y_train))
    rising = np.cumsum(trial.rng.integers(1, 9, np.shape(rankings)), axis=1) / 4
    if len(y_train) > CLASSES:  # too large to work by hand, so the distances are as large as those of images
        rising += 3000
    dists = np.empty_like(rising)
    np.put_along_axis(dists, np.array(rankings), rising, axis=1)
    return model.predict_labels(dists, k)


def shuffled(rng: Any, row: Any, count: int) -> np.ndarray:
    """So many copies of a row, each in an order of its own."""
    return rng.permuted(np.tile(row, (count, 1)), axis=1)


def has_leader(labels: np.ndarray) -> np.ndarray:
    """For each row, whether one label is commoner than every other."""
    alike = (labels[:, :, None] == labels[:, None, :]).sum(axis=2)
    most = alike.max(axis=1)
    return (alike == most[:, None]).sum(axis=1) == most


def clear_rankings(rng: Any, y_train: np.ndarray, k: int, count: int) -> list[np.ndarray]:
    """Rankings with no tie among the first k, nor among those that a slip would take in their place."""
    clear: list[np.ndarray] = []
    while len(clear) < count:
        rankings = shuffled(rng, np.arange(len(y_train)), 2 * count)
        labels = y_train[rankings]
        parts = labels[:, :k], labels[:, 1 : k + 1], labels[:, -k:]
        clear += list(rankings[np.all([has_leader(part) for part in parts], axis=0)])
    return clear[:count]


def ranking_with(y_train: Any, first: Sequence[int]) -> list[int]:
    """A ranking that begins with images of the labels `first`."""
    front: list[int] = []
    for label in first:
        front.append(next(n for n, each in enumerate(y_train) if each == label and n not in front))
    return front + [n for n in range(len(y_train)) if n not in front]


def explain_zeros(trial: Trial) -> None:
    """Fail code that gives only zeros at k = 1, but other labels at k = 7: it is wrong, and not unwritten."""
    y_train = np.arange(70) % CLASSES
    model = trial.code.KNearestNeighbor()
    model.train(np.zeros((len(y_train), 2)), y_train)
    fronts = [4, 0, 0, 1, 1, 2, 0], [3, 1, 0, 2, 3, 0, 3], [9, 5, 8, 8, 2, 8, 6], [1, 0, 1, 2, 0, 2, 1]
    dists = np.argsort([ranking_with(y_train, front) for front in fronts], axis=1) + 1.0
    if np.any(model.predict_labels(dists, 1)) or not np.any(labels := model.predict_labels(dists, 7)):
        return
    if np.array_equal(labels, [np.bincount(front).argmin() for front in fronts]):
        mistake = Mistake("fewest-votes", "You take the label with the fewest votes, and not with the most.")
    elif np.array_equal(labels, [np.unique(front, return_counts=True)[1].argmax() for front in fronts]):
        text = (
            "You return the winner's position among the different labels that got votes, and not its label."
        )
        mistake = Mistake("position-for-label", text)
    else:
        mistake = Mistake("", "With k = 1 your label is always 0, whatever the nearest image's label is.")
    evidence = [f"neighbours' labels {f}: you give {x}" for f, x in zip(fronts, labels, strict=True)]
    raise Wrong(mistake, evidence="\n".join(evidence))


def changed_labels(trial: Trial) -> dict[int, float]:
    """The labels that come out as others at k = 1, if each always gives one result and nearly all differ."""
    y_train = np.arange(3 * CLASSES) * 7 % CLASSES
    firsts = np.arange(len(y_train)) * 11 % len(y_train)
    # Each image is the nearest once. The others are in any order, so only the nearest can tell the label.
    rankings = [
        [first, *trial.rng.permutation(np.delete(np.arange(len(y_train)), first))] for first in firsts
    ]
    with suppress(Raised, TypeError, ValueError):  # the problems that follow show such a fault better
        found = np.array(vote(trial, y_train, rankings, 1), float).reshape(len(firsts))
        pairs = set(zip(y_train[firsts].tolist(), found.tolist(), strict=True))
        if len(pairs) == CLASSES and len(set(found)) >= CLASSES - 1:
            return {label: given for label, given in sorted(pairs) if given != label}
    return {}


@check("vote.nearest")
def nearest(trial: Trial) -> Iterator[tuple[str, Any]]:
    """With k = 1, the label of the nearest image"""
    rng = trial.rng
    changed = {}
    with trial.edge(*LABEL_CHANGED):  # an edge keeps its call out of the evidence for a later failure
        changed = changed_labels(trial)
    if changed:
        evidence = [f"nearest image's label {label}: you give {given:g}" for label, given in changed.items()]
        raise Wrong(Mistake(*LABEL_CHANGED), evidence="\n".join(evidence))
    for y_train, count in (np.array([2, 0, 3, 1]), 3), (rng.permutation(30) % CLASSES, 40):
        labels = vote(trial, y_train, shuffled(rng, np.arange(len(y_train)), count), 1)
        if np.array_equal(labels, np.zeros(count)):
            explain_zeros(trial)
        yield "labels", labels
    with trial.edge("ten-classes", "It works for the labels 0 to 9, but not for labels up to 44."):
        yield "labels", vote(trial, rng.permutation(45), shuffled(rng, np.arange(45), 12), 1)
    with trial.edge(*ABSENT_CLASS):
        y_train = rng.permutation([2, 4, 5, 7])
        yield "labels", vote(trial, y_train, [ranking_with(y_train, [each]) for each in (5, 2, 7)], 1)


@check("vote.majority", needs="vote.nearest")
def majority(trial: Trial) -> Iterator[tuple[str, Any]]:
    """The commonest label of the k nearest"""
    rng = trial.rng
    labels = [0, 2, 1, 0, 2, 1, 0]
    y_train = rng.permutation(30) % CLASSES
    # Every order of two classes' images, since a home-made sort may slip on just a few.
    mixed = [1, 0, 0, 1, 1, 0]
    every = [each for each in itertools.permutations(range(6)) if len({mixed[n] for n in each[:3]}) == 1]
    is_unanimity_kept = True
    for given, rankings, k in (
        (labels, [ranking_with(labels, (each, each)) for each in (2, 0, 1)], 2),
        (y_train, [ranking_with(y_train, [each] * 3) for each in range(CLASSES)], 3),
        (mixed, every, 3),
    ):
        found = vote(trial, given, rankings, k)
        is_unanimity_kept &= np.array_equal(found, [given[each[0]] for each in rankings])
        with trial.edge(*OUTVOTED):
            yield "labels", found
    with trial.edge(*(MISCOUNTED if is_unanimity_kept else OUTVOTED)):
        orders = (0, 2, 2, 0, 1, 0, 1), (1, 0, 0, 1, 2, 2, 0), (2, 2, 0, 0, 1, 0, 1)
        yield "labels", vote(trial, labels, [ranking_with(labels, order) for order in orders], 3)
        # A lead of one vote, in every order, is lost if any one neighbour goes uncounted.
        two = [0, 1] * 4
        for winner, loser in (0, 1), (1, 0):
            fronts = sorted(set(itertools.permutations([winner] * 3 + [loser] * 2)))
            yield "labels", vote(trial, two, [ranking_with(two, [*each, winner]) for each in fronts], 5)
        for k, count in (4, 20), (7, 35), (12, 12):
            yield "labels", vote(trial, y_train, clear_rankings(rng, y_train, k, count), k)
    trial.unchanged()


@check("vote.ties", needs="vote.majority")
def ties(trial: Trial) -> Iterator[tuple[str, Any]]:
    """A tie goes to the smaller label"""
    rng = trial.rng
    with trial.edge("ties", "Where labels have equally many votes, the smallest does not always win."):
        yield "labels", vote(trial, [2, 1, 3, 0], [[0, 1, 2, 3], [1, 0, 3, 2], [2, 0, 1, 3]], 2)
        y_train = (rng.permutation(30) % CLASSES).tolist()
        # Every pair in both orders, since a set or a dictionary may put just a few of them the wrong way.
        pairs = itertools.permutations(range(CLASSES), 2)
        yield "labels", vote(trial, y_train, [ranking_with(y_train, pair) for pair in pairs], 2)
        for shares in (1, 1, 1), (2, 2, 1), (3, 3, 2, 1), (2, 2, 2, 1, 1):
            classes = shuffled(rng, np.arange(CLASSES), 12)[:, : len(shares)]
            fronts = rng.permuted(np.repeat(classes, shares, axis=1), axis=1).tolist()
            yield (
                "labels",
                vote(trial, y_train, [ranking_with(y_train, each) for each in fronts], sum(shares)),
            )
