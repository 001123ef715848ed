"""Decides whether each stored grade is current. Every command and page asks `read_class`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nbgrader import api
from sqlalchemy import case

from autograder.course.layout import CONFIG_FILE, Course
from autograder.course.store.lateness import Arrival, Lateness, LatePolicy
from autograder.course.store.records import STOCK, Record, read_record
from autograder.course.store.scheme import Scheme, load_scheme
from autograder.errors import Unreadable
from autograder.outputs.standing import Standing
from autograder.outputs.text import printable
from autograder.results import total


@dataclass(frozen=True)
class Person:
    """A student's details in the gradebook."""

    name: str
    email: str | None
    lms_user_id: str | None


class Grade(NamedTuple):
    """A student's score in one cell, as the gradebook has it.

    With a mark, `flagged` says that the answer has changed since.
    """

    score: float
    automatic: float | None
    mark: float | None
    flagged: bool


@dataclass(frozen=True)
class Class:
    """The state of one assignment for a whole class.

    `people` is everyone in the gradebook; `standings` has those who submitted this assignment.
    """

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
    """Read where everyone stands, or these students. A late penalty that has moved is stored again."""
    scheme = scheme or load_scheme(course)
    with course.gradebook() as gradebook:
        people = _people(gradebook)
        _flag_excess_marks(course, gradebook)
        reader = _Reader(scheme, gradebook, students)
        standings = {
            student: reader.standing(student, people[student].name if student in people else "")
            for student in sorted({*course.students(), *reader.rows})
            if students is None or student in students
        }
        reader.store_lateness(gradebook)
    return Class(scheme, people, standings, reader.grades, reader.penalties)


def _people(gradebook: api.Gradebook) -> dict[str, Person]:
    student = api.Student
    columns = student.id, student.first_name, student.last_name, student.email, student.lms_user_id
    return {
        id: Person(" ".join(filter(None, (first, last))), email, lms_user_id)
        for id, first, last, email, lms_user_id in gradebook.db.query(*columns).order_by(*columns[2:0:-1])
    }


def _flag_excess_marks(course: Course, gradebook: api.Gradebook) -> None:
    """Ask again for each mark that is above its cell's points, and so was given on another scale."""
    cells = [cell for notebook in course.entry(gradebook).notebooks for cell in notebook.grade_cells]
    points = {cell.id: cell.max_score for cell in cells}
    if points:
        excess = api.Grade.manual_score > case(points, value=api.Grade.cell_id) + 1e-9
        for grade in gradebook.db.query(api.Grade).filter(excess).all():
            grade.needs_manual_grade = True


def _notebook_rows(gradebook: api.Gradebook, entry: api.Assignment) -> dict[str, list[_Row]]:
    """Each student's notebooks of one assignment."""
    submission, notebook = api.SubmittedAssignment, api.SubmittedNotebook
    names = {each.id: each.name for each in entry.notebooks}
    query = gradebook.db.query(
        submission.student_id,
        submission.timestamp,
        submission.extension,
        notebook.assignment_id,
        notebook.id,
        notebook.notebook_id,
        notebook.late_submission_penalty,
        notebook.flagged,
    )
    rows: dict[str, list[_Row]] = {}
    for found in query.join(submission.notebooks).filter(submission.assignment_id == entry.id):
        row = _Row(
            submission_id=found.assignment_id,
            notebook_id=found.id,
            name=names[found.notebook_id],
            lateness=Lateness(found.timestamp, penalty=found.late_submission_penalty),
            extension=found.extension,
            flagged=bool(found.flagged),
        )
        rows.setdefault(found.student_id, []).append(row)
    return rows


class _Reader:
    """Compares each stored grade with what it was made from."""

    def __init__(self, scheme: Scheme, gradebook: api.Gradebook, students: Collection[str] | None) -> None:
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
        self.rows = _notebook_rows(gradebook, entry)
        self.penalties: dict[str, dict[str, float]] = {}
        self.grades: dict[str, dict[str, Grade]] = defaultdict(dict)
        grade = api.Grade
        columns = grade.score, grade.auto_score, grade.manual_score, grade.needs_manual_grade
        shared_key, shared_grade = cache(scheme.key), cache(Grade)  # most of a class's are equal
        for student, notebook, cell, *values in self._course.cell_rows(
            gradebook, grade, *columns, of=students
        ):
            self.grades[student][shared_key(notebook, cell)] = shared_grade(*values)

    def standing(self, student: str, name: str) -> Standing:
        """The student's current grade, or why there is none."""
        gone = not self._course.submitted(student).is_dir()
        flagged = any(row.flagged for row in self.rows.get(student, ()))
        standing = Standing(student, name, flagged=flagged, gone=gone)
        try:
            record = read_record(self._course.ungraded(student)) or self._scheme.read_record(student)
            # nbgrader's own grades outlive their folders.
            if gone and not (record and record.engine == STOCK):
                raise _NotCurrent(
                    f"The submission is gone from {self._course.directory.submitted_directory}/."
                )
            arrival = self._arrival(student)
            record = self._require_current(student, record, gone)
            seconds_late = self._apply_penalties(student, record, arrival)
        except _NotCurrent as problem:
            return replace(standing, problem=str(problem))
        except (Unreadable, OSError) as error:
            return replace(standing, problem=f"Unreadable: {error}")
        return self._with_points(replace(standing, seconds_late=seconds_late), record)

    def _apply_penalties(self, student: str, record: Record, arrival: Arrival) -> float:
        """Work out the penalty of each of the student's notebooks, and return the seconds late."""
        rows = self.rows[student]
        # Without a file that gives a time, one in the gradebook was set by a script, and stands.
        timestamp = arrival.timestamp if arrival.files else rows[0].lateness.timestamp
        latenesses = [self._lateness(student, row, timestamp, record.engine == STOCK) for row in rows]
        self.penalties[student] = {}
        for row, late in zip(rows, latenesses, strict=True):
            self.penalties[student][row.name] = late.penalty or 0
            if (late.timestamp, late.penalty or 0) != (row.lateness.timestamp, row.lateness.penalty or 0):
                self._moved.append((student, row, late))
        return latenesses[0].seconds if timestamp else arrival.reported_seconds

    def _with_points(self, standing: Standing, record: Record) -> Standing:
        """Add a current grade's points, and the cells that await a marker."""
        grades, penalty = self.grades[standing.student], total(self.penalties[standing.student].values())
        # nbgrader flags every mark at each regrade, whether or not the answer has changed.
        flags = [] if record.engine == STOCK else [cell for cell, grade in grades.items() if grade.flagged]
        changed = [cell for cell in flags if grades[cell].mark is not None]
        unmarked = [cell for cell, grade in grades.items() if grade.mark is None and grade.automatic is None]
        held = record.held.intersection(flags)
        return replace(
            standing,
            result=record.result.brief(),
            engine=record.engine,
            points=max(0, total([*(grade.score for grade in grades.values()), -penalty])),
            penalty=penalty,
            overrides=total(
                grade.mark - (grade.automatic or 0)
                for cell, grade in grades.items()
                if grade.mark is not None and cell not in self._scheme.written
            ),
            awaiting=tuple(sorted({*changed, *unmarked, *held})),
            changed=tuple(changed),
            held=tuple(sorted(held.difference(changed))),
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

    def _arrival(self, student: str) -> Arrival:
        try:
            return self._policy.arrival(student)
        except Unreadable as error:
            raise _NotCurrent(f"Its time is in doubt: {error}") from None

    def _require_current(self, student: str, record: Record | None, gone: bool) -> Record:
        """Return the record if the files and the gradebook are as its grading left them, or raise
        _NotCurrent.
        """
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
