"""What each staff page shows, and what each request of the marking page does."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from nbgrader.coursedir import CourseDirectory

from autograder.course.layout import Course, all_assignments, load_config
from autograder.course.pages.feedback import FeedbackPages
from autograder.course.pages.report import report_html
from autograder.course.store.marks import Conflict
from autograder.course.store.standings import read_class
from autograder.errors import UsageError
from autograder.outputs.cells import cell_html, prose_html
from autograder.outputs.pages import templates
from autograder.similar import Ranking, ShownLine, rank
from autograder.staff import requests
from autograder.staff.marking import Marking

Query = Mapping[str, str]

_TEMPLATES = Path(__file__).with_name("templates")


class Site:
    """Serves the staff pages of the course that nbgrader's settings name, as the formgrader does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # loading a configuration or an assignment imports code
        self._markings: dict[str, Marking] = {}
        self._rankings: dict[str, Ranking] = {}

    def page(self, name: str, query: Query, base: str, xsrf: str) -> str:
        """The HTML of a page. Each reads the course anew, and the requests that follow it use that."""
        assignment = query.get("assignment", "")

        def link(page: str, **more: str) -> str:
            return f"{base}{page}?{urlencode({'assignment': assignment} | more, errors='replace')}"

        def render(template: str, **values: Any) -> str:
            page = templates(_TEMPLATES).get_template(f"{template}.html.j2")
            return page.render(base=base, assignment=assignment, link=link, **values)

        if not assignment:
            return render("course", assignments=all_assignments(self._course("").directory))
        marking = self._marking(assignment, anew=name in ("", "question", "report"))
        course = marking.scheme.course
        match name:
            case "question":
                question = marking.question(query.get("key", ""))
                return render(
                    name,
                    question=question,
                    xsrf=xsrf,
                    prompt=prose_html(question.prompt) if question.prompt else "",
                    model="".join(map(cell_html, marking.paper.model(question))),
                )
            case "work":
                student, notebook = marking.owner(query.get("id", ""))
                group = read_class(course, {student}, marking.scheme)
                if student not in group.current:
                    raise UsageError("this student's grade is not current: run `nbgrader autograde`")
                return FeedbackPages(group).html(student, notebook, named="named" in query)
            case "report":
                group = read_class(course, scheme=marking.scheme)
                ids = marking.notebook_ids()
                return report_html(
                    group, {each: link("work", id=ids[each], named="") for each in group.current}
                )
            case "similar":
                self._rankings[assignment] = ranking = rank(course)
                return render(name, ranking=ranking)
            case "pair":
                ranking = self._rankings.get(assignment) or rank(course)
                students = query.get("a", ""), query.get("b", "")
                if not (pair := next((each for each in ranking.pairs if each.students == students), None)):
                    raise UsageError("that pair is no longer in the list")
                return render(name, pair=pair, listings=ranking.listings(*students), folded=_folded)
        return render("assignment", questions=marking.paper.questions.values(), **marking.progress())

    def error_page(self, message: str, base: str) -> str:
        return (
            templates(_TEMPLATES)
            .get_template("error.html.j2")
            .render(message=message, base=base, assignment="")
        )

    def read(self, name: str, query: Query) -> dict[str, Any]:
        """Answer a request for data."""
        marking = self._marking(query.get("assignment", ""))
        question = marking.question(query.get("key", ""))
        match name:
            case "question":
                return marking.answers(question)
            case "answer":
                return marking.answer(question, query.get("id", ""))
            case "marks":
                return marking.marks(question)
        raise UsageError(f"{name} cannot be read")

    def document(self, name: str, query: Query) -> bytes:
        """The bytes of a student's file."""
        return self._marking(query.get("assignment", "")).document(query.get("id", ""), name)

    def write(self, name: str, query: Query, body: object) -> dict[str, Any]:
        """Carry out a change. Returns the remarks as they are now, or the `conflict` that prevented it."""
        marking = self._marking(query.get("assignment", ""))
        question = marking.question(query.get("key", ""))
        try:
            if name == "mark":
                return marking.give(question, requests.MarkRequest.read(body))
            return marking.change_remark(question, requests.RemarkRequest.read(body))
        except Conflict as conflict:
            return {"conflict": str(conflict), "theirs": conflict.theirs and asdict(conflict.theirs)}

    def _course(self, assignment: str) -> Course:
        with self._lock:
            app = load_config()
        return Course(CourseDirectory(parent=app), assignment, app.config)

    def _marking(self, assignment: str, *, anew: bool = False) -> Marking:
        if anew or assignment not in self._markings:
            course = self._course(assignment)
            if assignment not in all_assignments(course.directory):
                raise UsageError(f"the course in {course.root} has no assignment {assignment!r}")
            with self._lock:
                self._markings[assignment] = Marking(course)
        return self._markings[assignment]


def _folded(lines: Sequence[ShownLine]) -> Iterator[tuple[bool, list[ShownLine]]]:
    """The lines in runs, each with whether it is far from every shared line."""
    near = {at + step for at, line in enumerate(lines) if line.shared for step in range(-4, 5)}
    for is_far, run in itertools.groupby(range(len(lines)), lambda at: at not in near):
        yield is_far, [lines[at] for at in run]
