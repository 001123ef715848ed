"""What our converters share: which assignments are ours, and how a failure reaches the user."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from fnmatch import fnmatchcase
from logging import Logger
from pathlib import Path
from typing import Literal

from nbgrader.converters import BaseConverter, NbGraderException

from autograder.course.layout import Course, all_assignments
from autograder.errors import GraderError, UsageError
from autograder.outputs.text import printable


class Converter(BaseConverter):
    """Hands each assignment that it serves to `convert_ours`, and every other to nbgrader's own code."""

    def handled_assignments(self) -> list[str]:
        """The names of the assignments that were asked for, and that this converter handles itself."""
        return all_assignments(self.coursedir, self.coursedir.assignment_id)

    def convert_ours(self, course: Course) -> None:
        """Do the command's work on one assignment, with the course locked."""
        raise NotImplementedError

    def has_input(self, course: Course) -> bool:
        """Whether there is anything to convert for the students who were asked for."""
        return bool(course.students(self.coursedir.student_id))

    def start(self) -> None:
        """Convert our assignments, then let nbgrader convert the others."""
        directory, root = self.coursedir, Path(self.coursedir.root)
        with reported(self.log):
            names = self.handled_assignments()
        self._ours = {folder for name in names for folder in self._folders(name)}
        others = not names or bool(self._folders(directory.assignment_id) - self._ours)
        failures, matched = [], others
        for name in names:
            course = Course(directory, name, self.config)
            folder = root / name if course.has_rubric else course.folder(directory.source_directory)
            stems = [file.stem for file in folder.glob("*.ipynb")] or [directory.notebook_id]
            if self.has_input(course) and any(fnmatchcase(stem, directory.notebook_id) for stem in stems):
                matched = True
                try:
                    with chdir(root), reported(self.log), course.locked():
                        self.convert_ours(course)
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
        """Find the notebooks for nbgrader's own code, leaving out ours."""
        super().init_notebooks()
        found: dict[str, list[str]] = self.assignments
        self.assignments: dict[str, list[str]] = {
            folder: files for folder, files in found.items() if os.path.normpath(folder) not in self._ours
        }

    @property
    def mode(self) -> int:
        """The mode of the files to write. nbgrader's setting spells an octal number in decimal."""
        return int(str(self.permissions), 8)

    def chosen(self, course: Course) -> list[str]:
        """The students who were asked for, and are not excluded."""
        excluded = self.coursedir.student_id_exclude.split(",")
        return [student for student in course.students(self.coursedir.student_id) if student not in excluded]

    def run_hook(self, when: Literal["pre", "post"], course: Course, student: str) -> None:
        """Run the course's `pre_convert_hook` or `post_convert_hook`, if it has one."""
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
    """Log a failure's cause, and turn it into the exception on which nbgrader's commands exit quietly."""
    try:
        yield
    except (UsageError, GraderError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError):
            message = (
                f"stopped: {error}. What was finished is kept; mend the cause and run the command again."
            )
        log.error("%s", printable(message))
        raise NbGraderException(message) from None
    except KeyboardInterrupt:
        log.error("interrupted. What was finished is kept; run the command again for the rest.")
        raise SystemExit(130) from None
