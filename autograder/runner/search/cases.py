"""Replays what a check did with the solution, on the student's code and without the grader."""

from __future__ import annotations

import copy
import itertools
import operator
from collections import Counter
from collections.abc import Container, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autograder.runner import wire
from autograder.runner.child.host import ACTIONS
from autograder.runner.child.objects import WHOLE
from autograder.runner.search.goals import RAISED, Goal, parts
from autograder.runner.values import adapt, all_leaves, map_leaves, plain_copy, with_scalars

GRADED = wire.Reference(-1, "function")  # the graded function. The stand-ins have the numbers below it.

_CONSTANT = (int, float, bool, str, type(None))


class RecordedStep(NamedTuple):
    """One operation of runner/child/host.py with the solution's result, in the fields of an `Outcome`.

    `asked` has the number, the arguments and the answer of each call of a stand-in: a function that the check
    passed in.
    """

    action: str
    args: tuple[Any, ...]
    named: dict[str, Any]
    value: Any
    error: str
    kept: dict[int, int]
    after: dict[int | str, Any]
    asked: list[tuple[int, tuple[Any, ...], Any]]


class CaseResult(NamedTuple):
    """A mark for each goal of a case, and the numbers that earned it."""

    marks: list[int]
    numbers: list[np.ndarray | None]


class Case:
    """Recorded steps that can be replayed by themselves, with a goal for each part of their outputs."""

    def __init__(
        self,
        steps: Sequence[RecordedStep],
        names: dict[str, Any],
        function: Any,
        arrays: str,
        replayed: Container[str] = (),
    ) -> None:
        self.steps, self.weight = steps, 0
        self._replayed = [
            step.value for step in steps if step.action == "lookup" and step.args[0] in replayed
        ]
        self._function = function
        self._actions: dict[str, Any] = ACTIONS | {"call": operator.call, "lookup": names.__getitem__}
        self._perform = adapt(self._carry_out, arrays)
        self._objects: dict[int, Any] = {}
        self._scripts: dict[int, list[tuple[Any, Any]]] = {}
        for number, args, answer in (call for step in steps for call in step.asked):
            self._scripts.setdefault(number, []).append((_comparable(args), answer))
        self.calls = sum(map(len, self._scripts.values()))  # of stand-ins, by the solution
        given = all_leaves([(step.args, step.named) for step in steps])
        shaped = [leaf for leaf in given if hasattr(leaf, "shape")]
        self.size = sum(array.size for array in shaped)
        self.lengths = {length for array in shaped for length in array.shape} - {1}
        self._states: dict[int, Any] = {}
        self._call_counts: Counter[int] = Counter()
        self._asked: list[tuple[int, tuple[Any, ...]]] = []
        indices = itertools.count()
        self._goals = [[(next(indices), goal) for goal in _goals(step)] for step in steps]
        self.goals = [goal for goals in self._goals for _, goal in goals]
        self._step = steps[0]

    def run(self, wanted: Container[Goal] | None = None) -> CaseResult:
        """Replay the steps and mark the goals, up to the first step that raises where the solution did not.

        To save time, name the goals that are `wanted`. The others are then marked as RAISED.
        """
        self._objects, self._asked = {GRADED.number: self._function}, []
        self._call_counts.clear()
        marks, numbers = self.failure()
        for step, goals in zip(self.steps, self._goals, strict=True):
            self._step, start = step, len(self._asked)
            args = [*map(self._copy, step.args)]
            named = {key: self._copy(arg) for key, arg in step.named.items()}
            output: dict[str, Any] = {"error": ""}
            recorded = [self._copy(step.value)] if self._is_replayed(step) else []
            try:
                output["value"] = self._perform(*args, *recorded, **named)
            except BaseException as error:
                if not step.error:
                    break
                output["error"] = type(error).__name__
            for index, goal in goals:
                if wanted is None or goal in wanted:
                    if goal.path[0] not in output:
                        output |= _side_effects(step, self._given(args, named), self._asked[start:])
                    marks[index], numbers[index] = goal.mark(output)
        return CaseResult(marks, numbers)

    def failure(self) -> CaseResult:
        """The marks of code that does not run at all."""
        return CaseResult([RAISED] * len(self.goals), [None] * len(self.goals))

    def _given(self, args: Sequence[Any], named: dict[str, Any]) -> dict[Any, Any]:
        """The arguments of a call, with the object itself where one was passed back."""
        return {
            key: self._objects.get(arg.number) if type(arg) is wire.Reference else arg
            for key, arg in _by_key(args, named).items()
        }

    def _carry_out(self, /, *args: Any, **named: Any) -> Any:
        """Perform the current step, with the student's objects in place of references."""
        step = self._step
        args = tuple([arg if type(arg) is np.ndarray else self._resolved(arg) for arg in args])
        named = {key: self._resolved(arg) for key, arg in named.items()}
        result = args[-1] if self._is_replayed(step) else self._actions[step.action](*args, **named)
        if step.kept or type(step.value) is wire.Reference:
            self._keep_objects(step, result)
        return result

    def _is_replayed(self, step: RecordedStep) -> bool:
        """Whether a call is skipped for its recorded result. That is passed last, so that it is adapted."""
        return step.action == "call" and step.args[0] in self._replayed

    def _keep_objects(self, step: RecordedStep, result: Any) -> None:
        """Give the student's objects the numbers that the solution's had."""
        paths = {each.number: path for path, each in parts(step.value) if type(each) is wire.Reference}
        paths |= {number: () if place == WHOLE else (place,) for place, number in step.kept.items()}
        for number, path in paths.items():
            try:
                self._objects[number] = _at(result, path)
            except (LookupError, TypeError):
                continue

    def _copy(self, value: Any) -> Any:
        """Copy a recorded argument, so that no run sees what an earlier one did to it."""
        kind = type(value)
        if kind is np.ndarray:
            return value.copy()
        if kind in _CONSTANT:
            return value
        if kind is wire.Reference:
            is_stand_in = value.number < GRADED.number
            return with_scalars(partial(self._call_stand_in, value.number)) if is_stand_in else value
        if kind is np.random.Generator:  # winding it back is far quicker than copying it
            value.bit_generator.state = self._states.setdefault(id(value), value.bit_generator.state)
            return value
        if kind is tuple or kind is list:
            return kind(map(self._copy, value))
        return map_leaves(self._copy, value) if kind is dict else copy.deepcopy(value)

    def _resolved(self, value: Any) -> Any:
        if type(value) is wire.Reference:
            return self._objects[value.number]
        if type(value) in (tuple, list, dict) and any(
            type(leaf) is wire.Reference for leaf in all_leaves(value)
        ):
            return map_leaves(self._resolved, value)
        return value

    def _call_stand_in(self, number: int, /, *args: Any, **named: Any) -> Any:
        """Answer a stand-in's call as was recorded for these arguments, or else for this position."""
        if len(self._asked) > 2 * self.calls:
            raise RuntimeError("the stand-ins are called far more often than by the solution")
        given = tuple(
            [arg.copy() if type(arg) is np.ndarray else plain_copy(arg) for arg in (*args, *named.values())]
        )
        script = self._scripts[number]
        position = self._call_counts[number] % len(script)
        self._call_counts[number] += 1
        self._asked.append((number, given))
        wanted = _comparable(given)
        return self._copy(
            next((answer for key, answer in script[position:] + script if key == wanted), script[position][1])
        )


def _goals(step: RecordedStep) -> list[Goal]:
    """The goals of a step: its result's parts, the state of its arguments, and its stand-ins' calls."""
    output: dict[str, Any] = {"error": step.error} if step.error else {"value": step.value}
    if step.action == "call":
        output |= {"unchanged": True, **({"after": step.after} if step.after else {})}
    if step.asked:
        output["asked"] = _columns([call[:2] for call in step.asked])
    return [Goal((step.action, *path), path, part) for path, part in parts(output)]


def _columns(calls: Sequence[tuple[int, tuple[Any, ...]]]) -> dict[tuple[int, int], Any]:
    """The arguments of the stand-ins' calls, stacked into one array for each stand-in and parameter."""
    columns: dict[tuple[int, int], list[Any]] = {}
    for number, args in calls:
        for position, arg in enumerate(args):
            columns.setdefault((number, position), []).append(arg)
    return {key: _stacked(column) for key, column in columns.items()}


def _stacked(column: list[Any]) -> Any:
    try:
        return np.array(column)
    except ValueError:
        return None


def _side_effects(step: RecordedStep, given: dict[Any, Any], asked: Sequence[Any]) -> dict[str, Any]:
    """What a step has done to its arguments, and what it has asked its stand-ins."""
    is_unchanged = all(
        key in step.after or _comparable(given[key]) == _comparable(arg)
        for key, arg in _by_key(step.args, step.named).items()
        if type(arg) in (np.ndarray, list, dict) or hasattr(arg, "iloc")
    )
    return {"after": given, "unchanged": is_unchanged, "asked": _columns(asked)}


def _by_key(args: Sequence[Any], named: dict[Any, Any]) -> dict[Any, Any]:
    """The arguments of a call, by their positions and keywords."""
    return dict(enumerate(args[1:])) | named


def _comparable(value: Any) -> Any:
    """What a value holds, in a form that `==` can compare."""
    if type(value) is np.ndarray:
        return value.shape, value.tobytes()
    if type(value) in _CONSTANT:
        return value
    return [*map(_comparable, value)] if type(value) in (tuple, list) else wire.dumps(plain_copy(value))


def _at(value: Any, path: Sequence[Any]) -> Any:
    for key in path:
        value = value[key]
    return value


def find_variants(cases: Sequence[Case]) -> list[tuple[Case, Case]]:
    """The pairs (base, variant) of calls that differ in one number, which is smaller in the base."""
    calls = [case for case in cases if all(step.action == "lookup" for step in case.steps[:-1])]
    groups: dict[bytes, list[tuple[float, Case]]] = {}
    for case in calls:
        *lookups, step = case.steps
        given = [*step.args[1:], *step.named.values()]
        for position, arg in enumerate(given):
            if type(arg) in (int, float) and not step.asked:
                rest = [each.args for each in lookups], given[:position], given[position + 1 :]
                groups.setdefault(wire.dumps(rest), []).append((abs(arg), case))
    ordered = [sorted(group, key=lambda pair: pair[0]) for group in groups.values()]
    return [(group[0][1], group[-1][1]) for group in ordered if group[0][0] != group[-1][0]]
