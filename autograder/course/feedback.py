"""`nbgrader generate_feedback`: nbgrader's own pages, without doing again what a class has in common."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jinja2 import pass_context
from nbconvert.exporters import HTMLExporter, TemplateExporter
from nbconvert.filters import Highlight2HTML
from nbformat import ValidationError
from nbgrader import api, converters
from nbgrader.preprocessors import GetGrades

from autograder.course.converter import Converter
from autograder.course.files import make_folder, write_whole
from autograder.course.layout import Course
from autograder.course.standings import cell_rows, feedback_page
from autograder.course.store import RECORD_FILES, read_records
from autograder.errors import GraderError, Unreadable
from autograder.grading.assignment import Assignment
from autograder.outputs.terminal import progress
from autograder.outputs.text import printable


class GenerateFeedback(Converter, converters.GenerateFeedback):
    def convert_ours(self, course: Course, assignment: Assignment) -> None:
        marks, name = _Marks(course), assignment.notebook.stem
        kind = _Exporter if self.exporter_class is HTMLExporter else self.exporter_class
        exporter = kind(parent=self, config=self.config)
        for step in self.preprocessors:
            exporter.register_preprocessor(marks if step is GetGrades else step)
        students = self.chosen(course.students(self.coursedir.student_id, self._input_directory))
        # A page from before a regrade is out of date, with or without --force.
        waiting = [student for student in students if self.force or not feedback_page(course, student, name)]
        mode, failed = int(str(self.permissions), 8), 0
        for student in progress(waiting, len(waiting), "Feedback"):
            self.run_hook("pre", course, student)
            notebook, folder = course.autograded(student) / assignment.notebook.name, course.feedback(student)
            ids = {"student": student, "assignment": course.assignment, "notebook": name}
            try:
                records = read_records(notebook.parent)
                page, _ = exporter.from_filename(
                    str(notebook), {"nbgrader": ids | {"db_url": self.coursedir.db_url}}
                )
            except (Unreadable, FileNotFoundError, ValueError, ValidationError) as error:
                self.log.error("%s", printable(f"{student} got no feedback: {str(error)[:300]}"))
                failed += 1
                continue
            make_folder(folder, self.coursedir.groupshared)
            for stale in set(RECORD_FILES) - records.keys():
                (folder / stale).unlink(missing_ok=True)
            for file, data in (records | {name + exporter.file_extension: page.encode()}).items():
                write_whole(folder / file, data, mode)
            self.run_hook("post", course, student)
        self.log.info("%s: %d feedback pages written", course.assignment, len(waiting) - failed)
        if current := len(students) - len(waiting):
            self.log.info("%d were there already; after marking, write them again with --force", current)
        if failed:
            raise GraderError(f"run `nbgrader autograde {course.assignment} --force` for those students")


class _Marks:
    """Puts scores and comments into a notebook, from three queries for the whole class."""

    def __init__(self, course: Course) -> None:
        with course.gradebook() as gradebook:
            self._grades = cell_rows(course, gradebook, api.Grade, api.Grade.score, api.Grade.max_score)
            self._comments = cell_rows(course, gradebook, api.Comment, api.Comment.comment)
            submission, notebook = api.SubmittedAssignment, api.SubmittedNotebook
            self._penalties = dict(
                gradebook.db.query(submission.student_id, notebook.late_submission_penalty)
                .join(submission.notebooks)
                .join(submission.assignment)
                .filter(api.Assignment.name == course.assignment)
                .all()
            )

    def __call__(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        student = resources["nbgrader"]["student"]
        if student not in self._penalties:
            raise Unreadable("the gradebook has no grades for this submission")
        grades = {name: {"score": score, "points": points} for name, score, points in self._grades[student]}
        comments = {name: {"comment": comment} for name, comment in self._comments[student]}
        for cell in notebook.cells:
            if metadata := cell.metadata.get("nbgrader"):
                metadata.update(grades.get(metadata.get("grade_id"), {}))
                metadata.update(comments.get(metadata.get("grade_id"), {}))
        penalty = self._penalties[student] or 0
        resources["nbgrader"].update(
            score=sum(grade["score"] for grade in grades.values()) - penalty,
            max_score=sum(grade["points"] for grade in grades.values()),
            late_penalty=penalty,
        )
        return notebook, resources


class _Exporter(HTMLExporter):
    """Renders each cell of the lesson once, and neither validates nor parses again what it wrote itself."""

    def default_filters(self) -> Iterator[tuple[str, Any]]:
        yield from super().default_filters()
        highlight = lru_cache(512)(Highlight2HTML(pygments_lexer="python", parent=self))
        prose = lru_cache(512)(lambda source: self.markdown2html({}, source))

        @pass_context
        def markdown(context: Any, source: str) -> str:
            alone = not (self.embed_images or context.get("cell", {}).get("attachments"))
            return prose(source) if alone else self.markdown2html(context, source)

        yield "markdown2html", markdown
        yield "highlight_code", lambda source, metadata=None: highlight(source)

    def from_notebook_node(self, nb: Any, resources: Any = None, **options: Any) -> Any:
        return TemplateExporter.from_notebook_node(self, nb, self._init_resources(resources), **options)

    def _preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        for step in self._preprocessors:
            nb, resources = step(nb, resources)
        return nb, resources
