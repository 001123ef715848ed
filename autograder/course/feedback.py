"""`nbgrader generate_feedback`: a page for each current grade, made again whenever what it shows changes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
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
from autograder.course.layout import RESULT_FILE, Course
from autograder.course.records import ARRIVAL_FILES, read_arrival
from autograder.course.scheme import Scheme
from autograder.course.standings import Class, cell_rows, read_class
from autograder.errors import GraderError, Unreadable
from autograder.files import make_folder, visible_files, write_whole
from autograder.outputs.terminal import progress
from autograder.outputs.text import printable
from autograder.results import total

# Beside a page: a digest of the page, and of the work, marks and comments that it shows.
STAMP_FILE = ".shows"


def page_files(scheme: Scheme, student: str, suffix: str = ".html") -> list[Path]:
    """Where the page of each of the assignment's notebooks goes."""
    return [scheme.course.feedback(student) / f"{name}{suffix}" for name in scheme.notebooks]


def current_pages(
    course: Course, students: Collection[str], group: Class | None = None
) -> dict[str, list[Path]]:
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

    def refresh(self, course: Course, group: Class, students: Collection[str]) -> dict[str, list[Path]]:
        """Bring these students' pages up to date, and return them. A stale grade's pages are removed."""
        marks, current = _Marks(course, group), set(group.current)
        # The quicker exporter knows only Python, and only notebooks that the grader has built.
        kind = _Exporter if self.exporter_class is HTMLExporter and course.has_rubric else self.exporter_class
        exporter = kind(parent=self, config=self.config)
        for step in self.preprocessors:
            exporter.register_preprocessor(marks if step is GetGrades else step)
        pages, waiting = {}, {}
        for student in students:
            files = page_files(group.scheme, student, exporter.file_extension)
            own = [
                page for page in files if student in current and _notebook(course, student, page).is_file()
            ]
            for page in set(files).difference(own):
                page.unlink(missing_ok=True)
            if own and (self.force or not marks.are_on(student, own)):
                waiting[student] = own
            elif own:
                pages[student] = own
        unchanged = len(pages)
        for student, own in progress(waiting.items(), len(waiting), "Feedback"):
            self.run_hook("pre", course, student)
            try:
                self._write(course, student, own, exporter)
            except (Unreadable, ValueError, ValidationError) as error:
                for page in own:
                    page.unlink(missing_ok=True)
                advice = f"Delete {course.autograded(student)}, and run `nbgrader autograde`"
                self.log.error("%s", printable(f"{student} got no feedback: {str(error)[:300]}. {advice}"))
                continue
            self.run_hook("post", course, student)
            write_whole(own[0].with_name(STAMP_FILE), marks.stamp(student, own), self.mode)
            pages[student] = own
        written = len(pages) - unchanged
        self.log.info("%s: %d feedback pages written, %d up to date", course.assignment, written, unchanged)
        return pages

    def _write(self, course: Course, student: str, pages: Sequence[Path], exporter: Any) -> None:
        """As in nbgrader, the autograded folder's other files go beside the pages, which may show them."""
        source, folder = course.autograded(student), course.feedback(student)
        files = read_arrival(source)
        for page in pages:
            ids = {"student": student, "assignment": course.assignment, "notebook": page.stem}
            resources = {"nbgrader": ids | {"db_url": self.coursedir.db_url}}
            files[page.name] = exporter.from_filename(str(_notebook(course, student, page)), resources)[
                0
            ].encode()
        make_folder(folder, self.coursedir.groupshared)
        for stale in set(ARRIVAL_FILES) - files.keys():
            (folder / stale).unlink(missing_ok=True)
        for file in visible_files(source, follow_links=False):
            name = file.relative_to(source).as_posix()
            if (
                name not in (RESULT_FILE, *files)
                and file.suffix not in (".ipynb", ".html")
                and not file.is_symlink()
            ):
                write_whole(folder / name, file.read_bytes(), self.mode)
        for name, data in files.items():
            write_whole(folder / name, data, self.mode)


def _notebook(course: Course, student: str, page: Path) -> Path:
    return course.autograded(student) / f"{page.stem}.ipynb"


class _Marks:
    """The class's scores and comments as they stood at one time. As a preprocessor, it puts them in."""

    def __init__(self, course: Course, group: Class) -> None:
        self._course, self._group, self._scheme = course, group, group.scheme
        with course.gradebook() as gradebook:
            self._comments = cell_rows(group.scheme, gradebook, api.Comment, api.Comment.comment)

    def stamp(self, student: str, pages: Sequence[Path]) -> bytes:
        course, group = self._course, self._group
        shown = [file for page in pages for file in (page, _notebook(course, student, page))]
        files = [*map(file_digest, shown), read_arrival(course.autograded(student))]
        scores = {cell: float(grade.score) for cell, grade in group.grades[student].items()}
        return digest(
            [files, scores, self._comments[student], float(group.standings[student].penalty)]
        ).encode()

    def are_on(self, student: str, pages: Sequence[Path]) -> bool:
        """Whether the pages show the student's present work and marks."""
        stamp = pages[0].with_name(STAMP_FILE)
        return all(map(Path.is_file, [*pages, stamp])) and stamp.read_bytes() == self.stamp(student, pages)

    def __call__(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        student, name, scheme = (
            resources["nbgrader"]["student"],
            resources["nbgrader"]["notebook"],
            self._scheme,
        )
        grades, comments = self._group.grades[student], self._comments[student]
        for cell in notebook.cells:
            metadata = cell.metadata.get("nbgrader", {})
            key = scheme.key(name, metadata.get("grade_id", ""))
            if key in grades:
                metadata.update(score=_shown(grades[key].score), points=float(scheme.points[key]))
            if key in comments:
                (metadata["comment"],) = comments[key]
        keys, penalty = scheme.keys_of(name), self._group.penalties[student][name]
        resources["nbgrader"].update(
            score=_shown(max(0, total([*(grades[key].score for key in keys), -penalty]))),
            max_score=float(total(scheme.points[key] for key in keys)),
            late_penalty=_shown(penalty),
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
