"""What is particular to the softmax loss. Shapes, averaging, sign, penalty and speed are the engine's."""

from typing import Any

import numpy as np

from autograder.authoring import Edge, Images, Loss, Mistake, Reading, Slip, loss_task


def moderate(scores: np.ndarray, y: np.ndarray) -> bool:
    """No probability is so small that a guard such as log(p + 1e-9) would show."""
    return bool(np.ptp(scores, axis=1).max() < 6)


def large_scores(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """A bias adds 1000 to every score, so that subtracting any maximum, by row or overall, is enough.

    The other weights are quarters, so that even float32 holds the scores exactly.
    """
    X = np.column_stack([np.triu(rng.integers(1, 3, (2, 2))), np.ones(2)])
    W = np.vstack([rng.permutation([-2, -1, 0, 1]) / 4, rng.permutation([0, 1, 2, 3]) / 4, [1000] * 4])
    return W, X, rng.permutation(4)[:2], 0.0


def p(r: Reading) -> np.ndarray:
    """(N, C): the probabilities, recovered from the expected gradient."""
    return r.weights + r.true


def pooled(shift: int | None, axis: int | None) -> tuple[Slip, Slip]:
    """The slips, of loss and gradient, of dividing by a sum that runs over several images."""

    def q(r: Reading) -> np.ndarray:
        powers = np.exp(r.scores - r.scores.max(shift, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)

    said = "normalised-over-images", "You divide by a sum over several images; each image needs its own."
    return Slip(*said, lambda r, _: -np.log(q(r)[r.true]).mean()), Slip(*said, lambda r, _: q(r) - r.true)


POOLED = [pooled(shift, axis) for shift in (1, None) for axis in (0, None)]
LOSS_SLIPS = [
    Slip("log-missing", "Your loss takes no logarithm.", lambda r, _: -p(r)[r.true].mean()),
    Slip(
        "all-classes-in-loss",
        "Every class adds to an image's loss; only its true class should.",
        lambda r, _: -np.log(p(r)).sum(1).mean(),
    ),
    *(slips[0] for slips in POOLED),
]
TRUE_CLASS_SLIPS = [
    Slip(
        "true-class-update-missing",
        "Your gradient treats the true class like any other, though its score is in the numerator too.",
        lambda r, G: G + r.true,
    ),
    Slip("true-class-only", "Only the true class's column is updated.", lambda r, G: G * r.true),
    Slip(
        "true-class-denominator", "The true class is in the denominator too.", lambda r, G: G - p(r) * r.true
    ),
    Slip("indicator-everywhere", "Every class is treated as the true one.", lambda r, G: G - ~r.true),
]
OVERFLOW = Mistake(
    "overflow",
    "Your function goes wrong only when the scores are large: exp overflows above 709. "
    "What can you do to an image's scores without changing its probabilities?",
)

SOFTMAX = Loss(
    loss_slips=[LOSS_SLIPS],
    gradient_slips=[[slips[1] for slips in POOLED], TRUE_CLASS_SLIPS],
    edges={"large scores": Edge(large_scores, OVERFLOW)},
    fair=moderate,
)
TASKS = [
    loss_task("softmax_loss_naive", "naive", SOFTMAX, loops=True),
    loss_task("softmax_loss_vectorized", "vectorized", SOFTMAX, faster_than="softmax_loss_naive"),
]
