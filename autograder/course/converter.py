"""What our converters share: which assignments are ours, and how a failure reaches the user."""

from __future__ import annotations

import glob
import os
import sqlite3
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager, suppress
from fnmatch import fnmatchcase
from logging import Logger
from pathlib import Path
from typing import Literal

from nbgrader.converters import BaseConverter, NbGraderException
from sqlalchemy.exc import DBAPIError

from autograder.course.layout import Course
from autograder.errors import GraderError, UsageError
from autograder.grading.assignment import RUBRIC, Assignment
from autograder.outputs.text import printable

LOCK_FILE = ".autograder.lock"


def our_assignments(root: Path, pattern: str = "*") -> list[str]:
    names = sorted(file.parent.name for file in root.glob(f"*/{RUBRIC}"))
    return [name for name in names if fnmatchcase(name, pattern.rstrip("/")) and not name.startswith(".")]


class Converter(BaseConverter):
    """Hands each assignment of ours to `convert_ours`, and every other to nbgrader's own code."""

    def convert_ours(self, course: Course, assignment: Assignment) -> None:
        raise NotImplementedError

    def start(self) -> None:
        directory, root = self.coursedir, Path(self.coursedir.root)
        names = our_assignments(root, directory.assignment_id)
        self._ours = {folder for name in names for folder in self._folders(name)}
        others = not names or bool(self._folders(directory.assignment_id) - self._ours)
        failures, matched = [], others
        for name in names:
            try:
                with chdir(root), reported(self.log), locked(root, directory.groupshared, self.log):
                    assignment = Assignment.load(root, name)
                    if self._folders(name) and fnmatchcase(assignment.notebook.stem, directory.notebook_id):
                        matched = True
                        self.convert_ours(Course(directory, name, self.config), assignment)
            except NbGraderException as failure:
                failures.append(failure)
        if others:
            super().start()
        if failures:
            raise failures[0]
        if not matched:
            with reported(self.log):
                folder = self._format_source(directory.assignment_id, directory.student_id)
                raise UsageError(f"nothing to do: there is no {folder}/{directory.notebook_id}.ipynb")

    def init_notebooks(self) -> None:
        super().init_notebooks()
        found: dict[str, list[str]] = self.assignments
        self.assignments: dict[str, list[str]] = {
            folder: files for folder, files in found.items() if os.path.normpath(folder) not in self._ours
        }

    def chosen(self, students: list[str]) -> list[str]:
        excluded = self.coursedir.student_id_exclude.split(",")
        return [student for student in students if student not in excluded]

    def run_hook(self, when: Literal["pre", "post"], course: Course, student: str) -> None:
        if getattr(self, f"{when}_convert_hook"):
            folder = Path(self._format_source(course.assignment, student))
            self.notebooks = sorted(map(str, folder.glob("*.ipynb")))
            getattr(self, f"run_{when}_convert_hook")()

    def _folders(self, assignment: str) -> set[str]:
        pattern = self._format_source(assignment, self.coursedir.student_id)
        root = self.coursedir.root
        return set(map(os.path.normpath, glob.glob(pattern.replace(root, glob.escape(root), 1))))


@contextmanager
def reported(log: Logger) -> Iterator[None]:
    """nbgrader's commands exit quietly on their own exception, so the cause is logged first."""
    try:
        yield
    except (UsageError, GraderError, OSError, DBAPIError, sqlite3.Error) as error:
        message = str(error)
        if not isinstance(error, UsageError | GraderError):
            message = (
                f"stopped: {getattr(error, 'orig', error)}. What was finished is kept; "
                "mend the cause and run the command again."
            )
        log.error("%s", printable(message))
        raise NbGraderException(message) from None
    except KeyboardInterrupt:
        log.error("interrupted. What was finished is kept; run the command again for the rest.")
        raise SystemExit(130) from None


@contextmanager
def locked(root: Path, shared: bool, log: Logger) -> Iterator[None]:
    """One run at a time in a course. SQLite's lock works wherever the gradebook does, and dies with us."""
    with closing(sqlite3.connect(root / LOCK_FILE, timeout=0.5)) as lock:
        if shared:
            with suppress(PermissionError):  # a colleague made it
                (root / LOCK_FILE).chmod(0o664)
        waiting = False
        while True:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                if not waiting:
                    log.info("Waiting for another run in this course to finish")
                waiting = True
        yield
