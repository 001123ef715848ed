"""The problems that are particular to the hinge loss: its kinks, its ties, and its extremes."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograder.authoring import Edge, Images, Loss, Mistake

MARGIN = 1  # as in the solution: it says where the kink is


def gaps(scores: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """For each image, how far each score is above that of its own class."""
    return [
        [score - row[label] for score in row] for row, label in zip(scores.tolist(), y.tolist(), strict=True)
    ]


def away_from_kinks(scores: np.ndarray, y: np.ndarray) -> bool:
    """At a kink two gradients are right. Its neighbourhood, and ties, are left to problems of their own."""
    room = 0.02 if len(y) < 20 else 2e-4
    distances = [(abs(gap), abs(gap + MARGIN)) for row in gaps(scores, y) for gap in row]
    return sum(tie < 1e-9 for tie, _ in distances) == len(y) and all(kink > room for _, kink in distances)


def shows_every_case(scores: np.ndarray, y: np.ndarray) -> bool:
    """Classes that win, that come close and that stay behind; given room, an image that is far ahead."""
    rows = [sorted(row) for row in gaps(scores, y)]
    return (
        any(row[0] < -1 for row in rows)
        and any(row[-1] > 0 for row in rows)
        and any(row[-3] > -1 for row in rows)
        and any(-1 < gap < 0 for row in rows for gap in row)
        and (len(rows) < 6 or any(row[-2] < -1 for row in rows))
    )


def all_tied(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    X = np.floor(rng.random((2, 3)) * 3) + 1
    X[1, 0] = 0
    return np.zeros((3, 4)), X, rng.permutation(4)[:2], 0.0


def with_scores(scores: list[list[float]], brightness: float, rng: np.random.Generator) -> tuple[Any, ...]:
    """Two images with these scores times `brightness`. Each true class's comes first, and is then moved."""
    orders = [rng.permutation(4).tolist() for _ in scores]
    signs = np.where(rng.random((2, 1)) < 0.5, -1.0, 1.0)
    moved = [[row[place] for place in order] for row, order in zip(scores, orders, strict=True)]
    W = np.vstack([signs * moved, rng.permutation(4) / 4])
    return W, signs * brightness * np.eye(2, 3), np.array([order.index(0) for order in orders]), 0.0


def small_margins(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Margins on both sides of zero, in powers of two, which even float32 computes exactly."""
    return with_scores([[MARGIN, 2**-18, -(2**-11), 0.5], [MARGIN, -(2**-18), 2**-11, -0.5]], 1, rng)


def large_margins(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Margins of millions, as after a step that is far too long."""
    return with_scores([[-1, 1, 0.5, -2], [0.5, 1.5, -0.5, -1]], 1e6, rng)


def no_violation(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Every margin is met, as on a small batch late in training."""
    return with_scores([[2, 0.5, -1, 0], [1, -0.5, -2, -1]], 1, rng)


TIES = Mistake(
    "ties",
    "Your function goes wrong when scores tie, as at W = 0. "
    "Find the true class by `y`, not by the value of its score or margin.",
)
SMALL_MARGINS = Mistake(
    "small-margins",
    "Your function goes wrong when a margin is close to zero. Only its sign says whether it counts.",
)
LARGE_MARGINS = Mistake(
    "large-margins",
    "Your function goes wrong when the pixels, scores and margins are very large. None of them has a limit.",
)
NO_VIOLATION = Mistake("no-violation", "Your function goes wrong when every margin is met.")
EDGES = {
    "zero": Edge(all_tied, TIES),
    "small margins": Edge(small_margins, SMALL_MARGINS),
    "large margins": Edge(large_margins, LARGE_MARGINS),
    "no violation": Edge(no_violation, NO_VIOLATION),
}

HINGE = Loss(EDGES, fair=away_from_kinks, telling=shows_every_case)
