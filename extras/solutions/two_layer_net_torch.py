"""The reference on tensors, for `arrays = "torch"`."""

from __future__ import annotations

from typing import Any

import torch


def affine_forward(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, Any]:
    """The outputs (N, M) and a cache, for x (N, d1, ..., dk), w (D, M) and b (M,)."""
    out = x.reshape(len(x), -1) @ w + b
    return out, (x, w, b)


def affine_backward(dout: torch.Tensor, cache: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The gradients of x, w and b, each in its shape, from that of the outputs (N, M)."""
    x, w, _ = cache
    dx = (dout @ w.T).reshape(x.shape)
    dw = x.reshape(len(x), -1).T @ dout
    db = dout.sum(dim=0)
    return dx, dw, db


def relu_forward(x: torch.Tensor) -> tuple[torch.Tensor, Any]:
    """x with zeros for its negative entries, and a cache."""
    return x.clamp(min=0), x


def relu_backward(dout: torch.Tensor, cache: Any) -> torch.Tensor:
    """The gradient of x, from that of the outputs."""
    return dout * (cache > 0)


def softmax_loss(x: torch.Tensor, y: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean cross-entropy of the scores x (N, C) for the labels y (N,), and its gradient (N, C)."""
    N = len(x)
    true = torch.arange(N), y
    shifted = x - x.amax(dim=1, keepdim=True)
    log_p = shifted - shifted.exp().sum(dim=1, keepdim=True).log()
    dx = log_p.exp()
    dx[true] -= 1
    return -log_p[true].mean(), dx / N


class TwoLayerNet:
    """Affine, ReLU, affine, and the softmax loss with an L2 penalty."""

    def __init__(
        self,
        input_dim: int = 3072,
        hidden_dim: int = 100,
        num_classes: int = 10,
        weight_scale: float = 1e-3,
        reg: float = 0.0,
    ) -> None:
        self.reg = reg
        self.params = {
            "W1": weight_scale * torch.randn(input_dim, hidden_dim),
            "b1": torch.zeros(hidden_dim),
            "W2": weight_scale * torch.randn(hidden_dim, num_classes),
            "b2": torch.zeros(num_classes),
        }

    def loss(self, X: torch.Tensor, y: torch.Tensor | None = None) -> Any:
        """The scores (N, C), or with the labels y the loss and a gradient for each parameter."""
        W1, b1, W2, b2 = (self.params[name] for name in ("W1", "b1", "W2", "b2"))
        z, first_cache = affine_forward(X, W1, b1)
        h, relu_cache = relu_forward(z)
        scores, second_cache = affine_forward(h, W2, b2)
        if y is None:
            return scores

        entropy, dscores = softmax_loss(scores, y)
        dh, dW2, db2 = affine_backward(dscores, second_cache)
        dz = relu_backward(dh, relu_cache)
        _, dW1, db1 = affine_backward(dz, first_cache)

        penalty = 0.5 * self.reg * ((W1**2).sum() + (W2**2).sum())
        grads = {"W1": dW1 + self.reg * W1, "b1": db1, "W2": dW2 + self.reg * W2, "b2": db2}
        return entropy + penalty, grads


def sgd_momentum(
    w: torch.Tensor, dw: torch.Tensor, config: dict[str, Any] | None = None
) -> tuple[torch.Tensor, dict[str, Any]]:
    """The next w, and the config for the next step, which holds the new velocity."""
    config = {"learning_rate": 0.01, "momentum": 0.9, "velocity": torch.zeros_like(w), **(config or {})}
    rate, momentum, before = config["learning_rate"], config["momentum"], config["velocity"]
    velocity = momentum * before - rate * dw
    return w + velocity, config | {"velocity": velocity}


# No task, and no part of the network above. Files from other courses import these two from a file of
# starter code, and the checks supply them where that file was not handed in.


def affine_relu_forward(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, Any]:
    """An affine layer and then a ReLU, with the pair of their caches."""
    z, inner = affine_forward(x, w, b)
    h, outer = relu_forward(z)
    return h, (inner, outer)


def affine_relu_backward(dout: torch.Tensor, cache: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The gradients of x, w and b."""
    return affine_backward(relu_backward(dout, cache[1]), cache[0])
