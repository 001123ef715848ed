"""Finds out which files and datasets an assignment's checks read, by running the checks on the solution."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, shared_arrays
from autograder.grading.loading.authored import working_in
from autograder.grading.loading.data import Data
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.speed.race import Race
from autograder.grading.trials.keys import AuthorError, DrawnKey
from autograder.grading.trials.play import play
from autograder.grading.trials.trial import Trial


def find_usage(assignment: Assignment, *, private: bool) -> Data:
    """Record which files and datasets the public checks read, or with `private` all checks.

    A check that fails here counts for what it has read by then. `release` and the grade report such faults.
    """
    catalogue = Catalogue(assignment)
    with working_in(assignment.folder):
        for task in assignment.tasks:
            key = catalogue.public_key(task)
            checks = [check for check in task.checks if private or not check.private]
            problems = [name for name in task.problems if private or name not in task.private_problems]
            steps: list[Callable[[], object]] = [
                *(partial(key.problem, name) for name in problems),
                *(partial(_run_on_solution, check, key) for check in checks),
                partial(shared_arrays, [task] if checks else [], catalogue.data),
            ]
            for step in steps:
                with suppress(AuthorError), key.authored():
                    step()
    return catalogue.data


def _run_on_solution(check: Check, key: DrawnKey) -> None:
    trial = Trial(key.solution(), key, timer=_draw_only)
    if check.scenario:
        play(trial.begin(check))
    if not check.is_scenario:
        check.judge(trial.begin(check))


def _draw_only(trial: Trial, race: Race) -> float:
    """A timer that only draws the race's problem, since that may read data."""
    race.draw(np.random.default_rng(0))
    return math.inf
