"""Where a course keeps one assignment's submissions, results and grades."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.apps.baseapp import NbGrader
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from autograder.errors import UsageError
from autograder.results import Result

RESULT_FILE = "result.json"
# Written into a submission's folder by `autograder collect`: {"late": bool, ...}. A change to it
# makes the next `nbgrader autograde` grade that student again.
RECEIPT_FILE = "collected.json"


@dataclass(frozen=True)
class Course:
    """One assignment of an nbgrader course, wherever the course's configuration puts things."""

    directory: CourseDirectory
    assignment: str
    config: Config

    @classmethod
    def here(cls, assignment: str) -> Course:
        """The course in the working directory, found as nbgrader's own commands find it."""
        if not Path("nbgrader_config.py").is_file():
            raise UsageError("this folder is not a course: go to one, or make one with `autograder init DIR`")
        app = NbGrader(raise_config_file_errors=True)
        app.load_config_file()
        course = cls(CourseDirectory(parent=app), assignment, app.config)
        if not (course.root / assignment / "rubric.toml").is_file():
            raise UsageError(f"this course has no assignment {assignment!r}: no {assignment}/rubric.toml")
        return course

    @property
    def root(self) -> Path:
        return Path(self.directory.root)

    def submitted(self, student: str) -> Path:
        return self.folder(self.directory.submitted_directory, student)

    def autograded(self, student: str) -> Path:
        return self.folder(self.directory.autograded_directory, student)

    def feedback(self, student: str) -> Path:
        return self.folder(self.directory.feedback_directory, student)

    def ungraded(self, student: str) -> Path:
        """The file that says why the student's latest submission has no score."""
        return self.root / "ungraded" / self.assignment / f"{student}.json"

    def folder(self, step: str, student: str = ".") -> Path:
        return Path(self.directory.format_path(step, student, self.assignment))

    def students(self, pattern: str = "*", step: str = "") -> list[str]:
        """Who has a folder in submitted/, or in that of another step."""
        mark = "\0"
        layout = str(self.folder(step or self.directory.submitted_directory, mark))
        name = re.compile(re.escape(layout).replace(mark, "(.*)"), re.DOTALL)
        folders = glob.glob(glob.escape(layout).replace(mark, pattern))
        return sorted(found[1] for path in folders if os.path.isdir(path) and (found := name.fullmatch(path)))

    def result(self, student: str) -> Result | None:
        """What `nbgrader autograde` last made of a student's submission, if it has seen it."""
        for file in self.ungraded(student), self.autograded(student) / RESULT_FILE:
            if file.is_file():
                return Result.from_dict(json.loads(file.read_bytes())["submissions"][0])
        return None

    @contextmanager
    def gradebook(self) -> Iterator[Gradebook]:
        with Gradebook(self.directory.db_url, self.directory.course_id) as gradebook:
            yield gradebook
