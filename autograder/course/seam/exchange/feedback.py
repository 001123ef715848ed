"""`nbgrader release_feedback`: only current pages go out, and no student holds up another's."""

from __future__ import annotations

import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from nbgrader.exchange import ExchangeError, default

from autograder.course.layout import Course, all_assignments
from autograder.course.seam.exchange.step import ExchangeStep
from autograder.course.seam.feedback import current_pages
from autograder.course.store.records import RECEIPT_FILE, SECRET_FILE, TIMESTAMP_FILE, read_arrival
from autograder.course.store.standings import read_class
from autograder.errors import Unreadable
from autograder.outputs.text import printable

MAX_COPIES = 20
# The exchanges cannot take a name that has a line break, or bytes that are not text.
_NOTEBOOK = re.compile(r"[^.\n\ud800-\udfff][^\n\ud800-\udfff]*\.ipynb")


class ReleaseFeedback(ExchangeStep):
    """Releases feedback student by student, and names each one who is passed over."""

    def start(self) -> None:
        """Release every matching assignment's pages. Fails at the end if one could not be sent."""
        pattern = self.coursedir.assignment_id
        if not (ours := all_assignments(self.coursedir, pattern)):
            return self.run_exchange()
        missed = 0
        with self.reporting():
            courses = [Course(self.coursedir, name, self.exchange.config) for name in ours]
            for course in courses:
                with course.locked():
                    missed += self._release_class(course)
            with courses[0].gradebook() as gradebook:
                others = [each.name for each in gradebook.assignments if each.name not in ours]
        for name in others:  # which have no notebook in the gradebook
            if fnmatchcase(name, pattern.rstrip("/")):
                with self.using_settings(assignment_id=name):
                    self.run_exchange()
        if missed:
            self.exchange.fail(
                f"{missed} of the students named above should have had feedback, and got none."
            )

    def _release_class(self, course: Course) -> int:
        """Release each student's page. Return how many should have got one and did not."""
        # With nothing to send, only what would fail for everyone can fail.
        with self.staging(assignment_id=course.assignment):
            self.run_exchange()
        excluded = self.coursedir.student_id_exclude.split(",")
        pattern = self.coursedir.student_id or "*"
        # Generating a student's feedback is how an instructor says that it is ready.
        generated = set(course.students(pattern, self.coursedir.feedback_directory)).difference(excluded)
        students = sorted(generated.union(course.students(pattern)).difference(excluded))
        group = read_class(course, set(students))
        pages = current_pages(course, sorted(generated), group)
        released = missed = 0
        for student in students:
            try:
                arrival = read_arrival(course.submitted(student))
                if not course.submitted(student).is_dir():
                    self._pass_over(student, "The submission is gone.")
                elif not self._came_through_exchange(arrival):
                    self._pass_over(student, "The work did not come through this exchange.")
                elif problem := group.standings[student].problem:
                    raise ExchangeError(problem)
                elif student not in generated:
                    self._pass_over(student, f"Run `nbgrader generate_feedback {course.assignment}` first.")
                elif student not in pages:
                    raise ExchangeError("The page could not be brought up to date.")
                else:
                    self._send(course, student, pages[student], arrival)
                    released += 1
            except (ExchangeError, Unreadable, OSError, UnicodeError) as error:
                self._pass_over(student, str(error))
                missed += 1
        self.log.info("%s: feedback released to %d of %d", course.assignment, released, len(students))
        return missed

    def _came_through_exchange(self, arrival: dict[str, bytes]) -> bool:
        """Whether the work has the exchange's timestamp, and with nbgrader's own exchange its secret."""
        if isinstance(self.exchange, default.ExchangeReleaseFeedback):
            return TIMESTAMP_FILE in arrival and bool(arrival.get(SECRET_FILE))
        return TIMESTAMP_FILE in arrival and RECEIPT_FILE not in arrival

    def _pass_over(self, student: str, cause: str) -> None:
        self.log.warning("%s", printable(f"{student} was passed over. {cause}"))

    def _send(self, course: Course, student: str, pages: list[Path], arrival: dict[str, bytes]) -> None:
        """Have the exchange release a student's pages, and the first under the name of any other notebook.

        A student's nbgrader asks for pages by those names, and says that feedback is ready once all have one.
        """
        files = sorted(course.submitted(student).iterdir())
        names = [file.stem for file in files if _NOTEBOOK.fullmatch(file.name)][:MAX_COPIES]
        if not names and isinstance(self.exchange, default.ExchangeReleaseFeedback):
            cause = "cannot fetch feedback, having no notebook at the top of the submission."
            self.log.warning("%s", printable(f"{student} {cause} Send them {pages[0]}"))
        with self.staging(assignment_id=course.assignment, student_id="*"):
            folder = self.course_folder(self.coursedir.feedback_directory, student)
            folder.mkdir(parents=True)
            for name, content in arrival.items():
                (folder / name).write_bytes(content)
            for name, page in (dict.fromkeys(names, pages[0]) | {each.stem: each for each in pages}).items():
                shutil.copy(page, folder / f"{name}.html")
            self.run_exchange()
