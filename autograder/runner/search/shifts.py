"""Edits that stop an `exp` from overflowing, by subtracting the maximum from a value that leads to it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from autograder.repair.edits import Edit
from autograder.repair.scope import Scope
from autograder.repair.source import ParsedSource

KIND = "shifted"

# Code that calls one of these may have a shift or a limit already. Its line is then the one at fault.
_GUARDS = "max", "amax", "nanmax", "argmax", "min", "amin", "minimum", "median", "clip", "clamp"


def added_shifts(scope: Scope) -> Iterator[Edit]:
    """Edits that shift an argument, a variable or an exponent, and so could be made at the first `exp`."""
    source, exps = scope.source, _calls(scope.source, "exp")
    if not exps or _calls(source, *_GUARDS) or _is_shifted(exps[0], source):
        return
    assignments = [node for node in scope.nodes if isinstance(node, ast.Assign)]
    values = exps[0].args[:1] + [
        each.value
        for each in assignments
        if each.lineno < exps[0].lineno
        and not _is_used(source.of(each.targets[0]), source, range(each.lineno + 1, exps[0].lineno))
    ]
    above = range(exps[0].lineno)
    arguments = [name for name in scope.parameters if not _is_used(name, source, above)]

    def shifted(value: ast.expr | str) -> list[str]:
        seen, text = scope.types.get(value), value if isinstance(value, str) else source.operand(value)
        axes = range(len(seen.shape)) if seen and seen.kind == "float" else ()
        return [f"({text} - {scope.library}.amax({text}, axis={axis}, keepdims=True))" for axis in axes]

    for value in values:
        for text in shifted(value):
            yield Edit(scope.name, KIND, 2, (value.lineno,), *source.span(value), text)
    for first in [each for each in assignments if source.parents[each] is scope.node][:1] or scope.nodes[:1]:
        for name in arguments if isinstance(first, ast.Assign | ast.Return) else ():
            for text in shifted(name):
                statements = f"{name} = {text}; {source.of(first)}"
                yield Edit(scope.name, KIND, 2, (first.lineno,), *source.span(first), statements)


def at_first_exp(edit: Edit, source: ParsedSource) -> Edit:
    """Move a shift's position to the first `exp`, whose line is the one to show."""
    exp = _calls(source, "exp")[0]
    start, end = source.span(exp)
    return replace(edit, lines=(exp.lineno,), start=start, end=end)


def _is_used(name: str, source: ParsedSource, lines: range) -> bool:
    """Whether these lines read a variable's values. A shift at the `exp` would come too late for them."""
    for node, parent in source.parents.items():
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id == name:
            match parent:
                case ast.Attribute(_, "shape") | ast.Call(ast.Name("len") | ast.Attribute(_, "zeros_like")):
                    pass
                case _ if node.lineno in lines:
                    return True
    return False


def _is_shifted(exp: ast.Call, source: ParsedSource) -> bool:
    """Whether the exponent, or a line above, subtracts something from its variables, however wrongly."""
    if any(isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) for node in ast.walk(exp)):
        return True
    names = {node.id for node in ast.walk(exp) if isinstance(node, ast.Name)}
    for node in source.parents:
        match node:
            case ast.AugAssign(ast.Name(name), ast.Sub()) | ast.Assign(
                [ast.Name(name)], ast.BinOp(_, ast.Sub())
            ):
                if name in names and node.lineno < exp.lineno:
                    return True
    return False


def _calls(source: ParsedSource, *names: str) -> list[ast.Call]:
    """The calls of the functions and methods of these names, from the top."""
    calls = [node for node in source.parents if isinstance(node, ast.Call)]
    named = [call for call in calls if source.of(call.func).rpartition(".")[2] in names]
    return sorted(named, key=source.span)
