"""Makes nbgrader's API, and so the formgrader, show a grade only while it is current."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TypeVar

from nbgrader.apps.api import NbGraderAPI

from autograder.course.layout import Course, all_assignments
from autograder.course.seam.methods import replace_method
from autograder.course.store.lateness import LatePolicy
from autograder.course.store.standings import read_class
from autograder.errors import Unreadable, UsageError
from autograder.outputs.text import printable
from autograder.results import total

Row = dict[str, Any]
T = TypeVar("T")

# What the outermost call of the API has read so far, since nbgrader's methods call each other many times.
_memo: ContextVar[dict[object, Any] | None] = ContextVar("memo", default=None)


def install() -> None:
    """Replace methods in the class itself, which the formgrader and users' scripts have already imported."""
    for method in (
        get_submitted_students,
        get_submitted_timestamp,
        get_autograded_students,
        get_submissions,
        get_assignment,
        get_notebooks,
        _filter_existing_notebooks,
    ):
        replace_method(NbGraderAPI, method.__name__, _for_assignments(method))
    replace_method(NbGraderAPI, "get_students", lambda api, original: _without_stale_scores(api, original()))
    replace_method(NbGraderAPI, "get_student", _get_student)


def get_submitted_students(course: Course, original: Callable[[], set[str]]) -> set[str]:
    """Everyone with a folder in submitted/, whatever their id."""
    return set(course.students())


def get_submitted_timestamp(
    course: Course, original: Callable[[], object], student_id: str
) -> datetime | None:
    """When the submission came, or None if that is unknown or in doubt."""
    try:
        return _once(_late_policy, course).arrival(student_id).timestamp
    except (Unreadable, UsageError):
        return None


def get_autograded_students(course: Course, original: Callable[[], set[str]]) -> set[str]:
    """The students whose grade is current."""
    return _current(course)


def get_submissions(course: Course, original: Callable[[], list[Row]]) -> list[Row]:
    """nbgrader's list, without the grades whose submission is gone."""
    submitted = set(course.students()) | (set() if course.has_rubric else _current(course))
    return [row for row in original() if row["student"] in submitted]


def get_assignment(course: Course, original: Callable[[], Row | None], released: object = None) -> Row | None:
    """nbgrader's row, with the averages of the current grades."""
    row = original()
    return row and row | _averages(course)


def get_notebooks(course: Course, original: Callable[[], list[Row]]) -> list[Row]:
    """nbgrader's rows, with the averages of the current grades."""
    return [row | _averages(course, row["name"]) for row in original()]


def _averages(course: Course, notebook: str = "") -> Row:
    """The class's average scores, of the current grades alone: the others may be on another scale."""
    try:
        group = _once(read_class, course)
    except UsageError:
        return dict.fromkeys(("average_score", "average_code_score", "average_written_score"), 0.0)
    current = group.current
    keys = group.scheme.keys_of(notebook) if notebook else group.scheme.points
    grades = [(key, group.grades[student][key]) for student in current for key in keys]
    count = len(current) or 1
    whole = total(grade.score for _, grade in grades) / count
    if not course.has_rubric:  # nbgrader's own averages by kind of cell hold while every grade is current
        return {"average_score": whole}
    written = total(grade.score for cell, grade in grades if cell in group.scheme.written) / count
    return {"average_score": whole, "average_code_score": whole - written, "average_written_score": written}


def _filter_existing_notebooks(
    course: Course, original: Callable[[], list[Any]], notebooks: Any
) -> list[Any]:
    """The notebooks to mark. A stale one may show other work, or other points, than would be marked."""
    current = _current(course)
    return [notebook for notebook in original() if notebook.student.id in current]


def _get_student(
    api: NbGraderAPI, original: Callable[..., Row | None], *args: Any, **named: Any
) -> Row | None:
    student = original(*args, **named)
    return student and _without_stale_scores(api, [student])[0]


def _without_stale_scores(api: NbGraderAPI, students: list[Row]) -> list[Row]:
    """Take grades that are not current out of the students' totals, to count as ungraded work does."""
    rows = {row["id"]: row for row in students}
    for name in all_assignments(api.coursedir):
        try:
            group = read_class(Course(api.coursedir, name, api.config), rows)
        except UsageError:
            continue
        for student in group.standings.keys() - group.current:
            stale = [-grade.score for grade in group.grades[student].values()]
            rows[student]["score"] = total([rows[student]["score"], *stale])
    return students


def _current(course: Course) -> set[str]:
    """The students whose grade is current, who are none while the assignment cannot be loaded."""
    try:
        return set(_once(read_class, course).current)
    except UsageError as error:
        course.directory.log.error("%s", printable(str(error)))
        return set()


def _for_assignments(ours: Callable[..., Any]) -> Callable[..., Any]:
    """Call `ours` for an assignment that can be graded, with nbgrader's own answer to fall back on."""

    def method(
        api: NbGraderAPI, original: Callable[..., Any], assignment_id: str, *args: Any, **named: Any
    ) -> Any:
        course = Course(api.coursedir, assignment_id, api.config)
        token = _memo.set({}) if _memo.get() is None else None
        try:
            if not _once(_can_be_graded, course):
                return original(assignment_id, *args, **named)
            return ours(course, lambda: original(assignment_id, *args, **named), *args, **named)
        finally:
            if token:
                _memo.reset(token)

    return method


def _once(read: Callable[[Course], T], course: Course) -> T:
    """`read(course)`, worked out once in each call of the API."""
    memo = _memo.get()
    assert memo is not None
    if (read, course.assignment) not in memo:
        memo[read, course.assignment] = read(course)
    return memo[read, course.assignment]


def _can_be_graded(course: Course) -> bool:
    return course.assignment in all_assignments(course.directory)


def _late_policy(course: Course) -> LatePolicy:
    with course.gradebook() as gradebook:
        return LatePolicy(course, gradebook)
