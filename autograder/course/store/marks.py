"""People's marks on one question, with the remarks that they are made of.

The gradebook's own score and comment are the truth. A note beside them says which remarks they came from,
and counts only as far as they still agree with it, so the formgrader can be used in between.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from nbgrader import api
from sqlalchemy import and_

from autograder.course.layout import Course
from autograder.course.store.gradebook import lock_assignment
from autograder.course.store.notes import Notes
from autograder.course.store.questions import Question
from autograder.errors import UsageError


@dataclass(frozen=True)
class Mark:
    """What a person has given one answer. Its points follow from its `remarks`, unless it has a `score`.

    `review` asks for another look, as after the answer has changed.
    """

    marked: bool = False
    remarks: tuple[int, ...] = ()
    comment: str = ""
    score: float | None = None
    review: bool = False


@dataclass(frozen=True)
class Remark:
    """A reusable comment with its points.

    They are added to an automatic score, or where there is none to the full points.
    """

    id: int
    text: str
    points: float


class StudentMark(NamedTuple):
    """One student's mark on a question.

    `id` is that of their notebook in the gradebook, which does not give their name away.
    """

    id: str
    student: str
    automatic: float | None
    mark: Mark


class Conflict(Exception):
    """Raised when what a marker saw has changed since. If that is the mark, `theirs` is the new one."""

    def __init__(self, message: str, theirs: Mark | None = None) -> None:
        super().__init__(message)
        self.theirs = theirs


class Marks:
    """Reads and writes the marks on one question, in one transaction.

    To write, ask for it `locked`, and end with `commit`.
    """

    def __init__(
        self, course: Course, gradebook: api.Gradebook, question: Question, *, locked: bool = False
    ) -> None:
        self._session = gradebook.db
        assignment = course.entry(gradebook)
        if locked:
            lock_assignment(self._session, assignment.id)
        notebook = next((each for each in assignment.notebooks if each.name == question.notebook), None)
        graded = [*notebook.grade_cells, *notebook.task_cells] if notebook else []
        cell = next((each for each in graded if each.name == question.cell), None)
        if not notebook or not cell:
            raise UsageError(f"{question.key} is not in the gradebook: run `nbgrader autograde` and reload")
        commented = {each.name: each.id for each in [*notebook.solution_cells, *notebook.task_cells]}
        self._cell, self._commented, self.points = cell.id, commented.get(question.answer), cell.max_score
        self._notes = Notes(self._session, assignment.id)
        self._name = f"{notebook.id} {question.cell}"
        stored = self._notes.get(f"remarks {self._name}")
        self._last_id = stored.get("last", 0)
        # A remark keeps its share when the question's points change, as marks do.
        self.remarks = {
            id: Remark(id, text, round(share * self.points, 9))
            for id, text, share in stored.get("remarks", ())
        }

    def read(self, ids: Collection[str] | None = None) -> list[StudentMark]:
        """Everybody's marks, or those of the notebooks with these ids."""
        grade, comment, notebook = api.Grade, api.Comment, api.SubmittedNotebook
        columns = grade.auto_score, grade.manual_score, grade.needs_manual_grade, comment.manual_comment
        query = (
            self._session.query(notebook.id, api.SubmittedAssignment.student_id, *columns)
            .select_from(grade)
            .join(notebook, notebook.id == grade.notebook_id)
            .join(api.SubmittedAssignment, api.SubmittedAssignment.id == notebook.assignment_id)
            .outerjoin(comment, and_(comment.notebook_id == notebook.id, comment.cell_id == self._commented))
            .filter(grade.cell_id == self._cell)
        )
        prefix = f"mark {self._cell} "
        notes = self._notes.starting(prefix + (next(iter(ids)) if ids and len(ids) == 1 else ""))
        entries = []
        for id, student, automatic, manual, flagged, text in (
            query if ids is None else query.filter(notebook.id.in_(ids))
        ):
            note = notes.get(prefix + id, {})
            mark = Mark(manual is not None, comment=text or "", score=manual)
            if note:
                remarks = [self.remarks[each] for each in note["remarks"] if each in self.remarks]
                kept, rest = _without_remarks(text or "" if self._commented else note["text"], remarks)
                mark = replace(mark, remarks=kept, comment=note["comment"] if text == note["text"] else rest)
            derived = self.score(replace(mark, score=None), automatic)
            if manual is not None and not note.get("fixed") and abs(manual - (derived or 0)) < 1e-6:
                mark = replace(mark, score=None)
            review = flagged and (manual is not None or automatic is not None)
            entries.append(StudentMark(id, student, automatic, replace(mark, review=review)))
        return entries

    def score(self, mark: Mark, automatic: float | None) -> float | None:
        """The points that a mark gives, or None if the answer is not marked."""
        if not mark.marked or mark.score is not None:
            return mark.score
        start = self.points if automatic is None else automatic
        return round(min(self.points, max(0, start + sum(self.remarks[id].points for id in mark.remarks))), 9)

    def give(self, entries: Sequence[StudentMark], before: Mark | None, after: Mark) -> None:
        """Store a mark, unless somebody else has changed the one that the marker saw `before`."""
        if not self.remarks.keys() >= set(after.remarks):
            raise Conflict("One of its remarks has been deleted.")
        if after.score is not None and not (after.marked and 0 <= after.score <= self.points):
            raise UsageError(f"a score lies between 0 and {self.points:g}")
        for entry in entries:
            if before and entry.mark not in (before, after):  # a request may come twice
                raise Conflict("Somebody else has marked it meanwhile.", entry.mark)
        for entry in entries:
            self._write(entry, after)

    def change_remark(self, before: Remark | None, after: Remark | None) -> None:
        """Add, edit or delete a remark, and bring every mark that has it up to date."""
        if before and self.remarks.get(before.id) != before:
            raise Conflict("Somebody else has changed that remark meanwhile.")
        if after and not (after.text.strip() and abs(after.points) <= self.points):
            raise UsageError(
                f"a remark needs a text, and points between -{self.points:g} and {self.points:g}"
            )
        id = before.id if before else self._last_id + 1
        touched = [entry for entry in self.read() if id in entry.mark.remarks]
        if after:
            self.remarks[id] = replace(after, id=id)
        else:
            self.remarks.pop(id, None)
        rows = [[each.id, each.text, each.points / (self.points or 1)] for each in self.remarks.values()]
        self._notes.put(f"remarks {self._name}", {"last": max(id, self._last_id), "remarks": rows})
        for entry in touched:
            remarks = tuple(each for each in entry.mark.remarks if each in self.remarks)
            is_marked = entry.mark.marked and (bool(remarks) or entry.mark.score is not None)
            self._write(entry, replace(entry.mark, remarks=remarks, marked=is_marked))

    def commit(self) -> None:
        self._session.commit()

    def _write(self, entry: StudentMark, mark: Mark) -> None:
        """Store a mark as nbgrader's score and comment, with a note of the remarks behind them."""
        waits = mark.review or (not mark.marked and entry.automatic is None)
        text = "\n\n".join(filter(None, [*(self.remarks[id].text for id in mark.remarks), mark.comment]))
        self._update(
            api.Grade,
            self._cell,
            entry,
            manual_score=self.score(mark, entry.automatic),
            needs_manual_grade=waits,
        )
        self._update(api.Comment, self._commented, entry, manual_comment=text or None)
        note = {
            "remarks": mark.remarks,
            "comment": mark.comment,
            "text": text,
            "fixed": mark.score is not None,
        }
        self._notes.put(f"mark {self._cell} {entry.id}", note if any(asdict(mark).values()) else {})

    def _update(self, table: Any, cell: str | None, entry: StudentMark, **values: Any) -> None:
        self._session.query(table).filter_by(cell_id=cell, notebook_id=entry.id).update(
            values, synchronize_session=False
        )


def _without_remarks(text: str, remarks: Sequence[Remark]) -> tuple[tuple[int, ...], str]:
    """The ids of those remarks that a comment still has, and the rest of it."""
    kept = []
    for remark in remarks:
        if remark.text in text:
            kept.append(remark.id)
            text = text.replace(remark.text, "", 1)
    return tuple(kept), text.strip()
