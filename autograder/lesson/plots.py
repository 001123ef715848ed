"""Pictures of images, weights and training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from autograder.cifar10 import splits
from autograder.cifar10.official import CLASSES
from autograder.lesson.training import History


def picture(ax: Axes, image: np.ndarray, title: str) -> None:
    """Draw an image with a title and no axes."""
    ax.imshow(image)
    ax.set_title(title, fontsize=10)
    ax.set_axis_off()


def template(column: np.ndarray, reach: float) -> np.ndarray:
    """Weights (3072,) as an image, in which grey is zero and white is `reach`."""
    return np.clip(0.5 + column.reshape(32, 32, 3) / (2 * reach), 0, 1)


def show_images(data: splits.Splits) -> None:
    """Show a few training images of each class."""
    _, axes = plt.subplots(1, len(CLASSES), figsize=(10, 4.3), layout="constrained")
    for label, (ax, name) in enumerate(zip(axes, CLASSES, strict=True)):
        examples = data.train_images[np.flatnonzero(data.train_labels == label)[:4]]
        picture(ax, np.vstack(list(examples)), name)
    plt.show()


def show_centring(images: np.ndarray, mean_image: np.ndarray) -> None:
    """Show one image, the mean image, and what subtracting it does to the pixels."""
    _, axes = plt.subplots(1, 3, figsize=(10, 2.6), width_ratios=[1, 1, 2.4], layout="constrained")
    picture(axes[0], images[7], "one image")
    picture(axes[1], mean_image / 255, "the mean image")
    for pixels, name in (images[:200], "as stored"), (images[:200] - mean_image, "less the mean"):
        axes[2].hist(pixels.ravel(), bins=np.arange(-160, 257, 8), alpha=0.6, label=name)
    axes[2].set(xlabel="pixel value", yticks=[])
    axes[2].legend()
    plt.show()


def show_losses(losses: Sequence[float]) -> None:
    """Plot the loss of each minibatch, and its running mean."""
    values = np.ravel(losses)
    window = max(1, len(values) // 20)
    running = np.convolve(values, np.ones(window) / window, mode="valid")
    _, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
    ax.plot(values, alpha=0.4, linewidth=0.8, label="each minibatch")
    ax.plot(
        np.arange(len(running)) + (window - 1) / 2, running, color="navy", label=f"mean of {window} steps"
    )
    ax.set(xlabel="step", ylabel="loss")
    ax.legend()
    plt.show()


def show_learning_curves(histories: Mapping[str, History]) -> None:
    """Plot the mean loss and the accuracies of each epoch, for one run of `fit` or several.

    Epoch 0 is the model before its first step.
    """
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.7), layout="constrained")
    styles = {}
    for name, history in histories.items():
        losses = np.reshape(history.losses, (history.epochs, -1)).mean(axis=1)
        (line,) = left.plot([history.losses[0], *losses], label=name)
        for (split, values), style in zip(history.accuracies.items(), ("--", "-", ":"), strict=False):
            right.plot(values, style, color=line.get_color())
            (styles[split],) = right.plot([], style, color="grey", label=split)
    left.set(xlabel="epoch", ylabel="mean loss")
    right.set(xlabel="epoch", ylabel="accuracy")
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for ax in left, right:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    handles = [*left.lines, *styles.values()]
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 5), frameon=False)
    plt.show()


def accuracy_table(accuracies: Any, learning_rates: Sequence[float], regs: Sequence[float]) -> np.ndarray:
    """A row for each rate and a column for each strength, from {(rate, reg): accuracy} or such a table."""
    if isinstance(accuracies, Mapping):
        accuracies = [[accuracies[rate, reg] for reg in regs] for rate in learning_rates]
    return np.array(accuracies, dtype=float).reshape(len(learning_rates), len(regs))


def show_grid(accuracies: Any, learning_rates: Sequence[float], regs: Sequence[float]) -> None:
    """Show validation accuracy as a heat map, with the best setting framed."""
    table = accuracy_table(accuracies, learning_rates, regs)
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    image = ax.imshow(table, cmap="viridis", aspect="auto")
    for (row, column), value in np.ndenumerate(table):
        colour = "black" if value > table.min() + 0.6 * np.ptp(table) else "white"
        ax.text(column, row, f"{value:.1%}", ha="center", va="center", color=colour)
    row, column = divmod(int(table.argmax()), len(regs))
    ax.add_patch(Rectangle((column - 0.47, row - 0.47), 0.94, 0.94, fill=False, color="red", linewidth=2))
    ax.set_xticks(range(len(regs)), [f"{reg:g}" for reg in regs])
    ax.set_yticks(range(len(learning_rates)), [f"{rate:g}" for rate in learning_rates])
    ax.set(title="validation accuracy", xlabel="penalty strength", ylabel="learning rate")
    figure.colorbar(image, format=PercentFormatter(1))
    plt.show()


def show_templates(W: np.ndarray) -> None:
    """Show each column of W (3073, 10), without its bias, as an image. Grey is zero."""
    weights = np.asarray(W)[:-1]
    reach = np.quantile(np.abs(weights), 0.999) or 1
    _, axes = plt.subplots(2, 5, figsize=(10, 4.4), layout="constrained")
    for ax, column, name in zip(axes.flat, weights.T, CLASSES, strict=True):
        picture(ax, template(column, reach), name)
    plt.show()
