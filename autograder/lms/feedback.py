"""The zip of feedback pages. A page that may be out of date is made again, never shipped."""

from __future__ import annotations

import hashlib
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from nbgrader import api
from nbgrader.apps import generatefeedbackapp
from nbgrader.converters import NbGraderException
from nbgrader.coursedir import CourseDirectory

from autograder.course.layout import Course
from autograder.course.standings import Class, cell_rows, feedback_page, modified
from autograder.errors import GraderError

# Beside a page: a digest of the page's time and of the marks that it is known to show.
STAMP_FILE = ".exported"


class Pages:
    """nbgrader keeps no time with a mark. So a page is current if it is newer than the whole
    gradebook, or if its stamp shows that the student's marks have not changed since it was."""

    def __init__(self, course: Course, group: Class) -> None:
        self.course, self.group = course, group
        with course.gradebook() as gradebook:
            self.grades = cell_rows(course, gradebook, api.Grade, api.Grade.score)
            self.comments = cell_rows(course, gradebook, api.Comment, api.Comment.comment)
            url = gradebook.engine.url
        self.last_write = float("inf")
        if url.get_backend_name() == "sqlite":
            self.last_write = max(modified(Path(url.database + suffix)) for suffix in ("", "-wal"))

    def current(self, student: str) -> Path | None:
        page = feedback_page(self.course, student, self.group.notebook)
        if page is None:
            return None
        stamp = page.with_name(STAMP_FILE)
        if stamp.is_file() and stamp.read_bytes() == self._stamp(student, page):
            return page
        return self._vouch(student, page) if modified(page) > self.last_write else None

    def generate(self, students: Collection[str]) -> None:
        """Runs nbgrader's own converter once, for these students only."""
        course, wanted = self.course, set(students)
        before = {s: modified(course.feedback(s) / f"{self.group.notebook}.html") for s in wanted}

        directory = CourseDirectory(parent=course.directory.parent, assignment_id=course.assignment)
        directory.student_id_exclude = ",".join(self.group.standings.keys() - wanted)
        # nbgrader logs each failure, and the caller lists the pages that are still missing.
        with suppress(NbGraderException, GraderError):
            # Looked up as nbgrader's command does: the course's configuration puts ours there.
            generatefeedbackapp.GenerateFeedback(
                coursedir=directory, parent=directory.parent, force=True
            ).start()
        for student in wanted:
            page = feedback_page(course, student, self.group.notebook)
            if page and modified(page) != before[student]:
                self._vouch(student, page)

    def _vouch(self, student: str, page: Path) -> Path:
        page.with_name(STAMP_FILE).write_bytes(self._stamp(student, page))
        return page

    def _stamp(self, student: str, page: Path) -> bytes:
        totals = self.group.standings[student].penalty, self.group.max_points
        shown = self.grades[student], self.comments[student], totals, modified(page)
        return hashlib.sha256(ascii(shown).encode()).hexdigest().encode()


def write_zip(file: Path, pages: dict[str, Path]) -> None:
    # Most of a page is plots, which higher levels take longer over and barely shrink.
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for name, page in pages.items():
            archive.write(page, name)
