"""Starts the job of an ordinary assignment, and scores the notebooks that it has run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import converters

from autograder.course.layout import RESULT_FILE
from autograder.course.seam.grading import Graded
from autograder.course.seam.ordinary.dry_run import SourceRun
from autograder.course.seam.ordinary.jobs import JobFactory
from autograder.course.seam.ordinary.rows import saved_scores
from autograder.course.store.records import ARRIVAL_FILES
from autograder.course.store.scheme import OrdinaryScheme
from autograder.errors import GraderError
from autograder.grading.pool import Options
from autograder.intake.notebook import Cell
from autograder.ordinary.display import hide_folder, sanitize_notebook, shown_beside
from autograder.ordinary.job import NotebookJob
from autograder.ordinary.needs import missing_modules
from autograder.ordinary.scoring import (
    cell_digests,
    check_of,
    slot_result,
    stopped_cell_notes,
    tracked_cells,
)
from autograder.ordinary.steps import apply, resources_for
from autograder.ordinary.template import NotebookTemplate
from autograder.ordinary.worker import ExecutedWork, failure
from autograder.outputs.notebook import extend_digest
from autograder.outputs.text import printable
from autograder.results import FORGEABLE, HELD, CheckResult, Result
from autograder.runner.kernels.access import Access


class OrdinaryGrading:
    """The `Grading` of an assignment that has no rubric, and is scored by its own test cells."""

    def __init__(
        self, scheme: OrdinaryScheme, converter: converters.Autograde, options: Options, access: Access
    ) -> None:
        self._scheme, self._course = scheme, scheme.course
        self._options, self._log = options, converter.log
        self._jobs = JobFactory(scheme, converter, access)
        self._uninstalled: set[str] = set()  # the modules that the instructor's notebooks miss too
        source = self._course.folder(self._course.directory.source_directory)
        release = self._course.folder(self._course.directory.release_directory)
        for template in self._jobs.templates:
            if _is_newer(source / template.file, than=release / template.file):
                advice = f"If its tests changed, run `nbgrader generate_assignment {scheme.name} --force`"
                self._log.warning("%s was saved after it was generated. %s", source / template.file, advice)

    def job(self, students: Sequence[str]) -> NotebookJob:
        """Try the instructor's own notebooks, and return the job that runs the students'."""
        self._uninstalled = SourceRun(self._jobs, self._log).check(self._options)
        return self._jobs.job(
            {self._course.submitted(student): student for student in students}, self._options
        )

    def rescore(self, student: str, digest: str) -> None:
        """Reuse no verdict: a test cell may give part of its points, so other points need another run."""

    def settle(self, student: str, result: Result, made: ExecutedWork) -> Graded:
        """Score a student's executed notebooks, and make them safe to show."""
        files: dict[str, bytes | Path] = {**made.files, **self._jobs.files, **made.written}
        for name in {RESULT_FILE, *ARRIVAL_FILES} & files.keys():
            content = files.pop(name)
            if name == RESULT_FILE:
                files[f"notebook-{name}"] = content
        checks: list[CheckResult] = []
        work: dict[str, str] = {}
        notes = list(result.notes)
        try:
            for template in self._jobs.templates:
                if template.name not in made.notebooks:
                    notes.append(f"{template.file} was not handed in.")
                    checks += self._absent(template)
                    continue
                hide_folder(made.notebooks[template.name], self._jobs.folder(student))
                notebook, own = self._score(student, template, made.notebooks[template.name])
                checks += own
                notes += [f"{template.file}, {note}" for note in stopped_cell_notes(notebook, template)]
                cells = [Cell("", cell.cell_type, cell.source, cell) for cell in notebook.cells]
                answers = cell_digests(cells, template)
                sanitize_notebook(notebook, template, made.files | made.written)
                for id, digest in answers.items():
                    key = self._scheme.key(template.name, id)
                    shown = shown_beside(notebook, template, id) if key in self._scheme.written else []
                    work[key] = extend_digest(digest, shown)
                files[template.file] = (nbformat.v4.writes(notebook) + "\n").encode(errors="replace")
        except Exception as error:  # which may be in a preprocessor of the course's
            return Graded(failure(student, result.max_score, error))
        return Graded(replace(result, checks=tuple(checks), notes=(*notes, FORGEABLE)), work, files)

    def _score(
        self, student: str, template: NotebookTemplate, notebook: Any
    ) -> tuple[Any, list[CheckResult]]:
        """Take a notebook through the steps that follow the kernel, and judge its cells."""
        steps = self._jobs.steps
        resources = resources_for(student, self._scheme.name, template.name, self._course.directory.db_url)
        if steps.saves:
            with saved_scores(self._course, student, template.name) as saved:
                notebook = apply(steps.after, notebook, resources)
        else:
            notebook, saved = apply(steps.after, notebook, resources), {}
        cells = {slot.id: cell for slot, cell in tracked_cells(notebook, template)}
        checks = []
        for slot in template.slots.values():
            # The course's own steps may score any cell, and may leave a test without a score.
            is_scored = saved.get(slot.id) or (slot.is_test and saved.get(slot.id, 0) is not None)
            if is_scored and slot.id in cells:
                key = self._scheme.key(template.name, slot.id)
                try:
                    checks.append(check_of(key, slot, cells[slot.id], saved.get(slot.id)))
                except ValueError as error:
                    raise GraderError(f"the test {slot.id} is worth {slot.points:g}, and {error}") from None
        return notebook, self._hold(student, notebook, checks)

    def _hold(self, student: str, notebook: Any, checks: list[CheckResult]) -> list[CheckResult]:
        """Leave lost points to a person if the grader's machine may be their cause."""
        if all(check.status != "failed" for check in checks):
            return checks
        needs = [] if self._options.unconfined else self._jobs.advisor(student).needs(notebook)
        needs += [f"the package {name}" for name in sorted(missing_modules(notebook) & self._uninstalled)]
        if not needs:
            return checks
        text = f"{student}'s lost points await a mark, since their notebook may need: {'; '.join(needs[:5])}"
        self._log.warning("%s", printable(text))
        remark = (
            " The grader lacks or refused something that the notebook used, so the staff will look at it."
        )
        return [
            replace(check, mistakes=(*check.mistakes, HELD), message=check.message + remark)
            if check.status == "failed"
            else check
            for check in checks
        ]

    def _absent(self, template: NotebookTemplate) -> Iterator[CheckResult]:
        """The verdicts on the tests of a notebook that was not handed in."""
        for slot in template.slots.values():
            if slot.is_test:
                yield slot_result(
                    self._scheme.key(template.name, slot.id),
                    slot,
                    "not-attempted",
                    0,
                    message=f"{template.file} was not handed in.",
                )


def _is_newer(file: Path, than: Path) -> bool:
    return file.is_file() and than.is_file() and file.stat().st_mtime > than.stat().st_mtime + 1
