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
        """Whether it was read from a text cell."""
        return self.cells[0].kind != "code"

    @property
    def rank(self) -> tuple[bool, ...]:
        """A sort key for the definitions of one name: the greatest is most likely the answer."""
        statement = self.statement
        is_def = statement.kind in (ast.FunctionDef, ast.ClassDef)
        return not statement.stub, not statement.error, not self.is_prose, is_def


class _Piece(NamedTuple):
    """The code of one cell. An exported script is cut into several."""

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
        else:
            text, lines = _join([piece.code for piece in pieces[first : first + MAX_PIECES]])
            yield from _parse_joined(pieces[first : first + len(lines)], text, lines)
            first += len(lines)


def _parse_joined(pieces: Sequence[_Piece], text: str, lines: Sequence[int]) -> Iterator[LocatedStatement]:
    """The statements of `text`, which is made of these pieces. Each starts at its entry in `lines`."""
    cells = tuple(piece.cell for piece in pieces)
    places = [piece.place for piece in pieces]
    statements = parse(text)
    salvaged = statements is None
    if statements is None:
        statements = tuple(salvage(text))
        if cells[0].kind != "code":  # "max = 0" among sentences is no assignment
            statements = tuple(s for s in statements if s.kind in (*DEFINITIONS, *IMPORTS) and not s.error)
    if len(cells) == 1 and cells[0].kind == "code":
        text = cells[0].source
    place, starts = " + ".join(places), tuple(zip(places, lines, strict=True))
    for statement in statements:
        yield LocatedStatement(statement, cells, place, text, salvaged=salvaged, starts=starts)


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
    """The code in these cells. Raises Unreadable past MAX_CHARACTERS."""
    size = 0
    for cell in cells:
        parts = split_export(cell.source) if cell.kind == "code" else [("", _code_in_text(cell))]
        for label, code in parts:
            size += len(code)
            if size > MAX_CHARACTERS:
                raise Unreadable(f"it has more than the limit of {MAX_CHARACTERS:,} characters of code")
            yield _Piece(cell, cell.place + label, code)


def _join(codes: Sequence[str]) -> tuple[str, list[int]]:
    """The first cell with those that continue a function or class of it, and the line where each starts."""
    whole, count = codes[0], 1
    text, starts = whole, [1]
    if "def " not in text and "class " not in text:
        return text, starts
    for number, more in enumerate(codes[1:], 2):
        # A cut after a line's indentation leaves that behind in the first cell.
        cut_in_line = bool(_OPEN_LINE.search(text[-100:])) and not _INDENTED.match(more)
        if not _may_continue(text, more, cut_in_line=cut_in_line):
            break
        before = _parse_definitions(text)
        ways = [text + more] if cut_in_line else [f"{text}\n{more}", text + more]
        text = next((way for way in ways if _parse_definitions(way)), ways[0])
        starts.append(text.count("\n") - more.count("\n") + 1)
        if after := _parse_definitions(text):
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
    before = _parse_definitions(text)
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


def _parse_definitions(text: str) -> tuple[Statement, ...] | None:
    """The statements of a text, or None if one of its functions or classes does not parse."""
    statements = parse(text)
    if statements is None:
        statements = tuple(salvage(text))
    return None if any(statement.error for statement in statements) else statements


def _code_in_text(cell: Cell) -> str:
    """The content of a text cell that looks like code, without its fences, or else ""."""
    is_code = len(cell.source) < MAX_PROSE_CHARACTERS and _BEGINS_AS_CODE.match(cell.source)
    return _FENCE.sub("", cell.source) if is_code else ""
