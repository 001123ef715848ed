"""What a loss function returned for a problem, and what it means if it raised instead."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograder.authoring.classifier import PROBES, Loss
from autograder.authoring.compare import array, is_rounded, number, pair
from autograder.grading.checks import Mistake
from autograder.grading.trial import Raised, Trial

PARTS = "loss", "gradient"
LABELS = {"loss": "loss", "gradient": "dW"}

_SHAPE_ERRORS = "ValueError", "IndexError", "AxisError", "RuntimeError", "AssertionError", "TypeError"


def part_of(value: Any, part: str, W: np.ndarray) -> Any:
    """The loss or the gradient out of a function's result, once its form is right."""
    loss, dW = pair(value, "the pair (loss, dW)")
    return number(loss, "loss") if part == "loss" else array(dW, W.shape, "dW")


def returned(loss: Loss, trial: Trial, name: str, part: str) -> Any:
    try:
        return part_of(trial.answer(name), part, trial.problem(name)[0])
    except Raised as raised:
        raise Raised(raised.outcome, *_explain_exception(loss, trial, name)) from None


def expected(trial: Trial, name: str, part: str) -> Any:
    return trial.expected(name)[PARTS.index(part)]


def rounds(loss: Loss, trial: Trial, part: str) -> bool:
    """Whether the function rounds a loss or a gradient that is otherwise right."""
    found = [returned(loss, trial, name, part) for name in PROBES]
    return is_rounded(found, [expected(trial, name, part) for name in PROBES], trial.rubric.tolerance[part])


def sizes(trial: Trial, name: str) -> str:
    W, X, _, _ = trial.problem(name)
    return f"N = {len(X)}, D = {len(W)}, C = {W.shape[1]}"


def _explain_exception(loss: Loss, trial: Trial, name: str) -> list[Mistake]:
    """An exception is explained by the inputs on which the function does run."""

    def runs(W: np.ndarray, X: np.ndarray, y: np.ndarray) -> bool:
        return not trial.function.call([(W, X, y, 0.0)])[0].error

    error = trial.outcome(name).error
    if name not in loss.edges and error not in _SHAPE_ERRORS:
        return []
    W, X, y, _ = trial.problem(name)
    rng = np.random.default_rng(0)
    if runs(rng.standard_normal(W.shape), rng.standard_normal(X.shape), y):
        # The values are the cause, and not the sizes.
        return [loss.edges[name].mistake] if name in loss.edges else []
    if error not in _SHAPE_ERRORS:
        return []

    if not (trial.outcome("real").error and trial.outcome("probe").error):
        text = f"Your function runs for some sizes, but not for {sizes(trial, name)}."
        return [Mistake("fixed-shape", f"{text} Take every size from the arguments' shapes.")]
    W, X, y, _ = trial.problem("probe")
    if runs(W.T, X.T, y) or runs(W.T, X, y):
        text = "Your function takes W as (C, D). Here W is (D, C) and X is (N, D), with an image in each row."
        return [Mistake("transposed-weights", text)]
    if not trial.outcome("square").error:
        text = "Your function runs only when some of N, D and C are equal, so two axes are mixed up."
        return [Mistake("axes-swapped", f"{text} It failed for {sizes(trial, name)}.")]
    return []
