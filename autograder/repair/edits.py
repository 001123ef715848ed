"""The small edits of a function, in a fixed order with the likeliest repairs first."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from autograder.repair import expressions, statements
from autograder.repair.scope import Scope
from autograder.repair.source import ParsedSource


@dataclass(frozen=True)
class Edit:
    """Puts `text` in the place of the characters from `start` to `end` of a source."""

    function: str  # such as "predict" or "Model.fit"
    kind: str
    cost: int  # from 1, for the likeliest
    lines: tuple[int, ...]  # in the original source
    start: int
    end: int
    text: str

    def apply(self, source: str) -> str:
        return source[: self.start] + self.text + source[self.end :]

    def no_op(self, source: str) -> Edit:
        """An edit of the same span that changes nothing."""
        return replace(self, text=source[self.start : self.end])


def edits(source: str, functions: Collection[str] | None = None, library: str = "np") -> list[Edit]:
    """Every small edit of the functions and methods in a source, or of those named.

    `library` is the name by which the source knows NumPy or PyTorch. An edited source always parses, but
    it may not compile, as when a `continue` has left its loop.
    """
    parsed = ParsedSource(source)
    found = [
        edit
        for name, node in parsed.functions()
        if functions is None or name in functions
        for edit in edits_in(Scope(parsed, name, node, library))
    ]
    return sorted(found, key=lambda edit: edit.cost)


def edits_in(scope: Scope) -> Iterator[Edit]:
    """The edits of one function, from its top to its bottom."""
    source, seen = scope.source, set()
    for node in scope.nodes:
        if isinstance(node, ast.stmt):
            changes = statements.changes(node, scope)
        else:
            start, end = source.span(node)
            changes = ((*change, start, end) for change in expressions.changes(node, scope))
        for kind, cost, text, start, end in changes:
            if text != source.text[start:end] and (start, end, text) not in seen:
                seen.add((start, end, text))
                last = node.end_lineno if kind in statements.MOVES else None
                lines = tuple(range(node.lineno, (last or node.lineno) + 1))
                yield Edit(scope.name, kind, cost, lines, start, end, text)


def deleted_diagnostics(scope: Scope) -> Iterator[Edit]:
    """Edits that each delete a `print` or an `assert`. These compute nothing, but they can raise."""
    source = scope.source
    for node in ast.walk(scope.node):
        match node:
            case ast.Assert() | ast.Expr(ast.Call(ast.Name("print"))):
                yield Edit(scope.name, statements.SILENCED, 2, (node.lineno,), *source.span(node), "pass")
