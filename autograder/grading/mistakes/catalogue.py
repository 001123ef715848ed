"""An assignment's private side: its solution, its known mistakes, and the tables that are made from them."""

from __future__ import annotations
import __future__

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Task
from autograder.grading.loading.authored import running_as
from autograder.grading.mistakes.edits import MistakeEdit, apply_edits, read_edits, split_statements
from autograder.grading.mistakes.tables import ANY, LeafLayout, MistakeTable, Sketch
from autograder.grading.trials.keys import PUBLIC_SEED, AuthorError, DrawnKey
from autograder.grading.trials.trial import Recording
from autograder.runner.child.methods import with_methods

# How many pairs and triples of edits one check gets. They go to the mistakes that come first in the file.
MAX_ROWS = {2: 600, 3: 200}

Rows = dict[tuple[int, ...], Sketch]


class Catalogue:
    """Makes the keys of an assignment. A table is built when a failure first calls for it.

    Use it inside `working_in(assignment.folder)`.
    """

    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self.data = assignment, assignment.open_data()
        self.folders = assignment.folder, assignment.reference_file.parent
        self._public: dict[str, DrawnKey] = {}
        self._drawn: dict[Any, Any] = {}
        self._cases: dict[str, list[Recording]] = {}
        self._singles: dict[str, Rows] = {}
        self._tables: dict[tuple[Any, int], list[MistakeTable]] = {}

    @cached_property
    def edits(self) -> list[MistakeEdit]:
        """The known mistakes. Everything else refers to them by their positions here."""
        return read_edits(self._assignment.mistakes_file, self._statements)

    @cached_property
    def arrays(self) -> str:
        """The library that the solution takes its arguments in: PyTorch only if it imports that."""
        imports_torch = re.search(r"^(import|from) +torch\b", "\n".join(self._statements), re.M)
        return self._assignment.rubric.arrays if imports_torch else "numpy"

    def key(self, task: Task, seed: int, drawn: dict[Any, Any] | None = None) -> DrawnKey:
        """The key of a seed. Keys that are given the same `drawn` draw a problem that they share once."""
        assignment, drawn = self._assignment, {} if drawn is None else drawn
        return DrawnKey(
            catalogue=self,
            task=task,
            rubric=assignment.rubric,
            data=self.data,
            seed=seed,
            names=assignment.reference,
            drawn=drawn,
        )

    def public_key(self, task: Task) -> DrawnKey:
        """The key of the practice problems."""
        if task.function not in self._public:
            self._public[task.function] = self.key(task, PUBLIC_SEED, self._drawn)
        return self._public[task.function]

    def cases(self, task: Task) -> list[Recording]:
        """The cases that the search for a faulty line works on."""
        from autograder.grading.mistakes.cases import record

        if task.function not in self._cases:
            self._cases[task.function] = record(self.public_key(task))
        return self._cases[task.function]

    def solution(self, edits: Sequence[int]) -> dict[str, Any]:
        """The names that the solution defines, once these edits are made in it."""
        file = self._assignment.reference_file
        statements = apply_edits(self._statements, [self.edits[number] for number in edits])
        with running_as(file, self._assignment.folder) as run:
            names = run(_compiled(statements[0], file))
            for statement in statements[1:]:
                exec(_compiled(statement, file), names)
        return with_methods(names, self._assignment.template.owners)

    def edited_task(self, task: Task, edits: Sequence[int]) -> Task:
        """The task whose table has a row for these edits: this one, or one that shares a probe with it."""
        for check in task.checks:
            for each, other in [(task, check), *self._sharing(check)]:
                if all((number,) in self._singles.get(other.id, ()) for number in edits):
                    return each
        return task

    def place(self, file: str) -> str | None:
        """The name by which tracebacks show a file of the author's, or None for any other file."""
        return Path(file).name if any(map(Path(file).is_relative_to, self.folders)) else None

    def tables(self, task: Task, check: Check) -> Iterator[MistakeTable]:
        """The tables of one edit, two and three. Checks with the same probe share them."""
        sharing = self._sharing(check) or [(task, check)]
        for size in 1, *MAX_ROWS:
            key = sharing[0][1].id, size
            if key not in self._tables:
                mistakes = [edit.mistake for edit in self.edits]
                rows: Rows = {}
                for pair in sharing:
                    rows |= self.singles(*pair) if size == 1 else self._combined(*pair, size)
                self._tables[key] = [MistakeTable.of(mistakes, rows)] if rows else []
            yield from self._tables[key]

    def singles(self, task: Task, check: Check) -> Rows:
        """The edits that change what a check's scenario yields, each with its sketch."""
        if check.id not in self._singles:
            expected = self.public_key(task).played(check)
            right = LeafLayout(expected).table(expected.values)
            numbers = [(number,) for number, edit in enumerate(self.edits) if edit.is_for(check.id)]
            self._singles[check.id] = {
                edits: sketch
                for edits, sketch in self._rows(task, check, numbers).items()
                if not np.isin(right.factors(sketch), (1, ANY)).all()
            }
        return self._singles[check.id]

    def _sharing(self, check: Check) -> list[tuple[Task, Check]]:
        """The checks that have this one's probe, each with its task."""
        tasks = self._assignment.tasks if check.probe else ()
        return [(task, other) for task in tasks for other in task.checks if other.probe == check.probe]

    def _combined(self, task: Task, check: Check, size: int) -> Rows:
        """The rows of `size` edits at once, for edits that do not overlap."""
        numbers = [number for (number,) in self.singles(task, check)]
        clashes = {
            pair
            for pair in itertools.combinations(numbers, 2)
            if self.edits[pair[0]].overlaps(self.edits[pair[1]])
        }
        combinations = (
            (*earlier, last)
            for index, last in enumerate(numbers)
            for earlier in itertools.combinations(numbers[:index], size - 1)
        )
        apart = (each for each in combinations if clashes.isdisjoint(itertools.combinations(each, 2)))
        return self._rows(task, check, list(itertools.islice(apart, MAX_ROWS[size])))

    def _rows(self, task: Task, check: Check, combinations: Sequence[tuple[int, ...]]) -> Rows:
        """Play a check with each set of edits, and sketch what it yields.

        An edit that cannot be played is left out. `release` reports it, and no student pays for it.
        """
        key, rows = self.public_key(task), {}
        layout = LeafLayout(key.played(check))
        for edits in combinations:
            with suppress(AuthorError), key.authored():
                played = key.with_edits(edits).played(check)
                if all(part in played.edges for part, _ in played.failures):
                    rows[edits] = layout.sketch(played.values)
        return rows

    @cached_property
    def _statements(self) -> list[str]:
        return split_statements(self._assignment.reference_file.read_text("utf-8-sig"))


@lru_cache(256)
def _compiled(statement: str, file: Path) -> CodeType:
    return compile(statement, str(file), "exec", __future__.annotations.compiler_flag, dont_inherit=True)
