"""How an assignment describes a loss, and the problems that are drawn for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from autograder.cifar10.batch import Images
from autograder.grading.checks import Mistake, Problem

Rule = Callable[[np.ndarray, np.ndarray], bool]

# The rubric keys of these checks, with their defaults.
SETTINGS = {"accept_half_penalty": False, "tolerance.loss": 1e-5, "tolerance.gradient": 1e-5}
MAX_TRIES = 2000


@dataclass(frozen=True)
class Edge:
    """An edge case: a special problem, and the mistake to name if only such problems fail.

    `unless` is another edge's mistake that fails here too, and is then named alone. `cost` is the mistake's
    cost if the rubric gives it none.
    """

    draw: Problem
    mistake: Mistake
    unless: Mistake | None = None
    cost: float | None = None


@dataclass(frozen=True, eq=False)
class Loss:
    """Describes one loss for the shared checks: its edge cases, and which random problems suit it.

    `fair(scores, y)` rules out problems on which right answers can differ, such as at a kink.
    `telling(scores, y)` is true of a small problem that shows every case in which its mistakes differ.
    """

    edges: Mapping[str, Edge] = field(default_factory=dict)
    fair: Rule = lambda scores, y: True
    telling: Rule = lambda scores, y: True

    def edge_mistakes(self, failed: Iterable[str]) -> list[Mistake]:
        """The mistakes that the edges among these failed problems show, each once."""
        edges = [self.edges[name] for name in failed if name in self.edges]
        shown = dict.fromkeys(edge.mistake for edge in edges)
        return list(dict.fromkeys(edge.mistake for edge in edges if edge.unless not in shown))


PROBES = ("probe", "second probe")  # ordinary problems with many digits
THIRD_PROBE = "third probe"  # two losses can match a known mistake by chance, but not three
SHAPES = ("one image", "tall", "real", "many")  # problems that expose an assumed size
PENALTIES = ("by hand", "probe")  # each also has a variant "...+reg"
SPARES = tuple(f"spare {number}" for number in range(8))  # where a small failing example is looked for


@lru_cache(16)
def problems(loss: Loss) -> dict[str, Problem]:
    """The problems of a loss, by name. All its functions get the same ones, and so share the draws.

    One whose name has a "+" is a variant of the problem before it, with the same random numbers.
    """
    drawn: dict[str, Problem] = {
        "by hand": partial(_by_hand, loss, labels=[0, 0], D=3, C=4),
        **dict.fromkeys(SPARES, partial(_by_hand, loss, labels=[0, 1, 2, 2], D=5, C=4)),
        "one image": partial(_by_hand, loss, labels=[1], D=2, C=3),
        "tall": partial(_by_hand, loss, labels=[0, 1, 2, 1, 0], D=2, C=3),
        "probe": partial(_probe, loss, N=7, D=11, C=5),
        "second probe": partial(_probe, loss, N=9, D=17, C=4),
        THIRD_PROBE: partial(_probe, loss, N=8, D=13, C=6),
        "square": partial(_probe, loss, N=6, D=6, C=6),
        "ten classes": partial(_probe, loss, N=7, D=12, C=10),
        "real": partial(real, loss, 6),
        "many": partial(_many, loss),
        **{name: edge.draw for name, edge in loss.edges.items()},
    }
    drawn |= {f"{name}+moved": partial(_with_large_weights, drawn[name]) for name in PROBES}
    drawn |= {f"{name}+reg": partial(_with_reg, drawn[name], 1) for name in (*PENALTIES, "probe+moved")}
    return drawn | {"probe+more reg": partial(_with_reg, drawn["probe"], 3)}


def _tries(loss: Loss) -> Iterator[None]:
    """Yield once for each try at drawing a problem, and raise if MAX_TRIES were not enough."""
    yield from [None] * MAX_TRIES
    codes = [rule.__code__ for rule in (loss.fair, loss.telling) if hasattr(rule, "__code__")]
    own = [
        f"{code.co_filename}, line {code.co_firstlineno}" for code in codes if code.co_filename != __file__
    ]
    raise ValueError(f"none of {MAX_TRIES} problems in a row met `fair` and `telling` ({'; '.join(own)})")


def _by_hand(loss: Loss, rng: np.random.Generator, _: Images, *, labels: list[int], D: int, C: int) -> Any:
    """Draw a problem that can be worked by hand: small whole numbers for X, and multiples of 0.3 for W."""
    N = len(labels)
    y = (np.array(labels) + int(rng.random() * C)) % C
    for _try in _tries(loss):
        X = np.floor(rng.random((N, D)) * 5) - 2
        W = np.round((np.floor(rng.random((D, C)) * 7) - 3) * 0.3, 1)
        scores = X @ W
        # The first image's own class must not already have won, or there may be nothing to compute.
        if scores[0, y[0]] < scores[0].max() and abs(W.sum()) > 0.1 and loss.fair(scores, y):
            gram = X @ X.T if N <= D else X.T @ X
            if (N == 1 or loss.telling(scores, y)) and abs(np.linalg.det(gram)) > 0.5:
                return W, X, y, 0.0


def _probe(loss: Loss, rng: np.random.Generator, _: Images, *, N: int, D: int, C: int) -> Any:
    """Draw an ordinary problem whose numbers have many digits."""
    for _try in _tries(loss):
        X, W = rng.standard_normal((N, D)), rng.standard_normal((D, C)) * 1.5 / D**0.5
        # At least one class has no image, and at least one has several.
        y = ((rng.random(N) * (C - 1)).astype(np.int64) + int(rng.random() * C)) % C
        y[1] = y[2]
        # The first and the last image look unlike their classes, and another looks much like its own.
        for image, likeness in (0, -0.4), (-1, -0.4), (3, 1.3):
            X[image] = likeness * W[:, y[image]] + 0.4 * X[image]
        scores = X @ W
        if loss.fair(scores, y) and loss.telling(scores, y):
            return W, X, y, 0.0


def _many(loss: Loss, rng: np.random.Generator, _: Images) -> Any:
    """Draw 260 copies of three small images. The last 30 are mislabelled, so that skipping any shows."""
    for _try in _tries(loss):
        angles = 2 * np.pi * (rng.random() + np.arange(3) / 3)
        W = np.array([np.cos(angles), np.sin(angles)])
        X = np.tile(1.3 * W.T + rng.uniform(-0.2, 0.2, (3, 2)), (2, 1))
        y = np.array([0, 1, 2, 1, 2, 0])
        if loss.fair(X @ W, y):
            rows = np.concatenate([rng.integers(0, 3, 230), rng.integers(3, 6, 30)])
            return W, X[rows], y[rows], 0.0


def real(loss: Loss, count: int | None, rng: np.random.Generator, images: Images) -> Any:
    """Some of the CIFAR-10 images, or all of them, with weights near 1e-4 as at the start of training."""
    X, y = images
    if count:
        rows = rng.choice(len(X), count, replace=False)
        X, y = X[rows], y[rows]
    for _try in _tries(loss):
        W = rng.uniform(-1.7e-4, 1.7e-4, (X.shape[1], images.y.max() + 1))
        if loss.fair(X @ W, y):
            return W, X, y, 0.0


def _with_large_weights(draw: Problem, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """Draw a problem with the same scores from much larger weights, which only a penalty can tell apart."""
    W, X, y, reg = draw(rng, images)
    step = 10 * rng.standard_normal(W.shape)
    return W + step - np.linalg.pinv(X) @ X @ step, X, y, reg


def _with_reg(draw: Problem, times: int, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    """Draw a problem, and give it a penalty of `times` the usual strength."""
    W, X, y, _ = draw(rng, images)
    # Never 0.5, 1 or 2, at which a wrong factor or power of reg could pass. Training uses large ones.
    strengths = [0.3, 0.4, 0.7] if len(X) < 3 else [1.3e5, 1.6e5, 2.3e5]
    return W, X, y, times * strengths[int(rng.random() * 3)]
