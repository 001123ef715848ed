"""A trial: all that a check can do with one student's function or class."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from autograder.grading.checks import Check, Mistake, Raised, Task, Wrong, value_of
from autograder.grading.loading.data import Data, Value
from autograder.grading.rubric import Rubric
from autograder.grading.speed.race import Args, Race
from autograder.grading.trials import rules
from autograder.grading.trials.draws import Draws, ScenarioGenerator
from autograder.grading.trials.handles import Argument, Code, CodeClient
from autograder.grading.trials.play import Play, as_wrong
from autograder.runner.child.calling import Outcome
from autograder.runner.child.forbidden import locate
from autograder.runner.session import Function
from autograder.runner.values import all_leaves

if TYPE_CHECKING:
    from autograder.grading.mistakes.tables import MistakeTable


class Recording(NamedTuple):
    """The serialised cases of mistakes/cases.py, and the `names` that they look up."""

    names: list[str]
    data: bytes


class Key(Protocol):
    """A task's problems and their right answers: drawn for a grade, stored for practice."""

    task: Task
    rubric: Rubric
    data: Data
    seed: int

    @property
    def public(self) -> Key:
        """The key of the practice problems, on which mistakes are looked up."""

    def problem(self, name: str) -> Args:
        """The arguments of a named problem."""

    def expected(self, name: str) -> Any:
        """What the solution returns for a named problem."""

    def played(self, check: Check) -> Play:
        """What the check's scenario gives on the solution."""

    def draws(self, check: Check) -> Draws | None:
        """The random numbers of that play, where they are kept."""

    def tables(self, check: Check) -> Iterable[MistakeTable]:
        """The tables of what the scenario gives on practice problems, with one, two and three mistakes."""

    def cases(self) -> Sequence[Recording]:
        """What the public checks do with the solution, for the search for a faulty line."""

    def edited(self, edits: Sequence[int]) -> Key | None:
        """The same problems, answered by the solution with these mistakes. Practice has no such key."""

    def solution(self) -> Function | None:
        """The code that gives this key's answers, in this process. Practice has none."""


# Measures how many times as fast as the race's baseline the trial's code is.
Timer = Callable[["Trial", Race], float]


def untimed(trial: Trial, race: Race) -> float:
    """A timer that measures nothing, and lets every race be won."""
    return np.inf


@dataclass
class TaskMemory:
    """What the checks of one function share: its calls, and the edits that were found to explain it."""

    outcomes: dict[tuple[int, str], Outcome] = field(default_factory=dict)
    counted: dict[tuple[str, ...], list[Outcome]] = field(default_factory=dict)
    edits: list[tuple[int, ...]] = field(default_factory=list)


@dataclass
class Trial:
    """A check's access to one piece of code: `function` runs it, and `key` has the problems and answers.

    `timer` measures speed. Without one, the rules are passed over. `make_stand_in` gives the solution's
    function of a name, which only the grade can. `in_place` are the arguments that the solution changes,
    where that is known.
    """

    function: Function
    key: Key
    timer: Timer | None = None
    make_stand_in: Callable[[str], Callable[..., Any]] | None = None
    check: Check = field(default_factory=lambda: Check("", "", print))
    in_place: Collection[Argument] | None = None
    history: TaskMemory = field(default_factory=TaskMemory)
    source: Callable[[], str] = str  # the text of the code and its helpers, without comments and spacing

    def begin(self, check: Check, in_place: Collection[Argument] | None = None) -> Trial:
        """A trial of the same code for a check, from its start."""
        return replace(self, check=check, in_place=in_place)

    @property
    def public(self) -> Trial:
        """A trial of the same code on the practice problems."""
        return replace(self, key=self.key.public, timer=None, make_stand_in=None)

    @property
    def applies_rules(self) -> bool:
        """Whether the rules are enforced: not on the solution, nor on code that is being diagnosed."""
        return self.timer is not None

    @property
    def is_on_solution(self) -> bool:
        """Whether a scenario is played on the solution itself: the play that finds out `in_place`."""
        return self.in_place is None

    @property
    def rubric(self) -> Rubric:
        """The assignment's rubric, whose `settings` are the keys of its own."""
        return self.key.rubric

    def file(self, name: str) -> Path:
        """The path of a file in the assignment's folder."""
        return self.key.data.file(name)

    def load(self, source: Callable[[Data], Value]) -> Value:
        """What `source(data)` returns. It is loaded once for all students, so leave it unchanged."""
        return self.key.data.load(source)

    # Scenarios

    @cached_property
    def code(self) -> Any:
        """The student's names, or the solution's: `trial.code.Stack()`."""
        return Code(self.client)

    @cached_property
    def rng(self) -> ScenarioGenerator:
        """A NumPy generator that gives the student's code and the solution the same numbers."""
        return ScenarioGenerator(self.key.seed, self.check.id, self.key.draws(self.check))

    @cached_property
    def client(self) -> CodeClient:
        """The sender and log of this check's calls."""
        return CodeClient(self.function, self.in_place)

    @cached_property
    def play(self) -> Play:
        """The record of what this check has yielded, and of the rules that were broken."""
        return Play()

    @contextmanager
    def edge(self, id: str, text: str) -> Iterator[None]:
        """Name the mistake of code that is right elsewhere, but differs or raises in this block."""
        self._start_part()
        self.play.edges[self.play.part] = Mistake(id, text)
        try:
            yield
        except Exception as error:
            if self.is_on_solution:
                raise
            self.play.stop(as_wrong(error, self.client), self.client)
        self._start_part()

    def error(self, function: Callable[..., Any], *args: Any, **named: Any) -> str | None:
        """The name of the exception that a call raises, or None if it returns.

        A subclass of an exception that the solution raises in this check goes by that one's name.
        """
        try:
            function(*args, **named)
        except Raised as raised:
            if raised.outcome.error in ("NotImplementedError", "MemoryError"):
                raise
            names, expected = [raised.outcome.error, *raised.outcome.error_bases], self._expected_texts()
            return next((name for name in names if name in expected), names[0])
        return None

    # Rules. A broken one fails the check, which still runs to its end.

    def unchanged(self, *parameters: str) -> None:
        """No call so far may have changed an argument in place, or one of those that are named."""
        self.play.watched.update(parameters)
        if not self.client.calls:
            self.play.has_early_unchanged = True
        with self._rule():
            if self.applies_rules:
                rules.unchanged(self.client, parameters)

    def no_autograd(self) -> None:
        """No call so far may have had PyTorch differentiate something."""
        with self._rule():
            if self.applies_rules:
                rules.no_autograd(self.client)

    def forbid(self, *names: str) -> None:
        """From here on, the student's code may not call these, such as "numpy.linalg.norm" or "sorted"."""
        for name in names:
            getattr(*locate(name))  # raises if the author has misspelt it
        self.play.forbidden_from = len(self.client.calls)
        if self.applies_rules:
            self.client.forbidden += names

    def loops(self, depth: int, run: Callable[[int], Any]) -> None:
        """What `run(n)` calls must have exactly this many Python loops over n, one inside the other."""
        self.play.forbidden_from = None  # it covers these calls
        with self._rule():
            if self.applies_rules:
                rules.loops(self.client, depth, run)

    def faster(self, fast: rules.Use, *, than: rules.Use, on: Callable[[np.random.Generator], Args]) -> None:
        """The student's `fast` must beat the solution's `than` by the rubric's factor, on `on(rng)`."""
        with self._rule():
            if self.applies_rules:
                rules.faster(self, fast, than, on)

    def speedup(self, race: Race) -> float:
        """How many times as fast as its baseline the student's code is."""
        return (self.timer or untimed)(self, race)

    # Problems

    def problem(self, name: str) -> Args:
        """The arguments of a named problem."""
        return self.key.problem(name)

    def expected(self, name: str) -> Any:
        """What the solution returns for a problem."""
        return self.key.expected(name)

    def prepare(self, names: Sequence[str]) -> None:
        """Run several problems in one exchange, which is quicker than one at a time."""
        keys = [(self.key.seed, name) for name in names]
        if keys := [key for key in keys if key not in self.history.outcomes]:
            outcomes = self.function.call([self.problem(name) for _, name in keys])
            self.history.outcomes.update(zip(keys, outcomes, strict=True))

    def outcome(self, name: str) -> Outcome:
        """All that the function did with a problem. Checks share the one call."""
        self.prepare([name])
        return self.history.outcomes[self.key.seed, name]

    def counted(self, *names: str) -> list[Outcome]:
        """The outcomes of further calls on these problems, in which the executed lines are counted."""
        if names not in self.history.counted:
            self.history.counted[names] = self.function.call([self.problem(name) for name in names], "count")
        return self.history.counted[names]

    def answer(self, name: str) -> Any:
        """What the function returns for a problem. An exception fails the check."""
        return value_of(self.outcome(name))

    def call(self, *args: Any) -> Any:
        """What the function returns for other arguments, among which may be functions of the check's."""
        return value_of(self.function.call([args])[0])

    def record(self, script: tuple[np.ndarray, ...], *args: Any) -> tuple[Any, list[np.ndarray]] | None:
        """Like `call` with a stand-in first, but in one exchange: see runner/child/recording.py.

        Gives the value, and a stack of the stand-in's arguments for each of its parameters. None means that
        the function raised or did not keep to the script, and only `call` can tell which.
        """
        match self.function.call([(script, *args)], "record")[0].value:
            case (value, list(stacks)) if all(isinstance(stack, np.ndarray) for stack in stacks):
                return value, stacks
        return None

    def _expected_texts(self) -> set[str]:
        """The texts that the scenario yields on the solution, unless this is that play."""
        if not self.check.is_scenario or self.is_on_solution:
            return set()
        values = [value for _, value in self.key.public.played(self.check).values.values()]
        return {leaf for leaf in all_leaves(values) if isinstance(leaf, str)}

    @contextmanager
    def _rule(self) -> Iterator[None]:
        """Run a rule as a part of its own, and record its failure instead of raising it.

        What it draws then changes no later number, which matters since the solution passes it over.
        """
        self._start_part()
        try:
            yield
        except Wrong as wrong:
            self.play.broken.append(wrong)
        self._start_part()

    def _start_part(self) -> None:
        self.play.start_part(self.client)
        self.rng.start_part(self.play.part)
