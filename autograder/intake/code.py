"""Reads the statements of a notebook's cells, across cells that were split or turned into Markdown."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from autograder.errors import Unreadable
from autograder.intake.notebook import Cell
from autograder.intake.statements import DEFINITIONS, IMPORTS, Statement, parse, salvage
from autograder.intake.syntax import split_export

MAX_CHARACTERS = 1_000_000
MAX_PROSE_CHARACTERS = 20_000
MAX_PIECES = 8

# Atomic groups, since before Python 3.11.5 a possessive `(...)*+` can match wrongly.
_INDENTED = re.compile(r"(?>(?:[ \t]*+(?:#.*)?\n)*)[ \t]++[^\s#]")
_OPEN_LINE = re.compile(r"\n[ \t]+\Z")
_NEW_FUNCTION = re.compile(r"(?>(?:(?:import |from |#).*\n|[ \t]*+\n)*)(?:def|class) ")
_CHECK_CELL = re.compile(r"check\(\w+\)\s*\Z")
_NEW_METHOD = re.compile(
    r"(?>(?:[ \t]*+(?:[#@].*)?\n)*)[ \t]*+def \w++\(\s*+(?:self|cls)\b|\s*+@staticmethod\b"
)
_BEGINS_AS_CODE = re.compile(
    r"(?>(?:(?:#|```).*\n|[ \t]*+\n)*)(?:[ \t%@]|![^\[]|(?:def|class|import|from|for|if|return) |\w+ ?= ?\S)"
)
_FENCE = re.compile(r"^```.*$", re.M)
# Under any other cell magic, such as %%bash or %%script false, the body never runs as Python.
_NOT_PYTHON = re.compile(r"\s*+%%(?!(?:time|capture|prun)\b)")
_WRITEFILE = re.compile(r"\s*+%%(?:writefile|file) ++(-a ++|--append ++)?(.+)\n")


class LocatedStatement(NamedTuple):
    """A statement, and the cells that it was read from.

    `text` is their code, joined. It is `salvaged` if that as a whole does not parse. If there are
    several cells, `starts` has the place of each, and the line of `text` at which it starts.
    """

    statement: Statement
    cells: tuple[Cell, ...]
    place: str
    text: str
    salvaged: bool = False
    starts: tuple[tuple[str, int], ...] = ()

    def locate(self, line: int) -> tuple[str, int]:
        """The cell that a line of `text` stands in, and its number there."""
        place, start = next((each for each in reversed(self.starts) if each[1] <= line), (self.place, 1))
        return place, line - start + 1

    @property
    def is_prose(self) -> bool:
        return self.cells[0].kind != "code"

    @property
    def rank(self) -> tuple[bool, ...]:
        """How good a claim it has to be the definition of its name."""
        statement = self.statement
        is_def = statement.kind in (ast.FunctionDef, ast.ClassDef)
        return not statement.stub, not statement.error, not self.is_prose, is_def


class _Piece(NamedTuple):
    cell: Cell
    place: str
    code: str


def find_statements(
    cells: Sequence[Cell], ours: Mapping[str, Sequence[Statement]]
) -> Iterator[LocatedStatement]:
    """Every statement, in order. `ours` has those of the handout's cells, by the cell's source."""
    pieces = [
        piece
        for piece in _pieces([cell for cell in cells if cell.kind == "code" or cell.source not in ours])
        if piece.code.strip() and not _NOT_PYTHON.match(piece.code)
    ]
    first = 0
    while first < len(pieces):
        cell, place, code = pieces[first]
        if code in ours and not any(statement.stub for statement in ours[code]):
            yield from (LocatedStatement(statement, (cell,), place, code) for statement in ours[code])
            first += 1
            continue
        text, lines = _join([piece.code for piece in pieces[first : first + MAX_PIECES]])
        count = len(lines)
        starts = tuple((pieces[first + number].place, line) for number, line in enumerate(lines))
        used = tuple(piece.cell for piece in pieces[first : first + count])
        place = " + ".join(piece.place for piece in pieces[first : first + count])
        whole = parse(text)
        statements = tuple(salvage(text)) if whole is None else whole
        if whole is None and cell.kind != "code":  # "max = 0" among sentences is no assignment
            statements = tuple(s for s in statements if s.kind in (*DEFINITIONS, *IMPORTS) and not s.error)
        shown = cell.source if count == 1 and cell.kind == "code" else text
        yield from (
            LocatedStatement(statement, used, place, shown, salvaged=whole is None, starts=starts)
            for statement in statements
        )
        first += count


def written_files(cells: Sequence[Cell]) -> dict[str, str]:
    """What the `%%writefile` cells leave behind, by file name."""
    files: dict[str, str] = {}
    for piece in _pieces([cell for cell in cells if "%%" in cell.source or "cell_magic" in cell.source]):
        if magic := _WRITEFILE.match(piece.code):
            name = magic[2].strip().strip("\"'")
            before = files.get(name, "") if magic[1] else ""
            files[name] = before + piece.code[magic.end() :].removesuffix("\n") + "\n"
    return files


def _pieces(cells: Sequence[Cell]) -> Iterator[_Piece]:
    size = 0
    for cell in cells:
        for label, code in split_export(cell.source) if cell.kind == "code" else [("", _code_in_text(cell))]:
            size += len(code)
            if size > MAX_CHARACTERS:
                raise Unreadable(f"it has more than the limit of {MAX_CHARACTERS:,} characters of code")
            yield _Piece(cell, cell.place + label, code)


def _join(codes: Sequence[str]) -> tuple[str, list[int]]:
    """The first cell with those that continue a function or class of it, and the line where each starts."""
    whole, count = codes[0], 1
    text, starts = whole, [1]
    for number, more in enumerate(codes[1:] if "def " in text or "class " in text else (), 2):
        # A cut after a line's indentation leaves that behind in the first cell.
        cut_in_line = bool(_OPEN_LINE.search(text[-100:])) and not _INDENTED.match(more)
        if not _may_continue(text, more, cut_in_line=cut_in_line):
            break
        before = _sound(text)
        ways = [text + more] if cut_in_line else [f"{text}\n{more}", text + more]
        text = next((way for way in ways if _sound(way)), ways[0])
        starts.append(text.count("\n") - more.count("\n") + 1)
        if after := _sound(text):
            if before and before[-1] in after:  # the function is as it was
                break
            whole, count = text, number
    return whole, starts[:count]


def _may_continue(text: str, more: str, *, cut_in_line: bool) -> bool:
    """Whether the cell `more` can be the rest of the last function or class in `text`."""
    is_indented = cut_in_line or bool(_INDENTED.match(more))
    is_method = is_indented and bool(_NEW_METHOD.match(more))
    if _CHECK_CELL.match(more) or (_NEW_FUNCTION.match(more) and not is_method):
        return False
    before = _sound(text)
    if not before:
        return before is None
    last = before[-1]
    if last.kind is ast.ClassDef and is_method:
        return True
    if last.kind is ast.ClassDef and is_indented:
        # IPython would run a line at the depth of the methods as a cell of its own.
        first_line = text.rpartition("\n")[2] + more if cut_in_line else more
        is_indented = _depth(first_line) > _depth(last.source)
    return not last.complete and (is_indented or parse(more) is None)


def _depth(code: str) -> int:
    """The indentation of the first line of code that has any."""
    line = re.search(r"^([ \t]++)[^\s#]", code, re.M)
    return len(line[1]) if line else 0


def _sound(text: str) -> tuple[Statement, ...] | None:
    """The statements of a text, unless one of its functions does not parse."""
    statements = parse(text)
    if statements is None:
        statements = tuple(salvage(text))
    return None if any(statement.error for statement in statements) else statements


def _code_in_text(cell: Cell) -> str:
    is_code = len(cell.source) < MAX_PROSE_CHARACTERS and _BEGINS_AS_CODE.match(cell.source)
    return _FENCE.sub("", cell.source) if is_code else ""
