"""What a check asks for when it has a function timed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.grading.checks import value_of
from autograder.runner.session import Function

MIN_ROUNDS, MAX_ROUNDS = 3, 15  # of a race whose result is not clear at once

Args = tuple[Any, ...]
# Runs some code on arguments, and gives the seconds that it took with its result.
Timed = Callable[[Function, Args], tuple[float, Any]]


def timed(function: Function, args: Args) -> tuple[float, Any]:
    """Time one call of the function that is being judged."""
    start = function.clock()
    (outcome,) = function.call([args], "time")
    return max(function.clock() - start, 1e-9), value_of(outcome)


@dataclass(frozen=True)
class BaselineEstimate:
    """What practice times against, since it has no solution.

    `seconds` is the least that the solution's slow version would take here, and `expect` the right result,
    as far as the student's function on smaller problems tells it.
    """

    name: str
    seconds: Callable[[Args], float]
    expect: Callable[[Args], Any]


@dataclass(frozen=True)
class Race:
    """A comparison of speed: the student's code, run by `fast`, against the solution's `baseline`, by `slow`.

    `draw` gives new arguments for each round. `agrees` takes them, what was returned and what is expected.
    """

    baseline: str
    draw: Callable[[np.random.Generator], Args]
    agrees: Callable[[Args, Any, Any], bool]
    fast: Timed = timed
    slow: Timed = timed
    estimate: BaselineEstimate | None = None
