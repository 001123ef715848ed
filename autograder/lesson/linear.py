"""Measurements of a linear classifier's loss function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograder.lesson.slopes import check_gradient
from autograder.lesson.timing import best_time
from autograder.practice import on_arrays

LossFunction = Callable[[np.ndarray, np.ndarray, np.ndarray, float], tuple[Any, Any]]


def evaluate(
    loss_function: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float
) -> tuple[float, np.ndarray]:
    """The loss and its gradient, with their shapes checked.

    The function gets copies, so that one which changes its inputs cannot spoil the measurement.
    """
    loss, dW = on_arrays(loss_function)(W.copy(), X.copy(), y.copy(), reg)
    if np.size(loss) != 1 or np.shape(dW) != W.shape:
        raise ValueError(
            f"Expected one number and a gradient of shape {W.shape}, but got shapes {np.shape(loss)} and "
            f"{np.shape(dW)}. Run the check cell under {loss_function.__name__} first."
        )
    return float(np.asarray(loss).item()), np.asarray(dW)


def gradient_check(
    loss_function: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float, h: float
) -> None:
    """Print your gradient beside the measured slope of your loss, and explain any difference."""
    check_gradient(partial(evaluate, loss_function, X=X, y=y, reg=reg), W, h)


def compare_speed(
    naive: LossFunction, vectorized: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float
) -> None:
    """Print how far apart the two functions' answers are, and the best of three timings of each."""
    (loss, dW), (fast_loss, fast_dW) = (evaluate(function, W, X, y, reg) for function in (naive, vectorized))
    print(
        f"the losses differ by {abs(loss - fast_loss):.1e}, the gradients by {np.abs(dW - fast_dW).max():.1e}"
    )
    slow, fast = (best_time(on_arrays(function), W, X, y, reg) for function in (naive, vectorized))
    print(
        f"with loops {1000 * slow:.1f} ms, vectorized {1000 * fast:.1f} ms: a speed-up of {slow / fast:.1f}×"
    )
