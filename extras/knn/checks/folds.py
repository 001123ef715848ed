"""The checks of cross_validate. They pass a classifier of their own, so the student's is not needed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.authoring import Trial, check

UNEVEN = "uneven-folds", "It goes wrong where the images do not divide evenly among the folds."


def run(trial: Trial, count: int, num_folds: int) -> tuple[Any, list[tuple[Any, Any, Any]]]:
    """What cross_validate returns for `count` images, and the arguments of each call of its classifier.

    An image has three pixels: its own number, the label that the classifier gives it, and noise.
    """
    y = trial.rng.integers(1, 10, count)
    is_missed = trial.rng.permutation(count) < 0.4 * count
    X = np.column_stack([np.arange(count), y - is_missed, trial.rng.normal(size=count).round(1)])
    calls = []

    def classify(X_train: Any, y_train: Any, X_held: Any) -> np.ndarray:
        for name, value, ndim in ("X_train", X_train, 2), ("y_train", y_train, 1), ("X_held", X_held, 2):
            if getattr(value, "ndim", None) != ndim or value.shape[1:] != X.shape[1:ndim]:
                form = "an image in each row" if ndim == 2 else "a label for each image"
                raise TypeError(f"classify takes as {name} one array, with {form}")
        if len(X_train) != len(y_train):
            raise TypeError(f"classify got {len(X_train)} training images, but {len(y_train)} labels")
        if not {*map(tuple, X_train), *map(tuple, X_held)} <= set(map(tuple, X)):
            raise TypeError("classify got an image that is not a row of X")
        calls.append((X_train[:, 0], y_train, X_held[:, 0]))
        return X_held[:, 1].astype(np.int64)

    return trial.code.cross_validate(classify, X, y, num_folds), calls


def seen(trial: Trial, count: int, num_folds: int) -> Iterator[tuple[str, Any]]:
    """What the classifier is given. Neither the order of the calls counts, nor that of a call's images."""
    _, calls = run(trial, count, num_folds)
    calls.sort(key=lambda call: sorted(call[2]))
    yield "rows held out", [sorted(map(int, held)) for _, _, held in calls]
    yield "rows trained on", [sorted(map(int, rows)) for rows, _, _ in calls]
    yield "their labels", [labels[np.argsort(rows)].tolist() for rows, labels, _ in calls]


@check("cross_validate.folds")
def folds(trial: Trial) -> Iterator[tuple[str, Any]]:
    """Each fold is held out once, and the others are trained on"""
    yield from seen(trial, 6, 3)
    yield from seen(trial, 20, 5)
    yield from seen(trial, 8, 2)
    with trial.edge(*UNEVEN):
        yield from seen(trial, 11, 3)
    trial.unchanged()


@check("cross_validate.accuracies", needs="cross_validate.folds")
def accuracies(trial: Trial) -> Iterator[tuple[str, Any]]:
    """The accuracy on each fold"""
    for count, num_folds in (12, 3), (70, 5), (42, 6):
        yield "accuracies", run(trial, count, num_folds)[0]
    with trial.edge(*UNEVEN):
        yield "accuracies", run(trial, 38, 4)[0]
