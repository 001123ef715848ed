"""The answer key that a handout carries: outputs of the solution and of its known mistakes, and no code.

The problems are stored too, since NumPy's random streams may differ between versions.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Mistake, Task
from autograder.grading.loading.data import Data
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.mistakes.tables import MistakeTable
from autograder.grading.rubric import Rubric
from autograder.grading.speed.race import Args
from autograder.grading.trials.draws import Draws
from autograder.grading.trials.keys import PUBLIC_SEED
from autograder.grading.trials.play import Play
from autograder.grading.trials.trial import Recording
from autograder.runner.values import plain_copy


def store_keys(assignment: Assignment, catalogue: Catalogue) -> dict[str, Any]:
    """The public keys of all tasks, as plain data."""
    problems, checks = {}, {}
    tables: dict[int, MistakeTable] = {}  # some checks share theirs
    for task in assignment.tasks:
        key = catalogue.public_key(task)
        problems[task.function] = {
            name: (key.problem(name), plain_copy(key.expected(name)) if task.compared else None)
            for name in task.problems
            if name not in task.private_problems
        }
        for check in task.checks:
            if check.scenario and not check.private:
                played, own = key.played(check), {id(table): table for table in key.tables(check)}
                tables |= own
                checks[check.id] = {
                    "values": played.values,
                    "in_place": sorted(played.in_place, key=str),
                    "draws": key.draws(check),
                    "tables": [list(tables).index(each) for each in own],
                }
    used = {number for table in tables.values() for number in table.edits.ravel().tolist()}
    mistakes = []
    for number, edit in enumerate(catalogue.edits):
        text = "" if assignment.rubric.reveal == "verdict" else edit.mistake.text
        mistakes.append((edit.mistake.id, text) if number in used else ("", ""))
    arrays = [(table.edits, table.forms, table.sums) for table in tables.values()]
    searched = assignment.tasks if assignment.rubric.reveal == "example" else ()
    cases = {task.function: [tuple(each) for each in catalogue.cases(task)] for task in searched}
    return {"problems": problems, "checks": checks, "tables": arrays, "mistakes": mistakes, "cases": cases}


@dataclass
class StoredKey:
    """One task's `Key`, read from what `store_keys` made. It has no solution to run."""

    task: Task
    rubric: Rubric
    data: Data
    stored: dict[str, Any]
    seed: int = PUBLIC_SEED

    @property
    def public(self) -> StoredKey:
        return self

    def problem(self, name: str) -> Args:
        return self.stored["problems"][self.task.function][name][0]

    def expected(self, name: str) -> Any:
        return self.stored["problems"][self.task.function][name][1]

    def played(self, check: Check) -> Play:
        stored = self.stored["checks"][check.id]
        return Play(values=stored["values"], in_place=set(stored["in_place"]))

    def draws(self, check: Check) -> Draws | None:
        return self.stored["checks"].get(check.id, {}).get("draws")

    def tables(self, check: Check) -> Iterator[MistakeTable]:
        mistakes = [Mistake(*each) for each in self.stored["mistakes"]]
        for number in self.stored["checks"][check.id]["tables"]:
            yield MistakeTable(mistakes, *self.stored["tables"][number])

    def cases(self) -> list[Recording]:
        return [Recording(*each) for each in self.stored["cases"].get(self.task.function, ())]

    def edited(self, edits: Sequence[int]) -> None:
        return None

    def solution(self) -> None:
        return None
