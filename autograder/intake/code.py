"""Finds each graded function among a notebook's cells, with the definitions that it needs."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograder.errors import Unreadable
from autograder.intake.notebook import Cell
from autograder.intake.statements import Statement, parse, salvage

MAX_CHARACTERS = 1_000_000
MAX_PROGRAM_CHARACTERS = 60_000
MAX_PROSE_CHARACTERS = 20_000
MAX_PIECES = 8

_INDENTED = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]+[^\s#]")
_OPEN_LINE = re.compile(r"\n[ \t]+\Z")
_NEW_FUNCTION = re.compile(r"(?:(?:import |from |#).*\n|\s*\n)*+(?:def|class) ")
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
    pieces = [(cell, code) for cell in cells if (code := _code(cell))]
    if sum(len(code) for _, code in pieces) > MAX_CHARACTERS:
        raise Unreadable(f"it has more than the limit of {MAX_CHARACTERS:,} characters of code")
    first = 0
    while first < len(pieces):
        text, count = _join([code for _, code in pieces[first : first + MAX_PIECES]])
        used = tuple(cell for cell, _ in pieces[first : first + count])
        statements = parse(text)
        if statements is None:
            statements = tuple(found for found in salvage(text) if used[0].kind == "code" or not found.error)
        yield from (Found(statement, used, text) for statement in statements)
        first += count


def _join(codes: Sequence[str]) -> tuple[str, int]:
    """The first cell with those that continue a function of it, and how many cells that makes."""
    whole, count = codes[0], 1
    text = whole
    for number, more in enumerate(codes[1:] if "def " in text else (), 2):
        statements = _sound(text)
        if statements is not None and (not statements or statements[-1].complete):
            break
        # A cut after a line's indentation leaves that behind in the first cell.
        cut_in_line = _OPEN_LINE.search(text[-100:]) and not _INDENTED.match(more)
        continues = cut_in_line or _INDENTED.match(more) or statements is None or parse(more) is None
        if not continues or _NEW_FUNCTION.match(more):
            break
        ways = [text + more] if cut_in_line else [f"{text}\n{more}", text + more]
        text = next((way for way in ways if _sound(way) is not None), ways[0])
        if _sound(text) is not None:
            whole, count = text, number
    return whole, count


def _sound(text: str) -> tuple[Statement, ...] | None:
    """The statements of a text, unless one of its functions does not parse."""
    statements = parse(text)
    if statements is None:
        statements = tuple(salvage(text))
    return None if any(statement.error for statement in statements) else statements


def _code(cell: Cell) -> str:
    source = cell.source
    if cell.kind == "code" or not source.strip():
        return source if source.strip() else ""
    if len(source) < MAX_PROSE_CHARACTERS and (_INDENTED.match(source) or _LOOKS_LIKE_CODE.search(source)):
        return _FENCE.sub("", source)
    return ""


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
        chosen = self._choose(name)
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
        if sum(len(item.statement.source) + 20 for item in found) > MAX_PROGRAM_CHARACTERS:
            raise Unreadable(
                f"{name} needs more than the limit of {MAX_PROGRAM_CHARACTERS:,} characters of code"
            )
        definition = self._found[chosen[0]]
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
