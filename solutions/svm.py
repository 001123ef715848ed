"""The reference solution. Private: each function answers the stub of the same name."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np


def svm_loss_naive(W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float) -> tuple[float, np.ndarray]:
    """Hinge loss and dW (D, C) for W (D, C), X (N, D) and y (N,), one pair at a time."""
    N, C = X.shape[0], W.shape[1]
    hinge = 0.0
    dW = np.zeros_like(W)
    for i in range(N):
        s = X[i] @ W
        for j in range(C):
            margin = s[j] - s[y[i]] + 1
            if j != y[i] and margin > 0:
                hinge += margin
                dW[:, j] += X[i]
                dW[:, y[i]] -= X[i]
    return hinge / N + reg * np.sum(W**2), dW / N + 2 * reg * W


def svm_loss_vectorized(W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float) -> tuple[float, np.ndarray]:
    """The same loss and gradient as `svm_loss_naive`, without a loop."""
    N = X.shape[0]
    true = np.arange(N), y
    s = X @ W
    margins = np.maximum(0, s - s[true][:, None] + 1)
    margins[true] = 0
    G = (margins > 0).astype(X.dtype)
    G[true] = -G.sum(axis=1)
    return margins.sum() / N + reg * np.sum(W**2), X.T @ G / N + 2 * reg * W


def l1_penalty(W: np.ndarray, reg: float) -> tuple[float, np.ndarray]:
    """reg times the sum of |W|, and its gradient (D, C)."""
    return reg * np.abs(W).sum(), reg * np.sign(W)


def train(
    objective: Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray]],
    W: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    learning_rate: float,
    num_iters: int,
    batch_size: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[float]]:
    """Minibatch SGD from W (D, C): the last weights, and the loss before each step."""
    losses = []
    for _ in range(num_iters):
        batch = rng.integers(len(X), size=batch_size)
        loss, dW = objective(W, X[batch], y[batch])
        W = W - learning_rate * dW
        losses.append(float(loss))
    return W, losses


def predict(W: np.ndarray, X: np.ndarray) -> np.ndarray:
    """The class with the highest score for each row of X: shape (N,)."""
    return (X @ W).argmax(1)


def grid_search(
    fit: Callable[[float, float], np.ndarray],
    evaluate: Callable[[np.ndarray], float],
    learning_rates: Sequence[float],
    regs: Sequence[float],
) -> tuple[np.ndarray | None, dict[tuple[float, float], float]]:
    """The model that does best on validation, and the accuracy of every (rate, reg)."""
    best_model, best_accuracy = None, float("-inf")
    accuracies = {}
    for rate in learning_rates:
        for reg in regs:
            model = fit(rate, reg)
            accuracies[rate, reg] = accuracy = evaluate(model)
            if accuracy > best_accuracy:
                best_model, best_accuracy = model, accuracy
    return best_model, accuracies
