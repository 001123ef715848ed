"""Finds a term that is missing from a result, by trying short products of the function's variables."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograder.repair.edits import Edit
from autograder.repair.scope import Scope
from autograder.repair.source import is_target
from autograder.runner.search.functions import EditableFunction
from autograder.runner.search.goals import TOLERANCE

KIND = "term added"
MAX_TERMS = 4
MAX_VARIABLES = 24

_FUNCTIONS = "{0}", "({0} ** 2)", "abs({0})", "{1}.sign({0})"
_REDUCTIONS = "", ".sum()", ".mean()"
_FACTORS = 1, -1, 2, -2, 0.5, -0.5


def added_terms(function: EditableFunction, scope: Scope, residuals: Sequence[np.ndarray]) -> Iterator[Edit]:
    """Edits that add a term equal to one of the `residuals`, after an assignment or in a `return`."""
    source = scope.source
    terms = list(dict.fromkeys(_terms(function, scope, residuals)))[:MAX_TERMS]
    for term in terms:
        for statement in scope.node.body:
            sites: list[tuple[Any, str]] = []
            match statement:
                case ast.Assign([target]) | ast.AugAssign(target) if _is_last(statement, target, scope):
                    name = source.of(target)
                    sites = [(statement, f"{source.of(statement)}; {name} = {name} + {term}")]
                case ast.Return(ast.expr() as value):
                    values = value.elts if isinstance(value, ast.Tuple) else [value]
                    sites = [(each, f"{source.operand(each)} + {term}") for each in values]
            for node, text in sites:
                yield Edit(scope.name, KIND, 4, (node.lineno,), *source.span(node), text)


def _is_last(statement: ast.stmt, target: ast.expr, scope: Scope) -> bool:
    """Whether nothing further down assigns to the target, or to a part of it."""
    name = scope.source.of(target)
    return not any(
        is_target(node) and scope.source.of(node).partition("[")[0] == name
        for node in scope.nodes
        if node.lineno > statement.lineno
    )


def _terms(function: EditableFunction, scope: Scope, residuals: Sequence[np.ndarray]) -> Iterator[str]:
    """The texts of products that equal a residual. They use only arguments, as other variables change."""
    names = [name for name in function.variables if name in scope.parameters or name in scope.parts]
    types = {name: scope.types[name] for name in names[:MAX_VARIABLES] if scope.types[name].is_numeric}
    numbers = {"1": 1.0} | {
        name: float(function.variables[name]) for name, seen in types.items() if not seen.shape
    }
    for name, seen in types.items():
        for text, values in _expressions(name, bool(seen.shape), function):
            square = float(values @ values)
            for residual in (each for each in residuals if each.shape == values.shape and square > 0):
                multiple = float(residual @ values) / square
                if np.linalg.norm(residual - multiple * values) <= TOLERANCE * np.linalg.norm(residual):
                    for other, number in numbers.items():
                        for factor in _FACTORS:
                            if abs(factor * number - multiple) < 10 * TOLERANCE * abs(multiple):
                                yield f"{factor} * {other} * {text}"


def _expressions(name: str, is_array: bool, function: EditableFunction) -> Iterator[tuple[str, np.ndarray]]:
    """Simple expressions of one variable, with their values."""
    for pattern in _FUNCTIONS:
        for reduction in _REDUCTIONS if is_array else ("",):
            text = pattern.format(name, function.library) + reduction
            try:
                yield text, np.asarray(eval(text, function.namespace, function.variables), float).ravel()
            except Exception:
                continue
