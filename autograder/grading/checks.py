"""What an assignment declares: a task for each graded function, with its problems and checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autograder.cifar10.batch import Images
from autograder.results import Picture

if TYPE_CHECKING:
    from autograder.grading.trial import Trial

# Draws the arguments of one call. It runs only if a check asks for that problem.
Problem = Callable[[np.random.Generator, Images], tuple[Any, ...]]


class Mistake(NamedTuple):
    """An id for reports (or "" if the mistake has no name), and what to tell the student."""

    id: str
    text: str


class Wrong(Exception):
    """Fails the check that raises it."""

    def __init__(self, *mistakes: Mistake, evidence: str = "", picture: Picture | None = None) -> None:
        super().__init__(*mistakes)
        self.mistakes, self.evidence, self.picture = mistakes, evidence, picture


class Undecided(Exception):
    """Leaves a practice check without a verdict. The text says why. A grade always decides."""


@dataclass(frozen=True)
class Check:
    """`judge` raises Wrong or returns, perhaps with a remark. It runs once all of `needs` pass."""

    id: str
    title: str
    judge: Callable[[Trial], str | None]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    function: str
    checks: Sequence[Check]
    problems: Mapping[str, Problem]
    # False if the checks make their own calls from the problems, and never ask for an expected value.
    compared: bool = True


def check(id: str, needs: tuple[str, ...] = ()) -> Callable[[Callable[[Trial], str | None]], Check]:
    """Make a check of a function, whose docstring is the title that students see."""
    return lambda judge: Check(id, (judge.__doc__ or id).strip(), judge, needs)
