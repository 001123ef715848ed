"""The reference solution of the softmax example. Private."""

import numpy as np


def softmax_loss_naive(W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float) -> tuple[float, np.ndarray]:
    """Cross-entropy and dW (D, C) for W (D, C), X (N, D) and y (N,), one pair at a time."""
    N, C = X.shape[0], W.shape[1]
    entropy = 0.0
    dW = np.zeros_like(W)
    for i in range(N):
        s = X[i] @ W
        s = s - s.max()
        log_p = s - np.log(np.exp(s).sum())
        entropy -= log_p[y[i]]
        for j in range(C):
            dW[:, j] += (np.exp(log_p[j]) - (j == y[i])) * X[i]
    return entropy / N + reg * np.sum(W**2), dW / N + 2 * reg * W


def softmax_loss_vectorized(
    W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float
) -> tuple[float, np.ndarray]:
    """The same loss and gradient as `softmax_loss_naive`, without a loop."""
    N = X.shape[0]
    true = np.arange(N), y
    s = X @ W
    s = s - s.max(axis=1, keepdims=True)
    log_p = s - np.log(np.exp(s).sum(axis=1, keepdims=True))
    G = np.exp(log_p)
    G[true] -= 1
    return -log_p[true].mean() + reg * np.sum(W**2), X.T @ G / N + 2 * reg * W
