"""The small changes of one statement: how it assigns, whether it is there, and where it stands."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from autograder.repair.expressions import OPERATORS, SYMBOLS
from autograder.repair.scope import Scope
from autograder.repair.source import ParsedSource

Change = tuple[str, int, str, int, int]  # its kind, its cost, the new text, and the span that it replaces

MOVES = "moved", "indented"
INSERTED = "inserted"
SILENCED = "silenced"

_BLOCKS = ast.For, ast.While, ast.If


def changes(node: ast.stmt, scope: Scope) -> Iterator[Change]:
    """All the small changes of one statement, each with the span of text that it replaces."""
    source = scope.source
    for kind, cost, text in _rewritten(node, scope):
        yield kind, cost, text, *source.span(node)
    if scope.types and isinstance(node, ast.AugAssign) and source.parents[node] is scope.node:
        for number in scope.numbers(node):
            yield INSERTED, 3, f"{source.of(node.target)} /= {number}; {source.of(node)}", *source.span(node)
    if scope.types:
        yield from ((kind, cost, text, *source.span(node)) for kind, cost, text in _regrouped(node, source))
    if isinstance(node, ast.If) and not node.orelse:
        yield "condition dropped", 3, "True", *source.span(node.test)
    if source.indentation(node) is not None and not source.of(node).startswith("elif"):
        yield from _moved(node, source)


def _rewritten(node: ast.stmt, scope: Scope) -> Iterator[tuple[str, int, str]]:
    """Other ways to write a statement, such as `+=` for `=`: the kind of change, its cost and the text."""
    source = scope.source
    match node:
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
            for symbol in "+=", "-=":
                yield "assignment", 1, f"{source.of(target)} {symbol} {source.of(value)}"
            if (name := source.of(target)) in scope.parameters:  # which `+=` would change for the caller too
                yield "assignment", 1, f"{name} = {name} + {source.operand(value)}"
        case ast.AugAssign(target, operator, value):
            name, symbol = source.of(target), SYMBOLS.get(type(operator), "")
            # A running total that was never started lacks a line above its loop. This one is right.
            is_unstarted = (
                name.isidentifier() and name not in scope.variables(node) and _is_in_loop(node, source)
            )
            for other in () if is_unstarted else ("", *OPERATORS.get(symbol, ())[:2]):
                yield "assignment", 1, f"{name} {other}= {source.of(value)}"
            if symbol and not isinstance(target, ast.Subscript):
                yield "assignment", 1, f"{name} = {name} {symbol} {source.operand(value)}"
        case ast.Expr(ast.Call(function, arguments)) if scope.types:  # its result is dropped
            for subject in getattr(function, "value", None), *arguments[:1]:
                if isinstance(subject, ast.Name) and subject.id in scope.variables(node):
                    yield "assignment", 1, f"{subject.id} = {source.of(node)}"
        case ast.Break():
            yield "jump", 1, "continue"
        case ast.Continue():
            yield "jump", 1, "break"
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Break | ast.Continue):
        yield "deleted", 2, "pass"


def _regrouped(node: ast.stmt, source: ParsedSource) -> Iterator[tuple[str, int, str]]:
    """Changes that take a term out of a `/=` or `*=`, or make the statement the `else` of the `if` above."""
    if not isinstance(node, ast.Assign | ast.AugAssign):
        return
    match node:
        case ast.AugAssign(target, ast.Div() | ast.Mult() as operator, ast.BinOp(_, ast.Add() | ast.Sub())):
            name = source.of(target)
            yield "assignment", 1, f"{name} = {name} {SYMBOLS[type(operator)]} {source.of(node.value)}"
    block = _block(node, source)
    above = block[block.index(node) - 1] if node is not block[0] else None
    if isinstance(above, ast.If) and not above.orelse and source.indentation(node) is not None:
        yield "else added", 2, f"if not {source.operand(above.test)}: {source.of(node)}"


def _block(node: ast.stmt, source: ParsedSource) -> list[ast.stmt]:
    fields = ast.iter_fields(source.parents[node])
    return next(value for _, value in fields if isinstance(value, list) and node in value)


def _is_in_loop(node: ast.AST, source: ParsedSource) -> bool:
    parent = source.parents.get(node)
    return parent is not None and (isinstance(parent, ast.For | ast.While) or _is_in_loop(parent, source))


def _moved(node: ast.stmt, source: ParsedSource) -> Iterator[Change]:
    """Changes that move a statement past a neighbour, into the block above it, or out of its own."""
    parent, block = source.parents[node], _block(node, source)
    position = block.index(node)
    if not isinstance(node, (*_BLOCKS, ast.Return)):
        for other in block[max(position - 2, 0) : position + 3]:
            if other is not node and not isinstance(other, ast.Return) and _may_interact(node, other):
                yield from _placed(node, other, source, after=other.lineno > node.lineno)
    if position and isinstance(block[position - 1], _BLOCKS):
        inner = block[position - 1]
        while isinstance(inner, _BLOCKS):
            inner = (inner.orelse or inner.body)[-1]
            yield from _placed(node, inner, source, after=True)
    if len(block) > 1:
        while isinstance(parent, _BLOCKS) and not source.of(parent).startswith("elif"):
            yield from _placed(node, parent, source, after=True)
            yield from _placed(node, parent, source, after=False)
            parent = source.parents[parent]


def _may_interact(first: ast.stmt, second: ast.stmt) -> bool:
    """Whether the order of two statements can matter: one sets what the other names, or jumps."""
    for statement, other in (first, second), (second, first):
        if not isinstance(statement, ast.Assign | ast.AugAssign):
            return True
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        if any(_names(target) & _names(other) for target in targets):
            return True
    return False


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _placed(node: ast.stmt, other: ast.stmt, source: ParsedSource, *, after: bool) -> Iterator[Change]:
    """The change that moves a statement to just before or after another, indented like it."""
    old, new = source.indentation(node), source.indentation(other)
    if old is None or new is None or getattr(other, "decorator_list", None):
        return
    start, end = source.rows(node)
    lines = source.lines[node.lineno - 1 : node.end_lineno]
    moved = "".join(new + line.removeprefix(old) for line in lines).removesuffix("\n") + "\n"
    place = source.rows(other)[after]
    kind = "moved" if old == new else "indented"
    if place <= start:
        yield kind, 2, moved + source.text[place:start], place, end
    else:
        between = source.text[end:place]
        yield kind, 2, (between.removesuffix("\n") + "\n" if between else "") + moved, start, place
