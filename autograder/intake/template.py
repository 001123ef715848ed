"""The handout's notebook: what a submission is compared with."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from autograder.intake.code import find_statements
from autograder.intake.notebook import Cell


class Template:
    def __init__(self, name: str, cells: Sequence[Cell], functions: Sequence[str]) -> None:
        self.name, self.cells, self.functions = name, cells, functions
        found = list(find_statements([replace(c, place="the handout") for c in cells if c.kind == "code"]))
        self.sources = {cell.source: squeeze(cell.source) for cell in cells}
        self.statements = {item.statement.source for item in found}
        self.imports = [item for item in found if item.statement.kind is ast.Import]
        # The number of each function's stub, and of the cell for each written answer.
        self.stubs = {
            name: next(number for number, cell in enumerate(cells) if cell.saved is item.cells[0].saved)
            for item in found
            for name in item.statement.defines
            if name in functions and item.statement.stub
        }
        self.questions = {
            cell.nbgrader["grade_id"]: number
            for number, cell in enumerate(cells)
            if cell.kind == "markdown" and cell.nbgrader.get("solution")
        }
        # Lets a script that only calls the functions, such as the lesson's own, go unparsed.
        names = "|".join(map(re.escape, functions))
        self.definition = re.compile(rf"\b(?:(?:def|import|as)\s+(?:{names})\b|(?:{names})\s*=)".encode())
        self.by_text = {squeeze(cell.source): number for number, cell in enumerate(cells)}
        self.by_id = {id: number for number, cell in enumerate(cells) for id in cell.ids}
        for number in self.questions.values():  # all alike, so their text says nothing of their place
            self.by_text.pop(squeeze(cells[number].source), None)


def squeeze(text: str) -> str:
    """Text without its white space, which editors change freely."""
    return "".join(text.split())
