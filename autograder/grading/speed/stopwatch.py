"""Times a student's function against the reference, by the grader's clock.

Noise only ever adds time, so each side keeps its best. A clear result takes one call; one near
the threshold is measured again, in turns, so that both sides meet the same load.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograder.errors import GraderError
from autograder.grading.assignment import Assignment
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.speed.close_calls import CloseCalls
from autograder.grading.speed.confined_reference import ConfinedReference
from autograder.grading.speed.race import MAX_ROUNDS, MIN_ROUNDS, Args, Race
from autograder.grading.trials.trial import Trial
from autograder.runner.session import Stopped

CLEAR = 1.5  # how far from the threshold a ratio has to be for the measuring to end early


class Stopwatch:
    """Times races for the grade. A run's submissions share the problems and the reference's best time."""

    def __init__(self, assignment: Assignment, reference: ConfinedReference, close_calls: CloseCalls) -> None:
        self._assignment, self._close_calls = assignment, close_calls
        # The reference runs in a child of its own, so that it is timed exactly as students are.
        self._reference = reference
        # Not from the submission's seed, which its author can compute: nothing can be worked out ahead.
        self._rng = np.random.default_rng()
        self._problems: dict[tuple[Any, int], tuple[Args, Any]] = {}
        self._baselines: dict[Any, float] = {}

    def speedup(self, trial: Trial, race: Race) -> float:
        """How many times as fast as the race's baseline the trial's code is."""
        threshold, name = self._assignment.rubric.min_speedup, _race_id(trial)
        if name not in self._baselines:
            self._baselines[name] = min(self._baseline(trial, race, round) for round in range(MIN_ROUNDS))
        best, baseline = math.inf, 0.0
        for round in range(MAX_ROUNDS):
            args, expected = self._problem(trial, race, round)
            seconds, value = race.fast(trial.function, args)
            if not race.agrees(args, value, expected):
                raise Wrong(
                    Mistake("wrong-when-timed", "Your results were wrong on the large input that is timed.")
                )
            best = min(best, seconds)
            best_baseline = self._baselines[name]
            if best_baseline / best >= threshold * CLEAR:
                return best_baseline / best
            if round:  # a first call also pays for touching new memory
                baseline = min(baseline or math.inf, self._baseline(trial, race, round))
                self._baselines[name] = min(best_baseline, baseline)
            ratio = baseline / best
            if round >= MIN_ROUNDS - 1 and not threshold / CLEAR < ratio < threshold * 1.1:
                break
        if not threshold / CLEAR < ratio < threshold * CLEAR:
            return ratio
        solution = self._assignment.solution.read_text("utf-8-sig")
        return self._close_calls.settle(repr([name, solution, trial.source()]), ratio)

    def _problem(self, trial: Trial, race: Race, round: int) -> tuple[Args, Any]:
        """The arguments and the expected result of one round, which are drawn once."""
        if (key := (_race_id(trial), round)) not in self._problems:
            solution, args = trial.key.solution(), race.draw(self._rng)
            assert solution
            with _as_grader_error(trial.key.task.function):
                self._problems[key] = args, race.fast(solution, args)[1]
        return self._problems[key]

    def _baseline(self, trial: Trial, race: Race, round: int) -> float:
        """The seconds that the reference takes on one round's problem."""
        args, _ = self._problem(trial, race, round)
        with _as_grader_error(race.baseline):
            return race.slow(self._reference.pick(race.baseline), args)[0]


def _race_id(trial: Trial) -> tuple[str, int]:
    """The check and the part of it that a race is in: one check may have several."""
    return trial.check.id, trial.play.part


@contextmanager
def _as_grader_error(name: str) -> Iterator[None]:
    """Turn a failure of the reference into a GraderError."""
    try:
        yield
    except (Wrong, Stopped):
        # Its traceback would show reference code.
        raise GraderError(f"the reference {name} failed, or passed a limit, when timed") from None
