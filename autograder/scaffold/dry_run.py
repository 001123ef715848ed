"""Plays the text of a check on the solution, to find out whether it is worth writing down."""

from __future__ import annotations

import io
import pickle
import random
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sized
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Task
from autograder.grading.loading.authored import running_as
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.trials.keys import AuthorError
from autograder.grading.trials.play import Play
from autograder.runner import wire
from autograder.runner.values import all_leaves, map_leaves

# An input on which the solution fails only now and then would leave some student without a score.
MIN_SEEDS, MAX_SEEDS = 12, 300
REPEATS = 4  # the seeds that are played twice
ENOUGH_SECONDS = 0.3
MAX_SECONDS = 20  # for all the guesses at one name


@dataclass(frozen=True)
class DryRun:
    """What a check yields on the solution, over many seeds.

    It `has_values` if any is other than None. Some label `varies` from seed to seed, and `varies_within` if
    it does so within the play of each seed too. It `is_blank` if all is zero or empty. It `is_repeatable` if
    a seed always gives the same, and it `is_random` if not, or if it draws from a global random stream.
    """

    has_values: bool
    varies: bool
    varies_within: bool
    changes_arguments: bool
    is_blank: bool
    is_repeatable: bool
    is_random: bool


class DryRunner:
    """Runs draft checks of one graded name on the solution, for MAX_SECONDS in all."""

    def __init__(self, assignment: Assignment, name: str) -> None:
        self._assignment, self._name = assignment, name
        self._catalogue = Catalogue(assignment)
        self._deadline = time.process_time() + MAX_SECONDS

    def play(self, source: str) -> DryRun | None:
        """Run the check in `source`. Returns None unless it yields plain values without NaN."""
        if time.process_time() > self._deadline:
            return None
        # Advance the streams, or a solution that seeds them could leave them as they were.
        random.random()
        np.random.random()
        folder, streams = self._assignment.folder, _stream_states()
        with (
            running_as(folder / "checks" / "__init__.py", folder) as run,
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                (check,) = [value for value in run(source).values() if isinstance(value, Check)]
                plays = list(self._plays(check))
            except (AuthorError, SyntaxError):
                return None
        has_drawn = any(state != _stream_states().get(name) for name, state in streams.items())
        if not all(_is_sound(value) for play in plays for _, value in play.values.values()):
            return None
        seen: list[dict[str, set[bytes]]] = [defaultdict(set) for _ in plays]
        for play, values in zip(plays, seen, strict=True):
            for label, value in play.values.values():
                values[label].add(wire.dumps(map_leaves(_unsigned_zero, value)))
        is_repeatable = seen[:REPEATS] == seen[REPEATS : 2 * REPEATS]
        return DryRun(
            has_values=any(value is not None for _, value in plays[0].values.values()),
            varies=any(values != seen[0] for values in seen),
            varies_within=all(any(len(each) > 1 for each in values.values()) for values in seen[:MIN_SEEDS]),
            changes_arguments=bool(plays[0].in_place),
            is_blank=all(_is_blank(value) for play in plays for _, value in play.values.values()),
            is_repeatable=is_repeatable,
            is_random=has_drawn or not is_repeatable,
        )

    def _plays(self, check: Check) -> Iterator[Play]:
        """The first seeds twice, and then as many more as there is time for."""
        task, enough = Task(self._name, [check]), time.process_time() + ENOUGH_SECONDS
        for seed in [*range(REPEATS), *range(MAX_SEEDS)]:
            if seed >= MIN_SEEDS and time.process_time() > enough:
                return
            yield self._catalogue.key(task, seed).played(check)


def _stream_states() -> dict[str, bytes]:
    """The state of each global random stream that is loaded."""
    states = {"random": random.getstate(), "numpy": np.random.get_state()}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy()
    return {name: pickle.dumps(state) for name, state in states.items()}


def _unsigned_zero(leaf: Any) -> Any:
    """A leaf with -0.0 as 0.0. Otherwise `x * 0` would have the signs of x, and seem to vary."""
    is_float = isinstance(leaf, float) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f")
    return leaf + 0.0 if is_float else leaf


def _is_blank(value: Any) -> bool:
    """Whether all that a value holds is zero, empty or None."""
    for array in [np.asarray(leaf) for leaf in all_leaves(value) if leaf is not None]:
        if array.dtype.kind in "biufc":
            if array.any():
                return False
        elif any(not isinstance(item, Sized) or len(item) > 0 for item in array.flat):
            return False
    return True


def _is_sound(value: Any) -> bool:
    """Whether a value can be compared, and has no NaN, which hints at an input that is out of range."""
    leaves = all_leaves(value)
    if any(isinstance(leaf, wire.Reference | wire.Opaque) for leaf in leaves):
        return False
    numbers = [np.asarray(leaf) for leaf in leaves if isinstance(leaf, float | complex | np.ndarray)]
    return not any(np.isnan(each).any() for each in numbers if each.dtype.kind in "fc")
