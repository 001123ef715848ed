"""Finds the written answers, and where each of a student's cells belongs in our notebook."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autograder.intake.notebook import Cell, without_whitespace
from autograder.intake.prompts import may_hold_answer, old_cells
from autograder.intake.statements import parse
from autograder.intake.template import Template

NOT_FOUND = "(No answer was found here. It may be among the student's other cells or files.)"

_SOUNDS_LIKE_ANSWERS = re.compile(r"\b(?:answers?|questions?|q ?\d)\b|^(?s:.{200})", re.I)
_DOCUMENTS = (
    ".pdf",
    ".doc",
    ".docx",
    ".odt",
    ".pages",
    ".tex",
    ".rtf",
    ".txt",
    ".md",
    ".jpg",
    ".jpeg",
    ".heic",
)
_USUAL_TEXTS = re.compile(
    r"(readme|requirements.*|licen[cs]e|(uploaded-)?timestamp|submission_secret|.*\.ipynb)\.(txt|md)"
)
_PICTURES = (".png", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_SAVES_PICTURE = re.compile(r"(?:savefig|imsave|\.save)\(.*")
_SCRATCH = re.compile(
    r"#++ *+(?:scratch(?: ?(?:pad|cell|work|space))?|todo|test(?:s|ing)?|debug|te?mp|ignore|)\W*+", re.I
)
# A stored mark holds for an answer's exact text, so what counts as prose must not change with IPython.
_MAGIC = re.compile(
    r"^([ \t]*+)(?:[\w.]++[ \t]*+=[ \t]*+)?(?:%{1,2}[A-Za-z]|!(?!=)).*$|^(?:\?++[\w.]*+|[\w.]++\?++)[ \t]*+$",
    re.M,
)


@dataclass(frozen=True)
class Layout:
    """Where each of a student's cells belongs in the handout's notebook.

    `answers` has the cells of each written answer, by its id. `same` has the student's copy of the handout's
    cell n, and `extra` their own cells that follow it. `asked` are the questions that the file holds,
    answered or not. `notes` say which answers were not in their cells.
    """

    answers: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    same: dict[int, Cell] = field(default_factory=dict)
    extra: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    asked: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def texts(self) -> dict[str, str]:
        """Each written answer without its white space."""
        return {id: "".join(part.compact for part in parts) for id, parts in self.answers.items() if parts}

    @property
    def found(self) -> dict[str, str]:
        """The same, without those that a marker has to look for."""
        return {id: text for id, text in self.texts.items() if text != without_whitespace(NOT_FOUND)}


def arrange(cells: Sequence[Cell], template: Template, code: Collection[str], files: Sequence[str]) -> Layout:
    """Sort a student's cells into copies of the handout's, written answers and cells of their own.

    `code` has the places of the cells that the graded functions were read from, and `files` names the
    submission's other files.
    """
    retired, reworded = old_cells(cells, template)
    layout, seen = _place_cells(cells, template, code, retired=retired, reworded=reworded)
    for cell in cells:
        if cell.place in reworded:
            _take_answer_from_prompt(layout, cell, reworded[cell.place], template)
    for id, parts in layout.answers.items():
        if parts and all(map(_is_scratch, parts)):
            layout.extra[template.questions[id]] += parts
            parts.clear()
        if any(id not in part.ids for part in parts):
            places = ", ".join(part.place for part in parts)
            layout.notes.append(f"The answer to {id} was found by its place, in {places}.")

    explained = {*retired, *reworded, *code}
    unplaced = [
        cell
        for extra in layout.extra.values()
        for cell in extra
        if cell.kind != "code" and cell.place not in explained and not _is_scratch(cell)
    ]
    # Where text that could be a missing answer is somewhere else, a person has to look: that is no zero.
    missing = [id for id in template.questions if not layout.answers.get(id)]
    if _has_documents(cells, template, files) or any(_may_be_answer(cell, template) for cell in unplaced):
        _mark_not_found(layout, missing)
    elif unplaced or any(len(parts) > 1 for parts in layout.answers.values()):
        _mark_not_found(layout, [id for id in missing if id not in seen])
    return layout


def _place_cells(
    cells: Sequence[Cell],
    template: Template,
    code: Collection[str],
    *,
    retired: Collection[str],
    reworded: Mapping[str, int],
) -> tuple[Layout, set[str]]:
    """Go down the cells, and take the text that follows a question's prompt as its answer.

    Also returns the questions whose answer cell was seen, filled or not.
    """
    layout = Layout()
    seen: set[str] = set()
    answer_cells = {number: id for id, number in template.questions.items()}  # each is below its prompt
    position = -1  # the last of the handout's cells that was recognised
    question = None  # the one that text at this point answers
    for cell in cells:
        if question:
            layout.asked.add(question)
        if cell.place in retired or cell.place in reworded:
            position = reworded.get(cell.place, position)
            question = answer_cells.get(position + 1) if cell.place in reworded else None
            layout.extra[position].append(cell)
            continue

        number = template.number_by_text(cell)
        if number is not None:
            layout.same[number] = cell
            position = number
            # A code cell that was moved between a question and its answer does not part them.
            if cell.kind != "code" or question in seen:
                question = answer_cells.get(number + 1)
            continue

        number = template.number_by_id(cell)
        if number is None and cell.kind != "code":
            prompts = (each - 1 for each in answer_cells)
            number = next((n for n in prompts if _below_prompt(cell, template.cells[n]) is not None), None)
        is_answer_cell = number in answer_cells
        if number is not None:
            position = number
            if template.cells[number].kind != "code" or question in seen:
                question = answer_cells.get(number) or answer_cells.get(number + 1)
            if number + 1 in answer_cells and not is_answer_cell:
                cell = replace(cell, source=_below_prompt(cell, template.cells[number]) or cell.source)
        if not cell.compact:
            continue
        if question and (is_answer_cell or (cell.place not in code and _is_prose(cell))):
            if is_answer_cell or cell.kind != "code":
                seen.add(question)
            _add_answer(layout.answers[question], cell, template.cells[template.questions[question]])
        else:
            layout.extra[position].append(cell)
    return layout, seen


def _take_answer_from_prompt(layout: Layout, cell: Cell, prompt: int, template: Template) -> None:
    """Take a changed prompt as the answer to its question, if there is no other and it may hold one."""
    id = next(id for id, number in template.questions.items() if number == prompt + 1)
    parts = layout.answers[id]
    if not parts and may_hold_answer(cell, template.cells[prompt]):
        layout.extra[prompt].remove(cell)
        _add_answer(parts, cell, template.cells[prompt + 1])


def _mark_not_found(layout: Layout, questions: Sequence[str]) -> None:
    """Give these questions NOT_FOUND as their answer, with notes that tell the marker where to look."""
    absent = []
    for id in questions:
        layout.answers[id] = [Cell("", "markdown", NOT_FOUND)]
        if layout.asked and id not in layout.asked:
            absent.append(id)
        else:
            layout.notes.append(
                f"The answer to {id} is not in its place; look among the other cells and files."
            )
    if absent:
        noun = "questions" if len(absent) > 1 else "question"
        layout.notes.append(
            f"The notebook lacks the {noun} {', '.join(absent)}, as one from an earlier handout may. "
            "Any answer would be among the other cells and files."
        )


def is_document(name: str) -> bool:
    """Whether a file of this name is one that people write or scan answers in."""
    return name.lower().endswith(_DOCUMENTS) and not _USUAL_TEXTS.fullmatch(name.lower())


def is_picture(name: str) -> bool:
    """Whether a file of this name is a picture, such as a plot or a screenshot."""
    return name.lower().endswith(_PICTURES)


def _has_documents(cells: Sequence[Cell], template: Template, files: Sequence[str]) -> bool:
    """Whether one of these files could hold an answer. A plot that the notebook saves could not."""
    names = [name.rpartition("/")[2] for name in files if name not in template.files]
    if any(map(is_document, names)):
        return True
    pictures = list(filter(is_picture, names))
    saved = " ".join(line for cell in cells if pictures for line in _SAVES_PICTURE.findall(cell.source))
    return any(not re.search(rf"""['"/]{re.escape(name)}""", saved) for name in pictures)


def _may_be_answer(cell: Cell, template: Template) -> bool:
    """Whether a text cell is the student's own, and is long or speaks of answers."""
    return template.number_by_id(cell) is None and _SOUNDS_LIKE_ANSWERS.search(cell.source) is not None


def _is_scratch(cell: Cell) -> bool:
    """Whether a cell holds only a label such as "# scratch", or code under that very label."""
    label, _, rest = cell.source.strip().partition("\n")
    if not _SCRATCH.fullmatch(label):
        return False
    return not rest or (cell.kind == "code" and "scratch" in label.lower())


def _below_prompt(cell: Cell, prompt: Cell) -> str | None:
    """What a student typed into a prompt's own cell, or None if the cell does not begin with the prompt."""
    text, start = cell.source.strip(), prompt.source.strip()
    return text.removeprefix(start) if text.startswith(start) else None


def _is_prose(cell: Cell) -> bool:
    """Whether a cell is text, or a code cell that holds comments, a string or what is not Python."""
    if cell.kind != "code":
        return True
    comments = all(line.lstrip().startswith("#") for line in cell.source.split("\n") if line.strip())
    if comments or cell.source.lstrip().startswith(('"""', "'''")):
        return True
    without_magics = _MAGIC.sub(r"\1pass", textwrap.dedent(cell.source))
    return parse(cell.source, ipython=False) is None and parse(without_magics, ipython=False) is None


def _add_answer(parts: list[Cell], cell: Cell, stub: Cell) -> None:
    """Add a cell to an answer's parts, without the stub's text, unless it is empty or a repeat."""
    text = cell.source.replace(stub.source, "").strip()
    if text and all(text != part.source for part in parts[-20:]):
        parts.append(replace(cell, source=text))
