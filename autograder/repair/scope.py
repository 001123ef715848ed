"""What an edit may draw on inside one function: its expressions, its variables and what they hold."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from autograder.repair.source import Definition, Source

_ANNOTATIONS = "annotation", "returns", "decorator_list", "type_params"
_NEVER_EDITED = ast.JoinedStr, ast.Raise, ast.Assert, ast.Import, ast.ImportFrom, ast.pattern


class Scope:
    """One function. `nodes` are the statements and expressions that may be edited, in order."""

    def __init__(self, source: Source, name: str, node: Definition, library: str) -> None:
        self.source, self.name, self.node, self.library = source, name, node, library
        self.nodes = [each for statement in node.body for each in _editable(statement)]
        self.parameters = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
        self._bound = dict.fromkeys(self.parameters, (0, 0))
        for each in self.nodes:
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                self._bound.setdefault(each.id, self._bound_at(each))
            elif isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self":
                self._bound.setdefault(f"self.{each.attr}", (0, 0))

    def variables(self, node: ast.expr | ast.stmt) -> list[str]:
        """The function's variables that are assigned above a node."""
        here = node.lineno, node.col_offset
        return [name for name, bound in self._bound.items() if bound <= here and name not in ("self", "_")]

    def _bound_at(self, name: ast.Name) -> tuple[int, int]:
        node: ast.AST = name
        while not isinstance(node, ast.stmt):
            node = self.source.parents[node]
        last = node.iter if isinstance(node, ast.For) else node
        return last.end_lineno or 0, last.end_col_offset or 0


def _editable(node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    if isinstance(node, _NEVER_EDITED) or _only_talks(node):
        return
    if isinstance(node, ast.expr | ast.stmt):
        yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _ANNOTATIONS:
                yield from _editable(child)


def _only_talks(node: ast.AST) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return True
    return False
