"""What is particular to the hinge loss: its kinks, its ties, and the slips that students make.

Each slip says how a mistake changes the expected result. For the gradient that is a change to the
weights G (N, C) that are read back from the expected dW.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.authoring import Edge, Images, Loss, Mistake, Reading, Slip


def gaps(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each class's score is above that of the image's own class."""
    return scores - scores[np.arange(len(y)), y][:, None]


def away_from_kinks(scores: np.ndarray, y: np.ndarray) -> bool:
    """At a margin of zero two gradients are right. Ties are left to their own problem."""
    gap = gaps(scores, y)
    return bool(np.abs(gap + 1).min() > 2e-4 and np.count_nonzero(np.abs(gap) < 1e-9) == len(y))


def shows_every_case(scores: np.ndarray, y: np.ndarray) -> bool:
    """Classes that win, that come close and that stay behind; given room, an image with no violation.

    Margins near zero are left to their own problem.
    """
    gap = gaps(scores, y)
    if np.abs(gap + 1).min() < 0.02:
        return False
    behind = (gap < -1).sum(1)
    wrong_classes = gap.shape[1] - 1
    if not (behind.any() and (behind <= wrong_classes - 2).any() and ((gap > -1) & (gap < 0)).any()):
        return False
    return bool((gap > 0).any() and (len(y) < 6 or (behind == wrong_classes).any()))


def all_tied(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    X = np.triu(rng.integers(1, 4, (2, 3))).astype(float)
    return np.zeros((3, 4)), X, rng.permutation(4)[:2], 0.0


def with_scores(scores: list[list[float]], brightness: float, rng: np.random.Generator) -> tuple[Any, ...]:
    """Two images with these scores times `brightness`. Each true class's comes first, and is then moved."""
    order = np.array([rng.permutation(4), rng.permutation(4)])
    signs = rng.choice([-1.0, 1.0], (2, 1))
    W = np.vstack([signs * np.take_along_axis(np.array(scores), order, 1), rng.permutation(4) / 4])
    return W, signs * brightness * np.eye(2, 3), order.argmin(1), 0.0


def small_margins(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Margins on both sides of zero, in powers of two, which even float32 computes exactly."""
    return with_scores([[1, 2**-18, -(2**-11), 0.5], [1, -(2**-18), 2**-11, -0.5]], 1, rng)


def large_margins(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Margins of millions, as after a step that is far too long."""
    return with_scores([[-1, 1, 0.5, -2], [0.5, 1.5, -0.5, -1]], 1e6, rng)


Margins = Callable[[np.ndarray], np.ndarray]  # from the gaps


def counting(id: str, text: str, terms: Margins) -> Slip:
    """A loss that adds up other terms for the wrong classes."""
    return Slip(id, text, lambda r, _: terms(gaps(r.scores, r.y))[~r.true].sum() / len(r.y))


def marking(id: str, text: str, marks: Margins) -> Slip:
    """A gradient that gives the wrong classes other weights, which the true class then balances."""

    def change(r: Reading, _: np.ndarray) -> np.ndarray:
        others = marks(gaps(r.scores, r.y)) * ~r.true
        return others - r.true * others.sum(1, keepdims=True, dtype=float)

    return Slip(id, text, change)


def true_class(id: str, text: str, weight: Margins) -> Slip:
    """A gradient that gives the true class another weight, made from the one that it should get."""
    return Slip(id, text, lambda r, G: np.where(r.true, weight(G), G))


def other_margin(constant: float) -> tuple[Slip, ...]:
    said = "margin-constant", f"Your margins add {constant:g} to the difference of the scores, not 1."
    return (
        counting(*said, lambda gap: np.maximum(gap + constant, 0)),
        marking(*said, lambda gap: gap + constant > 0),
        marking(*said, lambda gap: gap + constant >= 0),
    )


def last_of_each_label(r: Reading, G: np.ndarray) -> np.ndarray:
    overwritten = np.triu(r.y[:, None] == r.y, 1).any(1)
    return np.where(r.true & overwritten[:, None], 0, G)


CONSTANTS = [other_margin(constant) for constant in (0, -1, 2, 0.5, 0.1, 10)]
FLIPPED = "margin-sign", "Your margins subtract the scores the wrong way round."

LOSS_SLIPS = [
    [
        *(slips[0] for slips in CONSTANTS),
        counting(*FLIPPED, lambda gap: np.maximum(1 - gap, 0)),
        counting(
            "hinge-ignored",
            "Negative margins count in your loss; they should add nothing.",
            lambda gap: gap + 1,
        ),
        counting(
            "margin-constant",
            "Your loss adds the 1 after the max, not inside it.",
            lambda gap: np.maximum(gap, 0) + 1,
        ),
        counting(
            "margin-constant",
            "Your loss tests the margin with the 1, and adds it without.",
            lambda gap: gap * (gap > -1),
        ),
        counting(
            "margin-constant",
            "Your loss tests the margin without the 1, and adds it with.",
            lambda gap: (gap + 1) * (gap > 0),
        ),
        counting(
            "violations-counted",
            "Your loss counts the violations; it should add up their margins.",
            lambda gap: gap > -1,
        ),
        counting("hinge-squared", "Your loss squares the margins.", lambda gap: np.maximum(gap + 1, 0) ** 2),
    ],
    [
        Slip(
            "true-class-in-loss",
            "Each image adds 1 too much to your loss: its true class is counted against itself.",
            lambda r, loss: loss + 1,
        ),
        Slip(
            "true-class-removed-twice",
            "Each image adds 1 too little to your loss: its true class is taken out twice.",
            lambda r, loss: loss - 1,
        ),
        Slip(
            "true-class-in-loss",
            "The true class adds 1 to your sum for each of the N images, and only a single 1 is taken out.",
            lambda r, loss: loss + 1 - 1 / len(r.y),
        ),
    ],
]

GRADIENT_SLIPS = [
    [
        marking(
            "hinge-ignored",
            "Every wrong class moves your gradient, even one whose margin is met.",
            np.ones_like,
        ),
        *(slip for slips in CONSTANTS for slip in slips[1:]),
        marking(*FLIPPED, lambda gap: gap < 1),
        marking(
            "mask-inverted",
            "Your gradient uses the classes whose margin is met, not the violators.",
            lambda gap: gap < -1,
        ),
        marking(
            "margin-as-weight",
            "Your gradient weights a violator by the size of its margin; each counts the same.",
            lambda gap: np.maximum(gap + 1, 0),
        ),
        marking(
            "negative-margins-in-mask",
            "Negative margins are left in your mask, where they should be 0.",
            lambda gap: np.where(gap > -1, 1, gap + 1),
        ),
    ],
    [
        true_class(
            "true-class-update-missing",
            "The true class's column gets nothing from its image, though its score is in each violation.",
            np.zeros_like,
        ),
        true_class(
            "true-class-updated-once",
            "The true class is updated once for an image, not once for each violation.",
            lambda G: -np.ones_like(G),
        ),
        true_class(
            "true-class-updated-once",
            "The true class is updated once for an image, however many violations it has.",
            np.sign,
        ),
        true_class(
            "true-class-in-gradient",
            "The true class is counted among its own violators, so its weight is 1 too low.",
            lambda G: G - 1,
        ),
        true_class(
            "true-class-in-gradient",
            "The true class is also treated as a violator, so its weight is 1 too high.",
            lambda G: G + 1,
        ),
        true_class(
            "true-class-in-gradient",
            "The true class is treated as a violator, and gets nothing else.",
            np.ones_like,
        ),
        true_class(
            "true-class-running-count",
            "The true class is updated by 1, then 2, then 3...: a running count is used inside its loop.",
            lambda G: -G * (G - 1) / 2,
        ),
        true_class("true-class-sign", "The true class is pushed the same way as its violators.", np.negative),
        true_class(
            "boolean-counts",
            "The true class's weight comes out as 1: a count was stored in a boolean array.",
            lambda G: G != 0,
        ),
    ],
    [
        Slip(
            "violator-update-missing",
            "Only the true class is updated; the classes that violate the margin get nothing.",
            lambda r, G: G * r.true,
        ),
        Slip(
            "violator-sign",
            "The classes that violate the margin are pushed the same way as the true class.",
            lambda r, G: np.where(r.true, G, -G),
        ),
        Slip(
            "violators-counted-twice",
            "Each class that violates the margin is updated twice.",
            lambda r, G: np.where(r.true, G, 2 * G),
        ),
    ],
    [
        Slip(
            "repeated-labels-lost",
            "Of the images that share a label, only the last updates that class: "
            "an indexed `+=` or `-=` applies a repeated index once.",
            last_of_each_label,
        ),
        Slip(
            "gradient-overwritten",
            "Only the last image is left in your gradient: it is assigned to, not added to.",
            lambda r, G: G * (np.arange(len(G)) == len(G) - 1)[:, None],
        ),
    ],
]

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
EDGES = {
    "zero": Edge(all_tied, TIES),
    "small margins": Edge(small_margins, SMALL_MARGINS),
    "large margins": Edge(large_margins, LARGE_MARGINS),
}

HINGE = Loss(LOSS_SLIPS, GRADIENT_SLIPS, EDGES, fair=away_from_kinks, telling=shows_every_case)
