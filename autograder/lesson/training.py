"""Walks through the training images in epochs, with a loss and an update rule that the lesson supplies."""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class History:
    """What `fit` recorded."""

    epochs: int
    losses: list[float]  # of each minibatch
    accuracies: dict[str, list[float]]  # before training, and after each epoch


def fit(
    loss: Callable[[Any, Any], tuple[Any, Mapping[str, Any]]],
    params: MutableMapping[str, Any],
    update: Callable[[str, Any, Any], Any],
    X: Any,
    y: Any,
    *,
    epochs: int,
    batch_size: int,
    measure: Callable[[], Mapping[str, float]],
    seed: int = 0,
) -> History:
    """Train `params` in place.

    `loss(X, y)` gives the loss and each parameter's gradient, `update(name, value, gradient)` a parameter's
    next value, and `measure()` the accuracies to record, by name.
    """
    rng = np.random.default_rng(seed)
    history = History(epochs, [], {name: [value] for name, value in measure().items()})
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(y)), max(1, len(y) // batch_size)):
            value, gradients = loss(X[rows], y[rows])
            history.losses.append(float(value))
            for name in params:
                params[name] = update(name, params[name], gradients[name])
        for name, value in measure().items():
            history.accuracies[name].append(value)
    return history


def accuracy(scores: Any, y: Any) -> float:
    """The share of the rows of `scores` (N, C) in which the true class is ahead. A tie counts as a guess."""
    rows = zip(np.asarray(scores), np.asarray(y), strict=True)
    return float(
        np.mean([1 / np.sum(row == row[label]) if row[label] == row.max() else 0 for row, label in rows])
    )
