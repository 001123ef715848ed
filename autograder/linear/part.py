"""One of a loss function's two results, the loss or the gradient, as its check sees it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograder.grading.checks import Raised, Wrong
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import close, common_ratio, size
from autograder.linear.answers import expected, returned, runs_on_other_values
from autograder.linear.problems import PROBES, SHAPES, Loss


def l2(part: str, W: np.ndarray) -> Any:
    """The L2 penalty's term without its factor: sum(W**2) in the loss, and W in the gradient."""
    return float(np.vdot(W, W)) if part == "loss" else W


def fixed_penalty_strength(trial: Trial, part: str) -> float:
    """The multiple of `l2` that a function adds even at reg = 0.

    It shows when W moves in a direction that changes no score, whatever else the function gets wrong.
    """
    with suppress(Wrong):
        changes, terms = [], []
        for name in PROBES:
            moved = f"{name}+moved"
            changes.append(returned(trial, moved, part) - returned(trial, name, part))
            terms.append(l2(part, trial.problem(moved)[0]) - l2(part, trial.problem(name)[0]))
        return common_ratio(changes, terms) or 0.0
    return 0.0


@dataclass(frozen=True)
class LossPart:
    """Compares a function's "loss" or "gradient" with the solution's, problem by problem.

    `fixed_penalty` is the strength of a penalty that it adds even at reg = 0, which is subtracted first.
    """

    name: str
    loss: Loss
    trial: Trial
    fixed_penalty: float = 0.0
    _values: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def problem_names(self) -> list[str]:
        """The problems that it is judged on."""
        return ["by hand", *self.loss.edges, *PROBES, *SHAPES]

    def value(self, problem: str) -> Any:
        """The student's value for a problem.

        It is NaN for an edge whose values make the function raise, so that the rest is still judged.
        """
        if problem not in self._values:
            try:
                value = returned(self.trial, problem, self.name)
            except Raised:
                if problem not in self.loss.edges or not runs_on_other_values(self.trial, problem):
                    raise
                value = np.nan * self.right(problem)
            W = self.trial.problem(problem)[0]
            self._values[problem] = (
                value - self.fixed_penalty * l2(self.name, W) if self.fixed_penalty else value
            )
        return self._values[problem]

    def right(self, problem: str) -> Any:
        """The solution's value for a problem."""
        return expected(self.trial, problem, self.name)

    def is_wrong(self, problem: str) -> bool:
        """Whether the two values differ by more than the rubric allows."""
        tolerance = self.trial.rubric.tolerance[self.name]
        if problem == "many":  # a sum kept in float32 gains an error from each image
            tolerance *= 25
        return not close(self.value(problem), self.right(problem), tolerance)

    def error(self, problem: str) -> float:
        """The largest error, over the largest expected entry."""
        right = self.right(problem)
        return size(self.value(problem) - right) / (size(right) or 1)
