"""Plays an assignment's checks and mistakes on its solution, to find an author's slips before students do."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Task, Undecided, Wrong
from autograder.grading.loading.authored import working_in
from autograder.grading.loading.tasks import place_of
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.mistakes.edits import MistakeEdit, split_statements
from autograder.grading.mistakes.tables import ANY, MistakeTable
from autograder.grading.review.fairness import FairnessReview
from autograder.grading.trials.keys import PUBLIC_SEED, AuthorError, DrawnKey
from autograder.grading.trials.play import Play, play
from autograder.grading.trials.trial import Trial
from autograder.grading.values.difference import difference
from autograder.intake.syntax import parse_tree
from autograder.runner import wire
from autograder.runner.values import all_leaves, plain_copy

SEEDS = 8


def review(assignment: Assignment) -> None:
    """Try all checks and known mistakes on the solution. The first slip raises UsageError, with its line."""
    catalogue, fairness = Catalogue(assignment), FairnessReview(assignment)
    with working_in(assignment.folder):
        for task in assignment.tasks:
            for check in task.checks:
                try:
                    _review_check(catalogue, fairness, task, check)
                except AuthorError as error:
                    raise UsageError(f"{_place_and_id(check)} fails on the solution: {error}") from None
        _review_mistakes(assignment, catalogue)


def _review_check(catalogue: Catalogue, fairness: FairnessReview, task: Task, check: Check) -> None:
    """Run one check on the solution, with several seeds."""
    for seed in range(PUBLIC_SEED, PUBLIC_SEED + SEEDS):
        key = catalogue.key(task, seed)
        trial = Trial(key.solution(), key).begin(check, None if check.is_scenario else ())
        if check.is_scenario:
            with key.authored():
                played = play(trial)
            _review_play(check, played, catalogue.key(task, seed))
        else:
            _review_plain(trial, key)
        if seed == PUBLIC_SEED and (objection := fairness.objection(trial)):
            raise UsageError(objection)


def _review_play(check: Check, played: Play, again: DrawnKey) -> None:
    """Require that what the solution yields is plain data, and the same each time."""
    second = again.played(check).values
    for place, (label, value) in played.values.items():
        where = f"{check.judge.__code__.co_filename}, line {played.lines[place]}"
        if kind := _non_plain_type(value):
            raise UsageError(
                f"{where}: on the solution, `{label}` holds a {kind}, which cannot be compared. "
                "Yield plain data that is read from it, such as an attribute or `list(...)`"
            )
        if place not in second or difference(
            label, second[place][1], value, again.rubric.tolerance["values"]
        ):
            raise UsageError(
                f"{where}: on the solution, `{label}` differs from one run to the next. Draw every random "
                "number from `trial.rng`, and yield nothing that depends on chance, time or earlier calls"
            )


def _review_plain(trial: Trial, key: DrawnKey) -> None:
    """Require that a check which is no scenario returns at most a remark, and expects only plain data."""
    with key.authored():
        try:
            if not isinstance(trial.check.judge(trial), str | None):
                raise AuthorError('it returns a value. Write `yield "label", value` to have one compared')
        except (Wrong, Undecided):
            return  # grading the solved notebook says so, with the student's message
        finally:
            for _, name in trial.history.outcomes if key.task.compared else ():
                if kind := _non_plain_type(plain_copy(key.expected(name))):
                    raise AuthorError(f"its result for {name!r} holds a {kind}, which is no plain data")


def _non_plain_type(value: Any) -> str:
    """The type of the first part of a snapshot that is no plain data, or ""."""
    return next(
        (leaf.kind for leaf in all_leaves(value) if isinstance(leaf, wire.Reference | wire.Opaque)), ""
    )


def _review_mistakes(assignment: Assignment, catalogue: Catalogue) -> None:
    """Require that some check catches each known mistake, and that none confuses two of them."""
    checks = [(task, check) for task in assignment.tasks for check in task.checks if check.scenario]
    caught = {number for pair in checks for (number,) in catalogue.singles(*pair)}
    ungraded = _ungraded_statements(assignment)
    for number, edit in enumerate(catalogue.edits):
        is_dropped = not edit.lost and all(span.statement in ungraded for span in edit.spans)
        if number not in caught and not is_dropped:
            cause = next(_why_not_caught(assignment, catalogue, checks, number))
            raise UsageError(f"{assignment.mistakes_file}, line {edit.line}: {edit.mistake.id} {cause}")
    for task, check in checks:
        for first, second in _indistinguishable(catalogue, task, check):
            raise UsageError(
                f"{assignment.mistakes_file}, line {second.line}: {check.id} cannot tell {second.mistake.id} "
                f"from {first.mistake.id} (line {first.line}). Have it yield a case in which they differ, "
                "give them one id, or limit one of them with `checks`"
            )


def _ungraded_statements(assignment: Assignment) -> set[int]:
    """The solution's definitions that no task grades and nothing uses, as when a task is dropped."""
    trees = list(map(parse_tree, split_statements(assignment.reference_file.read_text("utf-8-sig"))))
    used = {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used |= {task.method_of or task.function for task in assignment.tasks}
    return {
        number
        for number, tree in enumerate(trees)
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name not in used
    }


def _why_not_caught(
    assignment: Assignment, catalogue: Catalogue, checks: list[tuple[Task, Check]], number: int
) -> Iterator[str]:
    """The possible reasons why no check catches an edit, the most specific first."""
    edit = catalogue.edits[number]
    if edit.lost:
        yield f"replaces {edit.lost!r}, which no statement of {assignment.reference_file.name} holds"
    if not (checks := [pair for pair in checks if edit.is_for(pair[1].id)]):
        yield "is for no check that yields values"
    for task, check in checks:
        key = catalogue.public_key(task)
        try:
            with key.authored():
                failures = key.with_edits([number]).played(check).failures
        except AuthorError as error:
            yield f"breaks the solution: {error}"
        else:
            for wrong in failures.values():
                cause = wrong.evidence.rpartition("\n")[2] or wrong.mistakes[0].text
                yield f"stops {check.id}, so there are no values to know it by: {cause}"
    yield "changes nothing that a check yields. Add a case in which it matters, or delete it"


def _indistinguishable(
    catalogue: Catalogue, task: Task, check: Check
) -> Iterator[tuple[MistakeEdit, MistakeEdit]]:
    """The pairs of different mistakes that give a check the same values."""
    rows = catalogue.singles(task, check)
    if not rows:
        return
    table = MistakeTable.of([], rows)
    same = np.array([np.isin(table.factors(sketch), (1, ANY)).all(axis=1) for sketch in rows.values()])
    edits = [catalogue.edits[number] for (number,) in rows]
    for one, other in combinations(range(len(edits)), 2):
        if same[one, other] and edits[one].mistake.id != edits[other].mistake.id:
            yield edits[one], edits[other]


def _place_and_id(check: Check) -> str:
    return f"{place_of(check)}: {check.id}" if place_of(check) else check.id
