"""Recognises edits of a right line that only compensate for a fault on another."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from autograder.repair.edits import Edit
from autograder.repair.source import ParsedSource
from autograder.runner.search import terms

_CLAMPS = "maximum", "fmax", "clip", "clamp", "relu", "where"


def is_workaround(edit: Edit, source: ParsedSource) -> bool:
    """Whether an edit repeats what the student does on another line, or bypasses that line."""
    if edit.kind == terms.KIND:
        return _repeats_term(edit, source)
    if edit.kind == "cut":
        return edit.text.endswith(".clip(0)") and _repeats_clamp(edit, source)
    return edit.kind == "name" and _bypasses(edit, source)


def _repeats_term(edit: Edit, source: ParsedSource) -> bool:
    """Whether a line above adds a term of the same variables to that result. So it is lost on the way."""
    _, separator, addition = edit.text.rpartition("; ")
    if not separator:
        return False
    wanted = _names(ast.parse(addition))
    return any(
        isinstance(node, ast.Assign | ast.AugAssign)
        and node.lineno < edit.lines[0]
        and wanted <= _names(node)
        for node in source.parents
    )


def _repeats_clamp(edit: Edit, source: ParsedSource) -> bool:
    """Whether it clamps a variable that is clamped where it is used. Then another use lacks that."""
    statement = source.parents[source.expression(edit.start, edit.end)]
    if not isinstance(statement, ast.Assign):
        return False
    name = source.of(statement.targets[0])
    return any(
        isinstance(node, ast.Call)
        and node.lineno > statement.lineno
        and source.of(node.func).rpartition(".")[2] in _CLAMPS
        and name in _names(node)
        for node in source.parents
    )


def _bypasses(edit: Edit, source: ParsedSource) -> bool:
    """Whether it replaces the only use of a variable. Setting that variable otherwise would do as well."""
    node = source.expression(edit.start, edit.end)
    if not isinstance(node, ast.Name) or not isinstance(node.ctx, ast.Load):
        return False
    reads, assigned = [*_variables(source, ast.Load)], {*_variables(source, ast.Store)}
    is_forgotten = edit.text in assigned and edit.text not in reads  # it was surely made for this
    return node.id in assigned and reads.count(node.id) == 1 and not is_forgotten


def _variables(source: ParsedSource, context: type[ast.expr_context]) -> Iterator[str]:
    return (
        node.id for node in source.parents if isinstance(node, ast.Name) and isinstance(node.ctx, context)
    )


def _names(tree: ast.AST) -> set[str]:
    """The variables in some code, and their attributes and entries, such as `self.params['W']`."""
    nodes = [*ast.walk(tree)]
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    kinds = ast.Name | ast.Attribute | ast.Subscript
    return {ast.unparse(node) for node in nodes if isinstance(node, kinds) and node not in called}
