"""The marking scheme: what a course needs to know of an assignment, with a rubric or without."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nbgrader import api
from nbgrader.utils import find_all_files

from autograder.course.layout import Course
from autograder.course.store.inputs import assignment_digests, digest, file_digest, submission_digest
from autograder.course.store.records import Record
from autograder.course.store.stock import StockGrades
from autograder.course.store.upgrade import RecordUpgrade, load_as_graded
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.ordinary.template import NotebookTemplate, cell_key
from autograder.outputs.notebook import cell_points
from autograder.results import total


@dataclass(frozen=True)
class Scheme:
    """An assignment's notebooks, and the points of each cell by its `key`. People mark the `written` ones.

    `digests` are those of what its grades are made from.
    """

    course: Course
    notebooks: tuple[str, ...]
    points: Mapping[str, float]
    written: frozenset[str]
    digests: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.course.assignment

    @property
    def max_score(self) -> float:
        """The most points that automatic grading can give."""
        return total(points for key, points in self.points.items() if key not in self.written)

    def key(self, notebook: str, cell: str) -> str:
        """What a cell is called in results and in `points`."""
        return cell_key(notebook, cell, len(self.notebooks))

    def keys_of(self, notebook: str) -> list[str]:
        """The keys of one notebook's graded cells."""
        return [key for key in self.points if key.startswith(self.key(notebook, ""))]

    def answer_key(self, notebook: str, cell: str) -> str:
        """The key under which a record has the digest of a solution cell."""
        return self.key(notebook, cell)

    def automatic_scores(self, record: Record) -> dict[str, float | None]:
        """What a grading gives each cell. A written answer has no score, unless it is blank."""
        scores: dict[str, float | None] = {key: None if key in record.work else 0 for key in self.points}
        for key in {check.function for check in record.result.checks}:
            scores[key] = total(check.score for check in record.result.checks if check.function == key)
        return scores

    def submission_digest(self, student: str) -> str:
        """A digest of the student's submission as it is now."""
        return submission_digest(self.course.submitted(student))

    def read_record(self, student: str) -> Record | None:
        """The record of a student's last grading, in today's form."""
        raise NotImplementedError


@dataclass(frozen=True)
class CheckedScheme(Scheme):
    """The scheme of an assignment with a rubric."""

    assignment: Assignment

    @classmethod
    def of(cls, course: Course, assignment: Assignment, digests: Mapping[str, str]) -> CheckedScheme:
        written = frozenset(assignment.rubric.written)
        return cls(course, (assignment.notebook.stem,), cell_points(assignment), written, digests, assignment)

    def answer_key(self, notebook: str, cell: str) -> str:
        return cell.removesuffix("_code")

    def read_record(self, student: str) -> Record | None:
        return self._upgrade.read(student)

    @cached_property
    def _upgrade(self) -> RecordUpgrade:
        return RecordUpgrade(self.course, self.assignment, self.digests)


@dataclass(frozen=True)
class OrdinaryScheme(Scheme):
    """The scheme of an assignment that nbgrader generated.

    `files` are those of source/, but for the notebooks.
    """

    templates: tuple[NotebookTemplate, ...]
    files: Mapping[str, Path]

    @classmethod
    def of(cls, course: Course, gradebook: api.Gradebook) -> OrdinaryScheme:
        """Read the scheme from the gradebook's cells and the files in source/."""
        # As in nbgrader, they run in the order of their files' names.
        templates = sorted(
            map(NotebookTemplate.of, course.entry(gradebook).notebooks), key=lambda each: each.file
        )
        if not templates:
            raise UsageError(f"run `nbgrader generate_assignment {course.assignment}` first")
        slots = {
            cell_key(template.name, slot.id, len(templates)): slot
            for template in templates
            for slot in template.slots.values()
        }
        source = course.folder(course.directory.source_directory)
        found = sorted(map(Path, find_all_files(str(source), [*course.directory.ignore, "*.ipynb"])))
        files = {file.relative_to(source).as_posix(): file for file in found if file.is_file()}
        kernels = [template.kernel for template in templates]
        return cls(
            course=course,
            notebooks=tuple(template.name for template in templates),
            points={key: slot.points for key, slot in slots.items() if slot.points is not None},
            written=frozenset(
                key for key, slot in slots.items() if slot.points is not None and not slot.is_test
            ),
            digests={
                "cells": digest([kernels, {key: vars(slot) for key, slot in slots.items()}]),
                "data": digest({name: file_digest(file) for name, file in files.items()}),
            },
            templates=tuple(templates),
            files=files,
        )

    def submission_digest(self, student: str) -> str:
        return submission_digest(self.course.submitted(student), hidden=True)

    def read_record(self, student: str) -> Record | None:
        return self.stock.read(student)

    @cached_property
    def handed_out(self) -> list[NotebookTemplate]:
        """The templates with all their cells, as students got them."""
        directory = self.course.directory
        folders = [
            self.course.folder(step) for step in (directory.release_directory, directory.source_directory)
        ]
        return [template.with_handout(*folders) for template in self.templates]

    @cached_property
    def stock(self) -> StockGrades:
        return StockGrades(self.course, self.templates, self.digests)


def load_assignment(course: Course) -> tuple[Assignment, dict[str, str]]:
    """Load an assignment and its digests. They are taken first, so an edit meanwhile makes grades stale."""
    digests = assignment_digests(course.root, course.assignment)
    return Assignment.load(course.root, course.assignment), digests


def load_for_reading(course: Course) -> tuple[Assignment, dict[str, str]]:
    """Load an assignment in order to show its grades, which works even if its checks no longer load."""
    try:
        return load_assignment(course)
    except UsageError:
        digests = assignment_digests(course.root, course.assignment)
        if assignment := load_as_graded(course, digests):
            return assignment, digests
        raise


def load_scheme(course: Course) -> Scheme:
    """Load the scheme of an assignment of either kind."""
    if course.has_rubric:
        return CheckedScheme.of(course, *load_for_reading(course))
    with course.gradebook() as gradebook:
        return OrdinaryScheme.of(course, gradebook)
