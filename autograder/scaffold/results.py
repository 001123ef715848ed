"""Reads from a function's body what kind of result it gives."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from autograder.intake.statements import walk_scope
from autograder.scaffold.stubs import FunctionNode


def _own_nodes(node: FunctionNode) -> Iterator[ast.AST]:
    """A function's nodes, without those of the functions inside it."""
    return walk_scope(ast.Module(node.body, type_ignores=[]))


def _returned(node: FunctionNode) -> list[ast.expr]:
    return [part.value for part in _own_nodes(node) if isinstance(part, ast.Return) and part.value]


def is_generator(node: FunctionNode) -> bool:
    """Whether a function yields."""
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in _own_nodes(node))


def returns_value(node: FunctionNode) -> bool:
    """Whether a function yields, or returns anything but None or `self`."""
    return is_generator(node) or any(ast.unparse(each) not in ("None", "self") for each in _returned(node))


def results_with_cache(node: FunctionNode) -> list[str]:
    """Names for the results of a function that returns a cache as the last of them, or else none."""
    tuples = [each.elts for each in _returned(node) if isinstance(each, ast.Tuple) and len(each.elts) > 1]
    words = f"{ast.get_docstring(node)} {' '.join(ast.unparse(each[-1]) for each in tuples)}"
    if not tuples or not (re.search(r"\bcache\b", words) or node.name.endswith("forward")):
        return []
    if any(arg.arg == "cache" for arg in node.args.args):
        return []
    count = len(tuples[-1]) - 1
    return [*(["out"] if count == 1 else [f"out{number + 1}" for number in range(count)]), "cache"]
