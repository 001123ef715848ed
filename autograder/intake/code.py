"""Finds each graded function among a notebook's cells, with the definitions that it needs."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograder.intake.notebook import Cell
from autograder.intake.statements import MAX_CACHED_CHARACTERS, Statement, parse, salvage

MAX_PIECES = 8

_INDENTED = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]+[^\s#]")
_LOOKS_LIKE_CODE = re.compile(r"^(?:def |class |import |from \S+ import |\w+ ?= ?\S|[ \t]+return\b)", re.M)
_FENCE = re.compile(r"^```.*$", re.M)
_IMPORTS = (ast.Import, ast.ImportFrom)


class Found(NamedTuple):
    """A statement, the cells that it was read from, and their joined text."""

    statement: Statement
    cells: tuple[Cell, ...]
    text: str

    @property
    def place(self) -> str:
        return " + ".join(cell.place for cell in self.cells)

    @property
    def is_prose(self) -> bool:
        return self.cells[0].kind != "code"


@dataclass(frozen=True)
class Program:
    """What has to run to define one function.

    `statements` are (place, line, source). `variables` are the names that it needs and that the
    notebook assigns. `error` quotes a syntax error that keeps it from running.
    """

    definition: Found
    statements: tuple[tuple[str, int, str], ...]
    variables: frozenset[str]
    error: str

    @property
    def attempted(self) -> bool:
        return not self.definition.statement.stub

    @property
    def text(self) -> str:
        return "\n".join(source for _, _, source in self.statements)


def find_statements(cells: Sequence[Cell]) -> Iterator[Found]:
    """Every statement in order, across cells that were split or turned into Markdown."""
    pieces = [(cell, _code(cell)) for cell in cells if cell.source.strip()]
    pieces = [(cell, code) for cell, code in pieces if cell.kind == "code" or code]
    first = 0
    while first < len(pieces):
        text, last = pieces[first][1], first + 1
        statements = parse(text)
        joined = text
        for next_, (_, more) in enumerate(pieces[last : first + MAX_PIECES], last):
            open_ended = statements is None or next_ > last or (statements and not statements[-1].complete)
            if not open_ended or (parse(joined) is not None and not _INDENTED.match(more)):
                break
            if (
                "def " not in text
                or ((more.startswith("def ") or "\ndef " in more)
                and not _INDENTED.match(more))
            ):
                break
            joined += "\n" + more
            if (longer := parse(joined)) is not None:
                text, last, statements = joined, next_ + 1, longer
        used = tuple(cell for cell, _ in pieces[first:last])
        if statements is None:
            statements = tuple(found for found in salvage(text) if used[0].kind == "code" or not found.error)
        yield from (Found(statement, used, text) for statement in statements)
        first = last


def _code(cell: Cell) -> str:
    if cell.kind == "code":
        return cell.source
    # Prose is searched only up to a size, which bounds the time that a file of any length can take.
    head = cell.source[: 10 * MAX_CACHED_CHARACTERS]
    return _FENCE.sub("", head) if head[0] in " \t" or _LOOKS_LIKE_CODE.search(head) else ""


class Definitions:
    """A notebook's statements by the names that they define."""

    def __init__(self, found: Sequence[Found], graded: Sequence[str], provided: Sequence[Found] = ()) -> None:
        """`provided` are the handout's own imports, which stand in for a deleted first cell."""
        self._found = [*provided, *found]
        self._graded = set(graded)
        self._numbers: dict[str, list[int]] = defaultdict(list)
        for number, (statement, _, _) in enumerate(self._found):
            for name in statement.defines:
                self._numbers[name].append(number)

    def program(self, name: str, notes: list[str]) -> Program | None:
        chosen = self._choose(name) or self._choose("*")
        if not chosen:
            return None
        kept, names, seen = set(), [name, "*"], {name, "*"}
        for needed in names:
            for number in self._choose(needed):
                kept.add(number)
                new = self._found[number].statement.needs - seen
                names += sorted(new)
                seen |= new
        found = [self._found[number] for number in sorted(kept)]
        definition = self._found[chosen[-1]]
        notes += self._repairs(name, definition, found)
        errors = [f"{item.place}, {item.statement.error}" for item in found if item.statement.error]
        return Program(
            definition,
            tuple((item.place, item.statement.line, item.statement.source) for item in found),
            frozenset(needed for needed in seen if any(map(_is_variable, self._all(needed)))),
            errors[0] if errors else "",
        )

    def _all(self, name: str) -> list[Found]:
        return [self._found[number] for number in self._numbers.get(name, ())]

    def _choose(self, name: str) -> list[int]:
        """The statements to run for a name: the last real `def`, and whatever else sets it."""
        numbers = [
            n for n in self._numbers.get(name, ()) if not self._is_experiment(self._found[n].statement)
        ]
        if any(self._found[number].statement.kind in _IMPORTS for number in numbers):
            # np.random.seed(0) and plt.show() define nothing.
            numbers = [number for number in numbers if self._found[number].statement.kind is not ast.Expr]

        def rank(number: int) -> tuple[bool, bool, bool]:
            found = self._found[number]
            return not found.statement.stub, not found.statement.error, not found.is_prose

        best = max(map(rank, numbers), default=None)
        numbers = [number for number in numbers if rank(number) == best]
        functions = [number for number in numbers if self._found[number].statement.kind is ast.FunctionDef]
        if not functions:
            return numbers
        last = self._found[functions[-1]].statement.source
        # The first half of a split cell, pasted once more further down, is no new answer.
        whole = [number for number in functions if self._found[number].statement.source.startswith(last)]
        start = (
            functions[-1] if self._found[functions[-1]].statement.complete else max(whole, key=self._length)
        )
        return [start, *(number for number in numbers if number > functions[-1])]

    def _length(self, number: int) -> int:
        return len(self._found[number].statement.source)

    def _is_experiment(self, statement: Statement) -> bool:
        return statement.kind in (ast.For, ast.While) or bool(statement.calls & self._graded)

    def _repairs(self, name: str, definition: Found, kept: Sequence[Found]) -> Iterator[str]:
        versions = [found for found in self._all(name) if not found.is_prose and not _is_variable(found)]
        if len(versions) > 1:
            yield f"{name} is defined {len(versions)} times; the one in {definition.place} was graded."
        for found in versions:
            if found.statement.error and not definition.statement.error:
                yield f"The {name} in {found.place} has a syntax error, so Python never defined it."
        for found in kept:
            if len(found.cells) > 1:
                yield f"A function was split over {found.place}; they were joined."
            for cell in found.cells:
                if cell.kind != "code":
                    yield f"The code in {cell.place} had been turned into text; it was read as code."


def _is_variable(found: Found) -> bool:
    return found.statement.kind not in (*_IMPORTS, ast.FunctionDef, ast.ClassDef, ast.Expr)
