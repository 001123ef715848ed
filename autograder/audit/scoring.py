"""Finds out whether a version of the solution keeps full marks, by the grade's own checks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Mistake, Raised, Wrong
from autograder.grading.judge import run_check
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.speed.race import Args, Race
from autograder.grading.trials.trial import Trial
from autograder.runner.child.host import LocalFunction
from autograder.runner.session import Function


class MutantJudge:
    """Runs the checks on some seeds, until one fails. Use it inside `working_in(assignment.folder)`."""

    def __init__(self, assignment: Assignment, seeds: range) -> None:
        self.seeds = seeds
        catalogue = Catalogue(assignment)
        catalogue.edits = []  # naming a mistake takes time, and changes no verdict
        self._place, self._timer = cache(catalogue.place), _ResultOnlyTimer()
        self._arrays = catalogue.arrays
        self._keys = {
            (task.function, seed): catalogue.key(task, seed) for task in assignment.tasks for seed in seeds
        }

    def local(self, names: dict[str, Any], function: str = "") -> LocalFunction:
        """The code that defines these names, ready to be called."""
        return LocalFunction(names, names.get(function), self._arrays, self._place)

    def checks(self, function: str, seed: int, code: Function) -> Iterator[Check]:
        """Run the checks of one graded function. Yield each once it has passed, or else raise."""
        trial = Trial(code, self._keys[function, seed], self._timer)
        for check in trial.key.task.checks:
            run_check(check, trial)
            yield check

    def passing_seed(self, names: dict[str, Any], functions: Sequence[str]) -> int | None:
        """The first seed on which the code passes all checks of these functions, if there is one."""
        for seed in self.seeds:
            try:
                for function in functions:
                    list(self.checks(function, seed, self.local(names, function)))
            except Raised:
                return None  # most edits end so, and hardly any by chance
            except Exception:  # whatever stops a check would stop full marks
                continue
            return seed
        return None


class _ResultOnlyTimer:
    """A timer that judges what a race returns, and not how long it takes."""

    def __init__(self) -> None:
        self._problems: dict[tuple[str, int], tuple[Args, Any]] = {}

    def __call__(self, trial: Trial, race: Race) -> float:
        which = trial.check.id, trial.play.part
        if which not in self._problems:
            args, solution = race.draw(np.random.default_rng(0)), trial.key.solution()
            assert solution
            self._problems[which] = args, race.fast(solution, args)[1]
        args, expected = self._problems[which]
        if not race.agrees(args, race.fast(trial.function, args)[1], expected):
            raise Wrong(Mistake("wrong-when-timed", "The result is wrong on the input that is timed."))
        return math.inf
