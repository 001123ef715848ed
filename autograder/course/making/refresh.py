"""Puts the kit's files into a course: today's checks in place of old ones, and datasets. No grade moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from autograder.course.layout import RESULT_FILE, Course
from autograder.course.store.inputs import assignment_digests
from autograder.course.store.records import read_record
from autograder.course.store.scheme import load_for_reading
from autograder.course.store.upgrade import RecordUpgrade, course_replacements, with_digests
from autograder.errors import UsageError
from autograder.files import write_whole
from autograder.grading.loading.kit import KIT
from autograder.grading.loading.old_checks import Replacements, edited_files

_VERBS = {(True, True): "Replaced", (False, True): "Added", (True, False): "Removed"}


def update_checks(courses: Sequence[Course]) -> list[str]:
    """Replace the old built-in checks in a course's assignments. Returns what to tell the instructor."""
    root = courses[0].root
    replacements = course_replacements(root)
    if not replacements:
        return []
    lines = ["This course had the built-in checks of an earlier version, which give answers away."]
    for file, ours in replacements.items():
        lines.append(f"  {_VERBS[file.exists(), ours is not None]} {file.relative_to(root)}")
    for course in courses:
        for file, ours in edited_files(root / course.assignment, KIT).items():
            lines.append(f"  Kept {file.relative_to(root)}, which you have edited. {_advice(file, ours)}")
    replace_files(courses, replacements)
    lines.append("Grades and rubrics are as they were. Hand the assignment out again.\n")
    return lines


def replace_files(courses: Sequence[Course], replacements: Replacements) -> None:
    """Replace files of the kit, after moving each current grade's record to their new digests.

    So a grade that is current stays current.
    """
    for course in courses:
        before = assignment_digests(course.root, course.assignment)
        after = assignment_digests(course.root, course.assignment, replacements)
        if before == after:
            continue
        with suppress(UsageError):  # then it has no current grade
            RecordUpgrade(course, *load_for_reading(course)).rewrite_all()
        for file in _record_files(course):
            if (record := read_record(file)) and (moved := with_digests(record, before, after)) != record:
                write_whole(file, moved.to_bytes(), file.stat().st_mode)
    for file, ours in replacements.items():
        if ours:
            write_whole(file, ours.read_bytes(), file.stat().st_mode if file.exists() else None)
        else:
            file.unlink()


def _record_files(course: Course) -> Iterator[Path]:
    for student in course.students(step=course.directory.autograded_directory):
        yield course.autograded(student) / RESULT_FILE
    yield from map(course.ungraded, course.students())


def _advice(file: Path, ours: Path) -> str:
    if file.parent.name == "checks":
        return f"Students get it: compare it with {ours}, and take out any code that gives an answer away."
    return f"`autograder release` names each entry of {file.stem}_mistakes.toml that does not fit it."
