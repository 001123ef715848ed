"""`nbgrader generate_feedback`: a page for each current grade, made again whenever what it shows changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nbgrader
from nbconvert.exporters import HTMLExporter
from nbformat import ValidationError
from nbgrader import converters
from nbgrader.preprocessors import GetGrades
from traitlets.config import Config

from autograder.course.layout import RESULT_FILE, Course
from autograder.course.pages.feedback import FeedbackPages
from autograder.course.seam.converter import Converter
from autograder.course.seam.settings import Autograder
from autograder.course.store.inputs import digest, file_digest
from autograder.course.store.records import ARRIVAL_FILES, read_arrival
from autograder.course.store.scheme import Scheme
from autograder.course.store.standings import Class, read_class
from autograder.errors import GraderError, Unreadable
from autograder.files import make_folder, visible_files, write_whole
from autograder.grading.workers.local import parallel_map
from autograder.outputs.terminal import progress
from autograder.outputs.text import printable
from autograder.results import total

# Beside a page: a digest of the page, and of the work, marks and comments that it shows.
STAMP_FILE = ".shows"

Render = Callable[[str, str], str]  # a student's page of a notebook


class _Refreshed(NamedTuple):
    """A student's current pages, or why there are none."""

    pages: list[Path]
    written: bool = False
    error: str = ""


def page_files(scheme: Scheme, student: str, suffix: str = ".html") -> list[Path]:
    """Where the page of each of the assignment's notebooks goes."""
    return [scheme.course.feedback(student) / f"{name}{suffix}" for name in scheme.notebooks]


def students_with_pages(group: Class) -> set[str]:
    """The students who have a page in feedback/, whether it is current or not."""
    return {
        student for student in group.standings if any(map(Path.is_file, page_files(group.scheme, student)))
    }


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
    """Stands in for nbgrader's converter of that name."""

    def convert_ours(self, course: Course) -> None:
        """Bring the chosen students' pages up to date. Raises GraderError if one cannot be made."""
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
        shown, current = FeedbackPages(group), set(group.current)
        suffix, render = self._renderer(course, group, shown)

        def refresh_one(student: str) -> _Refreshed:
            files = page_files(group.scheme, student, suffix)
            own = [
                page for page in files if student in current and _notebook(course, student, page).is_file()
            ]
            for page in set(files).difference(own):
                page.unlink(missing_ok=True)
            if not own or (not self.force and _is_stamped(course, student, own, shown)):
                return _Refreshed(own)
            self.run_hook("pre", course, student)
            try:
                self._write(course, student, own, render)
            except (Unreadable, ValueError, ValidationError) as error:
                for page in own:
                    page.unlink(missing_ok=True)
                return _Refreshed([], error=str(error)[:300] or type(error).__name__)
            self.run_hook("post", course, student)
            write_whole(own[0].with_name(STAMP_FILE), _stamp(course, student, own, shown), self.mode)
            return _Refreshed(own, written=True)

        # A course's own code expects to run in this process.
        runs_theirs = render != shown.html or self.pre_convert_hook or self.post_convert_hook
        outcomes = parallel_map(refresh_one, list(students), 1 if runs_theirs else Autograder.read(self).jobs)
        pages, written = {}, 0
        for outcome, student in zip(progress(outcomes, len(students), "Feedback"), students, strict=True):
            written += outcome.written
            if outcome.pages:
                pages[student] = outcome.pages
            if outcome.error:
                advice = f"Delete {course.autograded(student)}, and run `nbgrader autograde`"
                self.log.error("%s", printable(f"{student} got no feedback: {outcome.error}. {advice}"))
        unchanged = len(pages) - written
        self.log.info("%s: %d feedback pages written, %d up to date", course.assignment, written, unchanged)
        return pages

    def _renderer(self, course: Course, group: Class, shown: FeedbackPages) -> tuple[str, Render]:
        """The pages' suffix, and the function that makes one.

        A course with its own steps or template keeps nbgrader's page, since they may hide something.
        """
        settings = self.config.HTMLExporter
        is_plain = self.exporter_class is HTMLExporter and "preprocessors" not in self.config.GenerateFeedback
        stock = Path(nbgrader.__file__).parent
        templates = [each for each in settings.extra_template_basedirs if stock not in Path(each).parents]
        if (
            is_plain
            and not templates
            and settings.template_name == "feedback"
            and "template_file" not in settings
        ):
            return ".html", shown.html
        exporter = self.exporter_class(parent=self, config=self.config)
        for step in self.preprocessors:
            exporter.register_preprocessor(_InsertGrades(group, shown) if step is GetGrades else step)

        def render(student: str, notebook: str) -> str:
            ids = {"student": student, "assignment": course.assignment, "notebook": notebook}
            resources = {"nbgrader": ids | {"db_url": self.coursedir.db_url}}
            return exporter.from_filename(str(course.autograded(student) / f"{notebook}.ipynb"), resources)[0]

        return exporter.file_extension, render

    def _write(self, course: Course, student: str, pages: Sequence[Path], render: Render) -> None:
        """Write a student's pages, with the autograded folder's other files beside them, as nbgrader does."""
        source, folder = course.autograded(student), course.feedback(student)
        files = read_arrival(source)
        files |= {page.name: render(student, page.stem).encode(errors="replace") for page in pages}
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


def _stamp(course: Course, student: str, pages: Sequence[Path], shown: FeedbackPages) -> bytes:
    """A digest of the pages and of all that they show."""
    folder = course.autograded(student)
    files = [*pages, *(_notebook(course, student, page) for page in pages), folder / RESULT_FILE]
    digests = [file_digest(file) for file in files if file.is_file()]
    return digest([digests, read_arrival(folder), shown.shown(student)]).encode()


def _is_stamped(course: Course, student: str, pages: Sequence[Path], shown: FeedbackPages) -> bool:
    """Whether the pages show the student's present work and marks."""
    file = pages[0].with_name(STAMP_FILE)
    return file.is_file() and file.read_bytes() == _stamp(course, student, pages, shown)


class _InsertGrades:
    """Does the work of nbgrader's `GetGrades`, from what has been read already."""

    def __init__(self, group: Class, shown: FeedbackPages) -> None:
        self._group, self._scheme, self._comments = group, group.scheme, shown.comments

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
            if metadata.get("solution") or metadata.get("task"):
                metadata["comment"] = comments.get(key)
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
