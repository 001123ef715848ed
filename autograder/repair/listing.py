"""Lays a function out with one statement on each line, so that edits can be combined and traced back."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from autograder.repair.edits import Edit
from autograder.repair.scope import COUNTER
from autograder.repair.source import Definition, ParsedSource
from autograder.repair.statements import MOVES

CHOICE = "_chosen_edit"  # begins the names of the globals that select among the edits of `switched`


class ListingLine(NamedTuple):
    position: float
    text: str


class Origin(NamedTuple):
    """Where a statement is in the student's file: its first line, and each expression's by its columns."""

    first: int
    parts: dict[tuple[int, int], int]
    only_returns: bool  # variables, as they are


# New lines, each by the number that it had at first.
Patch = Mapping[int, ListingLine]


class Listing:
    """A function's text with one statement on each line. `origins` maps these to the student's lines.

    A line keeps its number when a patch moves it; its `position` sets the order.
    """

    def __init__(self, lines: Patch, origins: Mapping[int, Origin], edited: frozenset[int]) -> None:
        self._lines, self._origins, self._edited = lines, origins, edited
        self._numbers = sorted(lines, key=lines.__getitem__)
        self._texts = [lines[number].text for number in self._numbers]
        self.text = "".join(self._texts)

    @classmethod
    def of(cls, function: Definition, file: Sequence[str]) -> Listing:
        """Lay out a function from the lines of a `file`, with a call of COUNTER in it and in each loop."""
        function.decorator_list = []
        for node in ast.walk(function):
            if isinstance(node, Definition | ast.ClassDef) and ast.get_docstring(node) is not None:
                node.body[0] = ast.copy_location(ast.Pass(), node.body[0])
            if isinstance(node, Definition | ast.For | ast.While):
                count = ast.Expr(ast.Call(ast.Name(COUNTER, ast.Load()), [], []))
                node.body.insert(0, ast.copy_location(count, node))
        text = ast.unparse(ast.fix_missing_locations(function))
        source = ParsedSource(text)
        origins: dict[int, Origin] = {}
        for old, new in zip(ast.walk(function), ast.walk(source.tree.body[0]), strict=True):
            if isinstance(old, ast.stmt | ast.expr) and isinstance(new, ast.stmt | ast.expr):
                origin = origins.setdefault(new.lineno, Origin(old.lineno, {}, _only_returns(old)))
                if isinstance(old, ast.expr):
                    (start, end), margin = source.span(new), source.starts[new.lineno - 1]
                    origin.parts[start - margin, end - margin] = _own_line(old, file)
        lines = {number: ListingLine(number, f"{line}\n") for number, line in enumerate(text.split("\n"), 1)}
        return cls(lines, origins, frozenset())

    @cached_property
    def source(self) -> ParsedSource:
        return ParsedSource(self.text)

    def patched(self, patch: Patch) -> Listing:
        return Listing({**self._lines, **patch}, self._origins, self._edited | {*patch})

    def origin(self, edit: Edit) -> int | None:
        """The student's line that an edit changes, or None if an earlier edit has made that unclear."""
        number, margin = self._numbers[edit.lines[0] - 1], self.source.starts[edit.lines[0] - 1]
        first, parts, _ = self._origins[number]
        if edit.kind in MOVES:
            return first
        if number in self._edited:
            return first if set(parts.values()) <= {first} else None
        return parts.get((edit.start - margin, edit.end - margin), first)

    def in_plain_return(self, edit: Edit) -> bool:
        """Whether the edit is of a statement that, as the student wrote it, only returns variables."""
        return self._origins[self._numbers[edit.lines[0] - 1]].only_returns

    def patch(self, edit: Edit) -> Patch:
        """Turn an edit of this listing's text into a patch, which can be combined with others."""
        rows = [line - 1 for line in edit.lines]
        if edit.kind not in MOVES:
            number = self._numbers[rows[0]]
            return {number: ListingLine(self._lines[number].position, self._edited_line(edit))}
        first = bisect_right(self.source.starts, edit.start) - 1
        texts = [f"{text}\n" for text in edit.text.split("\n")[:-1]]
        if first < rows[0] or len(texts) == len(rows):  # it comes first in the new text
            before, texts = first - 1, texts[: len(rows)]
        else:
            before, texts = first + len(texts) - 1, texts[-len(rows) :]
        positions = [self._lines[number].position for number in self._numbers]
        low, high = [*positions, positions[-1] + 1][before : before + 2]
        step = (high - low) / (len(rows) + 1)
        return {
            self._numbers[row]: ListingLine(low + step * count, text)
            for count, (row, text) in enumerate(zip(rows, texts, strict=True), 1)
        }

    def switched(self, groups: Mapping[str, Sequence[Edit]]) -> str:
        """The text with many edits compiled in, for speed, of which global variables select at run time.

        Each group holds edits of one line. Its key names the variable that holds the chosen edit's index.
        """
        texts = self._texts.copy()
        for variable, edits in groups.items():
            row = edits[0].lines[0] - 1
            text, lines = texts[row], [self._edited_line(edit).strip() for edit in edits]
            indent = text[: len(text) - len(text.lstrip())]
            if text.endswith(":\n"):
                head = self.head(edits[0])
                tests = [line[len(head) : -1] for line in lines]
                texts[row] = f"{indent}{head}{_conditional(tests, variable, 0)}:\n"
            else:
                texts[row] = _branches(lines, variable, 0, indent)
        return "".join(texts)

    def can_switch(self, edit: Edit) -> bool:
        """Whether an edit can be among those of `switched`."""
        text = self._texts[edit.lines[0] - 1]
        if edit.kind in MOVES:
            return False
        head = self.head(edit)
        return not text.endswith(":\n") or (bool(head) and self._edited_line(edit).lstrip().startswith(head))

    def head(self, edit: Edit) -> str:
        """What stands before the expression in the first line of a block, such as "for i in "."""
        text = self._texts[edit.lines[0] - 1].lstrip()
        if text.startswith("for "):
            return text[: text.index(" in ") + 4]
        return next((word for word in ("if ", "elif ", "while ") if text.startswith(word)), "")

    def _edited_line(self, edit: Edit) -> str:
        start, end = self.source.starts[edit.lines[0] - 1 : edit.lines[0] + 1]
        return self.text[start : edit.start] + edit.text + self.text[edit.end : end]


def _only_returns(node: ast.AST) -> bool:
    if not isinstance(node, ast.Return):
        return False
    values = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
    return all(isinstance(value, ast.Name) for value in values)


def _own_line(node: ast.expr, file: Sequence[str]) -> int:
    """The line of what an expression itself does: that of its operator, its method or its index."""
    match node:
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right, *_]) | ast.BoolOp(_, [left, right, *_]):
            last = left.end_lineno or left.lineno
            for number in range(last, right.lineno):
                rest = file[number - 1].encode()[left.end_col_offset if number == last else 0 :]
                if rest.partition(b"#")[0].strip(b") \t\\\r\n"):
                    return number
            return right.lineno
        case ast.Call(part) | ast.Subscript(part):
            return part.end_lineno or node.lineno
        case ast.Attribute():
            return node.end_lineno or node.lineno
    return node.lineno


def _branches(statements: Sequence[str], variable: str, first: int, indent: str) -> str:
    """Nested `if` statements that run the statement whose index is in `variable`, by binary search."""
    if len(statements) == 1:
        return f"{indent}{statements[0]}\n"
    half, deeper = len(statements) // 2, indent + " "
    low, high = (
        _branches(statements[:half], variable, first, deeper),
        _branches(statements[half:], variable, first + half, deeper),
    )
    return f"{indent}if {variable} < {first + half}:\n{low}{indent}else:\n{high}"


def _conditional(expressions: Sequence[str], variable: str, first: int) -> str:
    """The same as `_branches`, as one conditional expression."""
    if len(expressions) == 1:
        return f"({expressions[0]})"
    half = len(expressions) // 2
    low, high = (
        _conditional(expressions[:half], variable, first),
        _conditional(expressions[half:], variable, first + half),
    )
    return f"({low} if {variable} < {first + half} else {high})"
