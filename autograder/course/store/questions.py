"""What an assignment gives points for, and which cells of an autograded notebook hold the work on each."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from autograder.course.shipping.notebooks import model_answers, solved_functions
from autograder.course.store.scheme import CheckedScheme, OrdinaryScheme, Scheme
from autograder.errors import Unreadable, UsageError
from autograder.intake.notebook import Cell, read_notebook
from autograder.ordinary.template import grade_id
from autograder.outputs.notebook import NOTES_CELL

MAX_TITLE = 80

_ALL_ANSWERS = Cell(
    "", "markdown", "*Nothing stands below this task. These are all of the student's answers:*"
)
_LEAD = re.compile(r"\A\s*\*\*(.+?)\*\*")
_HEADING = re.compile(r"^#{1,6} +(.+)$", re.M)


@dataclass(frozen=True)
class Question:
    """Something that earns points: a written answer, a function or a test.

    `cell` is the id of the cell with its points, and `answer` of the one with its comment, if any.
    """

    key: str
    notebook: str
    cell: str
    answer: str | None
    title: str
    points: float
    written: bool
    prompt: Cell | None


class Questions:
    """An assignment's questions, and the student's and the instructor's work on each."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, course = scheme, scheme.course
        self._handouts: dict[str, Sequence[Cell]] = {}
        if isinstance(scheme, CheckedScheme):
            self._handouts[scheme.notebooks[0]] = scheme.assignment.template.cells
        elif isinstance(scheme, OrdinaryScheme):
            self._source = course.folder(course.directory.source_directory)
            self._handouts = {each.name: each.handout for each in scheme.handed_out}
        self._given = {cell.source for cells in self._handouts.values() for cell in cells}
        self.questions = {each.key: each for name in scheme.notebooks for each in self._questions(name)}

    def cells(self, student: str, notebook: str) -> list[Cell]:
        """A student's autograded notebook, which is empty if they did not hand that one in."""
        file = self.scheme.course.autograded(student) / f"{notebook}.ipynb"
        cells = read_notebook(file.name, file.read_bytes()) if file.is_file() else []
        return [cell for cell in cells if cell.saved.get("id") != NOTES_CELL]

    def is_own(self, cell: Cell) -> bool:
        """Whether it is a cell that the student has added."""
        return not grade_id(cell) and cell.source not in self._given and bool(cell.source.strip())

    def work(self, question: Question, cells: Sequence[Cell]) -> list[Cell]:
        """The cells that a marker needs for one question."""
        wanted = question.answer or question.cell
        at = next((number for number, cell in enumerate(cells) if grade_id(cell) == wanted), None)
        if at is None:
            return []
        if question.answer is None:  # a test, and the answers since the one before
            above = itertools.dropwhile(lambda cell: not _is_answer(cell), reversed(cells[:at]))
            answers = itertools.takewhile(lambda cell: _is_answer(cell) or not _is_graded(cell), above)
            return [*reversed([cell for cell in answers if _is_answer(cell) or self.is_own(cell)]), cells[at]]
        if cells[at].nbgrader.get("task"):
            below = itertools.takewhile(lambda cell: not cell.nbgrader.get("task"), cells[at + 1 :])
            own = [cell for cell in below if _is_answer(cell) or self.is_own(cell)]
            return own or [_ALL_ANSWERS, *(cell for cell in cells if _is_answer(cell) or self.is_own(cell))]
        return [cells[at], *itertools.takewhile(self.is_own, cells[at + 1 :])]

    def model(self, question: Question) -> list[Cell]:
        """The instructor's own work on a question. It is for the staff alone."""
        if isinstance(self.scheme, CheckedScheme):
            text = self._models.get(question.key)
            return [Cell("", "markdown" if question.written else "code", text)] if text else []
        with suppress(OSError, Unreadable):
            file = self._source / f"{question.notebook}.ipynb"
            cells = read_notebook(file.name, file.read_bytes())
            task = [cell for cell in cells if grade_id(cell) == question.cell and cell.nbgrader.get("task")]
            return task or [cell for cell in self.work(question, cells) if grade_id(cell)]
        return []

    @cached_property
    def _models(self) -> dict[str, str]:
        assert isinstance(self.scheme, CheckedScheme)
        models = model_answers(self.scheme.assignment)
        with suppress(UsageError):  # marking needs no solution that loads
            models |= solved_functions(self.scheme.assignment)
        return models

    def _questions(self, notebook: str) -> Iterator[Question]:
        """The questions of one notebook, in its order, each with a title of its own."""
        scheme, cells = self.scheme, self._handouts[notebook]
        places = {grade_id(cell): at for at, cell in enumerate(cells)}
        prefix, found = scheme.key(notebook, ""), []
        for key in sorted(scheme.keys_of(notebook), key=lambda key: places.get(key.removeprefix(prefix), 0)):
            id, written = key.removeprefix(prefix), key in scheme.written
            above = cells[: places.get(id, -1) + 1]
            prose = [cell for cell in above if cell.kind == "markdown" and not _is_answer(cell)]
            is_function = isinstance(scheme, CheckedScheme) and not written
            found.append(
                Question(
                    key=key,
                    notebook=notebook,
                    cell=id,
                    answer=id if written else f"{id}_code" if is_function else None,
                    title=id if is_function else _title(prose) or id,
                    points=scheme.points[key],
                    written=written,
                    prompt=prose[-1] if prose and not is_function else None,
                )
            )
        titles = [each.title for each in found]
        for each in found:
            yield replace(each, title=f"{each.title} ({each.cell})") if titles.count(each.title) > 1 else each


def _is_answer(cell: Cell) -> bool:
    return bool(cell.nbgrader.get("solution"))


def _is_graded(cell: Cell) -> bool:
    return bool(cell.nbgrader.get("grade") or cell.nbgrader.get("task"))


def _title(prose: Sequence[Cell]) -> str:
    """The bold words that the last of these cells starts with, or else the last heading in any of them."""
    lead = [_LEAD.findall(cell.source) for cell in prose[-1:]]
    headings = [_HEADING.findall(cell.source) for cell in prose]
    title = next((each[-1] for each in reversed([*headings, *lead]) if each), "")
    return re.sub(r"[`*$]|<[^<>]*>", "", title[:MAX_TITLE]).strip(" .:#")
