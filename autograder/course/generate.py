"""`nbgrader generate_assignment`: derives source/ from an assignment of ours, and releases it unchanged."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from nbgrader import converters, preprocessors

from autograder.course.converter import locked, our_assignments, reported
from autograder.course.files import write_whole
from autograder.course.gradebook import synchronise
from autograder.course.handout import assignment_files
from autograder.course.layout import Course
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment

# The language of the notebook in source/. Left to itself nbgrader would erase the stubs and unseal the
# gradebook; it stops at a language that it does not know, and prints its name.
LANGUAGE = "python, released only through the nbgrader_config.py that `autograder init` writes"


class GenerateAssignment(converters.GenerateAssignment):
    def start(self) -> None:
        root = Path(self.coursedir.root)
        self._ours: dict[str, Assignment] = {}
        if not (names := our_assignments(root, self.coursedir.assignment_id)):
            return super().start()
        with reported(self.log), locked(root, self.coursedir.groupshared, self.log):
            for name in names:
                self._ours[name] = Assignment.load(root, name)
                refresh_source(Course(self.coursedir, name, self.config), self._ours[name])
            return super().start()

    def convert_single_notebook(self, notebook_filename: str) -> None:
        resources = self.init_single_notebook_resources(notebook_filename)
        assignment = self._ours.get(resources["nbgrader"]["assignment"])
        if assignment is None:
            return super().convert_single_notebook(notebook_filename)
        exporter = self.exporter_class(parent=self, config=self.config)
        # None of these changes a cell's source.
        for step in (
            _restore_language,
            preprocessors.LockCells,
            preprocessors.CheckCellMetadata,
            preprocessors.ComputeChecksums,
            preprocessors.SaveCells,
        ):
            exporter.register_preprocessor(step, enabled=step is _restore_language)
        self.write_single_notebook(*exporter.from_filename(notebook_filename, resources=resources))
        if not self.no_database:
            with Course(self.coursedir, assignment.name, self.config).gradebook() as gradebook:
                synchronise(gradebook, assignment)


def refresh_source(course: Course, assignment: Assignment) -> None:
    """Only a file that is still as we wrote it is replaced or removed."""
    folder = course.folder(course.directory.source_directory)
    files = assignment_files(assignment)
    notebook = json.loads(files[assignment.notebook.name])
    notebook["metadata"].setdefault("kernelspec", {"name": "python3", "display_name": "Python 3"})
    notebook["metadata"]["kernelspec"]["language"] = LANGUAGE
    files[assignment.notebook.name] = json.dumps(notebook, indent=1).encode()

    # Beside the folder, since all that is in it goes to students.
    record = folder.with_name(f".{folder.name}.derived.json")
    written = json.loads(record.read_bytes()) if record.is_file() else {}
    wanted = {name: _digest(data) for name, data in files.items()}
    names = {*wanted, *written, *(file.name for file in folder.glob("*.ipynb"))}
    found = {name: _digest((folder / name).read_bytes()) for name in names if (folder / name).is_file()}
    if edited := [name for name in sorted(found) if found[name] not in (written.get(name), wanted.get(name))]:
        raise UsageError(
            f"{folder / edited[0]} was changed by hand, but that folder is derived from {assignment.folder}. "
            "Make the change there, then delete this copy"
        )
    for name in found.keys() - wanted.keys():
        (folder / name).unlink()
    for name, data in files.items():
        if found.get(name) != wanted[name]:
            write_whole(folder / name, data)
    write_whole(record, json.dumps(wanted, indent=1).encode())


def _restore_language(notebook: Any, resources: Any) -> tuple[Any, Any]:
    notebook.metadata.kernelspec.language = "python"
    return notebook, resources


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
