"""Writes grades into nbgrader's gradebook, many students to a statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam

from autograder.course.store.lateness import Lateness, LatePolicy
from autograder.course.store.records import STOCK, Record
from autograder.course.store.scheme import Scheme
from autograder.results import total

Row = dict[str, Any]

_STUDENTS, _SUBMISSIONS, _NOTEBOOKS, _GRADES, _COMMENTS = _TABLES = [
    model.__table__
    for model in (api.Student, api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment)
]


@dataclass(frozen=True)
class NewGrade:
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
class ScoreChange:
    """A student's points before and after a grading, with marks and penalty.

    `review` names the marks whose answer has changed.
    """

    student: str
    before: float | None
    after: float
    seconds_late: float
    review: list[str]


@dataclass(frozen=True)
class _Notebook:
    """A notebook's id, the ids of its graded cells by key, and the keys of those with comments by id."""

    id: str
    graded: dict[str, str]
    commented: dict[str, str]


def lock_assignment(connection: Any, id: str) -> None:
    """Keep other writers out until this transaction ends, so that what it reads stays true."""
    table = api.Assignment.__table__
    connection.execute(table.update().where(table.c.id == id).values(name=table.c.name))


class GradeWriter:
    """Writes one assignment's automatic scores into the gradebook.

    nbgrader's own calls would commit, and so wait for the disk, for each cell.
    """

    def __init__(self, gradebook: api.Gradebook, scheme: Scheme, policy: LatePolicy) -> None:
        self._engine, self._scheme, self._policy = gradebook.engine, scheme, policy
        self._assignment_id = scheme.course.entry(gradebook).id
        self._notebooks = [
            _Notebook(
                id=each.id,
                graded={
                    scheme.key(name, cell.name): cell.id for cell in [*each.grade_cells, *each.task_cells]
                },
                commented={
                    cell.id: scheme.answer_key(name, cell.name)
                    for cell in [*each.solution_cells, *each.task_cells]
                },
            )
            for name in scheme.notebooks
            for each in [gradebook.find_notebook(name, scheme.name)]
        ]
        gradebook.db.rollback()

    def record(self, entries: Sequence[NewGrade]) -> list[ScoreChange]:
        """Store these grades in one transaction. Marks, comments and extensions are left alone."""
        with self._engine.begin() as connection:
            lock_assignment(connection, self._assignment_id)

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

    def _enter(self, entry: NewGrade, batch: _Batch) -> ScoreChange:
        """Add one student's rows to the batch, and return how their points have moved."""
        batch.put(_STUDENTS, (entry.student,))
        key = entry.student, self._assignment_id
        submission = batch.get(_SUBMISSIONS, key)
        submission_id, extension = submission.get("id") or api.new_uuid(), submission.get("extension")
        # A time in the gradebook that never came from the submission is the instructor's, and stands.
        dated = entry.record.dated or (entry.earlier and entry.earlier.dated)
        timestamp = entry.timestamp if dated else submission.get("timestamp")
        scores = self._scheme.automatic_scores(entry.record)
        before, after, review = [], [], []
        for notebook in self._notebooks:
            row = batch.get(_NOTEBOOKS, (submission_id, notebook.id))
            id = row.get("id") or api.new_uuid()
            old, new, marks = _enter_cells(entry, scores, notebook, id, batch)
            stored = Lateness(submission.get("timestamp"), penalty=row.get("late_submission_penalty"))
            late = self._policy.apply(entry.student, new, timestamp, extension, stored)
            # Marks entered since the last command have moved the penalty, and that is no news.
            was = self._policy.apply(entry.student, old, stored.timestamp, extension, stored)
            follows_marks = self._policy.penalises and not (entry.earlier and entry.earlier.engine == STOCK)
            earlier_penalty = was.penalty if follows_marks else stored.penalty
            batch.put(_NOTEBOOKS, (submission_id, notebook.id), id, late_submission_penalty=late.penalty)
            before += [old, -(earlier_penalty or 0)] if row else []
            after += [new, -(late.penalty or 0)]
            review += marks
        batch.put(_SUBMISSIONS, key, submission_id, timestamp=late.timestamp)
        return ScoreChange(
            entry.student, total(before) if before else None, total(after), late.seconds, review
        )


def _enter_cells(
    entry: NewGrade, scores: Mapping[str, float | None], notebook: _Notebook, id: str, batch: _Batch
) -> tuple[float, float, list[str]]:
    """Put a notebook's grades and comments. Gives its points before and after, and the marks to review."""
    before, after, review = [], [], []
    for name, cell in notebook.graded.items():
        old, score = batch.get(_GRADES, (id, cell)), scores[name]
        waits = score is None or name in entry.record.held
        if old.get("manual_score") is not None:
            waits = old["needs_manual_grade"] or entry.changed(name)
            if entry.changed(name):
                review.append(name)
        batch.put(_GRADES, (id, cell), auto_score=score, needs_manual_grade=waits)
        before.append(_points(old))
        after.append(_points(old | {"auto_score": score}))
    for cell, name in notebook.commented.items():
        batch.put(_COMMENTS, (id, cell), auto_comment=None if name in entry.record.work else "No response.")
    return total(before), total(after), review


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
        """Note the rows that a table has already."""
        self._known[table] = {tuple(row[column] for column in self._KEYS[table]): row for row in rows}

    def get(self, table: Any, key: tuple[str, ...]) -> Row:
        return self._known[table].get(key, {})

    def put(self, table: Any, key: tuple[str, ...], id: str = "", **values: Any) -> str:
        """Queue the insert or update of a row, and return its id."""
        if old := self.get(table, key):
            if any(old[column] != value for column, value in values.items()):
                self.changed[table].append({"row": old["id"], **values})
            return old["id"]
        row = {"id": id or api.new_uuid(), **dict(zip(self._KEYS[table], key, strict=True)), **values}
        self.new[table].append(row)
        return row["id"]


def _points(grade: Row) -> float:
    """What a row of grades is worth: the mark or else the automatic score, with extra credit."""
    score = grade.get("auto_score") if grade.get("manual_score") is None else grade["manual_score"]
    return 0 if score is None else score + (grade.get("extra_credit") or 0)
