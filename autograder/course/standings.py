"""Says of each student's stored grade whether it is current. Every command and page asks `read_class`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from nbgrader import api
from sqlalchemy import case

from autograder.course.gradebook import automatic_scores
from autograder.course.inputs import assignment_digests, submission_digest
from autograder.course.lateness import Lateness, LatePolicy
from autograder.course.layout import CONFIG_FILE, Course
from autograder.course.records import Record, read_arrival, read_record
from autograder.course.upgrade import Upgrade, load_as_graded
from autograder.errors import Unreadable, UsageError
from autograder.grading.assignment import Assignment
from autograder.outputs.notebook import cell_points
from autograder.outputs.report_records import Standing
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

    assignment: Assignment
    people: dict[str, Person]
    standings: dict[str, Standing]
    grades: dict[str, dict[str, Grade]]

    @property
    def max_points(self) -> float:
        return total(cell_points(self.assignment).values())

    @property
    def current(self) -> list[str]:
        """The students whose grades are current, marked or not."""
        return [student for student, standing in self.standings.items() if not standing.problem]


class _NotCurrent(Exception):
    """Why a student has no grade to show, and what to do about it."""


class _Row(NamedTuple):
    """A student's submission in the gradebook."""

    submission_id: str
    notebook_id: str
    lateness: Lateness
    extension: timedelta | None
    flagged: bool


def load_assignment(course: Course) -> tuple[Assignment, dict[str, str]]:
    """The assignment and its digests. Those come first, so that an edit meanwhile makes grades stale."""
    digests = assignment_digests(course.root, course.assignment)
    return Assignment.load(course.root, course.assignment), digests


def load_for_reading(course: Course) -> tuple[Assignment, dict[str, str]]:
    """As `load_assignment`. Grades whose checks are unchanged can be read even if those no longer load."""
    try:
        return load_assignment(course)
    except UsageError:
        digests = assignment_digests(course.root, course.assignment)
        if assignment := load_as_graded(course, digests):
            return assignment, digests
        raise


def read_class(
    course: Course,
    students: Collection[str] | None = None,
    loaded: tuple[Assignment, dict[str, str]] | None = None,
) -> Class:
    """Where everyone stands, or these students. A late penalty that has moved is stored again."""
    assignment, digests = loaded or load_for_reading(course)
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
        reader = _Reader(course, gradebook, assignment, digests)
        standings = {
            student: reader.standing(student, people[student].name if student in people else "")
            for student in sorted({*course.students(), *reader.rows})
            if students is None or student in students
        }
        reader.store_lateness(gradebook)
    return Class(assignment, people, standings, reader.grades)


def cell_rows(
    course: Course, gradebook: api.Gradebook, table: Any, *columns: Any
) -> dict[str, dict[str, Any]]:
    """Each student's grades or comments by cell, in one query: nbgrader's own totals cost a scan apiece."""
    query = (
        gradebook.db.query(api.SubmittedAssignment.student_id, api.BaseCell.name, *columns)
        .select_from(table)
        .join(api.BaseCell, api.BaseCell.id == table.cell_id)
        .join(api.SubmittedNotebook, api.SubmittedNotebook.id == table.notebook_id)
        .join(api.SubmittedAssignment, api.SubmittedAssignment.id == api.SubmittedNotebook.assignment_id)
        .filter(api.SubmittedAssignment.assignment_id == course.entry(gradebook).id)
        .order_by(api.BaseCell.name)
    )
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for student, cell, *values in query.yield_per(5000):
        rows[student][cell] = Grade(*values) if table is api.Grade else values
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

    def __init__(
        self, course: Course, gradebook: api.Gradebook, assignment: Assignment, digests: Mapping[str, str]
    ) -> None:
        self._course, self._assignment, self._digests = course, assignment, digests
        self._records = Upgrade(course, assignment, digests)
        self._policy = LatePolicy(course, gradebook)
        self._moved: dict[str, Lateness] = {}
        self._remedy = f"run `nbgrader autograde {course.assignment}`."
        entry = course.entry(gradebook)
        points = {cell.name: cell.max_score for notebook in entry.notebooks for cell in notebook.grade_cells}
        self._same_points = points == cell_points(assignment)
        grade = api.Grade
        self.grades = cell_rows(
            course,
            gradebook,
            grade,
            grade.score,
            grade.auto_score,
            grade.manual_score,
            grade.needs_manual_grade,
        )
        query = gradebook.db.query(api.SubmittedAssignment, api.SubmittedNotebook)
        query = query.join(api.SubmittedAssignment.notebooks)
        self.rows = {
            submission.student_id: _Row(
                submission_id=submission.id,
                notebook_id=notebook.id,
                lateness=Lateness(submission.timestamp, penalty=notebook.late_submission_penalty),
                extension=submission.extension,
                flagged=bool(notebook.flagged),
            )
            for submission, notebook in query.filter(api.SubmittedAssignment.assignment_id == entry.id)
        }

    def standing(self, student: str, name: str) -> Standing:
        row = self.rows.get(student)
        gone = not self._course.submitted(student).is_dir()
        standing = Standing(student, name, flagged=bool(row and row.flagged), gone=gone)
        try:
            if gone:
                raise _NotCurrent(
                    f"The submission is gone from {self._course.directory.submitted_directory}/."
                )
            timestamp = self._timestamp(student)
            record = self._current_record(student)
            row, grades = self.rows[student], self.grades[student]
            if not read_arrival(self._course.submitted(student)):
                timestamp = row.lateness.timestamp  # which only a script can have set
            score = total(grade.score for grade in grades.values())
            lateness = self._policy.apply(student, score, timestamp, row.extension, row.lateness)
            if timestamp and row.lateness.penalty and not self._policy.penalises:
                raise _NotCurrent(
                    f"Has a late penalty, and {CONFIG_FILE} sets none: "
                    f"set it there, or to lift it {self._remedy}"
                )
        except _NotCurrent as problem:
            return replace(standing, problem=str(problem))
        except (Unreadable, OSError) as error:
            return replace(standing, problem=f"Unreadable: {error}")
        if (lateness.timestamp, lateness.penalty or 0) != (row.lateness.timestamp, row.lateness.penalty or 0):
            self._moved[student] = lateness
        changed = [cell for cell, grade in grades.items() if grade.mark is not None and grade.flagged]
        unmarked = [cell for cell, grade in grades.items() if grade.mark is None and grade.automatic is None]
        return replace(
            standing,
            result=_without_evidence(record.result),
            engine=record.engine,
            points=max(0, total([score, -(lateness.penalty or 0)])),
            penalty=lateness.penalty or 0,
            awaiting=tuple(sorted(changed + unmarked)),
            changed=tuple(changed),
            late=bool(lateness.seconds if timestamp else self._policy.reported(student)),
        )

    def store_lateness(self, gradebook: api.Gradebook) -> None:
        """Write the times and penalties that have changed, for whoever reads the gradebook by itself."""
        for student, lateness in self._moved.items():
            row = self.rows[student]
            submission = gradebook.db.query(api.SubmittedAssignment).filter_by(id=row.submission_id)
            submission.update({"timestamp": lateness.timestamp}, synchronize_session=False)
            notebook = gradebook.db.query(api.SubmittedNotebook).filter_by(id=row.notebook_id)
            notebook.update({"late_submission_penalty": lateness.penalty}, synchronize_session=False)
            before, after = row.lateness.penalty or 0, lateness.penalty or 0
            if before != after:
                log = self._course.directory.log
                log.warning("%s's late penalty moved from %g to %g", printable(student), before, after)
        gradebook.db.commit()

    def _timestamp(self, student: str) -> datetime | None:
        try:
            return self._policy.timestamp(student)
        except Unreadable as error:
            raise _NotCurrent(f"Its time is in doubt: {error}") from None

    def _current_record(self, student: str) -> Record:
        """The record of the student's grade, if the files and the gradebook are as that grading left them."""
        course, remedy = self._course, self._remedy
        record = read_record(course.ungraded(student)) or self._records.read(student)
        if record is None:
            raise _NotCurrent(f"Not graded yet: {remedy}")
        if record.submission and record.submission != submission_digest(course.submitted(student)):
            raise _NotCurrent(f"Submitted again, or changed, since it was graded: {remedy}")
        if changed := [
            part for part, digest in record.assignment.items() if digest != self._digests.get(part)
        ]:
            raise _NotCurrent(f"Graded before a change to the assignment ({', '.join(changed)}): {remedy}")
        if record.result.status != "graded":
            kind = "Unreadable" if record.result.status == "unreadable" else "The grader failed"
            raise _NotCurrent(f"{kind}: {record.result.error}")
        if (
            not record.submission
            or not (course.autograded(student) / self._assignment.notebook.name).is_file()
        ):
            raise _NotCurrent(
                f"Its folder in {course.directory.autograded_directory}/ is not whole: {remedy}"
            )
        if student not in self.rows:
            raise _NotCurrent(f"Missing from the gradebook: {remedy}")
        stored = {cell: grade.automatic for cell, grade in self.grades[student].items()}
        if not self._same_points or stored != automatic_scores(self._assignment, record):
            raise _NotCurrent(f"The gradebook has other points than its grading gave: {remedy}")
        return record


def _without_evidence(result: Result) -> Result:
    """A class's pictures and tracebacks would outweigh all the rest."""
    checks = tuple(replace(check, message=check.diagnosis, picture=None) for check in result.checks)
    return replace(result, checks=checks)
