"""The reference on tensors, for `arrays = "torch"`."""

from __future__ import annotations

import torch


def softmax_loss_naive(
    W: torch.Tensor, X: torch.Tensor, y: torch.Tensor, reg: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Cross-entropy and dW (D, C) for W (D, C), X (N, D) and y (N,), one pair at a time."""
    N, C = X.shape[0], W.shape[1]
    entropy = 0.0
    dW = torch.zeros_like(W)
    for i in range(N):
        s = X[i] @ W
        s = s - s.max()
        log_p = s - s.exp().sum().log()
        label = int(y[i])
        entropy -= log_p[label]
        for j in range(C):
            dW[:, j] += (log_p[j].exp() - float(j == label)) * X[i]
    return entropy / N + reg * torch.sum(W**2), dW / N + 2 * reg * W


def softmax_loss_vectorized(
    W: torch.Tensor, X: torch.Tensor, y: torch.Tensor, reg: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The same loss and gradient as `softmax_loss_naive`, without a loop."""
    N = X.shape[0]
    true = torch.arange(N), y
    s = X @ W
    s = s - s.amax(dim=1, keepdim=True)
    log_p = s - s.exp().sum(dim=1, keepdim=True).log()
    G = log_p.exp()
    G[true] -= 1
    return -log_p[true].mean() + reg * torch.sum(W**2), X.T @ G / N + 2 * reg * W
