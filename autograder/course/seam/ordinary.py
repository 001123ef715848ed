"""Grades an ordinary assignment in its course: the instructor's own notebooks first, and then the class."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import api, converters

from autograder.course.layout import RESULT_FILE
from autograder.course.seam.grading import Graded
from autograder.course.store.records import ARRIVAL_FILES
from autograder.course.store.scheme import OrdinaryScheme
from autograder.errors import GraderError, UsageError
from autograder.grading.pool import Options, run_job
from autograder.intake.notebook import Cell
from autograder.ordinary.display import hide_folder, sanitize_notebook, shown_beside
from autograder.ordinary.job import NotebookJob, SubmissionReader, Submitter, libraries
from autograder.ordinary.needs import AccessAdvisor, missing_modules
from autograder.ordinary.scoring import cell_digests, check_of, failures, stopped_cell_notes, tracked_cells
from autograder.ordinary.steps import Steps, apply
from autograder.ordinary.template import NotebookTemplate
from autograder.ordinary.worker import ExecutedWork, WorkerSetup, failure
from autograder.outputs.notebook import extend_digest
from autograder.outputs.text import printable
from autograder.results import FORGEABLE, HELD, CheckResult, Result
from autograder.runner.kernels.access import Access

INSTRUCTOR = "instructor"  # whose the source notebooks are while they run


class OrdinaryGrading:
    def __init__(
        self, scheme: OrdinaryScheme, converter: converters.Autograde, options: Options, access: Access
    ) -> None:
        self._scheme, self._course, self._options, self._access = scheme, scheme.course, options, access
        self._log, self._steps = converter.log, Steps.of(converter)
        directory = self._course.directory
        self._source = self._course.folder(directory.source_directory)
        release = self._course.folder(directory.release_directory)
        self._templates = scheme.handed_out
        kept = set(map(Path, converter.exclude_overwriting.get(scheme.name, ())))
        self._files = {name: file for name, file in scheme.files.items() if Path(name) not in kept}
        self._reader = SubmissionReader(
            scheme.name, directory.db_url, self._templates, self._steps, directory.ignore, {}
        )
        self._uninstalled: set[str] = set()
        for template in self._templates:
            if _is_newer(source := self._source / template.file, than=release / template.file):
                advice = f"If its tests changed, run `nbgrader generate_assignment {scheme.name} --force`"
                self._log.warning("%s was saved after it was generated. %s", source, advice)

    def job(self, students: Sequence[str]) -> NotebookJob:
        self._try_own_notebooks()
        return self._job({self._course.submitted(student): student for student in students}, self._options)

    def rescore(self, student: str, digest: str) -> None:
        """A test cell may give part of its points, so other points need another run."""

    def settle(self, student: str, result: Result, made: ExecutedWork) -> Graded:
        files: dict[str, bytes | Path] = {**made.files, **self._files, **made.written}
        for name in {RESULT_FILE, *ARRIVAL_FILES} & files.keys():
            content = files.pop(name)
            if name == RESULT_FILE:
                files[f"notebook-{name}"] = content
        checks: list[CheckResult] = []
        work: dict[str, str] = {}
        notes = list(result.notes)
        try:
            for template in self._templates:
                if template.name not in made.notebooks:
                    notes.append(f"{template.file} was not handed in.")
                    checks += self._absent(template)
                    continue
                hide_folder(made.notebooks[template.name], self._folder(student))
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

    def _job(self, students: dict[Path, str], options: Options) -> NotebookJob:
        root, access = self._course.root, self._access
        opened = root.iterdir() if options.unconfined else map(Path, [*access.readable, *access.writable])
        handouts = [[cell for cell in each.handout if cell.kind == "code"] for each in self._templates]
        kernel = self._steps.execution.config.Execute.get("kernel_name")
        setup = WorkerSetup(
            execution=self._steps.execution,
            kernels=tuple({kernel or template.kernel for template in self._templates}),
            libraries=libraries(self._templates),
            access=access,
            files=self._files,
            links={path.relative_to(root).as_posix(): str(path) for path in opened if root in path.parents},
            code_cells=max(map(len, handouts)),
            max_score=self._scheme.max_score,
        )
        owners = {path: Submitter(student, self._folder(student)) for path, student in students.items()}
        return NotebookJob(setup, replace(self._reader, owners=owners))

    def _folder(self, student: str) -> str:
        """Where in the course nbgrader would run a student's notebooks."""
        folder, root = Path(os.path.normpath(self._course.autograded(student))), self._course.root
        return folder.relative_to(root).as_posix() if root in folder.parents else f"autograded/{student}/work"

    def _surroundings(self, student: str) -> AccessAdvisor:
        course = self._course
        return AccessAdvisor(
            course.root, course.root / self._folder(student), self._access, course.secret_paths
        )

    def _score(
        self, student: str, template: NotebookTemplate, notebook: Any
    ) -> tuple[Any, list[CheckResult]]:
        """Take a notebook through the steps that follow the kernel, and judge its cells."""
        with self._saved_scores(student, template) as saved:
            notebook = apply(self._steps.after, notebook, self._reader.resources(student, template.name))
        checks, key = [], self._scheme.key
        cells = {slot.id: cell for slot, cell in tracked_cells(notebook, template)}
        for slot in template.slots.values():
            if slot.id in cells and (
                saved.get(slot.id) or (slot.is_test and saved.get(slot.id, 0) is not None)
            ):
                try:
                    checks.append(
                        check_of(key(template.name, slot.id), slot, cells[slot.id], saved.get(slot.id))
                    )
                except ValueError as error:
                    raise GraderError(f"the test {slot.id} is worth {slot.points:g}, and {error}") from None
        return notebook, self._hold(student, notebook, checks)

    def _hold(self, student: str, notebook: Any, checks: list[CheckResult]) -> list[CheckResult]:
        """Leave lost points to a person if the grader's machine may be their cause."""
        if all(check.status != "failed" for check in checks):
            return checks
        needs = [] if self._options.unconfined else self._surroundings(student).needs(notebook)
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

    @contextmanager
    def _saved_scores(self, student: str, template: NotebookTemplate) -> Iterator[dict[str, float | None]]:
        """Give the course's own steps their rows in the gradebook, and afterwards the scores in those."""
        scores: dict[str, float | None] = {}
        if not self._steps.saves:
            yield scores
            return
        ids = template.name, self._scheme.name, student
        with self._course.gradebook() as gradebook:
            grades = _add_rows(gradebook, *ids).grades
            before = {grade.name: (grade.auto_score, grade.needs_manual_grade) for grade in grades}
        try:
            yield scores
        finally:  # the ledger writes them, together with the folder
            with self._course.gradebook() as gradebook:
                for grade in gradebook.find_submission_notebook(*ids).grades:
                    scores[grade.name] = grade.auto_score
                    grade.auto_score, grade.needs_manual_grade = before[grade.name]
                gradebook.db.commit()

    def _absent(self, template: NotebookTemplate) -> Iterator[CheckResult]:
        for slot in template.slots.values():
            if slot.is_test:
                key, message = self._scheme.key(template.name, slot.id), f"{template.file} was not handed in."
                yield CheckResult(key, slot.id, key, "not-attempted", 0, slot.points or 0, (), message)

    def _try_own_notebooks(self) -> None:
        """Stop if a cell of the instructor's fails only when it is confined."""
        if not any((self._source / template.file).is_file() for template in self._templates):
            self._log.warning("%s has no notebook in %s to try first", self._scheme.name, self._source)
            return
        notebooks = self._run_own(self._options)
        failed = self._failures(notebooks)
        if failed and not self._options.unconfined:
            free = self._failures(self._run_own(Options(jobs=1, unconfined=True)))
            if failed.keys() - free.keys():  # once more, since a test may be random
                notebooks = self._run_own(self._options)
                closed = [
                    f"{where}: {cause}"
                    for where, cause in self._failures(notebooks).items()
                    if where in failed and where not in free
                ]
                if closed:
                    raise UsageError(self._refusal(notebooks, closed))
        self._uninstalled = {name for notebook in notebooks.values() for name in missing_modules(notebook)}
        for where, cause in [*failed.items()][:3]:
            self._log.warning("%s", printable(f"Your own {where} fails: {cause}"))

    def _run_own(self, options: Options) -> dict[str, Any]:
        job = self._job({self._source: INSTRUCTOR}, options)
        with closing(run_job(job, [self._source], options)) as outcomes:
            ((_, result, made),) = outcomes
        if result.status != "graded":
            raise GraderError(f"nobody was graded, since {self._source} could not be run: {result.error}")
        return made.notebooks

    def _failures(self, notebooks: dict[str, Any]) -> dict[str, str]:
        return {
            f"{template.file}, {place}": cause
            for template in self._templates
            if template.name in notebooks
            for place, cause in failures(notebooks[template.name], template).items()
        }

    def _refusal(self, notebooks: dict[str, Any], closed: list[str]) -> str:
        around = self._surroundings(INSTRUCTOR)
        needs = [need for notebook in notebooks.values() for need in around.needs(notebook)]
        if " MB of memory" in closed[0]:
            needs = [f"c.Autograder.memory_mb = {2 * self._access.memory_mb}"]
        elif "still running after" in closed[0]:
            needs = ["a larger c.Execute.timeout, since each kernel has one core"]
        needs = needs or [need for notebook in notebooks.values() for need in around.mentioned(notebook)]
        lines = [
            f"nobody was graded, since your own notebook in {self._source} fails only when it is confined.",
            closed[0],
        ]
        if not needs:
            return "\n".join([*lines, "docs/ordinary.md lists the settings that open what a notebook needs."])
        return "\n".join([*lines, "It seems to need this in nbgrader_config.py:", *dict.fromkeys(needs)])


def _is_newer(file: Path, than: Path) -> bool:
    return file.is_file() and than.is_file() and file.stat().st_mtime > than.stat().st_mtime + 1


def _add_rows(gradebook: api.Gradebook, name: str, assignment: str, student: str) -> api.SubmittedNotebook:
    """A student's notebook in the gradebook, with a row for each cell, also for those that are new."""
    gradebook.update_or_create_student(student)
    submission = gradebook.update_or_create_submission(assignment, student)
    notebook = gradebook.find_notebook(name, assignment)
    own = next((each for each in submission.notebooks if each.notebook is notebook), None)
    own = own or api.SubmittedNotebook(notebook=notebook, assignment=submission)
    gradebook.db.add(own)
    gradebook.db.flush()
    for table, rows, cells in (
        (api.Grade, own.grades, notebook.grade_cells),
        (api.Comment, own.comments, notebook.solution_cells),
    ):
        lacking = {cell.id for cell in [*cells, *notebook.task_cells]} - {row.cell_id for row in rows}
        gradebook.db.add_all(table(cell_id=id, notebook_id=own.id) for id in lacking)
    gradebook.db.commit()
    return own
