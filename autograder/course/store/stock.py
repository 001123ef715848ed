"""Gives a record to each grade that nbgrader made by itself, so that it stands while its work is the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from nbgrader import api

from autograder.course.layout import RESULT_FILE, Course
from autograder.course.store.inputs import digest, submission_digest
from autograder.course.store.records import STOCK, TIMESTAMP_FILE, Record, read_arrival, read_record
from autograder.course.store.upgrade import CHANGED
from autograder.errors import Unreadable
from autograder.files import write_whole
from autograder.intake.notebook import Cell, read_notebook
from autograder.ordinary.scoring import cell_digests
from autograder.ordinary.template import NotebookTemplate, cell_key, grade_id
from autograder.results import FORGEABLE, CheckResult, Result, total


class StockGrades:
    """The records of an ordinary assignment, also for grades that nbgrader made before it joined the kit."""

    def __init__(
        self, course: Course, templates: Sequence[NotebookTemplate], digests: Mapping[str, str]
    ) -> None:
        self._course, self._templates, self._digests = course, templates, digests

    def read(self, student: str) -> Record | None:
        """The stored record, or else one for the grade that the gradebook has."""
        return read_record(self._course.autograded(student) / RESULT_FILE) or self._adopt(student)

    def store_all(self) -> None:
        """Write a record for each of nbgrader's own grades, so that a later change is noticed."""
        for student in self._course.students(step=self._course.directory.autograded_directory):
            file = self._course.autograded(student) / RESULT_FILE
            if not file.exists() and (record := self._adopt(student)):
                write_whole(file, record.to_bytes())

    def _adopt(self, student: str) -> Record | None:
        """Make a record from the gradebook's scores and nbgrader's autograded folder, if the student has
        both.
        """
        course, scores = self._course, self._scores.get(student)
        submitted, autograded = course.submitted(student), course.autograded(student)
        if scores is None or (submitted.is_dir() and not autograded.is_dir()):
            return None
        checks, work, digests = [], {}, dict(self._digests)
        is_same = not submitted.is_dir() or _time(submitted) == _time(autograded)
        for template in self._templates:
            graded, handed_in = _cells(autograded / template.file), _cells(submitted / template.file)
            is_same &= not submitted.is_dir() or _own_texts(graded, template) == _own_texts(
                handed_in, template
            )
            slots = [(template.slots.get(grade_id(cell)), cell) for cell in graded]
            if any(slot and slot.is_test and not cell.source.endswith(slot.source) for slot, cell in slots):
                digests["cells"] = CHANGED
            answers = cell_digests(graded, template)
            for slot in template.slots.values():
                key = cell_key(template.name, slot.id, len(self._templates))
                score = scores.get((template.name, slot.id))
                if slot.points is not None and score is None:
                    work[key] = answers.get(slot.id, digest(None))
                elif slot.points is not None and score is not None and (slot.is_test or score):
                    status = "passed" if score >= slot.points else "failed"
                    message = "" if status == "passed" else "The test failed."
                    checks.append(CheckResult(key, slot.id, key, status, score, slot.points, (), message))  # type: ignore[arg-type]
                    work[key] = answers.get(slot.id, digest(None))
        max_score = total(check.max_score for check in checks)
        result = Result(student, "graded", max_score, tuple(checks), (FORGEABLE,), confinement="none")
        submission = submission_digest(submitted, hidden=True) if is_same else CHANGED
        return Record(result, digests, submission, work, dated=bool(_time(autograded)), engine=STOCK)

    @cached_property
    def _scores(self) -> dict[str, dict[tuple[str, str], float | None]]:
        """Each student's automatic scores, by notebook and cell."""
        scores: dict[str, dict[tuple[str, str], float | None]] = defaultdict(dict)
        with self._course.gradebook() as gradebook:
            for student, notebook, cell, score in self._course.cell_rows(
                gradebook, api.Grade, api.Grade.auto_score
            ):
                scores[student][notebook, cell] = score
        return dict(scores)


def _time(folder: Path) -> bytes:
    return read_arrival(folder).get(TIMESTAMP_FILE, b"")


def _cells(file: Path) -> list[Cell]:
    with suppress(OSError, Unreadable):
        return read_notebook(file.name, file.read_bytes())
    return []


def _own_texts(cells: Sequence[Cell], template: NotebookTemplate) -> list[str]:
    """The texts of the cells that nbgrader does not overwrite or add."""
    slots = [template.slots.get(grade_id(cell)) for cell in cells]
    return [
        cell.source
        for slot, cell in zip(slots, cells, strict=True)
        if not slot or not (slot.locked or slot.task or cell.source.endswith(slot.source))
    ]
