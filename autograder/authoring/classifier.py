"""How an assignment describes the loss of a linear classifier, and the problems drawn for it.

The function is f(W, X, y, reg) -> (loss, dW), with W (D, C), X (N, D) and y (N,). Its loss is a
mean over the images of something of the scores X @ W, plus reg * sum(W**2).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from autograder.authoring.compare import close
from autograder.cifar10.batch import Images
from autograder.grading.checks import Mistake, Problem

Rule = Callable[[np.ndarray, np.ndarray], bool]


@dataclass(frozen=True)
class Reading:
    """A problem, and what its expected result says about each (image, class) pair."""

    W: np.ndarray
    X: np.ndarray
    y: np.ndarray
    loss: float
    dW: np.ndarray

    @cached_property
    def scores(self) -> np.ndarray:
        return self.X @ self.W

    @cached_property
    def true(self) -> np.ndarray:
        """(N, C): whether the class is the image's own."""
        return self.y[:, None] == np.arange(self.W.shape[1])

    @cached_property
    def weights(self) -> np.ndarray:
        """(N, C): the right weight of each pair."""
        return self.read_back(self.dW)

    def read_back(self, dW: np.ndarray) -> np.ndarray:
        """Solve dW = X.T @ G / N for G, which is possible as long as N <= D."""
        return np.round(np.linalg.solve(self.X @ self.X.T, self.X @ dW) * len(self.X), 9)

    def weights_in(self, dW: np.ndarray) -> np.ndarray | None:
        """A student's G, or None if their gradient is no weighted sum of the images."""
        if len(self.X) > len(self.W):
            return None
        weights = self.read_back(dW)
        return weights if close(self.X.T @ weights / len(self.X), dW, 1e-4) else None


@dataclass(frozen=True)
class Slip:
    """A mistake, and how it changes a result: the loss, or the (N, C) weights of the gradient."""

    id: str
    text: str
    change: Callable[[Reading, Any], Any]


# The steps of a computation in order, each with the slips that can be made there.
Theory = Sequence[Sequence[Slip]]


@dataclass(frozen=True)
class Edge:
    """A special problem (with N <= D), and the mistake of code that is right on ordinary ones."""

    draw: Problem
    mistake: Mistake


@dataclass(frozen=True, eq=False)
class Loss:
    """What is particular to one loss.

    `fair(scores, y)` rules out problems on which right answers can differ, such as at a kink.
    `telling(scores, y)` asks the small ones to show every case that the slips tell apart.
    """

    loss_slips: Theory = ()
    gradient_slips: Theory = ()
    edges: Mapping[str, Edge] = field(default_factory=dict)
    fair: Rule = lambda scores, y: True
    telling: Rule = lambda scores, y: True


PROBES = ("probe", "second probe")  # what mistakes are identified on
SHAPES = ("one image", "tall", "real", "many")  # what finds an assumed size
PENALTIES = ("by hand", "probe")  # each also has a twin "...+reg"
SPARES = tuple(f"spare {number}" for number in range(8))  # where a small failing example is looked for


@lru_cache(16)
def problems(loss: Loss) -> dict[str, Problem]:
    """The problems of a loss. All its functions get the same ones, and so share the draws."""
    drawn: dict[str, Problem] = {
        "by hand": partial(_by_hand, loss, [0, 0], 3, 4),
        **dict.fromkeys(SPARES, partial(_by_hand, loss, [0, 1, 2, 2], 5, 4)),
        "one image": partial(_by_hand, loss, [1], 2, 3),
        "tall": partial(_by_hand, loss, [0, 1, 2, 1, 0], 2, 3),
        "probe": partial(_probe, loss, 7, 11, 5),
        "second probe": partial(_probe, loss, 9, 17, 4),
        "square": partial(_probe, loss, 6, 6, 6),
        "ten classes": partial(_probe, loss, 7, 12, 10),
        "real": partial(real, loss, 6),
        "many": partial(_many, loss),
        **{name: edge.draw for name, edge in loss.edges.items()},
    }
    drawn |= {f"{name}+reg": partial(_with_reg, drawn[name]) for name in PENALTIES}
    return drawn | {f"{name}+moved": partial(_moved, drawn[name]) for name in PROBES}


def _by_hand(
    loss: Loss, labels: list[int], D: int, C: int, rng: np.random.Generator, _: Images
) -> tuple[Any, ...]:
    """Small whole numbers for X, and multiples of 0.3 for W."""
    N = len(labels)
    y = (np.array(labels) + int(rng.random() * C)) % C
    while True:
        X = np.floor(rng.random((N, D)) * 5) - 2
        W = np.round((np.floor(rng.random((D, C)) * 7) - 3) * 0.3, 1)
        scores = X @ W
        if loss.fair(scores, y) and (N == 1 or loss.telling(scores, y)):
            gram = X @ X.T if N <= D else X.T @ X
            # With one image, its own class must not already have won, or there is nothing to compute.
            if abs(np.linalg.det(gram)) > 0.5 and (scores.argmax(1) != y).any() and abs(W.sum()) > 0.1:
                return W, X, y, 0.0


def _probe(loss: Loss, N: int, D: int, C: int, rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    while True:
        X, W = rng.standard_normal((N, D)), rng.standard_normal((D, C)) * 1.5 / D**0.5
        y = (rng.random(N) * C).astype(np.int64)
        scores = X @ W
        # One image is classified with room to spare, and at least one label is repeated.
        y[0], y[1] = scores[0].argmax(), y[2]
        if loss.fair(scores, y) and loss.telling(scores, y):
            return W, X, y, 0.0


def _many(loss: Loss, rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """260 copies of four small images. Only the last 30 are misclassified, so every part counts."""
    while True:
        X, W = rng.standard_normal((4, 2)), rng.standard_normal((2, 3))
        X = np.vstack([X, X])
        scores = X @ W
        y = np.concatenate([scores[:4].argmax(1), scores[4:].argmin(1)])
        if loss.fair(scores, y) and np.ptp(scores, axis=1).min() > 1:
            rows = np.concatenate([rng.integers(0, 4, 230), rng.integers(4, 8, 30)])
            return W, X[rows], y[rows], 0.0


def real(loss: Loss, count: int | None, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """Some of the CIFAR-10 images, or all of them, with weights near 1e-4 as at the start of training."""
    X, y = images
    if count:
        rows = rng.choice(len(X), count, replace=False)
        X, y = X[rows], y[rows]
    while True:
        W = rng.uniform(-1.7e-4, 1.7e-4, (X.shape[1], images.y.max() + 1))
        if loss.fair(X @ W, y):
            return W, X, y, 0.0


def _moved(draw: Problem, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """The same scores from much larger weights, which only a penalty can tell apart."""
    W, X, y, reg = draw(rng, images)
    step = 10 * rng.standard_normal(W.shape)
    return W + step - np.linalg.pinv(X) @ X @ step, X, y, reg


def _with_reg(draw: Problem, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    W, X, y, _ = draw(rng, images)
    # Never 0.5, 1 or 2, at which a wrong factor or power of reg could pass. Training uses large ones.
    return W, X, y, float(rng.choice([0.3, 0.4, 0.7] if len(X) < 3 else [1.3e5, 1.6e5, 2.3e5]))
