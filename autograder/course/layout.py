"""Where a course keeps one assignment's submissions, results and grades."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from nbgrader import api
from nbgrader.apps.baseapp import NbGrader
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.engine import make_url
from sqlalchemy.exc import DBAPIError
from traitlets.config import Config

from autograder.errors import GraderError, UsageError
from autograder.files import DRAFT_SUFFIX
from autograder.grading.loading.kit import RUBRIC, solution_folders

CONFIG_FILE = "nbgrader_config.py"
CLOSE_CALLS = ".close-calls"  # speed-ups that were near the threshold
LOCK_FILE = ".autograder.lock"
RESULT_FILE = "result.json"
_MAX_LISTED = 500  # values in one query; an old SQLite takes 999

# Folders of ours, Jupyter's and Git's, which some layouts put where a student's would be.
_NO_STUDENT = re.compile(rf"\.(replaced|collecting-.*|ipynb_checkpoints|git|.*{re.escape(DRAFT_SUFFIX)})")


def our_assignments(root: Path, pattern: str = "*") -> list[str]:
    """The names of a course's assignments that have a rubric."""
    names = sorted(file.parent.name for file in root.glob(f"*/{RUBRIC}"))
    return [name for name in names if fnmatchcase(name, pattern.rstrip("/")) and not name.startswith(".")]


def ordinary_assignments(directory: CourseDirectory, pattern: str = "*") -> list[str]:
    """The names of the assignments without a rubric whose notebooks are in the gradebook."""
    url = make_url(directory.db_url)
    if url.get_backend_name() == "sqlite" and not os.path.isfile(url.database or ""):
        return []
    ours = our_assignments(Path(directory.root))
    with Course(directory, "", directory.config).gradebook() as gradebook:
        names = gradebook.db.query(api.Assignment.name).join(api.Assignment.notebooks).distinct()
        return sorted(
            name for (name,) in names if fnmatchcase(name, pattern.rstrip("/")) and name not in ours
        )


def all_assignments(directory: CourseDirectory, pattern: str = "*") -> list[str]:
    """The names of the assignments that can be graded: those with a rubric, then the ordinary ones."""
    return [*our_assignments(Path(directory.root), pattern), *ordinary_assignments(directory, pattern)]


def load_config() -> NbGrader:
    """Load nbgrader's settings for the working directory, and return the application that holds them."""
    app = NbGrader(raise_config_file_errors=True)
    try:
        app.load_config_file()
    except Exception as error:
        raise UsageError(f"{CONFIG_FILE} cannot be loaded: {type(error).__name__}: {error}") from None
    return app


@dataclass(frozen=True)
class Course:
    """One assignment's place in an nbgrader course: its folders, its gradebook and its lock."""

    directory: CourseDirectory
    assignment: str
    config: Config

    @classmethod
    def here(cls, assignment: str) -> Course:
        """The course in the working directory, found as nbgrader's own commands find it."""
        if not Path(CONFIG_FILE).is_file():
            raise UsageError("this folder is not a course: go to one, or make one with `autograder init DIR`")
        app = load_config()
        course = cls(CourseDirectory(parent=app), assignment, app.config)
        if not course.has_rubric and assignment not in ordinary_assignments(course.directory):
            raise UsageError(
                f"this course has no assignment {assignment!r}: no {assignment}/{RUBRIC}, "
                "and none that `nbgrader generate_assignment` has made. Choose one with `--assignment NAME`"
            )
        return course

    @property
    def root(self) -> Path:
        return Path(self.directory.root)

    @property
    def has_rubric(self) -> bool:
        """Whether our checks grade the assignment. Otherwise it is an ordinary one."""
        return (self.root / self.assignment / RUBRIC).is_file()

    @property
    def secret_paths(self) -> list[Path]:
        """The paths that an ordinary notebook must not read: grades, solutions, hidden tests and settings."""
        source = self.root / self.directory.source_directory
        paths = [source, *(self.root / name for name in (CONFIG_FILE, ".git", *our_assignments(self.root)))]
        exchange = self.config.get("Exchange", {}).get("root")
        paths += [Path(exchange)] if isinstance(exchange, str) else []
        return [*self.private_paths, *solution_folders(self.root), *paths]

    @property
    def private_paths(self) -> list[Path]:
        """Where the students' work and grades are."""
        directory = self.directory
        steps = directory.submitted_directory, directory.autograded_directory, directory.feedback_directory
        paths = [self.root / step for step in (*steps, "ungraded")]
        if (url := make_url(directory.db_url)).get_backend_name() == "sqlite" and url.database:
            paths.append(Path(url.database))
        return paths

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
        """A student's folder for the assignment in one of nbgrader's steps, such as `submitted`."""
        return Path(self.directory.format_path(step, student, self.assignment))

    @property
    def derived_list(self) -> Path:
        """The file that lists what was derived into source/. All that lies inside would be released."""
        source = self.folder(self.directory.source_directory)
        return source.with_name(f".{source.name}.derived.json")

    def derived_files(self) -> dict[str, str]:
        """The SHA-256 of each file that was last derived into source/, by its name there."""
        return json.loads(self.derived_list.read_bytes()) if self.derived_list.is_file() else {}

    def students(self, pattern: str = "*", step: str = "") -> list[str]:
        """The ids of those who have a folder in submitted/, or in `step`, and match `pattern`.

        The pattern is an id, or else a glob.
        """
        mark = "\0"
        layout = str(self.folder(step or self.directory.submitted_directory, mark))
        name = re.compile(re.escape(layout).replace(mark, "(.*)"), re.DOTALL)
        folders = glob.glob(glob.escape(layout).replace(mark, "*"), include_hidden=True)
        ids = [found[1] for path in folders if os.path.isdir(path) and (found := name.fullmatch(path))]
        if pattern in ids:
            return [pattern]
        return sorted(id for id in ids if fnmatchcase(id, pattern) and not _NO_STUDENT.fullmatch(id))

    @contextmanager
    def gradebook(self) -> Iterator[api.Gradebook]:
        """Open the gradebook. A failure of the database becomes a GraderError."""
        try:
            with api.Gradebook(self.directory.db_url, self.directory.course_id) as gradebook:
                yield gradebook
        except DBAPIError as error:
            raise GraderError(
                f"the gradebook cannot be used: {error.orig}. What was finished is kept; "
                "mend the cause and run the command again."
            ) from None

    def entry(self, gradebook: api.Gradebook) -> api.Assignment:
        """The assignment's row in the gradebook."""
        try:
            return gradebook.find_assignment(self.assignment)
        except api.MissingEntry:
            raise UsageError(f"{self.assignment} is not in the gradebook: run `autograder init .`") from None

    def cell_rows(
        self, gradebook: api.Gradebook, table: Any, *columns: Any, of: Collection[str] | None = None
    ) -> Iterator[Any]:
        """Rows of (student, notebook, cell, *columns) for grades or comments, at least those `of` these.

        It is one query, where nbgrader's own totals cost a scan of the table apiece.
        """
        submission, notebook = api.SubmittedAssignment, api.SubmittedNotebook
        query = (
            gradebook.db.query(submission.student_id, api.Notebook.name, api.BaseCell.name, *columns)
            .select_from(table)
            .join(api.BaseCell, api.BaseCell.id == table.cell_id)
            .join(notebook, notebook.id == table.notebook_id)
            .join(api.Notebook, api.Notebook.id == notebook.notebook_id)
            .join(submission, submission.id == notebook.assignment_id)
            .filter(submission.assignment_id == self.entry(gradebook).id)
            .order_by(api.Notebook.name, api.BaseCell.name)
        )
        if of is not None and len(of) <= _MAX_LISTED:
            query = query.filter(submission.student_id.in_(list(of)))
        return iter(query.yield_per(5000))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of the course. The lock may be taken again by its holder, and dies with it."""
        if not os.access(self.root, os.W_OK):  # an archive, which is only read
            yield
            return
        lock = FileLock(self.root / LOCK_FILE, mode=0o664, is_singleton=True)
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            self.directory.log.warning("Waiting for another run in this course to finish")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
