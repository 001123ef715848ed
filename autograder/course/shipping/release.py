"""What must hold before an assignment leaves the course, and the zip that it leaves in."""

from __future__ import annotations

import json
import stat
import tempfile
import zipfile
from pathlib import Path

from autograder.course.shipping.lint import fatal_errors, refuse, release_errors, remarks
from autograder.course.shipping.notebooks import solved_notebook, student_notebook
from autograder.errors import GraderError, UsageError
from autograder.files import replacing, write_whole
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.pool import Options, grade_paths
from autograder.grading.review.assignment import review
from autograder.outputs.text import checks_text
from autograder.results import Result
from autograder.runner.sandbox.verify import can_confine


def assignment_here(name: str) -> Assignment:
    """Load an assignment with a rubric from the working folder, or raise UsageError."""
    if not Path(name, RUBRIC).is_file():
        raise UsageError(
            f"there is no {name}/{RUBRIC} here: choose another assignment with `--assignment NAME`, "
            "go to a course, or make one with `autograder init DIR`. "
            "An ordinary assignment is released by `nbgrader generate_assignment`"
        )
    return Assignment.load(Path.cwd(), name)


def verify(assignment: Assignment) -> None:
    """Refuse unless the notebook gives nothing away, the reference earns all and the stubs nothing.

    Remarks are printed first, since one may explain a refusal.
    """
    for remark in remarks(assignment):
        print(remark, flush=True)
    where, template = assignment.notebook, assignment.template
    if shown := [cell.place for cell in template.cells if cell.saved.get("outputs")]:
        raise UsageError(f"{where} holds saved outputs ({', '.join(shown)}): clear all outputs and save it")
    student_notebook(assignment)  # says which cells are missing
    refuse([*fatal_errors(assignment), *release_errors(assignment)])
    review(assignment)
    solved, stubs = _grade_both(assignment)
    if answered := dict.fromkeys(check.function for check in stubs.checks if check.status != "not-attempted"):
        raise UsageError(
            f"{where} holds an answer to {', '.join(answered)}, and earns {stubs.score:g} points as it is: "
            "each stub must only raise NotImplementedError"
        )
    if lost := [check for check in solved.checks if check.status != "passed"]:
        raise UsageError(
            f"{assignment.solution} earns {solved.score:g} of {solved.max_score:g} points:\n"
            + checks_text(lost)
        )


def _grade_both(assignment: Assignment) -> list[Result]:
    """Grade the solved notebook, and the student's with its stubs."""
    with tempfile.TemporaryDirectory() as folder:
        notebooks = {"solved": solved_notebook(assignment), "stubs": student_notebook(assignment)}
        paths = [Path(folder, name) for name in notebooks]
        for path, notebook in zip(paths, notebooks.values(), strict=True):
            write_whole(path / assignment.notebook.name, json.dumps(notebook).encode())
        # The solved notebook hands them in, as a student would a module of their own.
        for name, data in assignment.private_helpers.items():
            write_whole(Path(folder, "solved", name), data)
        # Both are the instructor's own code, so a machine that cannot confine may still release.
        results = grade_paths(assignment, paths, Options(jobs=1, unconfined=not can_confine()))
    for result in results:
        if result.status != "graded":
            error = GraderError if result.status == "grader-error" else UsageError
            raise error(f"{assignment.notebook} could not be graded: {result.error}")
    return results


def write_zip(out: Path, files: dict[str, bytes]) -> None:
    """Write a zip. The same files always give the same bytes, and a failure leaves the old zip whole."""
    with replacing(out) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or the mode would be ignored
            entry.external_attr = (stat.S_IFREG | (0o755 if data.startswith(b"#!") else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
