"""An audit, from the solution's edits to those that are wrong and keep full marks."""

from __future__ import annotations

import multiprocessing
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile, zip_longest
from typing import NamedTuple, TypeVar
from zlib import crc32

from threadpoolctl import threadpool_limits

from autograder.audit.behaviour import Behaviour, Difference, Observer, private_parts
from autograder.audit.isolation import cpu_time, isolated
from autograder.audit.mutants import Mutant, Solution
from autograder.audit.scoring import MutantJudge
from autograder.audit.scripts import Recorder, Script, script_text
from autograder.audit.variation import has_empty, negative_arguments, size, variations
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.checks import NotAttempted, Wrong
from autograder.grading.loading.authored import describe_fault, working_in
from autograder.outputs.terminal import progress

T = TypeVar("T")

MIN_TOLERANCE = 1e-4
SLOWER = 10  # an edited solution is ended once it has taken this many times as long as the solution
MIN_SECONDS = 0.3


@dataclass(frozen=True)
class Effort:
    """How thorough an audit is.

    It tries `edits` edits (None for all) on `seeds` seeds, with `inputs` further inputs for each task. No
    further edit is tried after `seconds`.
    """

    edits: int | None
    seeds: int
    inputs: int
    seconds: float = float("inf")


FULL = Effort(edits=None, seeds=3, inputs=200)
QUICK = Effort(edits=60, seeds=1, inputs=25, seconds=5)


@dataclass(frozen=True)
class Survivor:
    """An edit that keeps full marks, and how it differs from the solution. A lucky one fails on a seed."""

    mutant: Mutant
    is_lucky: bool
    difference: Difference | None

    @property
    def is_wrong(self) -> bool:
        """Whether it differs from the solution in a way that matters."""
        return self.difference is not None and not self.difference.allowed


@dataclass(frozen=True)
class Findings:
    """How many edits were `tried`, and on how many `inputs` the survivors were compared with the solution.

    `uncalled` are the public methods of graded classes that no check runs.
    """

    tried: int
    inputs: int
    survivors: Sequence[Survivor]
    uncalled: Sequence[str]


class _Input(NamedTuple):
    """A script, what the solution does with it, and how long that takes."""

    script: Script
    behaviour: Behaviour
    seconds: float
    has_new_signs: bool = False


def can_audit() -> bool:
    """Whether audits work on this system."""
    return sys.platform == "linux"


def audit(assignment: Assignment, effort: Effort = FULL) -> Findings:
    """Find the small edits of the solution that keep full marks. Raises UsageError if it does not pass."""
    with working_in(assignment.folder), threadpool_limits(1):
        return _Audit(assignment, effort).run()


class _Audit:
    """One audit. What it works out before a fork, the workers inherit."""

    def __init__(self, assignment: Assignment, effort: Effort) -> None:
        self._assignment, self._effort = assignment, effort
        self._solution = Solution(assignment)
        self._scorer = MutantJudge(assignment, range(1, effort.seeds + 1))
        scripts = {task.function: self._record(task.function) for task in assignment.tasks}
        right = partial(self._scorer.local, self._solution.names)
        self._observer = Observer(
            right,
            file=str(assignment.reference_file),
            tolerance=max([MIN_TOLERANCE, *(2 * each for each in assignment.rubric.tolerance.values())]),
            private={part for each in scripts.values() for part in private_parts(each, right)},
        )
        seconds = assignment.rubric.limits.wall_seconds
        self._own = {task: self._observed(each, seconds) for task, each in scripts.items()}

    def run(self) -> Findings:
        """Score the edits, and compare those that pass with the solution on varied inputs."""
        mutants = self._solution.mutants()
        scored = self._scored(_sample(mutants, self._effort.edits))
        passing = {mutant: seed for mutant, seed in scored if seed is not None}
        inputs = [each for own in self._own.values() for each in own]
        for task in dict.fromkeys(task for mutant in passing for task in self._tasks(mutant)):
            inputs += self._varied(self._own[task])
        differences = self._differences(list(passing), inputs)
        survivors = [
            Survivor(mutant, is_lucky=seed != self._scorer.seeds[0], difference=difference)
            for (mutant, seed), difference in zip(passing.items(), differences, strict=True)
        ]
        return Findings(tried=len(scored), inputs=len(inputs), survivors=survivors, uncalled=self._uncalled())

    def _record(self, task: str) -> list[Script]:
        """The scripts of a task's checks on the first seed. The other seeds are run to fill in their keys."""
        scripts: list[Script] = []
        for seed in self._scorer.seeds:
            recorder = Recorder(self._scorer.local(self._solution.names, task), task)
            try:
                for _ in self._scorer.checks(task, seed, recorder):
                    if seed == self._scorer.seeds[0]:
                        scripts += recorder.take()
            except Exception as error:
                is_verdict = isinstance(error, Wrong | NotAttempted)
                cause = "" if is_verdict else f": {describe_fault(error, self._assignment.root)}"
                raise UsageError(
                    f"{self._assignment.reference_file} does not pass its own checks of {task}{cause}. "
                    "`autograder release` says more"
                ) from None
        return scripts

    def _tasks(self, mutant: Mutant) -> list[str]:
        """The tasks whose checks run the edited function. If none seems to, loading the solution may."""
        return self._callers.get(mutant.edit.function) or list(self._own)

    @cached_property
    def _callers(self) -> dict[str, list[str]]:
        """For each function that a check runs, the tasks of such checks, with its own first."""
        callers: dict[str, list[str]] = {}
        for task, own in self._own.items():
            for function in {function for each in own for function in each.behaviour.functions}:
                tasks = callers.setdefault(function, [])
                tasks.insert(0 if function.partition(".")[0] == task else len(tasks), task)
        return callers

    def _scored(self, mutants: Sequence[Mutant]) -> list[tuple[Mutant, int | None]]:
        """Each mutant with the seed on which it keeps full marks, or with None."""

        def score(text: str, tasks: Sequence[str]) -> int | None:
            return self._scorer.passing_seed(self._solution.run(text), tasks)

        control = partial(score, self._solution.text, list(self._own))
        seconds = MIN_SECONDS + SLOWER * cpu_time(control)
        # Without this, a solution that cannot run in a worker would seem perfectly checked.
        ((_, seed),) = isolated(lambda job: job(), [control], seconds)
        if seed is None:
            raise UsageError(
                f"{self._assignment.reference_file} cannot be audited: it fails where it may not start "
                "programs, use the network, or write files but temporary ones"
            )
        end = time.monotonic() + self._effort.seconds
        scored = isolated(lambda mutant: score(mutant.text, self._tasks(mutant)), mutants, seconds)
        scored = self._progress(scored, len(mutants), "Marking edits")
        return list(takewhile(lambda _: time.monotonic() < end, scored))

    def _observed(self, scripts: Iterable[Script], seconds: float) -> list[_Input]:
        """The scripts on which the solution runs cleanly and in time, with what it does."""

        def observe(script: Script) -> tuple[Behaviour | None, float]:
            start = time.process_time()
            return self._observer.behaviour(script), time.process_time() - start

        observed = isolated(observe, list(scripts), seconds)
        return [_Input(script, found[0], found[1]) for script, found in observed if found and found[0]]

    def _varied(self, own: Sequence[_Input]) -> list[_Input]:
        """Further inputs like these. An empty argument counts only if the solution has code for that case."""
        if not own:
            return []
        reached = {instruction for each in own for instruction in each.behaviour.instructions}
        signed = {argument for each in own for argument in negative_arguments(each.script)}
        scripts = variations([each.script for each in own], self._solution, self._effort.inputs)
        return [
            each._replace(has_new_signs=not negative_arguments(each.script) <= signed)
            for each in self._observed(scripts, MIN_SECONDS + SLOWER * max(each.seconds for each in own))
            if not has_empty(each.script) or not each.behaviour.instructions <= reached
        ]

    def _differences(
        self, mutants: Sequence[Mutant], inputs: Sequence[_Input]
    ) -> Iterator[Difference | None]:
        """How each mutant differs from the solution, on the smallest input that shows it."""
        inputs = sorted(inputs, key=lambda each: size(each.script))
        reached = multiprocessing.RawArray("i", len(mutants))  # says at which input a worker has died

        def compare(number: int) -> list[Difference]:
            mutant, function, allowed = mutants[number], mutants[number].edit.function, []
            names = self._solution.run(mutant.text)
            for position, each in enumerate(inputs):
                if function in self._callers and function not in each.behaviour.functions:
                    continue
                reached[number] = position
                if found := self._observer.difference(each.script, each.behaviour, self._scorer.local(names)):
                    # An added `abs` shows on any rate, count or distance that has been made negative.
                    if not found.allowed and not (each.has_new_signs and mutant.adds_abs):
                        return [found]
                    allowed.append(replace(found, allowed=True))
            return allowed[:1]

        seconds = 1 + SLOWER * sum(each.seconds for each in inputs)
        compared = isolated(compare, range(len(mutants)), seconds)
        for number, found in self._progress(compared, len(mutants), "Comparing survivors"):
            if found is None:
                example = script_text(inputs[reached[number]].script)
                yield Difference(f"{example}\nedited:   hangs or crashes", allowed=False)
            else:
                yield found[0] if found else None

    def _uncalled(self) -> list[str]:
        """The public methods of graded classes that no check runs."""
        methods = (name.partition(".") for name in self._solution.functions if name not in self._callers)
        return [
            f"{owner}.{method}"
            for owner, _, method in methods
            if owner in self._own and method and (not method.startswith("_") or method.endswith("__"))
        ]

    def _progress(self, items: Iterator[T], total: int, label: str) -> Iterator[T]:
        return progress(items, total, label) if self._effort.edits is None else items


def _sample(mutants: list[Mutant], count: int | None) -> list[Mutant]:
    """At most `count`: from each function in turn, and its likeliest mistakes first."""
    functions: dict[str, list[Mutant]] = {}
    for mutant in sorted(mutants, key=lambda mutant: (mutant.edit.cost, crc32(mutant.edit.text.encode()))):
        functions.setdefault(mutant.edit.function, []).append(mutant)
    return [mutant for turn in zip_longest(*functions.values()) for mutant in turn if mutant][:count]
