"""Reads the whole class at once from the gradebook and the stored results, and writes its page."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nbgrader import api

from autograder.course.layout import RECEIPT_FILE, Course
from autograder.errors import UsageError
from autograder.outputs.report import to_html
from autograder.outputs.report_records import Standing
from autograder.results import total


@dataclass(frozen=True)
class Person:
    name: str
    email: str | None
    lms_user_id: str | None


@dataclass(frozen=True)
class Class:
    """`people` is everyone in the gradebook; `standings` has those who submitted this assignment."""

    people: dict[str, Person]
    standings: dict[str, Standing]
    max_points: float
    notebook: str


def read_class(course: Course) -> Class:
    with course.gradebook() as gradebook:
        try:
            assignment = gradebook.find_assignment(course.assignment)
            notebook, max_points = assignment.notebooks[0].name, assignment.max_score
        except (api.MissingEntry, IndexError):
            raise UsageError(
                f"{course.assignment} is not in the gradebook: run `autograder init .`"
            ) from None
        people = {
            student.id: Person(
                " ".join(filter(None, (student.first_name, student.last_name))),
                student.email,
                student.lms_user_id,
            )
            for student in gradebook.students
        }
        marked = _read_marks(course, gradebook)
    standings = {}
    for student in sorted({*course.students(), *marked}):
        standing = marked.get(student) or Standing(student, "")
        name = people[student].name if student in people else ""
        standings[student] = _with_result(course, replace(standing, name=name), student in marked)
    return Class(people, standings, max_points, notebook)


def cell_rows(course: Course, gradebook: api.Gradebook, table: Any, *columns: Any) -> dict[str, list[Any]]:
    """Each student's grades or comments, in one query: nbgrader's own totals cost a scan apiece."""
    query = (
        gradebook.db.query(api.SubmittedAssignment.student_id, api.BaseCell.name, *columns)
        .select_from(table)
        .join(api.BaseCell, api.BaseCell.id == table.cell_id)
        .join(api.SubmittedNotebook, api.SubmittedNotebook.id == table.notebook_id)
        .join(api.SubmittedAssignment, api.SubmittedAssignment.id == api.SubmittedNotebook.assignment_id)
        .join(api.Assignment, api.Assignment.id == api.SubmittedAssignment.assignment_id)
        .filter(api.Assignment.name == course.assignment)
        .order_by(api.BaseCell.name)
    )
    rows = defaultdict(list)
    for student, *row in query.yield_per(5000):
        rows[student].append(row)
    return rows


def read_receipt(course: Course, student: str) -> dict[str, Any]:
    """What `autograder collect` recorded, or nothing if the submission came another way."""
    try:
        receipt = json.loads(_contents(course.submitted(student) / RECEIPT_FILE) or b"{}")
    except (ValueError, RecursionError):
        return {}
    return receipt if isinstance(receipt, dict) else {}


def feedback_page(course: Course, student: str, notebook: str) -> Path | None:
    """The student's feedback page, if one was made since they were last graded."""
    page = course.feedback(student) / f"{notebook}.html"
    return page if modified(page) > modified(course.autograded(student) / f"{notebook}.ipynb") else None


def modified(file: Path) -> int:
    return file.stat().st_mtime_ns if file.is_file() else 0


def write_report(course: Course, out: Path | None = None) -> Path:
    out = out or course.root / "report.html"
    group = read_class(course)
    links = {
        student: quote(os.fsencode(Path(os.path.relpath(page, out.parent)).as_posix()))
        for student, standing in group.standings.items()
        if standing.result and (page := feedback_page(course, student, group.notebook))
    }
    absent = [person.name or id for id, person in group.people.items() if id not in group.standings]
    html = to_html(course.assignment, list(group.standings.values()), group.max_points, links, absent)
    out.write_text(html, "utf-8", errors="replace")
    return out


def _read_marks(course: Course, gradebook: api.Gradebook) -> dict[str, Standing]:
    # On a cell with a mark, needs_manual_grade says that the answer has changed since.
    marked = api.Grade.manual_score.is_not(None)
    unmarked = (marked & api.Grade.needs_manual_grade) | (~marked & api.Grade.auto_score.is_(None))
    grades = cell_rows(course, gradebook, api.Grade, api.Grade.score, unmarked)
    submissions = defaultdict(list)
    for submission, notebook in (
        gradebook.db.query(api.SubmittedAssignment, api.SubmittedNotebook)
        .join(api.SubmittedAssignment.notebooks)
        .join(api.SubmittedAssignment.assignment)
        .filter(api.Assignment.name == course.assignment)
    ):
        submissions[submission].append(notebook)
    standings = {}
    for submission, notebooks in submissions.items():
        student = submission.student_id
        penalty = total(notebook.late_submission_penalty or 0 for notebook in notebooks)
        standings[student] = Standing(
            student,
            name="",
            points=max(0, total([*(score for _, score, _ in grades[student]), -penalty])),
            penalty=penalty,
            awaiting=tuple(name for name, _, waits in grades[student] if waits),
            late=bool(submission.assignment.duedate and submission.total_seconds_late),
            flagged=any(notebook.flagged for notebook in notebooks),
        )
    return standings


def _with_result(course: Course, standing: Standing, in_gradebook: bool) -> Standing:
    student = standing.student
    submitted, autograded = course.submitted(student), course.autograded(student)
    result = course.result(student)
    standing = replace(standing, late=standing.late or bool(read_receipt(course, student).get("late")))
    command = f"run `nbgrader autograde {course.assignment}"
    records = RECEIPT_FILE, "timestamp.txt"
    if result is None:
        return replace(standing, problem=f"Not graded yet: {command}`.")
    if result.status != "graded":
        changed = any(modified(submitted / name) > modified(course.ungraded(student)) for name in records)
    else:
        sent = {name: _contents(submitted / name) for name in records}
        changed = any(data and data != _contents(autograded / name) for name, data in sent.items())
    if changed:
        return replace(standing, problem=f"Submitted again since it was graded: {command}`.")
    if result.status != "graded":
        kind = "Unreadable" if result.status == "unreadable" else "The grader failed"
        return replace(standing, problem=f"{kind}: {result.error}")
    if not in_gradebook:
        return replace(standing, problem=f"Missing from the gradebook: {command} --force`.")
    # A class's pictures and tracebacks would outweigh all the rest.
    checks = tuple(replace(check, message=check.diagnosis, picture=None) for check in result.checks)
    return replace(standing, result=replace(result, checks=checks))


def _contents(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
