"""What an assignment declares: a task for each graded function, with its problems and checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autograder.grading.data import Data
from autograder.results import Picture

if TYPE_CHECKING:
    from autograder.grading.trial import Trial

# Draws the arguments of one call, from a generator and what its task's source loaded.
# It runs only if a check asks for that problem.
Problem = Callable[[np.random.Generator, Any], tuple[Any, ...]]
# Reads an assignment's files or datasets into the value that problems draw on.
Source = Callable[[Data], Any]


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
    source: Source | None = None
    # True if the source gives arrays that the warm server should hold, so that no timed call sends them.
    shared: bool = False

    def load_source(self, data: Data) -> Any:
        """The second argument of this task's problems."""
        return data.load(self.source) if self.source else None


def shared_arrays(tasks: Iterable[Task], data: Data) -> tuple[np.ndarray, ...]:
    """The arrays that these tasks share with the warm server, each once."""
    arrays = {id(array): array for task in tasks if task.shared for array in task.load_source(data)}
    return tuple(arrays.values())


def check(id: str, needs: tuple[str, ...] = ()) -> Callable[[Callable[[Trial], str | None]], Check]:
    """Make a check of a function, whose docstring is the title that students see."""
    return lambda judge: Check(id, (judge.__doc__ or id).strip(), judge, needs)
