"""Reads the weight of each image in each class's column back from a gradient."""

from __future__ import annotations

import numpy as np

from autograder.grading.checks import Mistake
from autograder.grading.values.compare import close
from autograder.linear.part import LossPart
from autograder.linear.problems import PROBES
from autograder.results import Picture

CAPTION = "The weight of each image (row) in each class's column of N*dW, with its true class marked"


def diagnose_weights(part: LossPart) -> list[Mistake]:
    """Say whether a gradient is wrong only in the true classes' weights, or only in the others'."""
    in_true_class = in_others = False
    for name in PROBES:
        _, X, y, _ = part.trial.problem(name)
        yours, right = _weights(X, part.value(name)), _weights(X, part.right(name))
        if right is None:
            return []
        if yours is None:
            text = "Your gradient's columns are not weighted sums of the images. Look at what multiplies X."
            return [Mistake("gradient-not-from-images", text, ("array",))]
        for image, column in np.argwhere(np.abs(yours - right) > 1e-3):
            if column == y[image]:
                in_true_class = True
            else:
                in_others = True
    if in_true_class == in_others:
        return []
    if in_true_class:
        text = "Each image gets the wrong weight in its true class's column; the other classes are right."
        return [Mistake("true-class-weight", text)]
    text = "Each image gets the right weight in its true class's column, but not in those of the others."
    return [Mistake("other-class-weight", text)]


def picture(part: LossPart, problem: str) -> Picture | None:
    """The student's weights beside the right ones, if theirs can be read."""
    _, X, y, _ = part.trial.problem(problem)
    yours, right = _weights(X, part.value(problem)), _weights(X, part.right(problem))
    if yours is None or right is None or not yours.any():
        return None
    # Adding zero turns -0 into 0.
    grids = [(np.round(grid, 3) + 0.0).tolist() for grid in (yours, right)]
    return Picture(returned=grids[0], expected=grids[1], labels=y.tolist(), caption=CAPTION)


def _weights(images: np.ndarray, dW: np.ndarray) -> np.ndarray | None:
    """How much of each image each column of dW holds, as (N, C). None unless that is unique."""
    if len(images) > len(dW) or not np.isfinite(dW).all():
        return None
    inverse = np.linalg.pinv(images)
    if not close(inverse @ (images @ dW), dW, 1e-4):
        return None
    return np.round(len(images) * inverse.T @ dW, 9)
