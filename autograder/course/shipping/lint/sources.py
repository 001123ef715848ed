"""The code of an assignment, as pieces that know where they are."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.course.shipping.notebooks import shown_cells
from autograder.grading.assignment import Assignment
from autograder.intake.files import is_script
from autograder.intake.syntax import parse_tree


@dataclass(frozen=True)
class Snippet:
    """Python from a file, or one statement of a notebook's `cell` that begins in its line `first`."""

    file: Path
    code: str | bytes
    cell: str = ""
    first: int = 1

    def where(self, line: int) -> str:
        """The place of one of its lines, for a message."""
        return ", ".join(filter(None, [str(self.file), self.cell, f"line {self.first + line - 1}"]))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All of its syntax tree, or nothing if it does not parse."""
        with suppress(SyntaxError, ValueError):
            return list(ast.walk(parse_tree(self.code)))
        return []

    @property
    def strings(self) -> Iterator[tuple[ast.Constant, str]]:
        """Each string literal, with its value."""
        for node in self.nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node, node.value


def file_sources(files: Iterable[Path]) -> list[Snippet]:
    """The code of those of these files that exist."""
    return [Snippet(file, file.read_bytes()) for file in files if file.is_file()]


def public_sources(assignment: Assignment) -> list[Snippet]:
    """All the code that students get: the notebook's, the handout's modules and the checks."""
    folder, template = assignment.folder, assignment.template
    checks = [file for file in (folder / "checks").rglob("*.py") if ".ipynb_checkpoints" not in file.parts]
    checks = [file for file in checks if file not in assignment.replacements]  # students get the new ones
    return [
        *(
            Snippet(assignment.notebook, statement.source, cell.place, statement.line)
            for cell in shown_cells(assignment)
            for statement in template.statements[cell.source]
        ),
        *file_sources([*(folder / name for name in template.files if is_script(name)), *sorted(checks)]),
    ]
