"""Writes grades into nbgrader's gradebook, many students to a statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam

from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.outputs.notebook import cell_points
from autograder.results import Result, total

# Stands for the checksum of a check cell. nbgrader's own grading prints it, fails to match it, and stops.
SEAL = "graded only through the nbgrader_config.py that `autograder init` writes"

Row = dict[str, Any]
# (student, score, seconds late) -> points to take off
Penalty = Callable[[str, float, float], float | None]

_STUDENTS, _SUBMISSIONS, _NOTEBOOKS, _GRADES, _COMMENTS = _TABLES = [
    model.__table__
    for model in (api.Student, api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment)
]


@dataclass(frozen=True)
class Entry:
    """`work` has a digest of each answer, and `earlier` those that the last grading saw, if known.

    `dated` is false when the submission says nothing of its time, so that the gradebook's stands.
    """

    student: str
    result: Result
    work: Mapping[str, str]
    earlier: Mapping[str, str] | None
    timestamp: datetime | None
    dated: bool


@dataclass(frozen=True)
class Change:
    """A student's points, marks and penalty included. `review` names the marks whose answer changed."""

    student: str
    before: float | None
    after: float
    seconds_late: float
    review: list[str]


def synchronise(gradebook: api.Gradebook, assignment: Assignment) -> api.Notebook:
    """Give the gradebook the rubric's points, and close the check cells to nbgrader's own grading."""
    points = cell_points(assignment)
    try:
        notebook = gradebook.find_notebook(assignment.notebook.stem, assignment.name)
    except api.MissingEntry:
        raise UsageError(f"{assignment.name} is not in the gradebook: run `autograder init .`") from None
    if differing := points.keys() ^ {cell.name for cell in notebook.grade_cells}:
        raise UsageError(
            f"the gradebook and the rubric differ in {', '.join(sorted(differing))}: run `autograder init .`"
        )
    for cell in notebook.grade_cells:
        cell.max_score = points[cell.name]
    for cell in notebook.source_cells:
        if cell.name in points and cell.name not in assignment.rubric.written:
            # Without a source, `add_missing_cells` cannot put a deleted check back and pass it unrun.
            cell.checksum, cell.source, cell.locked = SEAL, None, True
    gradebook.db.commit()
    return notebook


class Ledger:
    """One assignment's rows. nbgrader's own calls would commit, and so wait for the disk, for each cell."""

    def __init__(self, gradebook: api.Gradebook, assignment: Assignment, penalty: Penalty) -> None:
        notebook = synchronise(gradebook, assignment)
        self._engine, self._penalty, self._written = gradebook.engine, penalty, assignment.rubric.written
        self._notebook, self._assignment = notebook.id, notebook.assignment_id
        self._graded = {cell.id: cell.name for cell in notebook.grade_cells}
        self._commented = {cell.id: cell.name.removesuffix("_code") for cell in notebook.solution_cells}
        self.due: datetime | None = notebook.assignment.duedate
        self.enrolled = {id for (id,) in gradebook.db.query(api.Student.id)}
        submitted = gradebook.db.query(api.SubmittedAssignment.student_id)
        self.submitted = {id for (id,) in submitted.filter_by(assignment_id=self._assignment)}
        gradebook.db.rollback()

    def record(self, entries: Sequence[Entry]) -> list[Change]:
        """All of them in one transaction. Of what a person entered, nothing is written."""
        with self._engine.begin() as connection:

            def rows(table: Any, column: str, values: Any, **equal: str) -> list[Row]:
                query = table.select().where(table.c[column].in_(values)).filter_by(**equal)
                return [row._asdict() for row in connection.execute(query)]

            students = [entry.student for entry in entries]
            submissions = rows(_SUBMISSIONS, "student_id", students, assignment_id=self._assignment)
            notebooks = rows(_NOTEBOOKS, "assignment_id", [row["id"] for row in submissions])
            batch = _Batch()
            batch.know(_STUDENTS, rows(_STUDENTS, "id", students))
            batch.know(_SUBMISSIONS, submissions)
            batch.know(_NOTEBOOKS, notebooks)
            for table in _GRADES, _COMMENTS:
                batch.know(table, rows(table, "notebook_id", [row["id"] for row in notebooks]))
            changes = [self._enter(entry, batch) for entry in entries]
            for table in _TABLES:
                if batch.new[table]:
                    connection.execute(table.insert(), batch.new[table])
                if batch.changed[table]:
                    update = table.update().where(table.c.id == bindparam("row"))
                    connection.execute(update, batch.changed[table])
        return changes

    def _enter(self, entry: Entry, batch: _Batch) -> Change:
        batch.put(_STUDENTS, (entry.student,))
        key = entry.student, self._assignment
        old = batch.get(_SUBMISSIONS, key)
        timestamp = entry.timestamp if entry.dated else old.get("timestamp")
        due = self.due and self.due + (old.get("extension") or timedelta())
        late = max(0, (timestamp - due).total_seconds()) if timestamp and due else 0
        key = batch.put(_SUBMISSIONS, key, timestamp=timestamp), self._notebook
        earlier = batch.get(_NOTEBOOKS, key)
        notebook = earlier.get("id") or api.new_uuid()

        before, after, review = [], [], []
        for cell, name in self._graded.items():
            old = batch.get(_GRADES, (notebook, cell))
            score: float | None = total(
                check.score for check in entry.result.checks if check.function == name
            )
            if name in self._written and name in entry.work:
                score = None
            waits = score is None
            if old.get("manual_score") is not None:
                changed = entry.earlier is None or entry.earlier.get(name) != entry.work.get(name)
                review += [name] * changed
                waits = changed or old["needs_manual_grade"]
            batch.put(_GRADES, (notebook, cell), auto_score=score, needs_manual_grade=waits)
            before.append(_points(old))
            after.append(_points(old | {"auto_score": score}))
        for cell, name in self._commented.items():
            batch.put(
                _COMMENTS, (notebook, cell), auto_comment=None if name in entry.work else "No response."
            )

        penalty = self._penalty(entry.student, total(after), late) if late else None
        penalty = penalty and min(max(penalty, 0), total(after))
        batch.put(_NOTEBOOKS, key, notebook, late_submission_penalty=penalty)
        was = total([*before, -(earlier["late_submission_penalty"] or 0)]) if earlier else None
        return Change(entry.student, was, total([*after, -(penalty or 0)]), late, review)


class _Batch:
    """The rows that exist, by their natural keys, and those to insert and to update."""

    _KEYS: Mapping[Any, tuple[str, ...]] = {
        _STUDENTS: ("id",),
        _SUBMISSIONS: ("student_id", "assignment_id"),
        _NOTEBOOKS: ("assignment_id", "notebook_id"),
        _GRADES: ("notebook_id", "cell_id"),
        _COMMENTS: ("notebook_id", "cell_id"),
    }

    def __init__(self) -> None:
        self._known: dict[Any, dict[tuple[str, ...], Row]] = {}
        self.new: dict[Any, list[Row]] = defaultdict(list)
        self.changed: dict[Any, list[Row]] = defaultdict(list)

    def know(self, table: Any, rows: list[Row]) -> None:
        self._known[table] = {tuple(row[column] for column in self._KEYS[table]): row for row in rows}

    def get(self, table: Any, key: tuple[str, ...]) -> Row:
        return self._known[table].get(key, {})

    def put(self, table: Any, key: tuple[str, ...], id: str = "", **values: Any) -> str:
        if old := self.get(table, key):
            if any(old[column] != value for column, value in values.items()):
                self.changed[table].append({"row": old["id"], **values})
            return old["id"]
        row = {"id": id or api.new_uuid(), **dict(zip(self._KEYS[table], key, strict=True)), **values}
        self.new[table].append(row)
        return row["id"]


def _points(grade: Row) -> float:
    score = grade.get("auto_score") if grade.get("manual_score") is None else grade["manual_score"]
    return 0 if score is None else score + (grade.get("extra_credit") or 0)
