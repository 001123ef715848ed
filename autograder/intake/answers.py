"""Finds the written answers, and where each of a student's cells belongs in our notebook."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from autograder.intake.notebook import Cell
from autograder.intake.statements import parse
from autograder.intake.template import Template, squeeze

NOT_FOUND = "(No answer was found here. It may be among the student's other cells or files.)"

_SOUNDS_LIKE_ANSWERS = re.compile(r"\b(?:answers?|questions?|q ?\d)\b|^(?s:.{200})", re.I)
_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".pages", ".tex", ".jpg", ".jpeg", ".heic")


@dataclass(frozen=True)
class Layout:
    """`same` has the student's copy of our cell n, and `extra` their own cells that follow it."""

    answers: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    same: dict[int, Cell] = field(default_factory=dict)
    extra: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))


def arrange(
    cells: Sequence[Cell], template: Template, code: Collection[str], others: Sequence[str], notes: list[str]
) -> Layout:
    """`code` has the places of the cells that the graded functions were read from; `others` are files."""
    layout = Layout()
    asked = {number: id for id, number in template.questions.items()}
    position, question = -1, None
    present: set[str] = set()  # the questions whose answer cell, filled or not, was seen
    for cell in cells:
        text = template.sources.get(cell.source) or squeeze(cell.source)
        number = template.by_text.get(text)
        if number is not None:
            layout.same[number] = cell
            position = number
            # A code cell that strayed between a question and its answer does not part them.
            if cell.kind != "code" or question in present:
                question = asked.get(number + 1)
            continue
        number = next((template.by_id[id] for id in cell.ids if id in template.by_id), None)
        if number is None and cell.kind != "code":
            number = next((n - 1 for n in asked if _rest(cell, template.cells[n - 1]) is not None), None)
        if number is not None:
            position = number
            if template.cells[number].kind != "code" or question in present:
                question = asked.get(number) or asked.get(number + 1)
        if number is not None and number + 1 in asked and number not in asked:
            cell = replace(cell, source=_rest(cell, template.cells[number]) or cell.source)
        if not text:
            continue
        written = cell.kind != "code" or number in asked or _is_prose(cell)
        if question and written and (number in asked or cell.place not in code):
            present |= {question} if cell.kind != "code" or number in asked else set()
            _add_answer(layout.answers[question], cell, template.cells[template.questions[question]])
        else:
            layout.extra[position].append(cell)
    for id, parts in layout.answers.items():
        if any(id not in part.ids for part in parts):
            notes.append(
                f"The answer to {id} was found by its place, in {', '.join(p.place for p in parts)}."
            )
    strays = [c for cells in layout.extra.values() for c in cells if c.kind != "code" and c.place not in code]
    elsewhere = any(name.lower().endswith(_DOCUMENTS) for name in others) or any(
        _SOUNDS_LIKE_ANSWERS.search(cell.source) for cell in strays if not template.by_id.keys() & cell.ids
    )
    mislaid = bool(strays) or any(len(parts) > 1 for parts in layout.answers.values())
    for id in template.questions:
        # Text that could be its answer is somewhere else, so a person has to look: this is no zero.
        if not layout.answers.get(id) and (elsewhere or (mislaid and id not in present)):
            layout.answers[id] = [Cell("", "markdown", NOT_FOUND)]
            notes.append(f"The answer to {id} is not in its place; look among the other cells and files.")
    return layout


def _rest(cell: Cell, question: Cell) -> str | None:
    """What a student typed into the question's own cell, below the question."""
    asked = question.source.strip()
    return cell.source.strip().removeprefix(asked) if cell.source.strip().startswith(asked) else None


def _is_prose(cell: Cell) -> bool:
    """An answer in a code cell, as comments, as a string or as text that is not Python."""
    comments = all(line.lstrip().startswith("#") for line in cell.source.split("\n") if line.strip())
    return comments or cell.source.lstrip().startswith(('"""', "'''")) or parse(cell.source) is None


def _add_answer(parts: list[Cell], cell: Cell, stub: Cell) -> None:
    text = cell.source.replace(stub.source, "").strip()
    if text and all(text != part.source for part in parts[-20:]):
        parts.append(replace(cell, source=text))
