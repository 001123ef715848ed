"""Marking one assignment: the answers to each question, and storing what markers give them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from nbgrader import api

from autograder.course.layout import Course
from autograder.course.store.inputs import file_digest
from autograder.course.store.marks import Conflict, Mark, Marks, StudentMark
from autograder.course.store.questions import Question, Questions
from autograder.course.store.scheme import load_scheme
from autograder.course.store.standings import read_class
from autograder.errors import GraderError, UsageError
from autograder.outputs.cells import cell_html
from autograder.outputs.html import checks_html
from autograder.outputs.standing import Standing
from autograder.staff.answers import summarise, summary
from autograder.staff.order import similar_order
from autograder.staff.requests import MarkRequest, RemarkRequest

Json = dict[str, Any]


class Marking:
    """Answers the marking page's requests for one assignment."""

    def __init__(self, course: Course) -> None:
        self.scheme = load_scheme(course)
        self.paper, self._course = Questions(self.scheme), course

    def question(self, key: str) -> Question:
        if key not in self.paper.questions:
            raise UsageError(f"there is no question {key!r} in {self.scheme.name}")
        return self.paper.questions[key]

    def progress(self) -> Json:
        """How many students can be marked, how many wait for each question, and why the others cannot."""
        group = read_class(self._course, scheme=self.scheme)
        waiting = dict.fromkeys(self.paper.questions, 0)
        for student in group.current:
            for key in group.standings[student].awaiting:
                waiting[key] += 1
        stale = [standing for standing in group.standings.values() if standing.problem]
        return {"students": len(group.current), "waiting": waiting, "stale": stale}

    def answers(self, question: Question) -> Json:
        """The answers of the students whose grades are current. Equal ones with equal marks are one item."""
        group = read_class(self._course, scheme=self.scheme)
        current = set(group.current)
        items: dict[tuple[str, Mark], list[StudentMark]] = defaultdict(list)
        words = {}
        with self._marks(question) as marks:
            entries = [entry for entry in marks.read() if entry.student in current]
        for entry in sorted(entries):  # by id, which says nothing of names
            if found := summary(self.paper, entry.student, question):
                items[found.digest, self._shown(question, entry)].append(entry)
                words[found.digest] = found.words
        digests = list(words)
        places = {digests[index]: place for place, index in enumerate(similar_order(list(words.values())))}
        return _remarks(marks) | {
            "stale": len(group.standings) - len(current),
            "items": [
                {
                    "answer": digest,
                    "mark": asdict(mark),
                    "automatic": members[0].automatic,
                    "students": [
                        {"id": each.id, "name": _name(group.standings[each.student])} for each in members
                    ],
                }
                for (digest, mark), members in sorted(items.items(), key=lambda item: places[item[0][0]])
            ],
        }

    def answer(self, question: Question, id: str) -> Json:
        """One student's work on a question, as HTML, with its digest and their documents."""
        student, _ = self.owner(id)
        work = self.paper.work(question, self.paper.cells(student, question.notebook))
        if not (record := self.scheme.read_record(student)):
            raise GraderError("this answer is being graded again")
        checks = [check for check in record.result.checks if check.function == question.key]
        html = "".join(cell_html(cell, self._course.autograded(student)) for cell in work)
        html = html or "<p>The submission has nothing for this question.</p>"
        return {
            "html": html + checks_html(checks),
            "answer": summarise(question, work, record).digest,
            "documents": list(_anonymous(record.documents)) if question.written else [],
        }

    def document(self, id: str, name: str) -> bytes:
        """One of the documents that `answer` lists, as it was when it was graded."""
        student, _ = self.owner(id)
        record = self.scheme.read_record(student)
        if not record or not (path := _anonymous(record.documents).get(name)):
            raise UsageError("the submission has no such file")
        file = self._course.submitted(student) / path
        if not file.is_file() or file_digest(file) != record.documents[path]:
            raise UsageError("that file has changed since it was graded: run `nbgrader autograde`")
        return file.read_bytes()

    def marks(self, question: Question) -> Json:
        """Every mark as it is now, so that a page can follow what other markers do."""
        with self._marks(question) as marks:
            shown = {entry.id: vars(self._shown(question, entry)) for entry in marks.read()}
        return _remarks(marks) | {"marks": shown}

    def give(self, question: Question, request: MarkRequest) -> Json:
        """Store a mark on equal answers. Raises Conflict if what the marker saw has changed."""
        with self._marks(question, seen_points=request.points) as marks:
            entries = [each._replace(mark=self._shown(question, each)) for each in marks.read(request.ids)]
            if len(entries) != len(set(request.ids)):
                raise Conflict("That submission has left the gradebook.")
            for entry in entries:
                if not (found := summary(self.paper, entry.student, question)):
                    raise GraderError("this answer is being graded again")
                if found.digest != request.answer:
                    raise Conflict("The answer has changed since it was shown. Reload, and mark it again.")
            marks.give(entries, request.before, request.after)
            marks.commit()
        return _remarks(marks)

    def change_remark(self, question: Question, request: RemarkRequest) -> Json:
        """Add, edit or delete a remark."""
        with self._marks(question, seen_points=request.points) as marks:
            marks.change_remark(request.before, request.after)
            marks.commit()
        return _remarks(marks)

    def owner(self, id: str) -> tuple[str, str]:
        """The student and the notebook that an id stands for."""
        with self._course.gradebook() as gradebook:
            notebook = gradebook.db.get(api.SubmittedNotebook, id)
            if notebook is None or notebook.assignment.name != self.scheme.name:
                raise UsageError("that submission has left the gradebook")
            return notebook.assignment.student_id, notebook.name

    def notebook_ids(self) -> dict[str, str]:
        """The id of each student's first notebook."""
        notebook, submission = api.SubmittedNotebook, api.SubmittedAssignment
        with self._course.gradebook() as gradebook:
            first = gradebook.find_notebook(self.scheme.notebooks[0], self.scheme.name)
            query = gradebook.db.query(submission.student_id, notebook.id).join(submission.notebooks)
            return dict(query.filter(notebook.notebook_id == first.id).all())

    def _shown(self, question: Question, entry: StudentMark) -> Mark:
        """The mark as the page shows it, without a flag that nbgrader set on unchanged work."""
        found = entry.mark.review and summary(self.paper, entry.student, question)
        return replace(entry.mark, review=False) if found and found.by_stock else entry.mark

    @contextmanager
    def _marks(self, question: Question, seen_points: float | None = None) -> Iterator[Marks]:
        """The question's marks. Given the points that a page shows, they are locked for it to change."""
        with self._course.gradebook() as gradebook:
            marks = Marks(self._course, gradebook, question, locked=seen_points is not None)
            if seen_points not in (None, marks.points):
                raise Conflict(f"The question is now worth {marks.points:g}. Reload, and enter it again.")
            yield marks


def _anonymous(paths: Iterable[str]) -> dict[str, str]:
    """Each path by a name such as file-1.pdf, since a file is often named after its author."""
    return {f"file-{number}.{path.rpartition('.')[2].lower()}": path for number, path in enumerate(paths, 1)}


def _name(standing: Standing) -> str:
    return f"{standing.name} ({standing.student})" if standing.name else standing.student


def _remarks(marks: Marks) -> Json:
    return {"points": marks.points, "remarks": list(map(asdict, marks.remarks.values()))}
