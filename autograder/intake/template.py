"""The handout's notebook and files: what a submission is compared with, and runs beside."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from autograder.intake.code import LocatedStatement
from autograder.intake.files import is_script
from autograder.intake.notebook import Cell
from autograder.intake.roles import with_roles
from autograder.intake.statements import IMPORTS, Statement, parse, salvage
from autograder.intake.syntax import parse_tree


class Template:
    """The handout's notebook, indexed by its stubs, questions and lesson code.

    `functions` are the graded names, each a function, a class, or a method of its class in `owners`.
    `files` are the handout's modules and data, by their names in the notebook's folder.
    A cell's number is its index in `cells`.
    """

    def __init__(
        self,
        name: str,
        cells: Sequence[Cell],
        functions: Sequence[str],
        owners: Mapping[str, str] | None = None,
    ) -> None:
        self.owners = dict(owners or {})
        cells = with_roles(cells, functions, {cell.source: _statements(cell, functions) for cell in cells})
        self.name, self.cells, self.functions = name, cells, functions
        self.files: dict[str, bytes] = {}
        self.sources = {cell.source: cell.compact for cell in cells}  # most of a student's cells are these
        self.statements = {cell.source: _statements(cell, functions) for cell in cells}
        found = [
            (number, LocatedStatement(statement, (cell,), "the handout", cell.source))
            for number, cell in enumerate(cells)
            for statement in self.statements[cell.source]
        ]
        self.imports = [item for _, item in found if item.statement.kind in IMPORTS]
        # The number of each function's stub, and of the cell for each written answer.
        self.stubs: dict[str, int] = {}
        self.parameters: dict[str, tuple[str, ...]] = {}
        self.classes: dict[str, Statement] = {}  # the stubs that are classes
        # The lesson's statements, however a student's file is cut into cells.
        self.lesson: set[str] = set()
        for number, item in found:
            graded = item.statement.binds.intersection(functions)
            if not graded:
                self.lesson.add(item.statement.compact)
            elif item.statement.stub:
                self.stubs |= dict.fromkeys(graded, number)
                self.parameters |= dict.fromkeys(graded, item.statement.parameters)
                if item.statement.kind is ast.ClassDef:
                    self.classes |= dict.fromkeys(graded, item.statement)
        self.questions = {
            cell.nbgrader["grade_id"]: number
            for number, cell in enumerate(cells)
            if cell.kind == "markdown" and cell.nbgrader.get("solution")
        }
        self.answer_ids = answer_ids(cells)
        self._by_id = {id: number for number, cell in enumerate(cells) for id in cell.ids}
        self._by_text = {cell.compact: number for number, cell in enumerate(cells)}
        for number in self.questions.values():  # all alike, so their text says nothing of their place
            self._by_text.pop(cells[number].compact, None)

    def number_by_text(self, cell: Cell) -> int | None:
        """The number of the handout's cell that has this cell's text, but for white space."""
        return self._by_text.get(self.sources.get(cell.source) or cell.compact)

    def number_by_id(self, cell: Cell) -> int | None:
        """The number of the handout's cell that has one of this cell's ids."""
        return next((self._by_id[id] for id in cell.ids if id in self._by_id), None)

    def may_be_defined_in(self, script: bytes) -> bool:
        """Whether a script may define a graded name. One that only calls them need not be parsed."""
        names = "|".join(map(re.escape, self.functions))
        pattern = rf"(?:def|class|import|as)\s+(?:{names})\b|\b(?:{names})\s*="
        return re.search(pattern.encode(), script) is not None

    def read_files(self, folder: Path, names: Iterable[str]) -> None:
        """Take the handout's files from the assignment's folder. `release` reports any that are missing."""
        paths = [folder / name for name in names]
        self.files = {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()
        }

    @cached_property
    def libraries(self) -> list[str]:
        """The third-party modules that the handout's cells and modules import at their top."""
        # An assignment in PyTorch has it loaded anyway, and any other never shows those cells.
        sources: list[str | bytes] = [
            item.statement.source
            for item in self.imports
            if "torch" not in item.cells[0].saved.get("metadata", {}).get("tags", ())
        ]
        sources += [data for name, data in self.files.items() if is_script(name)]
        names = {name for source in sources for name in _imported(source)}
        own = {name.partition("/")[0].removesuffix(".py") for name in self.files}
        return sorted(name for name in names if name.partition(".")[0] not in own | sys.stdlib_module_names)


def _statements(cell: Cell, functions: Sequence[str]) -> tuple[Statement, ...]:
    """The statements of one of the handout's cells, with an unfinished graded class marked as a stub.

    The lesson's magics never run, so they are not worth loading IPython for.
    """
    if cell.kind != "code":
        return ()
    statements = parse(cell.source, ipython=False) or salvage(cell.source, ipython=False)
    return tuple(
        replace(each, stub=True) if each.unfinished and each.binds.intersection(functions) else each
        for each in statements
    )


def _imported(source: str | bytes) -> list[str]:
    """The modules that a text may import: in `from a import b`, a.b can be one."""
    names = []
    with suppress(SyntaxError, ValueError):
        for node in parse_tree(source).body:
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


def answer_ids(cells: Sequence[Cell]) -> set[str]:
    """nbgrader's ids of the cells that students fill in, with code or text."""
    return {str(cell.nbgrader.get("grade_id")) for cell in cells if cell.nbgrader.get("solution")}
