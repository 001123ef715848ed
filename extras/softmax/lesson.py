"""The notebook's plumbing: data, measurements and plots. You need not read or change it."""

from __future__ import annotations

import autograder.lesson  # noqa: F401  (before NumPy)

# isort: split
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import PercentFormatter

from autograder.cifar10 import splits
from autograder.cifar10.official import CLASSES
from autograder.lesson.linear import LossFunction, compare_speed, evaluate, gradient_check
from autograder.lesson.plots import picture, show_learning_curves, show_templates, template
from autograder.lesson.training import accuracy, fit

__all__ = [
    "accuracy",
    "compare_speed",
    "compare_templates",
    "fit",
    "gradient_check",
    "load_data",
    "show_beliefs",
    "show_confidence",
    "show_leads",
    "show_learning_curves",
    "show_probabilities",
    "show_templates",
    "svm_weights",
]

FOLDER = Path(__file__).parent
FEWEST_IMAGES = 20  # in a group whose accuracy is worth drawing


def load_data() -> splits.Splits:
    """The sample of CIFAR-10."""
    return splits.load(FOLDER)


def svm_weights() -> np.ndarray:
    """The weights (3073, 10) of an SVM that was trained on the sample's centred images."""
    with np.load(FOLDER / "svm_weights.npz") as stored:
        return stored["W"]


def show_probabilities(scores: np.ndarray, probabilities: np.ndarray, y: np.ndarray) -> None:
    """A few images' scores (N, C), and under them their probabilities."""
    _, axes = plt.subplots(2, len(y), figsize=(10, 3.8), sharex=True, sharey="row", layout="constrained")
    classes = np.arange(scores.shape[1])
    for index, (top, bottom) in enumerate(axes.T):
        colours = _colours(y[index], len(classes))
        top.bar_label(top.bar(classes, scores[index], color=colours), fmt="%g")
        top.axhline(0, color="black", linewidth=0.8)
        top.set(title=f"image {index}", ymargin=0.25)
        bottom.bar_label(bottom.bar(classes, probabilities[index], color=colours), fmt="%.3f")
        bottom.set(xlabel="class (the true one is blue)", xticks=classes, ylim=(0, 1.15))
    axes[0, 0].set_ylabel("score")
    axes[1, 0].set_ylabel("probability")
    plt.show()


def show_beliefs(images: np.ndarray, probabilities: np.ndarray, y: np.ndarray) -> None:
    """A few images, and under each its probabilities (N, 10)."""
    _, axes = plt.subplots(
        2, len(y), figsize=(10, 4), height_ratios=[1, 1.6], squeeze=False, layout="constrained"
    )
    for index, (top, bottom) in enumerate(axes.T):
        picture(top, images[index], CLASSES[y[index]])
        bottom.barh(CLASSES, probabilities[index], color=_colours(y[index], len(CLASSES)))
        bottom.set(xlim=(0, 1), xlabel="probability")
        bottom.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        bottom.invert_yaxis()
        bottom.tick_params(labelleft=index == 0)
    plt.show()


def compare_templates(models: Mapping[str, np.ndarray]) -> None:
    """A row of templates for each model (3073, 10), each row at its own contrast."""
    figure = plt.figure(figsize=(10, 1.55 * len(models)), layout="constrained")
    for row, (name, W) in zip(
        figure.subfigures(len(models), squeeze=False).flat, models.items(), strict=True
    ):
        row.suptitle(name, fontweight="bold")
        reach = np.quantile(np.abs(W[:-1]), 0.999) or 1
        for ax, column, title in zip(row.subplots(1, len(CLASSES)), W[:-1].T, CLASSES, strict=True):
            picture(ax, template(column, reach), title)
    plt.show()


def show_leads(loss_function: LossFunction) -> None:
    """With two classes: the loss of one image, and its slope, against the lead of the true class."""
    leads = np.linspace(-3, 5, 81)
    # The image is a single pixel of value 1, so the weights are its scores.
    results = [
        evaluate(loss_function, np.array([[lead, 0]]), np.ones((1, 1)), np.array([0]), 0.0) for lead in leads
    ]
    _, (left, right) = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
    left.plot(leads, [loss for loss, _ in results], label="your cross-entropy")
    left.plot([-3, 1, 5], [4, 0, 0], "--", label="the hinge")
    right.plot(leads, [dW[0, 0] for _, dW in results], label="your cross-entropy")
    right.plot([-3, 1, 1, 5], [-1, -1, 0, 0], "--", label="the hinge")
    for ax, name in (left, "loss"), (right, "slope in the true class's score"):
        ax.axvspan(0, 5, color="tab:green", alpha=0.08, label="classified rightly")
        ax.set(xlabel="lead of the true class", ylabel=name, xlim=(-3, 5))
    left.legend()
    plt.show()


def calibration(probabilities: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    """The mean confidence and the accuracy of the images in each tenth of confidence that has enough."""
    confidence = probabilities.max(axis=1)
    tenths = np.digitize(confidence, np.arange(1, 10) / 10)
    groups = [tenths == tenth for tenth in range(10)]
    return [
        (float(confidence[group].mean()), accuracy(probabilities[group], y[group]))
        for group in groups
        if group.sum() >= FEWEST_IMAGES
    ]


def show_confidence(models: Mapping[str, np.ndarray], y: np.ndarray) -> None:
    """From each model's probabilities (N, C): how sure it is, and how often it is then right."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.1), layout="constrained")
    right.plot([0, 1], [0, 1], ":", color="grey", label="calibrated")
    for name, probabilities in models.items():
        if not np.isfinite(probabilities).all():
            print(f"{name}: some probabilities are NaN, since the scores are too large or are NaN themselves")
            continue
        confidence = probabilities.max(axis=1)
        share = accuracy(probabilities, y)
        print(f"{name:>16}:  accuracy {share:.3f}   mean confidence {confidence.mean():.3f}")
        left.hist(confidence, bins=np.linspace(0, 1, 21), histtype="step", linewidth=1.5)
        right.plot(*zip(*calibration(probabilities, y), strict=True), "o-", label=name)
    left.set(xlabel="confidence", ylabel="number of images")
    right.set(xlabel="confidence", ylabel="accuracy")
    for axis in left.xaxis, right.xaxis, right.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    plt.show()


def _colours(label: int, count: int) -> list[str]:
    return ["tab:blue" if number == label else "silver" for number in range(count)]
