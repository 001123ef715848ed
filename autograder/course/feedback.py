"""`nbgrader generate_feedback`: a page for each current grade, made again whenever what it shows changes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import pass_context
from nbconvert.exporters import HTMLExporter, TemplateExporter
from nbconvert.filters import Highlight2HTML
from nbformat import ValidationError
from nbgrader import api, converters
from nbgrader.preprocessors import GetGrades
from traitlets.config import Config

from autograder.course.converter import Converter
from autograder.course.inputs import digest, file_digest
from autograder.course.layout import Course
from autograder.course.records import ARRIVAL_FILES, read_arrival
from autograder.course.standings import Class, cell_rows, read_class
from autograder.errors import GraderError, Unreadable
from autograder.files import make_folder, write_whole
from autograder.outputs.notebook import cell_points
from autograder.outputs.terminal import progress
from autograder.outputs.text import printable
from autograder.results import total

# Beside a page: a digest of the page, and of the work, marks and comments that it shows.
STAMP_FILE = ".shows"


def page_file(course: Course, group: Class, student: str) -> Path:
    return course.feedback(student) / f"{group.assignment.notebook.stem}.html"


def current_pages(course: Course, students: Collection[str], group: Class | None = None) -> dict[str, Path]:
    """The pages of those of these students whose grades are current, made first if missing or out of date."""
    directory = course.directory
    converter = GenerateFeedback(
        coursedir=directory, parent=directory.parent, config=course.config, force=False
    )
    if converter.config.HTMLExporter.template_name == "formgrade":  # set by the formgrader, for its own pages
        converter.update_config(Config({"HTMLExporter": {"template_name": "feedback"}}))
    with course.locked():
        return converter.refresh(course, group or read_class(course, set(students)), students)


class GenerateFeedback(Converter, converters.GenerateFeedback):
    def convert_ours(self, course: Course) -> None:
        students = self.chosen(course)
        group = read_class(course, set(students))
        for student, standing in group.standings.items():
            if standing.problem:
                self.log.warning("%s", printable(f"{student} was passed over. {standing.problem}"))
        if failed := len(group.current) - len(self.refresh(course, group, students)):
            raise GraderError(f"{course.assignment}: {failed} feedback pages could not be made")
        if students == [self.coursedir.student_id] and not group.current:
            raise GraderError("the student who was asked for has no current grade, and so no feedback")

    def refresh(self, course: Course, group: Class, students: Collection[str]) -> dict[str, Path]:
        """Bring these students' pages up to date, and return them. A stale grade's page is removed."""
        marks, current = _Marks(course, group), set(group.current)
        kind = _Exporter if self.exporter_class is HTMLExporter else self.exporter_class
        exporter = kind(parent=self, config=self.config)
        for step in self.preprocessors:
            exporter.register_preprocessor(marks if step is GetGrades else step)
        pages, waiting = {}, {}
        for student in students:
            page = page_file(course, group, student).with_suffix(exporter.file_extension)
            if student not in current:
                page.unlink(missing_ok=True)
            elif self.force or not marks.are_on(student, page):
                waiting[student] = page
            else:
                pages[student] = page
        unchanged = len(pages)
        for student, page in progress(waiting.items(), len(waiting), "Feedback"):
            self.run_hook("pre", course, student)
            try:
                self._write(course, group, student, page, exporter)
            except (Unreadable, ValueError, ValidationError) as error:
                page.unlink(missing_ok=True)
                advice = f"Delete {course.autograded(student)}, and run `nbgrader autograde`"
                self.log.error("%s", printable(f"{student} got no feedback: {str(error)[:300]}. {advice}"))
                continue
            self.run_hook("post", course, student)
            write_whole(page.with_name(STAMP_FILE), marks.stamp(student, page), self.mode)
            pages[student] = page
        written = len(pages) - unchanged
        self.log.info("%s: %d feedback pages written, %d up to date", course.assignment, written, unchanged)
        return pages

    def _write(self, course: Course, group: Class, student: str, page: Path, exporter: Any) -> None:
        notebook = course.autograded(student) / group.assignment.notebook.name
        ids = {"student": student, "assignment": course.assignment, "notebook": notebook.stem}
        arrival = read_arrival(notebook.parent)
        text, _ = exporter.from_filename(str(notebook), {"nbgrader": ids | {"db_url": self.coursedir.db_url}})
        make_folder(page.parent, self.coursedir.groupshared)
        for stale in set(ARRIVAL_FILES) - arrival.keys():
            page.with_name(stale).unlink(missing_ok=True)
        for name, data in (arrival | {page.name: text.encode()}).items():
            write_whole(page.with_name(name), data, self.mode)


class _Marks:
    """The class's scores and comments as they stood at one time. As a preprocessor, it puts them in."""

    def __init__(self, course: Course, group: Class) -> None:
        self._course, self._group, self._points = course, group, cell_points(group.assignment)
        with course.gradebook() as gradebook:
            self._comments = cell_rows(course, gradebook, api.Comment, api.Comment.comment)

    def stamp(self, student: str, page: Path) -> bytes:
        folder, group = self._course.autograded(student), self._group
        files = [
            file_digest(page),
            file_digest(folder / group.assignment.notebook.name),
            read_arrival(folder),
        ]
        scores = {cell: float(grade.score) for cell, grade in group.grades[student].items()}
        return digest(
            [files, scores, self._comments[student], float(group.standings[student].penalty)]
        ).encode()

    def are_on(self, student: str, page: Path) -> bool:
        """Whether a page shows the student's present work and marks."""
        stamp = page.with_name(STAMP_FILE)
        return page.is_file() and stamp.is_file() and stamp.read_bytes() == self.stamp(student, page)

    def __call__(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        student = resources["nbgrader"]["student"]
        grades, comments = self._group.grades[student], self._comments[student]
        for cell in notebook.cells:
            metadata = cell.metadata.get("nbgrader", {})
            if (id := metadata.get("grade_id")) in grades:
                metadata.update(score=_shown(grades[id].score), points=float(self._points[id]))
            if id in comments:
                (metadata["comment"],) = comments[id]
        standing = self._group.standings[student]
        resources["nbgrader"].update(
            score=_shown(standing.points),
            max_score=float(total(self._points.values())),
            late_penalty=_shown(standing.penalty),
        )
        return notebook, resources


def _shown(points: float) -> float:
    """A mark that kept its share through a change of points may be a third."""
    return round(float(points), 3)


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
