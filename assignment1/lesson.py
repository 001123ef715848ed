"""The notebook's plumbing: data, measurements and plots. You need not read or change it."""

from __future__ import annotations

import os
import timeit
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

# Before NumPy loads. These products are too small to gain from threads, and on a busy machine, or
# beside PyTorch's, threads that wait for each other make training ten times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from autograder.cifar10 import splits
from autograder.cifar10.official import CLASSES
from autograder.practice import on_arrays

LossFunction = Callable[[np.ndarray, np.ndarray, np.ndarray, float], tuple[Any, Any]]

AGREEMENT = 1e-5  # of the gradient's largest entry
ROUNDING = 20 * np.finfo(float).eps  # of a loss's size


def load_data(full: bool | str | Path = False) -> splits.Splits:
    """The sample, or all of CIFAR-10: downloaded if `full` is True, or from the copy at the path `full`."""
    return splits.load(Path(__file__).parent, full)


# Measurements


class Slope(NamedTuple):
    """One entry of a gradient, beside the slope measured by nudging its weight."""

    entry: tuple[int, ...]
    analytic: float
    numerical: float
    error: float
    verdict: str  # "agrees", "rounding", "kink" or "differs"


def measure_slopes(
    loss_function: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float, h: float
) -> list[Slope]:
    """Check up to nine entries of the gradient: always the same ones for a given shape of W."""
    evaluate = partial(_call, loss_function, X=X, y=y, reg=reg)
    _, dW = evaluate(W)
    slopes = []
    for flat in sorted(np.random.default_rng(0).permutation(W.size)[:9]):
        entry = tuple(int(index) for index in np.unravel_index(flat, W.shape))
        nudge = np.zeros(W.shape)
        nudge[entry] = h
        losses = [evaluate(W + step * nudge)[0] for step in (-1, -0.5, 0, 0.5, 1)]
        numerical = (losses[-1] - losses[0]) / (2 * h)
        gap = abs(dW[entry] - numerical)
        error = gap / (max(np.abs(dW).max(), abs(numerical)) or 1)
        # `bend` and `blur` bound the gaps that right code can show. Third differences vanish on a parabola.
        bend = np.abs(np.diff(losses, 3)).max() / h
        blur = ROUNDING * (abs(losses[2]) + abs(W[entry] * dW[entry])) / h
        if error <= AGREEMENT:
            verdict = "agrees"
        elif gap <= blur:
            verdict = "rounding"
        elif gap <= 3 * bend:
            verdict = "kink"
        else:
            verdict = "differs"
        slopes.append(Slope(entry, dW[entry], numerical, error, verdict))
    return slopes


def gradient_check(
    loss_function: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float, h: float
) -> None:
    """Print your gradient beside the measured slope of your loss, and explain any difference."""
    slopes = measure_slopes(loss_function, W, X, y, reg, h)
    print(f"{'entry':>10} {'your dW':>13} {'measured':>13} {'relative error':>15}")
    for entry, analytic, numerical, error, verdict in slopes:
        print(f"{entry!s:>10} {analytic:13.6f} {numerical:13.6f} {error:15.1e}  {verdict}")
    verdicts = {slope.verdict for slope in slopes}
    if verdicts == {"agrees"}:
        print("\nYour gradient is the slope of your loss at every entry tried.")
    if "rounding" in verdicts:
        print(
            f"\nrounding: h = {h:g} is too small to measure this slope with."
            "\nThat says nothing against your code. Try a larger h."
        )
    if "kink" in verdicts:
        print(
            f"\nkink: the loss bends within h = {h:g} of this weight, as it does when a margin crosses zero."
            "\nThat says nothing against your code."
            "\n(In float32, rounding can look the same.)"
        )
    if "differs" in verdicts:
        print(
            "\ndiffers: no kink explains this gap, so your gradient is not the slope of your loss."
            "\nRun the check cell under your function to find out which of the two is wrong."
        )


def bias_slopes(
    loss_function: LossFunction, unbiased: np.ndarray, b: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The measured slope (C,) of the hinge loss in a separate bias b (C,), for the scores `unbiased + b`."""
    h, identity = 1e-2, np.eye(len(b))

    def loss(bias: np.ndarray) -> float:
        # With the identity for W, the "images" are the scores themselves: no bias trick is involved.
        return _call(loss_function, identity, unbiased + bias, y, 0.0)[0]

    return np.round([(loss(b + nudge) - loss(b - nudge)) / (2 * h) for nudge in h * identity], 4)


def compare_speed(
    naive: LossFunction, vectorized: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float
) -> None:
    """Print how far apart the two functions' answers are, and the best of three timings of each."""
    (loss, dW), (fast_loss, fast_dW) = (_call(function, W, X, y, reg) for function in (naive, vectorized))
    print(
        f"the losses differ by {abs(loss - fast_loss):.1e}, the gradients by {np.abs(dW - fast_dW).max():.1e}"
    )
    slow, fast = (
        min(timeit.repeat(partial(on_arrays(function), W, X, y, reg), number=1, repeat=3))
        for function in (naive, vectorized)
    )
    print(
        f"with loops {1000 * slow:.1f} ms, vectorized {1000 * fast:.1f} ms: a speed-up of {slow / fast:.1f}×"
    )


def accuracy_table(accuracies: Any, learning_rates: Sequence[float], regs: Sequence[float]) -> np.ndarray:
    """A row for each rate and a column for each strength, from {(rate, reg): accuracy} or such a table."""
    if isinstance(accuracies, Mapping):
        accuracies = [[accuracies[rate, reg] for reg in regs] for rate in learning_rates]
    return np.array(accuracies, dtype=float).reshape(len(learning_rates), len(regs))


def _call(
    loss_function: LossFunction, W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float
) -> tuple[float, np.ndarray]:
    """Works on copies, so that a function which changes its inputs cannot spoil the measurement."""
    loss, dW = on_arrays(loss_function)(W.copy(), X.copy(), y.copy(), reg)
    if np.size(loss) != 1 or np.shape(dW) != W.shape:
        raise ValueError(
            f"Expected one number and a gradient of shape {W.shape}, but got shapes {np.shape(loss)} and "
            f"{np.shape(dW)}. Run the check cell under {loss_function.__name__} first."
        )
    return float(np.asarray(loss).item()), np.asarray(dW)


# Plots


def show_images(data: splits.Splits) -> None:
    """A few training images of each class."""
    _, axes = plt.subplots(1, len(CLASSES), figsize=(10, 4.3), layout="constrained")
    for label, (ax, name) in enumerate(zip(axes, CLASSES, strict=True)):
        examples = data.train_images[np.flatnonzero(data.train_labels == label)[:4]]
        _picture(ax, np.vstack(list(examples)), name)
    plt.show()


def show_centring(images: np.ndarray, mean_image: np.ndarray) -> None:
    """One image, the mean image, and what subtracting it does to the pixels."""
    _, axes = plt.subplots(1, 3, figsize=(10, 2.6), width_ratios=[1, 1, 2.4], layout="constrained")
    _picture(axes[0], images[7], "one image")
    _picture(axes[1], mean_image / 255, "the mean image")
    for pixels, name in (images[:200], "as stored"), (images[:200] - mean_image, "less the mean"):
        axes[2].hist(pixels.ravel(), bins=np.arange(-160, 257, 8), alpha=0.6, label=name)
    axes[2].set(xlabel="pixel value", yticks=[])
    axes[2].legend()
    plt.show()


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


def show_losses(losses: Sequence[float]) -> None:
    """The loss of each minibatch, and its running mean."""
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


def compare_weights(models: Mapping[str, np.ndarray]) -> None:
    """For each model (3073, 10), a histogram of its weights and where in the image they are large."""
    weights = {name: np.asarray(W)[:-1] for name, W in models.items()}
    reach = max(np.quantile(np.abs(W), 0.995) for W in weights.values()) or 1
    _, axes = plt.subplots(2, len(models), figsize=(10, 5), sharey="row", squeeze=False, layout="constrained")
    for (top, bottom), (name, W) in zip(axes.T, weights.items(), strict=True):
        top.hist(W.ravel(), bins=61, range=(-reach, reach))
        top.set(title=f"{name}: {np.mean(np.abs(W) < reach / 50):.0%} near zero", xlabel="weight")
        top.ticklabel_format(axis="x", scilimits=(0, 0))
        _picture(bottom, _template(W[:, CLASSES.index("automobile")], reach), "the weights for automobile")
    axes[0, 0].set_ylabel("number of weights")
    plt.show()


def show_grid(accuracies: Any, learning_rates: Sequence[float], regs: Sequence[float]) -> None:
    """Validation accuracy as a heat map, with the best setting framed."""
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
    """Each column of W (3073, 10), without its bias, as an image. Grey is zero."""
    weights = np.asarray(W)[:-1]
    reach = np.quantile(np.abs(weights), 0.999) or 1
    _, axes = plt.subplots(2, 5, figsize=(10, 4.4), layout="constrained")
    for ax, column, name in zip(axes.flat, weights.T, CLASSES, strict=True):
        _picture(ax, _template(column, reach), name)
    plt.show()


def _template(column: np.ndarray, reach: float) -> np.ndarray:
    return np.clip(0.5 + column.reshape(32, 32, 3) / (2 * reach), 0, 1)


def _picture(ax: Axes, image: np.ndarray, title: str) -> None:
    ax.imshow(image)
    ax.set_title(title, fontsize=10)
    ax.set_axis_off()
