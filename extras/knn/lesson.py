"""The notebook's plumbing: data, measurements and plots. You need not read or change it."""

from __future__ import annotations

import autograder.lesson  # noqa: F401  (before NumPy)

# isort: split
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.ticker import NullLocator, PercentFormatter

from autograder.cifar10 import splits
from autograder.cifar10.official import CLASSES
from autograder.lesson.plots import picture, show_images
from autograder.lesson.timing import best_time
from autograder.practice import on_arrays

__all__ = [
    "best_k",
    "compare_ways",
    "load_data",
    "show_accuracy_against_k",
    "show_alterations",
    "show_distance_matrix",
    "show_images",
    "show_neighbours",
    "show_regions",
]

Accuracies = Mapping[int, Sequence[float]]  # for each k, the accuracy on each fold

COLOURS = ListedColormap(["tab:blue", "tab:orange", "tab:green"])


def load_data() -> splits.Splits:
    """The sample of CIFAR-10 that comes with the handout."""
    return splits.load(Path(__file__).parent)


def _shaped(result: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """What a student's method has returned, if it can be drawn."""
    if np.shape(result) != shape:
        raise ValueError(f"{name} should have shape {shape}. Pass its check above, then run this cell again.")
    return np.asarray(result)


# Distances


def _peak_bytes(method: Callable[[np.ndarray], Any], X: np.ndarray) -> int:
    """The most memory that NumPy and Python hold for a call. PyTorch's tensors are not seen."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before, _ = tracemalloc.get_traced_memory()
        method(X)
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _refuse_all_differences(no_loops: Callable[[np.ndarray], Any], X: np.ndarray, stored: int) -> None:
    """Stop a method that makes an array (M, N, D), before a later cell fills the memory with it."""
    for_each_image = (_peak_bytes(no_loops, X[:4]) - _peak_bytes(no_loops, X[:2])) / 2
    if for_each_image >= stored * X.shape[1]:
        raise ValueError(
            f"compute_distances_no_loops takes {for_each_image / 1e6:.0f} MB for each new image, as an array "
            f"of shape (M, N, D) does. The cells below would need {1000 * for_each_image / 1e9:.0f} GB. "
            "Rewrite it with the three terms of section 4, then run its cell and this one again."
        )


def compare_ways(model: Any, X: np.ndarray) -> None:
    """Time the three ways of computing the distances, and print how far they agree."""
    ways = {
        way: on_arrays(getattr(model, f"compute_distances_{way}"))
        for way in ("two_loops", "one_loop", "no_loops")
    }
    shape = len(X), len(model.X_train)
    _refuse_all_differences(ways["no_loops"], X, len(model.X_train))
    dists = {way: _shaped(method(X), shape, f"compute_distances_{way}(X)") for way, method in ways.items()}
    seconds = {way: best_time(method, X, repeat=2) for way, method in ways.items()}
    print(f"{shape[0]} x {shape[1]} distances, of {dists['two_loops'].mean():.0f} on average\n")
    print(f"{'':10} {'time':>10} {'speed-up':>9} {'largest gap to two_loops':>26}")
    for way in ways:
        gap = np.abs(dists[way] - dists["two_loops"]).max()
        print(
            f"{way:10} {1000 * seconds[way]:7.0f} ms {seconds['two_loops'] / seconds[way]:9.1f} {gap:26.1e}"
        )


def show_distance_matrix(dists: np.ndarray, images: np.ndarray, train_images: np.ndarray) -> None:
    """The distances as a picture, with the images behind its brightest and darkest rows and columns."""
    dists = _shaped(dists, (len(images), len(train_images)), "The distance matrix")
    names: list[Any] = ["brightest row", "darkest row", "brightest column", "darkest column"]
    figure, axes = plt.subplot_mosaic(
        [["matrix"] * 4, names], figsize=(10, 5.2), height_ratios=[2.2, 1], layout="constrained"
    )
    drawn = axes["matrix"].imshow(dists, cmap="gray", aspect="auto", interpolation="nearest")
    axes["matrix"].set(xlabel="training image", ylabel="new image")
    figure.colorbar(drawn, ax=axes["matrix"], label="distance", pad=0.01)
    for kind, means, pictures in ("row", dists.mean(1), images), ("column", dists.mean(0), train_images):
        for shade, number in ("brightest", means.argmax()), ("darkest", means.argmin()):
            picture(axes[f"{shade} {kind}"], pictures[number], f"{shade} {kind}: {number}")
    plt.show()


def show_alterations(distances: Callable[[np.ndarray, np.ndarray], np.ndarray], image: np.ndarray) -> None:
    """An image beside altered copies of it. `distances(A, B)` measures between the rows of A and of B."""
    copies = {
        "moved 3 pixels": np.pad(image, [(0, 0), (3, 0), (0, 0)], mode="edge")[:, :-3],
        "mirrored": image[:, ::-1],
        "darker": image // 2,
        "its mean colour": np.broadcast_to(image.mean(axis=(0, 1)), image.shape).astype(np.uint8),
    }
    rows = np.array([image, *copies.values()], np.float32).reshape(1 + len(copies), -1)
    dists = _shaped(distances(rows[:1], rows[1:]), (1, len(copies)), "The distance matrix")
    _, axes = plt.subplots(1, len(rows), figsize=(10, 2.4), layout="constrained")
    picture(axes[0], image, "the original")
    for ax, (name, copy), distance in zip(axes[1:], copies.items(), dists[0], strict=True):
        picture(ax, copy, f"{name}\ndistance {distance:.0f}")
    plt.show()


def show_neighbours(dists: np.ndarray, images: np.ndarray, labels: np.ndarray, data: splits.Splits) -> None:
    """Each image beside its nearest training images. A green title marks a neighbour of its own class."""
    dists = _shaped(dists, (len(images), len(data.train_images)), "The distance matrix")
    _, axes = plt.subplots(
        len(images),
        9,
        figsize=(10, 1.45 * len(images)),
        layout="constrained",
        squeeze=False,
        width_ratios=[1, 0.25, *[1] * 7],
    )
    for (first, gap, *others), row, image, label in zip(axes, dists, images, labels, strict=True):
        picture(first, image, CLASSES[label])
        gap.set_axis_off()
        ranked = sorted(zip(row, range(len(row)), strict=True))
        for ax, (distance, number) in zip(others, ranked, strict=False):
            its_label = data.train_labels[number]
            picture(ax, data.train_images[number], f"{CLASSES[its_label]}\n{distance:.0f}")
            ax.title.set(
                color="green" if its_label == label else "dimgray",
                fontweight="bold" if its_label == label else "normal",
            )
    plt.show()


# The vote, and the choice of k


def show_regions(classify: Callable[..., np.ndarray], ks: Sequence[int]) -> None:
    """Three clouds of points, and the label that `classify(X_train, y_train, X, k)` gives each place."""
    y = np.arange(90) % 3
    X = np.array([[-1, -0.6], [1, -0.6], [0, 1]])[y] + np.random.default_rng(3).normal(0, 0.75, (len(y), 2))
    ticks = np.linspace(-3, 3, 90)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=2).reshape(-1, 2)
    regions = [_shaped(classify(X, y, grid, k), (len(grid),), "The result of predict_labels") for k in ks]
    _, axes = plt.subplots(1, len(ks), figsize=(10, 3.5), layout="constrained", squeeze=False)
    for ax, k, labels in zip(axes.flat, ks, regions, strict=True):
        ax.pcolormesh(ticks, ticks, labels.reshape(len(ticks), -1), cmap=COLOURS, vmin=0, vmax=2, alpha=0.25)
        ax.scatter(*X.T, c=y, cmap=COLOURS, s=18, edgecolors="black", linewidths=0.4)
        ax.set(title=f"k = {k}", xticks=[], yticks=[], xlim=(-3, 3), ylim=(-3, 3), aspect="equal")
    plt.show()


def best_k(accuracies: Accuracies) -> int:
    """The k with the highest mean accuracy."""
    if not accuracies:
        raise ValueError("There are no accuracies yet. Run the cross-validation above, then this cell again.")
    return max(accuracies, key=lambda k: np.mean(accuracies[k]))


def show_accuracy_against_k(accuracies: Accuracies) -> None:
    """The accuracy on each fold and their mean, for each k."""
    ks, best = sorted(accuracies), best_k(accuracies)
    table = np.array([accuracies[k] for k in ks], dtype=float).reshape(len(ks), -1)
    _, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
    ax.scatter(np.repeat(ks, table.shape[1]), table, s=14, alpha=0.5, label="one fold")
    ax.plot(ks, table.mean(axis=1), "o-", color="navy", label="mean of the folds")
    ax.axvline(best, color="red", linestyle=":", label=f"best: k = {best}")
    ax.set(xscale="log", xlabel="k", ylabel="accuracy on the held-out fold")
    ax.set_xticks(ks, map(str, ks))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend()
    plt.show()
