"""The notebook's plumbing: data, measurements and plots. You need not read or change it."""

from __future__ import annotations

import autograder.lesson  # noqa: F401  (before NumPy)

# isort: split
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from autograder.cifar10 import splits
from autograder.cifar10.official import CLASSES
from autograder.lesson.linear import LossFunction, compare_speed, evaluate, gradient_check
from autograder.lesson.plots import (
    picture,
    show_centring,
    show_grid,
    show_images,
    show_losses,
    show_templates,
    template,
)

__all__ = [
    "bias_slopes",
    "compare_speed",
    "compare_weights",
    "gradient_check",
    "load_data",
    "show_centring",
    "show_grid",
    "show_images",
    "show_kink",
    "show_losses",
    "show_scores",
    "show_templates",
]


def load_data(full: bool | str | Path = False) -> splits.Splits:
    """The sample, or all of CIFAR-10: downloaded if `full` is True, or from the copy at the path `full`."""
    return splits.load(Path(__file__).parent, full)


def bias_slopes(
    loss_function: LossFunction, unbiased: np.ndarray, b: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The measured slope (C,) of the hinge loss in a separate bias b (C,), for the scores `unbiased + b`."""
    h, identity = 1e-2, np.eye(len(b))

    def loss(bias: np.ndarray) -> float:
        # With the identity for W, the "images" are the scores themselves: no bias trick is involved.
        return evaluate(loss_function, identity, unbiased + bias, y, 0.0)[0]

    return np.round([(loss(b + nudge) - loss(b - nudge)) / (2 * h) for nudge in h * identity], 4)


def show_scores(scores: np.ndarray, y: np.ndarray) -> None:
    """Each image's scores (N, C), with the line that the wrong classes should stay under."""
    _, axes = plt.subplots(1, len(y), figsize=(10, 3), sharey=True, layout="constrained")
    for index, (ax, row, label) in enumerate(zip(axes, scores, y, strict=True)):
        classes, limit = np.arange(len(row)), row[label] - 1
        over = (classes != label) & (row > limit)
        ax.axhline(limit, color="grey", linestyle="--", label="true score − 1")
        ax.vlines(classes[over], limit, row[over], color="tab:red", linewidth=4, label="loss")
        ax.plot(np.delete(classes, label), np.delete(row, label), "ko", label="wrong class")
        ax.plot(label, row[label], "*", color="tab:blue", markersize=15, label="true class")
        ax.set(title=f"image {index}", xlabel="class", xticks=classes, xlim=(-0.5, len(row) - 0.5))
    axes[0].set(ylabel="score", ymargin=0.1)
    axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    plt.show()


def show_kink(margin: float, h: float) -> None:
    """The hinge, and the chord whose slope a numerical check measures around `margin`."""
    reach = 1.3 * (abs(margin) + h)
    ends = np.array([margin - h, margin + h])
    heights = ends.clip(0)
    _, ax = plt.subplots(figsize=(6, 3), layout="constrained")
    ax.plot([-reach, 0, reach], [0, 0, reach], label="max(0, m)")
    ax.plot(ends, heights, "o--", label=f"measured over ±h: slope {(heights[1] - heights[0]) / (2 * h):.2f}")
    ax.plot(margin, max(0, margin), "ko", label=f"at the margin itself: slope {int(margin > 0)}")
    ax.set(xlabel="margin m", ylabel="loss")
    ax.legend()
    plt.show()


def compare_weights(models: Mapping[str, np.ndarray]) -> None:
    """For each model (3073, 10), a histogram of its weights and where in the image they are large."""
    weights = {name: np.asarray(W)[:-1] for name, W in models.items()}
    reach = max(np.quantile(np.abs(W), 0.995) for W in weights.values()) or 1
    _, axes = plt.subplots(2, len(models), figsize=(10, 5), sharey="row", squeeze=False, layout="constrained")
    for (top, bottom), (name, W) in zip(axes.T, weights.items(), strict=True):
        top.hist(W.ravel(), bins=61, range=(-reach, reach))
        top.set(title=f"{name}: {np.mean(np.abs(W) < reach / 50):.0%} near zero", xlabel="weight")
        top.ticklabel_format(axis="x", scilimits=(0, 0))
        picture(bottom, template(W[:, CLASSES.index("automobile")], reach), "the weights for automobile")
    axes[0, 0].set_ylabel("number of weights")
    plt.show()
