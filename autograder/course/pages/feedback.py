"""Puts a student's work, verdicts and marks together for their feedback page."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from nbgrader import api
from nbgrader.preprocessors import ClearMarkScheme

from autograder.course.store.marks import Mark, Marks, Remark
from autograder.course.store.questions import Question, Questions
from autograder.course.store.standings import Class
from autograder.errors import Unreadable
from autograder.intake.notebook import Cell
from autograder.ordinary.template import grade_id
from autograder.outputs.cells import cell_html, pictures_html, prose_html
from autograder.outputs.feedback import Feedback, ScoreRow, Section, to_html
from autograder.results import FORGEABLE, Result


class FeedbackPages:
    """Makes feedback pages, from the class's marks and comments as they stood at one time."""

    def __init__(self, group: Class) -> None:
        self._group, self._scheme, self._course = group, group.scheme, group.scheme.course
        self._paper, self._has_rubric = Questions(group.scheme), self._course.has_rubric
        step = ClearMarkScheme(config=self._course.config)
        begin, end = map(re.escape, (step.begin_mark_scheme_delimeter, step.end_mark_scheme_delimeter))
        self._mark_scheme = re.compile(rf"^[^\n]*{begin}.*?{end}[^\n]*", re.M | re.S)
        self._marks: dict[str, dict[str, Mark]] = defaultdict(dict)
        self.comments: dict[str, dict[str, str]] = defaultdict(dict)
        self._remarks: dict[str, dict[int, Remark]] = {}
        with self._course.gradebook() as gradebook:
            rows = self._course.cell_rows(gradebook, api.Comment, api.Comment.comment, of=group.standings)
            for student, notebook, cell, text in rows:
                if text:
                    self.comments[student][self._scheme.key(notebook, cell)] = text
            for key, question in self._paper.questions.items() if group.current else ():
                marks = Marks(self._course, gradebook, question)
                self._remarks[key] = marks.remarks
                for entry in marks.read():
                    if entry.mark.remarks or entry.mark.comment:
                        self._marks[entry.student][key] = entry.mark

    def shown(self, student: str) -> object:
        """What a student's pages show beyond their autograded folder."""
        rows = [vars(self._row(student, question, None)) for question in self._paper.questions.values()]
        standing = self._group.standings[student]
        return rows, self.comments[student], float(standing.penalty), standing.seconds_late, standing.label

    def html(self, student: str, notebook: str, *, named: bool = True) -> str:
        """The page of one of a student's notebooks."""
        if not (record := self._scheme.read_record(student)):
            raise Unreadable("its result cannot be read")
        standing, several = self._group.standings[student], len(self._scheme.notebooks) > 1
        questions = [each for each in self._paper.questions.values() if each.notebook == notebook]
        rows = {each.key: self._row(student, each, record.result) for each in questions}
        cells = self._paper.cells(student, notebook)
        lesson = [cell for cell in cells if not self._is_shown(cell)]
        return to_html(
            Feedback(
                title=f"{self._scheme.name}: {notebook}",
                student=standing.label if named else "",
                rows=list(rows.values()),
                penalty=self._group.penalties[student][notebook],
                seconds_late=standing.seconds_late,
                notes=[note for note in record.result.notes if note != FORGEABLE],
                parts=list(self._parts(student, notebook, cells, questions, rows)),
                plots=[picture for cell in lesson for picture in pictures_html(cell)],
                tested=not self._has_rubric,
                whole=(standing.points, self._group.max_points) if several else None,
            )
        )

    def _row(self, student: str, question: Question, result: Result | None) -> ScoreRow:
        """A student's score on one question, with its remarks and, given the result, its checks."""
        grade, mark = (
            self._group.grades[student][question.key],
            self._marks[student].get(question.key, Mark()),
        )
        remarks = [self._remarks[question.key][id] for id in mark.remarks]
        return ScoreRow(
            title=question.title,
            points=float(question.points),
            score=float(grade.score),
            automatic=grade.automatic,
            mark=grade.mark,
            written=question.written,
            awaiting=question.key in self._group.standings[student].awaiting,
            checks=[check for check in result.checks if check.function == question.key] if result else [],
            # Beside a score that was typed in, their points would not add up.
            remarks=[(each.text, each.points if mark.score is None else 0) for each in remarks],
            comment=mark.comment,
        )

    def _is_shown(self, cell: Cell) -> bool:
        """Whether the page shows a cell. A lesson's own cells would bury the student's work."""
        return not self._has_rubric or bool(cell.nbgrader.get("solution")) or self._paper.is_own(cell)

    def _parts(
        self,
        student: str,
        notebook: str,
        cells: Sequence[Cell],
        questions: Sequence[Question],
        rows: dict[str, ScoreRow],
    ) -> Iterator[Section]:
        """The cells that are shown, each with the row that it answers."""
        asked = {each.answer or each.cell: each for each in questions}
        folder = self._course.autograded(student)
        for cell in filter(self._is_shown, cells):
            text = self._mark_scheme.sub("", cell.source) if cell.nbgrader.get("task") else cell.source
            html = cell_html(replace(cell, source=text), folder)
            if question := asked.get(grade_id(cell)):
                row = rows[question.key]
                yield Section(html, starts=row, prompt=self._prompts.get(question.key, ""), ends=row)
            else:
                key = self._scheme.key(notebook, grade_id(cell))
                yield Section(html, comment=self.comments[student].get(key, ""))

    @cached_property
    def _prompts(self) -> dict[str, str]:
        questions = self._paper.questions.items() if self._has_rubric else ()
        return {key: prose_html(question.prompt) for key, question in questions if question.prompt}
