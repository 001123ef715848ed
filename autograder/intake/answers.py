"""Finds the written answers, and where each of a student's cells belongs in our notebook."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Sequence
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
    r"(readme|requirements.*|licen[cs]e|timestamp|submission_secret|.*\.ipynb)\.(txt|md)"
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
    """`same` has the student's copy of our cell n, and `extra` their own cells that follow it.

    `asked` are the questions that the file holds, answered or not.
    """

    answers: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    same: dict[int, Cell] = field(default_factory=dict)
    extra: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    asked: set[str] = field(default_factory=set)

    @property
    def texts(self) -> dict[str, str]:
        """Each written answer without its white space."""
        return {
            id: without_whitespace("".join(part.source for part in parts))
            for id, parts in self.answers.items()
            if parts
        }


def arrange(
    cells: Sequence[Cell], template: Template, code: Collection[str], others: Sequence[str], notes: list[str]
) -> Layout:
    """`code` has the places of the cells that the graded functions were read from; `others` are files."""
    layout = Layout()
    asked = {number: id for id, number in template.questions.items()}
    position, question = -1, None
    present: set[str] = set()  # the questions whose answer cell, filled or not, was seen
    retired, reworded = old_cells(cells, template)
    for cell in cells:
        if question:
            layout.asked.add(question)
        if cell.place in retired or cell.place in reworded:
            position = reworded.get(cell.place, position)
            question = asked.get(position + 1) if cell.place in reworded else None
            layout.extra[position].append(cell)
            continue
        text = template.sources.get(cell.source) or without_whitespace(cell.source)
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
        if question and (
            number in asked or (cell.place not in code and (cell.kind != "code" or _is_prose(cell)))
        ):
            present |= {question} if cell.kind != "code" or number in asked else set()
            _add_answer(layout.answers[question], cell, template.cells[template.questions[question]])
        else:
            layout.extra[position].append(cell)
    for cell in [cell for cell in cells if cell.place in reworded]:
        prompt = reworded[cell.place]
        parts = layout.answers[asked[prompt + 1]]
        if not parts and may_hold_answer(cell, template.cells[prompt]):
            layout.extra[prompt].remove(cell)
            _add_answer(parts, cell, template.cells[prompt + 1])
    for id, parts in layout.answers.items():
        if parts and all(map(_is_scratch, parts)):
            layout.extra[template.questions[id]] += parts
            parts.clear()
        if any(id not in part.ids for part in parts):
            notes.append(
                f"The answer to {id} was found by its place, in {', '.join(p.place for p in parts)}."
            )
    old = retired | reworded.keys()
    own = [cell for extra in layout.extra.values() for cell in extra if cell.place not in old]
    strays = [
        cell for cell in own if cell.kind != "code" and cell.place not in code and not _is_scratch(cell)
    ]
    elsewhere = _has_documents(cells, template, others) or any(
        _SOUNDS_LIKE_ANSWERS.search(cell.source) for cell in strays if not template.by_id.keys() & cell.ids
    )
    mislaid = bool(strays) or any(len(parts) > 1 for parts in layout.answers.values())
    absent = []
    for id in template.questions:
        # Text that could be its answer is somewhere else, so a person has to look: this is no zero.
        if not layout.answers.get(id) and (elsewhere or (mislaid and id not in present)):
            layout.answers[id] = [Cell("", "markdown", NOT_FOUND)]
            if layout.asked and id not in layout.asked:
                absent.append(id)
            else:
                notes.append(f"The answer to {id} is not in its place; look among the other cells and files.")
    if absent:
        notes.append(
            f"The notebook lacks the question{'s' if absent[1:] else ''} {', '.join(absent)}, as one from an "
            "earlier handout may. Any answer would be among the other cells and files."
        )
    return layout


def is_document(name: str) -> bool:
    """Whether a file of this name is one that people write or scan answers in."""
    return name.lower().endswith(_DOCUMENTS) and not _USUAL_TEXTS.fullmatch(name.lower())


def is_picture(name: str) -> bool:
    return name.lower().endswith(_PICTURES)


def _has_documents(cells: Sequence[Cell], template: Template, files: Sequence[str]) -> bool:
    """Whether one of these files could hold an answer. A plot that the notebook saves could not."""
    names = [name.rpartition("/")[2] for name in files if name not in template.files]
    if any(map(is_document, names)):
        return True
    pictures = list(filter(is_picture, names))
    saved = " ".join(line for cell in cells if pictures for line in _SAVES_PICTURE.findall(cell.source))
    return any(not re.search(rf"""['"/]{re.escape(name)}""", saved) for name in pictures)


def _is_scratch(cell: Cell) -> bool:
    """A cell that holds only a label such as "# scratch", or code under that very label."""
    label, _, rest = cell.source.strip().partition("\n")
    if not _SCRATCH.fullmatch(label):
        return False
    return not rest or (cell.kind == "code" and "scratch" in label.lower())


def _rest(cell: Cell, question: Cell) -> str | None:
    """What a student typed into the question's own cell, below the question."""
    asked = question.source.strip()
    return cell.source.strip().removeprefix(asked) if cell.source.strip().startswith(asked) else None


def _is_prose(cell: Cell) -> bool:
    """An answer in a code cell, as comments, as a string or as text that is not Python."""
    comments = all(line.lstrip().startswith("#") for line in cell.source.split("\n") if line.strip())
    if comments or cell.source.lstrip().startswith(('"""', "'''")):
        return True
    without_magics = _MAGIC.sub(r"\1pass", textwrap.dedent(cell.source))
    return parse(cell.source, ipython=False) is None and parse(without_magics, ipython=False) is None


def _add_answer(parts: list[Cell], cell: Cell, stub: Cell) -> None:
    text = cell.source.replace(stub.source, "").strip()
    if text and all(text != part.source for part in parts[-20:]):
        parts.append(replace(cell, source=text))
