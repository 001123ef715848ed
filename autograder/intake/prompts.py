"""Recognises the cells of an earlier version of the handout, so that they are not taken for answers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from autograder.intake.notebook import Cell
from autograder.intake.template import Template

ANSWER_WORDS = 5


def old_cells(cells: Sequence[Cell], template: Template) -> tuple[set[str], dict[str, int]]:
    """The places of the cells that the handout no longer has, and of the prompts that it has reworded."""
    numbers = [_number(cell, template) for cell in cells]
    return _retired(cells, numbers, template), _reworded(cells, numbers, template)


def may_hold_answer(cell: Cell, prompt: Cell) -> bool:
    """Whether what looks like an earlier wording could be the prompt with an answer typed over part of it."""
    longer = len(cell.source.split()) >= len(prompt.source.split()) + ANSWER_WORDS
    return longer or not _is_alike(cell, prompt)


def _retired(cells: Sequence[Cell], numbers: Sequence[int | None], template: Template) -> set[str]:
    """The places of the questions and functions that the assignment no longer has, with their prompts."""
    first_words = {_first_word(template.cells[number - 1]) for number in template.questions.values()}
    retired: set[str] = set()
    unknown: list[Cell] = []  # since the last cell that the instructor made
    for cell, known in zip(cells, numbers, strict=True):
        if known is not None:
            unknown = []
        elif cell.nbgrader.get("grade_id") and (cell.nbgrader.get("solution") or cell.nbgrader.get("grade")):
            texts = [number for number, each in enumerate(unknown) if each.kind == "markdown"]
            prompts = [number for number in texts if _first_word(unknown[number]) in first_words]
            start = (prompts or texts or [len(unknown)])[-1]
            retired.update(each.place for each in [*unknown[start:], cell])
            unknown = []
        else:
            unknown.append(cell)
    return retired


def _reworded(cells: Sequence[Cell], numbers: Sequence[int | None], template: Template) -> dict[str, int]:
    """The places of the prompts that have since been reworded, each with the number of today's."""
    prompts = {number - 1: template.cells[number - 1] for number in template.questions.values()}
    missing = {number: prompt for number, prompt in prompts.items() if number not in numbers}
    reworded = {}
    for cell, number, following in zip(cells, numbers, [*numbers[1:], None], strict=False):
        if cell.kind != "markdown" or cell.source in template.sources:
            continue
        if number in prompts:
            if _first_word(cell) == _first_word(prompts[number]) and not _only_added_to(
                cell, prompts[number]
            ):
                reworded[cell.place] = number
        elif number is None:
            # With its id lost, it is known by the answer's cell below it, or by its words.
            for candidate, prompt in missing.items():
                above_answer = following == candidate + 1 and _first_word(cell) == _first_word(prompt)
                if (above_answer or _is_alike(cell, prompt)) and not _only_added_to(cell, prompt):
                    reworded[cell.place] = candidate
                    del missing[candidate]
                    break
    return reworded


def _number(cell: Cell, template: Template) -> int | None:
    """Which of the handout's cells this is, by its text or else by its id."""
    number = template.number_by_text(cell)
    return template.number_by_id(cell) if number is None else number


def _first_word(cell: Cell) -> str:
    """A cell's first word, such as "**Question"."""
    return "".join(cell.source.split(maxsplit=1)[:1])


def _only_added_to(cell: Cell, prompt: Cell) -> bool:
    """Whether all of the prompt is still there, in order, as when a student types into its cell."""
    letters = iter(cell.compact)
    return all(letter in letters for letter in prompt.compact)


def _is_alike(cell: Cell, prompt: Cell) -> bool:
    """Whether two cells share more than half of their words."""
    theirs, ours = (set(re.findall(r"\w+", each.source.lower())) for each in (cell, prompt))
    return 2 * len(theirs & ours) > len(theirs | ours)
