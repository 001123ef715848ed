"""Reads the loss and the gradient that a function returned, and explains an exception if it raised."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake, Raised, Wrong, value_of
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import array, close, is_rounded, number, pair
from autograder.linear.problems import PROBES

PARTS = "loss", "gradient"
LABELS = {"loss": "loss", "gradient": "dW"}

_SHAPE_ERRORS = "ValueError", "IndexError", "AxisError", "RuntimeError", "AssertionError", "TypeError"


def part_of(value: Any, part: str, W: np.ndarray) -> Any:
    """Take the loss or the gradient from a function's result. Raises Wrong for a wrong type or shape."""
    loss, dW = pair(value, "the pair (loss, dW)")
    return number(loss, "loss") if part == "loss" else array(dW, W.shape, "dW")


def returned(trial: Trial, name: str, part: str) -> Any:
    """The student's loss or gradient for a problem. An exception fails the check, with its likely cause."""
    try:
        return part_of(trial.answer(name), part, trial.problem(name)[0])
    except Raised as raised:
        causes = _explain_exception(trial, name)
        if causes:
            # The rest is not judged. A mistake without a name keeps a cost from leaving points for it.
            causes.append(Mistake("", ""))
        raise Raised(raised.outcome, *causes) from None


def expected(trial: Trial, name: str, part: str) -> Any:
    """The solution's loss or gradient for a problem."""
    return trial.expected(name)[PARTS.index(part)]


def rounds_result(trial: Trial, part: str) -> bool:
    """Whether the function rounds a loss or a gradient that is otherwise right."""
    found = [returned(trial, name, part) for name in PROBES]
    return is_rounded(found, [expected(trial, name, part) for name in PROBES], trial.rubric.tolerance[part])


def sizes(trial: Trial, name: str) -> str:
    """A problem's N, D and C, for a message."""
    W, X, _, _ = trial.problem(name)
    return f"N = {len(X)}, D = {len(W)}, C = {W.shape[1]}"


def fixed_shape(text: str) -> Mistake:
    """The mistake of assuming a size."""
    return Mistake("fixed-shape", text, ("array", "count"))


def runs_on_other_values(trial: Trial, name: str) -> bool:
    """Whether the function, which raised on a problem, gets through another of the same sizes."""
    W, X, y, _ = trial.problem(name)
    rng = np.random.default_rng(0)
    return _runs(trial, rng.standard_normal(W.shape), rng.standard_normal(X.shape), y)


def _explain_exception(trial: Trial, name: str) -> list[Mistake]:
    """The mistake behind an exception, found from the inputs on which the function does work."""
    if trial.outcome(name).error not in _SHAPE_ERRORS or runs_on_other_values(trial, name):
        return []
    if any(_is_right(trial, other, trial.problem(other)) for other in ("real", "probe")):
        text = f"Your function is right for some sizes, but fails for {sizes(trial, name)}."
        return [fixed_shape(f"{text} Take every size from the arguments' shapes.")]
    W, X, y, _ = trial.problem("probe")
    if trial.outcome("probe").error and (_runs(trial, W.T, X.T, y) or _runs(trial, W.T, X, y)):
        text = "Your function takes W as (C, D). Here W is (D, C) and X is (N, D), with an image in each row."
        return [Mistake("transposed-weights", text)]
    W, X, y, reg = trial.problem("square")
    transposed = (W, X, y, reg), (W.T, X, y, reg), (W, X.T, y, reg)
    if any(_is_right(trial, "square", args, or_transposed=True) for args in transposed):
        text = "Your function works only when some of N, D and C are equal, so two axes are mixed up."
        return [Mistake("axes-swapped", f"{text} It failed for {sizes(trial, name)}.", ("array",))]
    return []


def _runs(trial: Trial, W: np.ndarray, X: np.ndarray, y: np.ndarray) -> bool:
    return not trial.function.call([(W, X, y, 0.0)])[0].error


def _is_right(trial: Trial, name: str, args: tuple[Any, ...], or_transposed: bool = False) -> bool:
    """Whether the function gives problem `name`'s answer for `args`, or perhaps its transpose."""
    with suppress(Wrong):
        value = value_of(trial.function.call([args])[0])
        loss, dW = (part_of(value, part, args[0]) for part in PARTS)
        right_loss, right_dW = trial.expected(name)
        if or_transposed:
            dW, right_dW = dW + dW.T, right_dW + right_dW.T
        return close(loss, right_loss, 1e-4) and close(dW, right_dW, 1e-4)
    return False
