"""Writes grades into nbgrader's gradebook, many students to a statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam

from autograder.course.lateness import Lateness, LatePolicy
from autograder.course.records import Record
from autograder.grading.assignment import Assignment
from autograder.results import total

Row = dict[str, Any]

_STUDENTS, _SUBMISSIONS, _NOTEBOOKS, _GRADES, _COMMENTS = _TABLES = [
    model.__table__
    for model in (api.Student, api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment)
]


@dataclass(frozen=True)
class Entry:
    """A student's new record, the one that markers last saw, and the time that the submission gives."""

    student: str
    record: Record
    earlier: Record | None
    timestamp: datetime | None

    def changed(self, cell: str) -> bool:
        """Whether a mark on this cell may be for other work than the student's present one."""
        earlier, record = self.earlier, self.record
        if earlier is None:
            return True
        return earlier.submission != record.submission and earlier.work.get(cell) != record.work.get(cell)


@dataclass(frozen=True)
class Change:
    """A student's points, marks and penalty included. `review` names the marks whose answer changed."""

    student: str
    before: float | None
    after: float
    seconds_late: float
    review: list[str]


def automatic_scores(assignment: Assignment, record: Record) -> dict[str, float | None]:
    """What a grading gives each cell of the gradebook. A written answer has no score, unless it is blank."""
    checks = record.result.checks
    functions = {
        task.function: total(check.score for check in checks if check.function == task.function)
        for task in assignment.tasks
    }
    return functions | {id: None if id in record.work else 0 for id in assignment.rubric.written}


class Ledger:
    """One assignment's rows. nbgrader's own calls would commit, and so wait for the disk, for each cell."""

    def __init__(self, gradebook: api.Gradebook, assignment: Assignment, policy: LatePolicy) -> None:
        notebook = gradebook.find_notebook(assignment.notebook.stem, assignment.name)
        self._engine, self._assignment, self._policy = gradebook.engine, assignment, policy
        self._notebook_id, self._assignment_id = notebook.id, notebook.assignment_id
        self._graded = {cell.name: cell.id for cell in notebook.grade_cells}
        self._commented = {cell.id: cell.name.removesuffix("_code") for cell in notebook.solution_cells}
        gradebook.db.rollback()

    def record(self, entries: Sequence[Entry]) -> list[Change]:
        """All of them in one transaction. Of what a person entered, nothing is written."""
        with self._engine.begin() as connection:

            def rows(table: Any, column: str, values: Any, **equal: str) -> list[Row]:
                query = table.select().where(table.c[column].in_(values)).filter_by(**equal)
                return [row._asdict() for row in connection.execute(query)]

            students = [entry.student for entry in entries]
            submissions = rows(_SUBMISSIONS, "student_id", students, assignment_id=self._assignment_id)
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
        submission_key = entry.student, self._assignment_id
        submission = batch.get(_SUBMISSIONS, submission_key)
        submission_id = submission.get("id") or api.new_uuid()
        notebook_key = submission_id, self._notebook_id
        notebook = batch.get(_NOTEBOOKS, notebook_key)
        notebook_id = notebook.get("id") or api.new_uuid()

        before, after, review = [], [], []
        for name, score in automatic_scores(self._assignment, entry.record).items():
            key = notebook_id, self._graded[name]
            old, waits = batch.get(_GRADES, key), score is None
            if old.get("manual_score") is not None:
                waits = old["needs_manual_grade"] or entry.changed(name)
                if entry.changed(name):
                    review.append(name)
            batch.put(_GRADES, key, auto_score=score, needs_manual_grade=waits)
            before.append(_points(old))
            after.append(_points(old | {"auto_score": score}))
        for cell, name in self._commented.items():
            comment = None if name in entry.record.work else "No response."
            batch.put(_COMMENTS, (notebook_id, cell), auto_comment=comment)

        stored = Lateness(submission.get("timestamp"), penalty=notebook.get("late_submission_penalty"))
        # A time in the gradebook that never came from the submission is the instructor's, and stands.
        dated = entry.record.dated or (entry.earlier and entry.earlier.dated)
        timestamp = entry.timestamp if dated else stored.timestamp
        extension = submission.get("extension")
        late = self._policy.apply(entry.student, total(after), timestamp, extension, stored)
        # Marks entered since the last command have moved the penalty, and that is no news.
        was = self._policy.apply(entry.student, total(before), stored.timestamp, extension, stored)
        earlier_penalty = was.penalty if self._policy.penalises else stored.penalty
        batch.put(_SUBMISSIONS, submission_key, submission_id, timestamp=late.timestamp)
        batch.put(_NOTEBOOKS, notebook_key, notebook_id, late_submission_penalty=late.penalty)
        return Change(
            student=entry.student,
            before=total([*before, -(earlier_penalty or 0)]) if notebook else None,
            after=total([*after, -(late.penalty or 0)]),
            seconds_late=late.seconds,
            review=review,
        )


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
