"""Python source text, with the position of each node of its syntax tree in it."""

from __future__ import annotations

import ast
import io
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

Definition = ast.FunctionDef | ast.AsyncFunctionDef

_ATOMS = ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.Dict, ast.ListComp
# An expression directly inside one of these needs no parentheses.
_OPEN = ast.stmt, ast.keyword, ast.Tuple, ast.List, ast.Slice, ast.Dict


def is_value(node: ast.AST) -> bool:
    """Whether a node reads or computes a value: a variable, attribute, item, call or arithmetic."""
    kinds = ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp
    return isinstance(node, kinds) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def is_target(node: ast.AST) -> bool:
    """Whether a node is assigned to."""
    return isinstance(getattr(node, "ctx", None), ast.Store)


class ParsedSource:
    """A parsed text. Offsets count characters; lines count from 1."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = ast.parse(text)
        self.lines = io.StringIO(text, newline="").readlines()
        self.starts = [0, *accumulate(map(len, self.lines))]
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def functions(self, node: ast.AST | None = None, prefix: str = "") -> Iterator[tuple[str, Definition]]:
        """Each function and method that is not inside another function, as in ("Model.fit", node)."""
        for child in ast.iter_child_nodes(node or self.tree):
            if isinstance(child, Definition):
                yield prefix + child.name, child
            elif isinstance(child, ast.ClassDef):
                yield from self.functions(child, f"{prefix}{child.name}.")
            elif not isinstance(child, ast.expr):
                yield from self.functions(child, prefix)

    def span(self, node: Any) -> tuple[int, int]:
        """Where a node starts and ends."""
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def expression(self, start: int, end: int) -> ast.expr:
        """The expression that has this span."""
        nodes = (node for node in self.parents if isinstance(node, ast.expr))
        return next(node for node in nodes if self.span(node) == (start, end))

    def of(self, node: ast.AST) -> str:
        """A node's text, in parentheses if it is an expression of several lines."""
        start, end = self.span(node)
        text = self.text[start:end]
        return f"({text})" if "\n" in text and isinstance(node, ast.expr) else text

    def operand(self, node: ast.AST) -> str:
        """An expression's text, fit to stand beside any operator."""
        return self.of(node) if isinstance(node, _ATOMS) else f"({self.of(node)})"

    def fitted(self, node: ast.AST, text: str) -> str:
        """An expression with operators in it, fit to take a node's place."""
        parent = self.parents[node]
        is_argument = isinstance(parent, ast.Call) and node is not parent.func
        is_index = isinstance(parent, ast.Subscript) and node is parent.slice
        return text if is_argument or is_index or isinstance(parent, _OPEN) else f"({text})"

    def rows(self, statement: Any) -> tuple[int, int]:
        """Where a statement's first line starts and its last line ends."""
        return self.starts[statement.lineno - 1], self.starts[statement.end_lineno]

    def indentation(self, statement: ast.stmt) -> str | None:
        """What a statement is indented with, or None if it shares a line with another."""
        (first, last), (start, end) = self.rows(statement), self.span(statement)
        before, after = self.text[first:start], self.text[end:last].strip()
        return before if not before.strip() and after[:1] in ("", "#") else None

    def _offset(self, line: int, column: int) -> int:
        """The parser counts a line's columns in bytes."""
        return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())
