"""Records what a task's public checks do with the solution, as the cases that the search tries edits on.

They are drawn from a seed of their own, so a repair is confirmed on other problems than it was found on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from autograder.grading.checks import Check, Wrong
from autograder.grading.trials.keys import DrawnKey
from autograder.grading.trials.play import play
from autograder.grading.trials.trial import Recording, Trial
from autograder.runner import wire
from autograder.runner.child.calling import Outcome
from autograder.runner.search.cases import GRADED, RecordedStep
from autograder.runner.session import Function
from autograder.runner.values import all_leaves, copy_arguments, map_leaves, plain_copy

SEED = 1
MAX_CASES = 40
MAX_CASE_BYTES = 30_000  # a larger one is kept only if a check has no other
MAX_BYTES = 300_000


def record(key: DrawnKey) -> list[Recording]:
    """Record a task's cases: once with the solution, and once for each other allowed convention."""
    task, names = key.task, key.names
    solutions = [names[task.function], *task.conventions(names[task.function], key.rubric)]
    return [_record(replace(key, seed=SEED, drawn={}), solution) for solution in solutions]


def _record(key: DrawnKey, solution: Any) -> Recording:
    """Record the public checks on one version of the graded function, and keep the smallest cases."""
    code = replace(key, names=key.names | {key.task.function: solution})
    cases: dict[bytes, list[RecordedStep]] = {}
    for check in key.task.checks:
        if not check.private:
            with suppress(Exception):  # such a check gets no lines, and is judged as ever
                cases |= _check_cases(check, key, code.solution())
    kept, room = [], MAX_BYTES
    for data in sorted(cases, key=len)[:MAX_CASES]:
        room -= len(data)
        if room >= 0:
            kept.append(cases[data])
    names = {step.args[0] for case in kept for step in case if step.action == "lookup"}
    return Recording(sorted(names), wire.dumps([[tuple(step) for step in case] for case in kept]))


def _check_cases(check: Check, key: DrawnKey, solution: Function) -> dict[bytes, list[RecordedStep]]:
    """Run one check on the solution, and return its cases, keyed by their serialized form."""
    recorder = _Recorder(solution)
    trial = Trial(recorder, key).begin(check)
    with key.authored(), suppress(Wrong):  # a rule about its speed or its loops may not hold in this process
        if check.is_scenario:
            play(trial)
        else:
            check.judge(trial)
    cases = {_dumps(case): case for case in _group_steps(recorder.steps)}
    limit = max(MAX_CASE_BYTES, min(map(len, cases), default=0))
    return {data: case for data, case in cases.items() if len(data) <= limit}


def _dumps(case: Sequence[RecordedStep]) -> bytes:
    return wire.dumps([tuple(step) for step in case])


class _Recorder:
    """Passes operations on to the solution, and records those that are neither timed nor counted."""

    def __init__(self, solution: Function) -> None:
        self._solution = solution
        self.inspect, self.clock = solution.inspect, solution.clock
        self.steps: list[RecordedStep] = []
        self._asked: list[tuple[int, tuple[Any, ...], Any]] = []
        self._stand_ins = 0

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        if mode:
            return self._solution.call(calls, mode)
        return [
            self._record_step("call", (GRADED, *args), {}, lambda args, _: self._solution.call([args[1:]])[0])
            for args in calls
        ]

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        if mode:
            return self._solution.perform(action, args, named, mode, forbidden)
        return self._record_step(
            action, args, named, lambda args, named: self._solution.perform(action, args, named)
        )

    def _record_step(
        self, action: str, args: tuple[Any, ...], named: dict[str, Any], perform: Callable[..., Outcome]
    ) -> Outcome:
        """Perform an operation, and add it to `steps` with what it returned."""
        args, named = map_leaves(
            lambda leaf: self._recording_stand_in(leaf) if callable(leaf) else leaf, (args, named)
        )
        given, by_name = map_leaves(
            lambda leaf: leaf.reference if callable(leaf) else leaf, copy_arguments((args, named))
        )
        self._asked = []
        outcome = perform(args, named)
        value, after = plain_copy(outcome.value), plain_copy(outcome.after)
        self.steps.append(
            RecordedStep(action, given, by_name, value, outcome.error, outcome.kept, after, self._asked)
        )
        return outcome

    def _recording_stand_in(self, stand_in: Callable[..., Any]) -> Any:
        """Wrap a function that the check passes, so that its calls and answers are recorded too."""
        self._stand_ins += 1
        number = GRADED.number - self._stand_ins

        def listener(*args: Any, **named: Any) -> Any:
            given = plain_copy((*args, *named.values()))
            answer = stand_in(*args, **named)
            self._asked.append((number, given, plain_copy(answer)))
            return answer

        vars(listener)["reference"] = wire.Reference(number, "function")
        return listener


def _group_steps(steps: Sequence[RecordedStep]) -> Iterator[list[RecordedStep]]:
    """Group the steps that share an object. Each group gets the look-ups of the names that it uses."""
    lookups = {_reference_numbers(step.value).pop(): step for step in steps if _is_lookup(step)}
    groups: list[tuple[set[int], list[int]]] = []
    for position, step in enumerate(steps):
        if not _is_lookup(step):
            objects = {*_reference_numbers((step.args, step.named, step.value)), *step.kept.values()}
            objects -= {GRADED.number, *lookups}
            joined = [group for group in groups if group[0] & objects]
            groups = [group for group in groups if not group[0] & objects]
            positions = [position, *(each for _, earlier in joined for each in earlier)]
            groups.append((objects.union(*(used for used, _ in joined)), sorted(positions)))
    for _, positions in groups:
        case = [steps[position] for position in positions]
        used = _reference_numbers([(step.args, step.named) for step in case])
        yield [*(step for number, step in lookups.items() if number in used), *case]


def _is_lookup(step: RecordedStep) -> bool:
    return step.action == "lookup" and isinstance(step.value, wire.Reference)


def _reference_numbers(value: Any) -> set[int]:
    """The numbers of the references in a value."""
    return {leaf.number for leaf in all_leaves(value) if isinstance(leaf, wire.Reference)}
