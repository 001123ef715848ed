"""Lets an ordinary assignment change after grading has begun, which nbgrader refuses."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nbgrader import api
from nbgrader.preprocessors import SaveCells

from autograder.course.layout import Course
from autograder.course.store.cells import synchronise_ordinary
from autograder.course.store.folders import AutogradedFolders
from autograder.errors import UsageError


def save_cells(step: SaveCells, original: Callable[..., Any], notebook: Any, resources: Any) -> Any:
    """Add, drop and re-weight the gradebook's cells first, so that nbgrader's own step finds them right."""
    ids, converter = resources["nbgrader"], getattr(step.parent, "parent", None)
    if directory := getattr(converter, "coursedir", None):
        course = Course(directory, ids["assignment"], step.config)
        with course.locked(), course.gradebook() as gradebook, suppress(api.MissingEntry):
            entry = gradebook.find_notebook(ids["notebook"], course.assignment)
            if entry.submissions:
                for change in synchronise_ordinary(
                    gradebook, entry, notebook, AutogradedFolders(course).marked_submission
                ):
                    directory.log.warning("%s: %s", course.assignment, change)
    return original(notebook, resources)


def require_graded_notebooks(course: Course) -> None:
    """Raise UsageError if source/ has lost a notebook that has grades, since they would go with it."""
    source = course.folder(course.directory.source_directory)
    with course.gradebook() as gradebook:
        graded = [f"{each.name}.ipynb" for each in course.entry(gradebook).notebooks if each.submissions]
    if source.is_dir() and (lost := [name for name in graded if not (source / name).is_file()]):
        raise UsageError(
            f"{lost[0]} has grades, and is no longer in {source}. Put it back under that name. "
            "To take it out of the total, delete its graded cells"
        )
