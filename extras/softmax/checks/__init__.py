"""What is particular to the softmax loss. Shapes, averaging, sign, penalty and speed are the kit's."""

from typing import Any

import numpy as np

from autograder.authoring import Edge, Images, Loss, Mistake, loss_task


def moderate(scores: np.ndarray, y: np.ndarray) -> bool:
    """No probability is so small that a guard such as log(p + 1e-9) would show."""
    return bool(np.ptp(scores, axis=1).max() < 6)


def large_scores(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """A bias adds 1000 to every score of every image.

    The other weights are quarters, so that even float32 holds the scores exactly.
    """
    X = np.column_stack([np.triu(rng.integers(1, 3, (2, 2))), np.ones(2)])
    W = np.vstack([rng.permutation([-2, -1, 0, 1]) / 4, rng.permutation([0, 1, 2, 3]) / 4, [1000] * 4])
    return W, X, rng.permutation(4)[:2], 0.0


def low_scores(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """A bias takes 3000 from every score, and in the first image 29 classes are 740 behind the true one.

    Subtracting their minimum or mean overflows, while in float64 no probability is quite zero.
    """
    y = rng.permutation(30)[:2]
    W = np.vstack([np.where(np.arange(30) == y[0], 0, -740), rng.permutation(30) % 4 / 4, [-3000] * 30])
    return W, np.array([[1.0, 0, 1], [0, 1, 1]]), y, 0.0


def distant_images(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """One image's scores are near 1000 and the next one's near -1000, so that no one shift suits both."""
    W = np.vstack([rng.permutation(4) / 4, rng.permutation(4) / 4, [1000] * 4])
    return W, np.array([[1.0, 0, 1], [0, 1, -1]]), rng.permutation(4)[:2], 0.0


OVERFLOW = Mistake(
    "overflow",
    "Your function goes wrong when the scores are large: exp overflows above 709, and is 0 below -745. "
    "What can you do to an image's scores without changing its probabilities?",
)
SHARED_SHIFT = Mistake(
    "shared-shift",
    "Your function goes wrong when one image's scores lie far below another's. Do you shift several images "
    "by the same number? That can prevent overflow, but it leaves exp at 0 for every score of the low image, "
    "whose probabilities are then 0 / 0.",
)

EDGES = {
    "large scores": Edge(large_scores, OVERFLOW),
    "low scores": Edge(low_scores, OVERFLOW),
    "distant images": Edge(distant_images, SHARED_SHIFT, unless=OVERFLOW, cost=1),
}
SOFTMAX = Loss(EDGES, fair=moderate)
TASKS = [
    loss_task("softmax_loss_naive", "naive", SOFTMAX, loops=True),
    loss_task("softmax_loss_vectorized", "vectorized", SOFTMAX, faster_than="softmax_loss_naive"),
]
