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


OVERFLOW = Mistake(
    "overflow",
    "Your function goes wrong when the scores are large: exp overflows above 709. "
    "What can you do to an image's scores without changing its probabilities?",
)

SOFTMAX = Loss({"large scores": Edge(large_scores, OVERFLOW)}, fair=moderate)
TASKS = [
    loss_task("softmax_loss_naive", "naive", SOFTMAX, loops=True),
    loss_task("softmax_loss_vectorized", "vectorized", SOFTMAX, faster_than="softmax_loss_naive"),
]
