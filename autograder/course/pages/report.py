"""Writes the class page, with links to feedback pages that are current."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from autograder.course.layout import Course
from autograder.course.seam.feedback import current_pages, students_with_pages
from autograder.course.store.standings import Class, read_class
from autograder.files import write_whole
from autograder.outputs.report import to_html


def write_report(course: Course, out: Path) -> None:
    """Write report.html. It links to the feedback pages that exist, after bringing those up to date."""
    with course.locked():
        group = read_class(course)
        pages = current_pages(course, sorted(students_with_pages(group)), group)
    links = {
        student: quote(os.fsencode(Path(os.path.relpath(own[0], out.parent)).as_posix()))
        for student, own in pages.items()
    }
    write_whole(out, report_html(group, links, is_file=True).encode(errors="replace"))


def report_html(group: Class, links: Mapping[str, str], *, is_file: bool = False) -> str:
    """The class page, with these links for the students' names."""
    absent = [person.name or id for id, person in group.people.items() if id not in group.standings]
    standings = list(group.standings.values())
    return to_html(group.scheme.name, standings, group.max_points, links, absent, is_file=is_file)
