"""Says of each student's stored grade whether it is current. Every command and page asks `read_class`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from nbgrader import api
from sqlalchemy import case

from autograder.course.layout import CONFIG_FILE, Course
from autograder.course.store.lateness import Lateness, LatePolicy
from autograder.course.store.records import STOCK, Record, read_arrival, read_record
from autograder.course.store.scheme import Scheme, load_scheme
from autograder.errors import Unreadable
from autograder.outputs.standing import Standing
from autograder.outputs.text import printable
from autograder.results import Result, total


@dataclass(frozen=True)
class Person:
    name: str
    email: str | None
    lms_user_id: str | None


class Grade(NamedTuple):
    """One cell of one student's, in the gradebook. With a mark, `flagged` says that the answer changed."""

    score: float
    automatic: float | None
    mark: float | None
    flagged: bool


@dataclass(frozen=True)
class Class:
    """`people` is everyone in the gradebook; `standings` has those who submitted this assignment."""

    scheme: Scheme
    people: dict[str, Person]
    standings: dict[str, Standing]
    grades: dict[str, dict[str, Grade]]
    penalties: dict[str, dict[str, float]] = field(default_factory=dict)  # of current grades, by notebook

    @property
    def max_points(self) -> float:
        return total(self.scheme.points.values())

    @property
    def current(self) -> list[str]:
        """The students whose grades are current, marked or not."""
        return [student for student, standing in self.standings.items() if not standing.problem]


class _NotCurrent(Exception):
    """Why a student has no grade to show, and what to do about it."""


class _Row(NamedTuple):
    """A student's notebook in the gradebook."""

    submission_id: str
    notebook_id: str
    name: str
    lateness: Lateness
    extension: timedelta | None
    flagged: bool


def read_class(
    course: Course,
    students: Collection[str] | None = None,
    scheme: Scheme | None = None,
) -> Class:
    """Where everyone stands, or these students. A late penalty that has moved is stored again."""
    scheme = scheme or load_scheme(course)
    with course.gradebook() as gradebook:
        people = {
            student.id: Person(
                name=" ".join(filter(None, (student.first_name, student.last_name))),
                email=student.email,
                lms_user_id=student.lms_user_id,
            )
            for student in gradebook.students
        }
        _flag_excess_marks(course, gradebook)
        reader = _Reader(scheme, gradebook)
        standings = {
            student: reader.standing(student, people[student].name if student in people else "")
            for student in sorted({*course.students(), *reader.rows})
            if students is None or student in students
        }
        reader.store_lateness(gradebook)
    return Class(scheme, people, standings, reader.grades, reader.penalties)


def cell_rows(
    scheme: Scheme, gradebook: api.Gradebook, table: Any, *columns: Any
) -> dict[str, dict[str, Any]]:
    """Each student's grades or comments by key, in one query: nbgrader's own totals cost a scan apiece."""
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for student, notebook, cell, *values in scheme.course.cell_rows(gradebook, table, *columns):
        rows[student][scheme.key(notebook, cell)] = Grade(*values) if table is api.Grade else values
    return rows


def _flag_excess_marks(course: Course, gradebook: api.Gradebook) -> None:
    """Ask again for each mark that is above its cell's points, and so was given on another scale."""
    cells = [cell for notebook in course.entry(gradebook).notebooks for cell in notebook.grade_cells]
    points = {cell.id: cell.max_score for cell in cells}
    if points:
        excess = api.Grade.manual_score > case(points, value=api.Grade.cell_id) + 1e-9
        for grade in gradebook.db.query(api.Grade).filter(excess).all():
            grade.needs_manual_grade = True


class _Reader:
    """Compares each stored grade with what it was made from."""

    def __init__(self, scheme: Scheme, gradebook: api.Gradebook) -> None:
        self._scheme, self._course = scheme, scheme.course
        self._policy = LatePolicy(scheme.course, gradebook)
        self._moved: list[tuple[str, _Row, Lateness]] = []
        self._remedy = f"run `nbgrader autograde {scheme.name}`."
        entry = scheme.course.entry(gradebook)
        self._same_points = scheme.points == {
            scheme.key(notebook.name, cell.name): cell.max_score
            for notebook in entry.notebooks
            for cell in [*notebook.grade_cells, *notebook.task_cells]
        }
        grade = api.Grade
        columns = grade.score, grade.auto_score, grade.manual_score, grade.needs_manual_grade
        self.grades = cell_rows(scheme, gradebook, grade, *columns)
        names = {notebook.id: notebook.name for notebook in entry.notebooks}
        self.penalties: dict[str, dict[str, float]] = {}
        query = gradebook.db.query(api.SubmittedAssignment, api.SubmittedNotebook)
        query = query.join(api.SubmittedAssignment.notebooks)
        self.rows: dict[str, list[_Row]] = {}
        for submission, notebook in query.filter(api.SubmittedAssignment.assignment_id == entry.id):
            row = _Row(
                submission_id=submission.id,
                notebook_id=notebook.id,
                name=names[notebook.notebook_id],
                lateness=Lateness(submission.timestamp, penalty=notebook.late_submission_penalty),
                extension=submission.extension,
                flagged=bool(notebook.flagged),
            )
            self.rows.setdefault(submission.student_id, []).append(row)

    def standing(self, student: str, name: str) -> Standing:
        gone = not self._course.submitted(student).is_dir()
        flagged = any(row.flagged for row in self.rows.get(student, ()))
        standing = Standing(student, name, flagged=flagged, gone=gone)
        try:
            record = read_record(self._course.ungraded(student)) or self._scheme.read_record(student)
            # nbgrader's own grades outlive their folders.
            is_stock = record is not None and record.engine == STOCK
            if gone and not is_stock:
                raise _NotCurrent(
                    f"The submission is gone from {self._course.directory.submitted_directory}/."
                )
            timestamp = self._timestamp(student)
            record = self._require_current(student, record, gone)
            rows, grades = self.rows[student], self.grades[student]
            if not read_arrival(self._course.submitted(student)):
                timestamp = rows[0].lateness.timestamp  # which only a script can have set
            latenesses = [self._lateness(student, row, timestamp, is_stock) for row in rows]
        except _NotCurrent as problem:
            return replace(standing, problem=str(problem))
        except (Unreadable, OSError) as error:
            return replace(standing, problem=f"Unreadable: {error}")
        for row, late in zip(rows, latenesses, strict=True):
            self.penalties.setdefault(student, {})[row.name] = late.penalty or 0
            if (late.timestamp, late.penalty or 0) != (row.lateness.timestamp, row.lateness.penalty or 0):
                self._moved.append((student, row, late))
        penalty = total(self.penalties[student].values())
        # nbgrader flags every mark at each regrade, whether or not the answer has changed.
        flags = [] if is_stock else [cell for cell, grade in grades.items() if grade.flagged]
        changed = [cell for cell in flags if grades[cell].mark is not None]
        unmarked = [cell for cell, grade in grades.items() if grade.mark is None and grade.automatic is None]
        return replace(
            standing,
            result=_without_evidence(record.result),
            engine=record.engine,
            points=max(0, total([*(grade.score for grade in grades.values()), -penalty])),
            penalty=penalty,
            overrides=total(
                grade.mark - (grade.automatic or 0)
                for cell, grade in grades.items()
                if grade.mark is not None and cell not in self._scheme.written
            ),
            awaiting=tuple(sorted({*changed, *unmarked, *record.held.intersection(flags)})),
            changed=tuple(changed),
            held=tuple(sorted(record.held.intersection(flags).difference(changed))),
            seconds_late=latenesses[0].seconds if timestamp else self._policy.reported(student),
        )

    def store_lateness(self, gradebook: api.Gradebook) -> None:
        """Write the times and penalties that have changed, for whoever reads the gradebook by itself."""
        for student, row, lateness in self._moved:
            submission = gradebook.db.query(api.SubmittedAssignment).filter_by(id=row.submission_id)
            submission.update({"timestamp": lateness.timestamp}, synchronize_session=False)
            notebook = gradebook.db.query(api.SubmittedNotebook).filter_by(id=row.notebook_id)
            notebook.update({"late_submission_penalty": lateness.penalty}, synchronize_session=False)
            before, after = row.lateness.penalty or 0, lateness.penalty or 0
            if before != after:
                log = self._course.directory.log
                log.warning("%s's late penalty moved from %g to %g", printable(student), before, after)
        gradebook.db.commit()

    def _lateness(self, student: str, row: _Row, timestamp: datetime | None, is_stock: bool) -> Lateness:
        """What lateness costs one notebook. nbgrader's own penalty stands while the work is still late."""
        score = total(self.grades[student][key].score for key in self._scheme.keys_of(row.name))
        lateness = self._policy.apply(student, score, timestamp, row.extension, row.lateness)
        if is_stock:
            return replace(row.lateness, seconds=lateness.seconds) if lateness.seconds else lateness
        if timestamp and row.lateness.penalty and not self._policy.penalises:
            raise _NotCurrent(
                f"Has a late penalty, and {CONFIG_FILE} sets none: set it there, or to lift it {self._remedy}"
            )
        return lateness

    def _timestamp(self, student: str) -> datetime | None:
        try:
            return self._policy.timestamp(student)
        except Unreadable as error:
            raise _NotCurrent(f"Its time is in doubt: {error}") from None

    def _require_current(self, student: str, record: Record | None, gone: bool) -> Record:
        """The record, if the files and the gradebook are as its grading left them."""
        scheme, course, remedy = self._scheme, self._course, self._remedy
        if record is None:
            raise _NotCurrent(f"Not graded yet: {remedy}")
        if record.submission and not gone and record.submission != scheme.submission_digest(student):
            raise _NotCurrent(f"Submitted again, or changed, since it was graded: {remedy}")
        changed = [part for part, digest in record.assignment.items() if digest != scheme.digests.get(part)]
        if changed and not gone:
            raise _NotCurrent(f"Graded before a change to the assignment ({', '.join(changed)}): {remedy}")
        if record.result.status != "graded":
            kind = "Unreadable" if record.result.status == "unreadable" else "The grader failed"
            raise _NotCurrent(f"{kind}: {record.result.error}")
        notebooks = (course.autograded(student) / f"{name}.ipynb" for name in scheme.notebooks)
        if not gone and not (record.submission and any(map(Path.is_file, notebooks))):
            raise _NotCurrent(
                f"Its folder in {course.directory.autograded_directory}/ is not whole: {remedy}"
            )
        if student not in self.rows:
            raise _NotCurrent(f"Missing from the gradebook: {remedy}")
        stored = {cell: grade.automatic for cell, grade in self.grades[student].items()}
        if not self._same_points or stored != scheme.automatic_scores(record):
            raise _NotCurrent(f"The gradebook has other points than its grading gave: {remedy}")
        return record


def _without_evidence(result: Result) -> Result:
    """A class's pictures and tracebacks would outweigh all the rest."""
    checks = tuple(replace(check, message=check.diagnosis, picture=None) for check in result.checks)
    return replace(result, checks=checks)
