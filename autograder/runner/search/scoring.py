"""Scores the code as it is now edited: which goals of which cases it meets."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autograder.runner.search.cases import Case, CaseResult, find_variants
from autograder.runner.search.goals import MISSHAPEN, MULTIPLE, RAISED, RIGHT, WRONG, Goal

MAX_CASES = 16
MAX_PROBES = 2

_POINTS = {RAISED: 0, MISSHAPEN: 1, WRONG: 2, MULTIPLE: 100, RIGHT: 10_000}


@dataclass(frozen=True)
class Evaluation:
    """The mark and the numbers of each goal of each case. A variant's marks end with its effects'."""

    marks: dict[Case, list[int]]
    numbers: dict[Case, list[np.ndarray | None]]

    @property
    def score(self) -> int:
        return sum(_POINTS[mark] for marks in self.marks.values() for mark in marks)

    @cached_property
    def unmet(self) -> set[Goal]:
        return {
            goal
            for case, marks in self.marks.items()
            for goal, mark in zip(case.goals, marks, strict=False)
            if mark != RIGHT
        }

    @cached_property
    def mostly_met(self) -> set[Any]:
        """The names of the goals that are met in most cases."""
        met: dict[Any, list[bool]] = {}
        for goal in (goal for case in self.marks for goal in case.goals):
            met.setdefault(goal.name, []).append(goal not in self.unmet)
        return {name for name, each in met.items() if sum(each) >= 0.7 * len(each)}

    def has_same_outputs(self, other: Evaluation) -> bool:
        return self.marks == other.marks and not any(np.nansum(gap) for gap in self._differences(other))

    def is_off_by_one(self, other: Evaluation) -> bool:
        """Whether the outputs that differ from the other's all differ by exactly 1."""
        gaps = self._differences(other)
        return any(np.allclose(gap, 1) for gap in gaps) and all(
            np.allclose(gap, 1) or np.allclose(gap, 0) for gap in gaps
        )

    def has_unwritten(self, case: Case) -> bool:
        """Whether a wrong output is all zeros, as it is before any of its code is written."""
        outputs = zip(self.marks[case], self.numbers[case], strict=False)
        return any(mark != RIGHT and numbers is not None and not numbers.any() for mark, numbers in outputs)

    def is_misshapen(self, cases: Sequence[Case]) -> bool:
        """Whether one of these cases raises, or returns something of the wrong shape."""
        return any(mark <= MISSHAPEN for case in cases for mark in self.marks[case])

    def _differences(self, other: Evaluation) -> list[np.ndarray]:
        return [
            np.abs(mine - theirs)
            for case in self.numbers
            for mine, theirs in zip(self.numbers[case], other.numbers[case], strict=True)
            if mine is not None and theirs is not None
        ]


class Scorer:
    """Evaluates the code on a selection of the cases, and compares that with an earlier evaluation.

    A variant's effects count as goals too, since they can be right while an output is wrong for another
    reason.
    """

    def __init__(
        self, marks: Mapping[Case, CaseResult], run: Callable[[Case, set[Goal] | None], CaseResult]
    ) -> None:
        self._run = run
        cases = sorted(marks, key=lambda case: case.weight)
        pairs = find_variants(cases)
        # Heavy cases are kept only if they show something that the light ones do not.
        light = 3 * statistics.median(case.weight for case in cases)
        paired = {case for pair in pairs for case in pair}
        shown: set[Any] = set()
        self._cases = []
        for number, case in enumerate(cases):
            wrong = _unmet_names(case.goals, marks[case].marks)
            if (case.weight <= light and (number < MAX_CASES or case in paired)) or not wrong <= shown:
                self._cases.append(case)
                shown |= wrong
        # The case in which sizes and outputs are the least likely to be equal by chance. Among equals
        # it is the last, since the first is often a probe already.
        self.broadest = max(
            reversed(self._cases), key=lambda case: (case.weight <= light, len(case.lengths), case.size)
        )
        self._base_of = {variant: base for base, variant in pairs if {base, variant} <= {*self._cases}}
        self._effects = {variant: _effects(base, variant) for variant, base in self._base_of.items()}
        self._cases.sort(key=lambda case: case in self._base_of)

    def evaluate(self) -> Evaluation:
        """Run every case."""
        new = Evaluation({}, {})
        for case in self._cases:
            new.marks[case], new.numbers[case] = self._result(case, new)
        return new

    def improvement(self, old: Evaluation) -> Evaluation | None:
        """Run every case. Return the evaluation if it beats `old` and no mark has fallen."""
        new, gain = Evaluation({}, {}), 0
        for case in self._cases:
            new.marks[case], new.numbers[case] = self._result(case, new)
            if (more := _gain(old.marks[case], new.marks[case])) is None:
                return None
            gain += more
        return new if gain and not _is_by_chance(old, new) else None

    def gain_on(self, probes: Sequence[Case], old: Evaluation) -> int:
        """The points that the code gains over `old` on the probes, or 0 if a mark falls there."""
        # Nearly every candidate gains nothing, and then the goals that are met need no look.
        gaining = (
            case for case in probes if _gain(old.marks[case], self._result(case, old, old.unmet).marks, 0)
        )
        if next(gaining, None) is None:
            return 0
        cases = dict.fromkeys([*probes, self.broadest])  # on a tiny one, much is right by chance
        gains = [_gain(old.marks[case], self._result(case, old).marks, len(case.goals)) for case in cases]
        return 0 if None in gains else sum(filter(None, gains))

    def changes_wrong_output(self, cases: Sequence[Case], old: Evaluation) -> bool:
        """Whether an output of these cases that was wrong in `old` is now different."""
        return any(
            was is None or found is None or not np.isfinite(was).all() or (found != was).any()
            for case in cases
            if set(old.marks[case]) != {RIGHT}
            for goal, was, found in zip(
                case.goals, old.numbers[case], self._run(case, old.unmet)[1], strict=True
            )
            if goal in old.unmet
        )

    def breaks_right_output(self, probe: Case, old: Evaluation) -> bool:
        """Whether a value that was right in the probe (or its base), and in most cases, is now wrong."""
        case = self._base_of.get(probe, probe)
        goals = {goal for goal in case.goals if goal.name in old.mostly_met and goal.numbers is not None}
        goals -= old.unmet
        if not any(goal.path[0] == "value" for goal in goals):
            return False
        marks = self._run(case, goals).marks
        return any(
            mark in (WRONG, MULTIPLE)
            for goal, mark in zip(case.goals, marks, strict=True)
            if goal.path[0] == "value"
        )

    def probes(self, current: Evaluation) -> list[Case]:
        """The lightest cases that between them show the goals that are not met."""
        probes: list[Case] = []
        shown: set[Any] = set()
        # Where a variant's effect is wrong, it may need an edit more than the other cases do.
        for case in self._cases:
            goals = [*case.goals, *(goal for _, goal in self._effects.get(case, ()))]
            wrong = _unmet_names(goals, current.marks[case])
            if not wrong <= shown and not (probes and current.is_misshapen(probes)):
                probes.append(case)
                shown |= wrong
        return probes if len(probes) <= MAX_PROBES else [probes[0], probes[-1]]

    def fails_only_edge_cases(self, probes: Sequence[Case], current: Evaluation) -> bool:
        """Whether the code is right in most cases, and the probes are special ones."""
        right = sum(set(marks) == {RIGHT} for marks in current.marks.values())
        return right > len(self._cases) / 2 and self._base_of.keys().isdisjoint(probes)

    def residuals(self, case: Case, current: Evaluation) -> list[np.ndarray]:
        """What would have to be added to the outputs of a case, to put them or their effects right."""
        numbers = current.numbers[case]
        residuals = [
            goal.numbers - found
            for goal, mark, found in zip(case.goals, current.marks[case], numbers, strict=False)
            if mark != RIGHT and found is not None
        ]
        for index, goal in self._effects.get(case, ()):
            before, after = current.numbers[self._base_of[case]][index], numbers[index]
            # An output that is all zeros is not written yet, and no line of it is at fault.
            if before is not None and after is not None and before.any():
                residuals.append(goal.numbers - (after - before))
        return residuals

    def fixes_crashes(self, first: Evaluation, last: Evaluation) -> bool:
        """Whether most of the cases that no longer raise are now right. Almost any edit can stop a crash."""
        silenced = [
            case for case in self._cases if RAISED in first.marks[case] and RAISED not in last.marks[case]
        ]
        return not silenced or sum(set(last.marks[case]) == {RIGHT} for case in silenced) > len(silenced) / 2

    def _result(self, case: Case, current: Evaluation, wanted: set[Goal] | None = None) -> CaseResult:
        """Run a case and mark its goals, then its effects. `current` supplies its base's outputs."""
        marks, numbers = self._run(case, wanted)
        for index, goal in self._effects.get(case, ()):
            before, after = current.numbers[self._base_of[case]][index], numbers[index]
            is_right = before is not None and after is not None and goal.mark_numbers(after - before) == RIGHT
            marks.append(RIGHT if is_right or marks[index] == RIGHT else min(marks[index], WRONG))
        return CaseResult(marks, numbers)


def _unmet_names(goals: Sequence[Goal], marks: Sequence[int]) -> set[Any]:
    return {goal.name for goal, mark in zip(goals, marks, strict=True) if mark != RIGHT}


def _effects(base: Case, variant: Case) -> list[tuple[int, Goal]]:
    """A goal for the change in each output from a base to its variant, with that output's index."""
    return [
        (index, Goal(("effect", *new.name), (), new.numbers - old.numbers))
        for index, (old, new) in enumerate(zip(base.goals, variant.goals, strict=False))
        if old.name == new.name and old.numbers is not None and new.numbers is not None
        if old.numbers.shape == new.numbers.shape and (old.numbers != new.numbers).any()
    ]


def _gain(old: Sequence[int], new: Sequence[int], count: int | None = None) -> int | None:
    """The points gained, or None if any of the first `count` marks has fallen."""
    if any(after < before for before, after in zip(old[:count], new, strict=False)):
        return None
    return sum(
        _POINTS[after] - _POINTS[before] for before, after in zip(old, new, strict=True) if after > before
    )


def _is_by_chance(old: Evaluation, new: Evaluation) -> bool:
    """Whether the gain looks accidental: no goal improved in even half of the cases that it failed."""
    gained: dict[Any, list[bool]] = {}
    for case, marks in old.marks.items():
        for index, (before, after) in enumerate(zip(marks, new.marks[case], strict=True)):
            name = case.goals[index].name if index < len(case.goals) else index - len(case.goals)
            if before != RIGHT:
                gained.setdefault(name, []).append(after > before)
    return all(sum(each) < len(each) / 2 for each in gained.values())
