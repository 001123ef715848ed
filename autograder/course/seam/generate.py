"""`nbgrader generate_assignment`: derives source/, release/ and the gradebook's cells from an assignment."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from logging import Logger
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import converters, preprocessors
from nbgrader.nbgraderformat import ValidationError
from nbgrader.utils import find_all_files

from autograder.course.layout import Course, ordinary_assignments, our_assignments
from autograder.course.seam.converter import Converter, reported
from autograder.course.seam.regenerate import require_graded_notebooks
from autograder.course.shipping.handout import assignment_files
from autograder.course.shipping.lint import fatal_errors, refuse
from autograder.course.shipping.notebooks import student_notebook
from autograder.course.store.cells import synchronise
from autograder.course.store.folders import AutogradedFolders
from autograder.course.store.inputs import file_digest
from autograder.course.store.scheme import load_assignment
from autograder.course.store.upgrade import RecordUpgrade
from autograder.errors import UsageError
from autograder.files import DRAFT_SUFFIX, make_folder, replacing
from autograder.grading.assignment import Assignment

# The language of the notebook in source/. Left to itself nbgrader would erase the stubs and unseal the
# gradebook; it stops at a language that it does not know, and prints its name.
LANGUAGE = "python, released only through the nbgrader_config.py that `autograder init` writes"

_KERNEL = {"name": "python3", "display_name": "Python 3"}
_GRADED_CONTENT = re.compile(rb'BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)|"(solution|grade)":\s*true')


class GenerateAssignment(Converter, converters.GenerateAssignment):
    """Stands in for nbgrader's converter of that name."""

    def start(self) -> None:
        # As in nbgrader's own, source/ has no folder for each student.
        student, self.coursedir.student_id = self.coursedir.student_id, "."
        try:
            with reported(self.log):
                for name in ordinary_assignments(self.coursedir, self.coursedir.assignment_id):
                    require_graded_notebooks(Course(self.coursedir, name, self.config))
            super().start()
        finally:
            self.coursedir.student_id = student

    def handled_assignments(self) -> list[str]:
        return our_assignments(Path(self.coursedir.root), self.coursedir.assignment_id)

    def _clean_old_notebooks(self, assignment_id: str, student_id: str) -> None:
        """Remove the notebooks that source/ has lost. Unlike nbgrader's own, it lets new ones be added."""
        names = {Path(file).stem for file in self.notebooks}
        with Course(self.coursedir, assignment_id, self.config).gradebook() as gradebook:
            for name in {each.name for each in gradebook.find_assignment(assignment_id).notebooks} - names:
                if not gradebook.find_notebook(name, assignment_id).submissions:
                    self.log.warning("Removing notebook '%s' from the gradebook", name)
                    gradebook.remove_notebook(name, assignment_id)

    def has_input(self, course: Course) -> bool:
        return True

    def convert_ours(self, course: Course) -> None:
        """Write source/ and release/, replacing nothing until all is written and the gradebook agrees."""
        source = course.folder(course.directory.source_directory)
        release = course.folder(course.directory.release_directory)
        assignment, digests = load_assignment(course)
        refuse(fatal_errors(assignment))
        derived, notebook = _source_files(assignment), released_notebook(course, assignment)
        obsolete = _obsolete_files(course, assignment, derived)
        if release.exists() and not self.force:
            self.log.info("Skipping existing assignment: %s; `autograder init .` refreshes it", release)
            return
        released = derived | _added_files(course, {*derived, *obsolete})
        released[assignment.notebook.name] = (nbformat.writes(notebook) + "\n").encode()
        listing = {name: hashlib.sha256(data).hexdigest() for name, data in derived.items()}
        files = {
            course.derived_list: json.dumps(listing, indent=1).encode(),
            **{source / name: data for name, data in derived.items()},
            **{release / name: data for name, data in released.items()},
        }
        self.run_hook("pre", course, ".")
        with ExitStack() as drafts:
            for file, data in files.items():
                make_folder(file.parent, course.directory.groupshared)
                draft = drafts.enter_context(replacing(file))
                draft.write_bytes(data)
                draft.chmod(self.mode if release in file.parents else 0o664 & (self.mode | 0o644))
            if not self.no_database:
                with course.gradebook() as gradebook:
                    if self.create_assignment:
                        gradebook.update_or_create_assignment(course.assignment)
                update_gradebook(course, assignment, digests, self.log)
            for name in obsolete:
                (source / name).unlink()
        for file in release.rglob("*"):
            if not file.is_dir() and file not in files:
                file.unlink()
        self.log.info("%s is released in %s", course.assignment, release)
        self.run_hook("post", course, ".")


def update_gradebook(course: Course, assignment: Assignment, digests: Mapping[str, str], log: Logger) -> None:
    """Give the gradebook the assignment's cells and points, and say what that does to the marks."""
    notebook, graded_from = released_notebook(course, assignment), AutogradedFolders(course).marked_submission
    RecordUpgrade(course, assignment, digests).rewrite_all()
    with course.gradebook() as gradebook:
        changes = synchronise(
            gradebook, course.entry(gradebook), assignment.notebook.stem, notebook, graded_from
        )
    for change in changes:
        log.warning("%s: %s", course.assignment, change)


def released_notebook(course: Course, assignment: Assignment) -> Any:
    """The student's notebook with nbgrader's locks and checksums. No cell's source changes."""
    notebook = nbformat.v4.to_notebook_json(_with_language(student_notebook(assignment), "python"))
    for step in preprocessors.LockCells, preprocessors.CheckCellMetadata, preprocessors.ComputeChecksums:
        try:
            notebook, _ = step(config=course.config)(notebook, {})
        except ValidationError as error:
            raise UsageError(f"{assignment.notebook} has bad nbgrader metadata: {error}") from None
    return notebook


def _source_files(assignment: Assignment) -> dict[str, bytes]:
    """The files of source/: the handout's, in a form that nbgrader alone refuses to release."""
    files = assignment_files(assignment)
    notebook = _with_language(json.loads(files[assignment.notebook.name]), LANGUAGE)
    return files | {assignment.notebook.name: json.dumps(notebook, indent=1).encode()}


def _with_language(notebook: dict[str, Any], language: str) -> dict[str, Any]:
    kernel = notebook["metadata"].get("kernelspec", _KERNEL) | {"language": language}
    return notebook | {"metadata": notebook["metadata"] | {"kernelspec": kernel}}


def _obsolete_files(course: Course, assignment: Assignment, derived: Mapping[str, bytes]) -> list[str]:
    """The files of source/ that are no longer derived. One that was edited by hand stops the refresh."""
    folder, listed = course.folder(course.directory.source_directory), course.derived_files()
    names = [name for name in sorted({*derived, *listed}) if (folder / name).is_file()]
    for name in names:
        if file_digest(folder / name) != listed.get(name) and (folder / name).read_bytes() != derived.get(
            name
        ):
            raise UsageError(
                f"{folder / name} was changed by hand, but that folder is derived from {assignment.folder}. "
                "Make the change there, then delete this copy"
            )
    return [name for name in names if name not in derived]


def _added_files(course: Course, ours: set[str]) -> dict[str, bytes]:
    """The files that the instructor has put in source/, which are released as they are."""
    folder, files = course.folder(course.directory.source_directory), {}
    for file in map(Path, find_all_files(str(folder), [*course.directory.ignore, f"*{DRAFT_SUFFIX}"])):
        if (name := file.relative_to(folder).as_posix()) not in ours:
            files[name] = file.read_bytes()
            if file.suffix == ".ipynb" and _GRADED_CONTENT.search(files[name]):
                raise UsageError(
                    f"{file} has solutions or graded cells, which students would get as they are: "
                    "take those out, or make that notebook an assignment of its own"
                )
    return files
