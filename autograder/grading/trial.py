"""A trial: all that a check can do with one student's function."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from autograder.grading.checks import Mistake, Problem, Task, Wrong
from autograder.grading.data import Data, Value
from autograder.grading.rubric import Rubric
from autograder.runner.calling import Outcome
from autograder.runner.session import Function
from autograder.runner.values import fresh

Args = tuple[Any, ...]


class Key(Protocol):
    """A task's problems and their right answers: drawn for a grade, stored for practice."""

    def problem(self, name: str) -> Args: ...

    def expected(self, name: str) -> Any: ...


@dataclass
class DrawnKey:
    task: Task
    reference: Callable[..., Any]
    data: Data
    seed: int
    # Tasks that have the same problems may share this, and each is then drawn once.
    drawn: dict[tuple[int, str, int, int], Args] = field(default_factory=dict)
    _expected: dict[str, Any] = field(default_factory=dict)

    def problem(self, name: str) -> Args:
        draw = self.task.problems[name]
        key = self.seed, name, id(draw), id(self.task.source)
        if key not in self.drawn:
            # Problems that differ only after a "+" share their random numbers.
            rng = np.random.default_rng([self.seed, zlib.crc32(name.partition("+")[0].encode())])
            self.drawn[key] = draw(rng, self.task.load_source(self.data))
        return self.drawn[key]

    def expected(self, name: str) -> Any:
        if name not in self._expected:
            self._expected[name] = self.reference(*fresh(self.problem(name)))
        return self._expected[name]


@dataclass(frozen=True)
class Race:
    """Time the function against the slow function `baseline`, on problems from `draw`.

    Practice has no reference. It asks `yardstick` for the least that `baseline` would take here, in seconds,
    and `expect` for the right result, as far as the student's function on smaller problems tells it.
    """

    baseline: str
    draw: Problem
    agrees: Callable[[Args, Any, Any], bool]  # of the arguments, what was returned and what is expected
    yardstick: Callable[[Args], float] | None = None
    expect: Callable[[Args], Any] | None = None


@dataclass(frozen=True)
class Speedup:
    """How many times as fast as the baseline a function is."""

    ratio: float


class Raised(Wrong):
    """The student's function raised an exception."""

    def __init__(self, outcome: Outcome, *mistakes: Mistake) -> None:
        self.outcome = outcome
        frames = "".join(f"{frame}\n" for frame in outcome.frames)
        super().__init__(*mistakes, evidence=f"{frames}{outcome.error}: {outcome.detail}")


@dataclass
class Trial:
    function: Function
    key: Key
    rubric: Rubric
    speedup: Callable[[Race], Speedup]
    data: Data
    _outcomes: dict[str, Outcome] = field(default_factory=dict)
    _counted: dict[tuple[str, ...], list[Outcome]] = field(default_factory=dict)

    def file(self, name: str) -> Path:
        """The path of a file in the assignment's folder."""
        return self.data.file(name)

    def load(self, source: Callable[[Data], Value]) -> Value:
        """What `source(data)` returns. All checks and students share it, so leave it unchanged."""
        return self.data.load(source)

    def problem(self, name: str) -> Args:
        return self.key.problem(name)

    def expected(self, name: str) -> Any:
        """What the reference returns for a problem."""
        return self.key.expected(name)

    def prepare(self, names: Sequence[str]) -> None:
        """Run several problems in one exchange, which is quicker than one at a time."""
        names = [name for name in names if name not in self._outcomes]
        if names:
            outcomes = self.function.call([self.problem(name) for name in names])
            self._outcomes.update(zip(names, outcomes, strict=True))

    def outcome(self, name: str) -> Outcome:
        """All that the function did with a problem. Checks share the one call."""
        self.prepare([name])
        return self._outcomes[name]

    def counted(self, *names: str) -> list[Outcome]:
        """The outcomes of further calls on these problems, in which the executed lines are counted."""
        if names not in self._counted:
            self._counted[names] = self.function.call([self.problem(name) for name in names], "count")
        return self._counted[names]

    def answer(self, name: str) -> Any:
        """What the function returns for a problem. An exception fails the check."""
        return value_of(self.outcome(name))

    def call(self, *args: Any) -> Any:
        """What it returns for other arguments, which may be functions that stay with the grader."""
        return value_of(self.function.call([args])[0])

    def record(self, script: tuple[np.ndarray, ...], *args: Any) -> tuple[Any, list[np.ndarray]] | None:
        """Like `call` with a stand-in first, but in one exchange: see runner/recording.py.

        Gives the value, and a stack of the stand-in's arguments for each of its parameters. None means that
        the function raised or did not keep to the script, and only `call` can tell which.
        """
        match self.function.call([(script, *args)], "record")[0].value:
            case (value, list(stacks)) if all(isinstance(stack, np.ndarray) for stack in stacks):
                return value, stacks
        return None


def value_of(outcome: Outcome) -> Any:
    if outcome.error:
        raise Raised(outcome)
    return outcome.value
