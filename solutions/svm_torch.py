"""The reference on tensors, for `arrays = "torch"`: only the functions that differ from svm.py."""

from __future__ import annotations

import torch


def svm_loss_naive(
    W: torch.Tensor, X: torch.Tensor, y: torch.Tensor, reg: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Hinge loss and dW (D, C) for W (D, C), X (N, D) and y (N,), one pair at a time."""
    N, C = X.shape[0], W.shape[1]
    hinge = 0.0
    dW = torch.zeros_like(W)
    for i in range(N):
        s = X[i] @ W
        label = int(y[i])
        for j in range(C):
            margin = s[j] - s[label] + 1
            if j != label and margin > 0:
                hinge += margin
                dW[:, j] += X[i]
                dW[:, label] -= X[i]
    return hinge / N + reg * torch.sum(W**2), dW / N + 2 * reg * W


def svm_loss_vectorized(
    W: torch.Tensor, X: torch.Tensor, y: torch.Tensor, reg: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The same loss and gradient as `svm_loss_naive`, without a loop."""
    N = X.shape[0]
    true = torch.arange(N), y
    s = X @ W
    margins = (s - s[true][:, None] + 1).clamp(min=0)
    margins[true] = 0
    G = (margins > 0).to(X.dtype)
    G[true] = -G.sum(dim=1)
    return margins.sum() / N + reg * torch.sum(W**2), X.T @ G / N + 2 * reg * W


def l1_penalty(W: torch.Tensor, reg: float) -> tuple[torch.Tensor, torch.Tensor]:
    """reg times the sum of |W|, and its gradient (D, C)."""
    return reg * W.abs().sum(), reg * W.sign()
