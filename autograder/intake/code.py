"""Reads the statements of a notebook's cells, across cells that were split or turned into Markdown."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from autograder.errors import Unreadable
from autograder.intake.notebook import Cell
from autograder.intake.statements import IMPORTS, Statement, parse, salvage

MAX_CHARACTERS = 1_000_000
MAX_PROSE_CHARACTERS = 20_000
MAX_PIECES = 8

# Atomic groups, since before Python 3.11.5 a possessive `(...)*+` can match wrongly.
_INDENTED = re.compile(r"(?>(?:[ \t]*+(?:#.*)?\n)*)[ \t]++[^\s#]")
_OPEN_LINE = re.compile(r"\n[ \t]+\Z")
_NEW_FUNCTION = re.compile(r"(?>(?:(?:import |from |#).*\n|[ \t]*+\n)*)(?:def|class) ")
_BEGINS_AS_CODE = re.compile(
    r"(?>(?:(?:#|```).*\n|[ \t]*+\n)*)(?:[ \t%@]|![^\[]|(?:def|class|import|from|for|if|return) |\w+ ?= ?\S)"
)
_FENCE = re.compile(r"^```.*$", re.M)
# Under any other cell magic, such as %%bash or %%script false, the body never runs as Python.
_NOT_PYTHON = re.compile(r"\s*+%%(?!(?:time|capture|prun|writefile|file)\b)")


class Found(NamedTuple):
    """A statement, the cells that it was read from, and their joined text.

    `section` counts the handout's own cells, such as checks, that come before it.
    """

    statement: Statement
    cells: tuple[Cell, ...]
    text: str
    section: int

    @property
    def place(self) -> str:
        return " + ".join(cell.place for cell in self.cells)

    @property
    def is_prose(self) -> bool:
        return self.cells[0].kind != "code"


def find_statements(cells: Sequence[Cell], ours: Collection[str] = ()) -> Iterator[Found]:
    """Every statement, in order. `ours` has the sources of the handout's cells."""
    pieces, section = [], 0
    for cell in cells:
        section += cell.source in ours
        if (cell.kind == "code" or cell.source not in ours) and (code := _code(cell)):
            pieces.append((cell, code, section))
    if sum(len(code) for _, code, _ in pieces) > MAX_CHARACTERS:
        raise Unreadable(f"it has more than the limit of {MAX_CHARACTERS:,} characters of code")
    first = 0
    while first < len(pieces):
        text, count = _join([code for _, code, _ in pieces[first : first + MAX_PIECES]])
        used = tuple(cell for cell, _, _ in pieces[first : first + count])
        statements = parse(text)
        if statements is None:
            statements = tuple(salvage(text))
            if used[0].kind != "code":  # "max = 0" among sentences is no assignment
                statements = tuple(
                    s for s in statements if s.kind in (ast.FunctionDef, *IMPORTS) and not s.error
                )
        yield from (Found(statement, used, text, pieces[first][2]) for statement in statements)
        first += count


def _join(codes: Sequence[str]) -> tuple[str, int]:
    """The first cell with those that continue a function of it, and how many cells that makes."""
    whole, count = codes[0], 1
    text = whole
    for number, more in enumerate(codes[1:] if "def " in text else (), 2):
        before = _sound(text)
        if (before is not None and (not before or before[-1].complete)) or _NEW_FUNCTION.match(more):
            break
        # A cut after a line's indentation leaves that behind in the first cell.
        cut_in_line = _OPEN_LINE.search(text[-100:]) and not _INDENTED.match(more)
        if not (cut_in_line or _INDENTED.match(more) or before is None or parse(more) is None):
            break
        ways = [text + more] if cut_in_line else [f"{text}\n{more}", text + more]
        text = next((way for way in ways if _sound(way)), ways[0])
        if after := _sound(text):
            if before and before[-1] in after:  # the function is as it was
                break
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
    if not source.strip() or _NOT_PYTHON.match(source):
        return ""
    if cell.kind == "code":
        return source
    return (
        _FENCE.sub("", source) if len(source) < MAX_PROSE_CHARACTERS and _BEGINS_AS_CODE.match(source) else ""
    )
