"""Times a student's function against the reference, by the grader's clock.

Noise only ever adds time, so each side keeps its best. A clear result takes one call; one near
the threshold is measured again, in turns, so that both sides meet the same load.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograder.errors import GraderError
from autograder.grading.assignment import Assignment
from autograder.grading.checks import Mistake, Task, Wrong
from autograder.grading.data import Data
from autograder.grading.timed_reference import TimedReference
from autograder.grading.trial import Args, Race, Speedup, value_of
from autograder.runner.processes import Runner
from autograder.runner.session import Function, Stopped

CLEAR = 1.5  # how far from the threshold a ratio has to be for the measuring to end early
MIN_ROUNDS, MAX_ROUNDS = 3, 15


def timed(function: Function, args: Args) -> tuple[float, Any]:
    start = function.clock()
    (outcome,) = function.call([args], "time")
    return max(function.clock() - start, 1e-9), value_of(outcome)


class Stopwatch:
    """Keeps what the submissions of one run can share: the problems, and the reference's time."""

    def __init__(self, assignment: Assignment, runner: Runner, data: Data) -> None:
        self._assignment, self._data = assignment, data
        # The reference runs in a child of its own, so that it is timed exactly as students are.
        self._reference = TimedReference(assignment, runner)
        # Not from the submission's seed, which its author can compute: nothing can be worked out ahead.
        self._rng = np.random.default_rng()
        self._problems: dict[tuple[str, int], tuple[Args, Any]] = {}
        self._baselines: dict[str, float] = {}

    def speedup(self, task: Task, student: Function, race: Race) -> Speedup:
        threshold = self._assignment.rubric.min_speedup
        if race.baseline not in self._baselines:
            self._baselines[race.baseline] = min(
                self._baseline(task, race, round) for round in range(MIN_ROUNDS)
            )
        best, baseline = math.inf, 0.0
        for round in range(MAX_ROUNDS):
            args, expected = self._problem(task, race, round)
            seconds, value = timed(student, args)
            if not race.agrees(args, value, expected):
                raise Wrong(
                    Mistake("wrong-when-timed", "Your results were wrong on the large batch that is timed.")
                )
            best = min(best, seconds)
            quiet = self._baselines[race.baseline]
            if quiet / best >= threshold * CLEAR:
                return Speedup(quiet / best)
            if round:  # a first call also pays for touching new memory
                baseline = min(baseline or math.inf, self._baseline(task, race, round))
                self._baselines[race.baseline] = min(quiet, baseline)
            ratio = baseline / best
            if round >= MIN_ROUNDS - 1 and not threshold / CLEAR < ratio < threshold * 1.1:
                break
        return Speedup(ratio)

    def close(self) -> None:
        self._reference.close()

    def _problem(self, task: Task, race: Race, round: int) -> tuple[Args, Any]:
        name = task.function
        if (name, round) not in self._problems:
            args = race.draw(self._rng, task.load_source(self._data))
            self._problems[name, round] = args, self._assignment.reference[name](*args)
        return self._problems[name, round]

    def _baseline(self, task: Task, race: Race, round: int) -> float:
        try:
            return timed(self._reference.pick(race.baseline), self._problem(task, race, round)[0])[0]
        except (Wrong, Stopped):
            # Its traceback would show reference code.
            raise GraderError(
                f"the reference {race.baseline} failed, or passed a limit, when timed"
            ) from None
