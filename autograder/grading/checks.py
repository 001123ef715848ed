"""What an assignment declares: a task for each graded function or class, with its checks."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autograder.grading.loading.data import Data
from autograder.results import Picture
from autograder.runner.child.calling import Outcome

if TYPE_CHECKING:
    from autograder.grading.rubric import Rubric
    from autograder.grading.trials.trial import Trial

# Draws the arguments of one call, from a generator and what its task's source loaded.
# It runs only if a check asks for that problem.
Problem = Callable[[np.random.Generator, Any], tuple[Any, ...]]
# Reads an assignment's files or datasets into the value that problems draw on.
Source = Callable[[Data], Any]
# Uses the code under test, and yields a (label, value) pair for each result that is to be compared.
Scenario = Callable[["Trial"], Iterator[tuple[str, Any]]]


class Mistake(NamedTuple):
    """One thing that is wrong: its id for reports and `[costs]` ("" if it has none), and what to say.

    `variables` are the kinds of notebook variable that can be behind it: "array", "count" or "number".
    """

    id: str
    text: str
    variables: tuple[str, ...] = ()


class Wrong(Exception):
    """Fails the check that raises it."""

    def __init__(self, *mistakes: Mistake, evidence: str = "", picture: Picture | None = None) -> None:
        super().__init__(*mistakes)
        self.mistakes, self.evidence, self.picture = mistakes, evidence, picture


class Raised(Wrong):
    """The student's code raised an exception."""

    def __init__(self, outcome: Outcome, *mistakes: Mistake) -> None:
        self.outcome = outcome
        frames = "".join(f"{frame}\n" for frame in outcome.frames)
        super().__init__(*mistakes, evidence=f"{frames}{outcome.error}: {outcome.detail}")


class NotAttempted(Exception):
    """The code is still as it was handed out. The text says how that shows."""


class Undecided(Exception):
    """Leaves a practice check without a verdict. The text says why. A grade always decides."""


@dataclass(frozen=True)
class Check:
    """One scored test of a student's code.

    `judge` is a scenario, or else raises Wrong or returns, perhaps with a remark.

    It runs once all of `needs` pass. In the grade, the solution takes the place of each of its `stand_ins`
    that has failed its own checks. If it is `paired` with them, as a backward pass is with its forward pass,
    one that has right values and only changes an argument is kept.

    A check that is no scenario needs a `probe` to look mistakes up by.
    """

    id: str
    title: str
    judge: Callable[[Trial], Any]
    needs: tuple[str, ...] = ()
    stand_ins: tuple[str, ...] = ()
    probe: Scenario | None = None
    private: bool = False
    paired: bool = False

    @property
    def is_scenario(self) -> bool:
        """Whether it yields values, to be compared with the solution's."""
        return inspect.isgeneratorfunction(self.judge)

    @property
    def scenario(self) -> Scenario | None:
        """What is played on the solution, and on each of its edited versions."""
        return self.judge if self.is_scenario else self.probe


@dataclass(frozen=True)
class Task:
    """A graded function with its checks. `function` may also name a class, or a method of `method_of`."""

    function: str
    checks: Sequence[Check]
    problems: Mapping[str, Problem] = field(default_factory=dict)
    # False if the checks make their own calls from the problems, and never ask for an expected value.
    compared: bool = True
    source: Source | None = None
    # True if the source gives arrays that the warm server should hold, so that no timed call sends them.
    shared: bool = False
    # Rubric keys of the assignment's own, with their defaults.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The costs of mistakes for which the rubric gives none.
    costs: Mapping[str, float] = field(default_factory=dict)
    # The ids of mistakes that these checks name, where the assignment's own files do not spell them.
    mistakes: Collection[str] = ()
    # The problems that came with private checks, and are not handed out.
    private_problems: Collection[str] = ()
    # Given the solution's function and the rubric: functions that answer otherwise, and pass all the same.
    conventions: Callable[[Any, Rubric], Sequence[Any]] = lambda function, rubric: ()
    method_of: str = ""

    def load_source(self, data: Data) -> Any:
        """Load the data that this task's problems get as their second argument."""
        return data.load(self.source) if self.source else None

    def dependencies(self, tasks: Iterable[Task]) -> list[Task]:
        """The other tasks whose verdicts this one's checks need."""
        needs = {id for check in self.checks for id in check.needs}
        stand_ins = {name for check in self.checks for name in check.stand_ins}
        return [
            task
            for task in tasks
            if task.function != self.function
            and (task.function in stand_ins or any(check.id in needs for check in task.checks))
        ]


def method_owners(tasks: Iterable[Task]) -> dict[str, str]:
    """The name of each graded method's class."""
    return {task.function: task.method_of for task in tasks if task.method_of}


def shared_arrays(tasks: Iterable[Task], data: Data) -> tuple[np.ndarray, ...]:
    """The arrays that these tasks share with the warm server, each once."""
    arrays = {id(array): array for task in tasks if task.shared for array in task.load_source(data)}
    return tuple(arrays.values())


def check(
    id: str,
    needs: str | Sequence[str] = (),
    *,
    stand_ins: str | Sequence[str] = (),
    paired: bool = False,
    probe: Scenario | None = None,
) -> Callable[[Callable[[Trial], Any]], Check]:
    """Make a check of a function, whose docstring is the title that students see."""
    if not isinstance(id, str):
        raise TypeError('a check needs an id, as in @check("stack.push")')
    return lambda judge: Check(
        id,
        title=(judge.__doc__ or id).strip().partition("\n")[0],
        judge=judge,
        needs=_names(needs),
        stand_ins=_names(stand_ins),
        paired=paired,
        probe=probe,
    )


def value_of(outcome: Outcome) -> Any:
    """What a call returned. If it raised an exception, that fails the check."""
    if outcome.error:
        raise Raised(outcome)
    return outcome.value


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
