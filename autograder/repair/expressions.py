"""The small changes of one expression."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from autograder.repair.scope import Scope

Change = tuple[str, int, str]  # its kind, its cost and the new text

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in", ast.And: "and", ast.Or: "or"},
}
# What each operator is mistaken for.
OPERATORS = {
    **{"+": ["-", "*"], "-": ["+"], "*": ["/", "+", "@", "**"], "/": ["*", "//"], "//": ["/"], "%": ["//"]},
    **{"**": ["*"], "@": ["*"], "&": ["|"], "|": ["&"], "^": ["**"], "and": ["or"], "or": ["and"]},
    **{"<": ["<=", ">", ">="], "<=": ["<", ">=", ">"], ">": [">=", "<", "<="], ">=": [">", "<=", "<"]},
    **{"==": ["!=", ">", "<"], "!=": ["==", ">", "<"], "is": ["==", "is not"], "is not": ["!=", "is"]},
    **{"in": ["not in"], "not in": ["in"]},
}
# The functions in each group are mistaken for one another.
_ALIKE = [
    group.split()
    for group in (
        *("sum mean max", "max min argmax", "argmax argmin", "min argmin", "mean median", "std var"),
        *("max maximum", "min minimum", "maximum minimum", "sort argsort", "any all", "floor ceil round"),
        *("zeros ones", "empty zeros", "zeros_like ones_like", "empty_like zeros_like", "int float"),
        *("dot multiply outer", "exp log", "log log2 log10", "sqrt square abs", "abs sign", "rand randn"),
        *("hstack vstack", "append extend", "lower upper", "keys values", "reshape transpose"),
    )
]
_REDUCTIONS = {"sum", "mean", "max", "min", "amax", "amin", "argmax", "argmin", "std", "var", "norm"}
_ADDED_CALLS = "sqrt", "log", "exp", "abs", "sum", "mean"
_VALUES = ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp


def changes(node: ast.expr, scope: Scope) -> Iterator[Change]:
    parent = scope.source.parents[node]
    if isinstance(parent, ast.Call) and node is parent.func:
        yield from _other_functions(node, scope)
        return
    if isinstance(node, ast.Name) and node.id in (scope.library, "self"):
        return
    yield from _changed(node, scope)
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    if isinstance(node, _VALUES) and is_read and not isinstance(parent, ast.Expr):
        yield from _wrapped(node, scope)


def _changed(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """One part of the expression replaced or dropped."""
    source = scope.source
    match node:
        case ast.Constant(bool(value)):
            yield "constant", 1, str(not value)
        case ast.Constant(int(value) | float(value)):
            others = [value + 1, value - 1, 0, 1, 2, -value, *([0.5, 2 * value] if value % 1 else [])]
            for number in others:
                if number != value:
                    yield "constant", 1, source.fitted(node, repr(number)) if number < 0 else repr(number)
            for name in scope.variables(node):
                yield "name", 3, name
        case ast.Name(name) | ast.Attribute(ast.Name("self"), name):
            for other in scope.variables(node):
                if other != name:
                    yield "name", 2, other
        case ast.Attribute(value, "T"):
            yield "call dropped", 1, source.operand(value)
        case ast.UnaryOp(_, operand):
            yield "operator", 1, source.operand(operand)
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            yield from _binary(node, left, SYMBOLS.get(type(operator), ""), right, scope)
        case ast.BoolOp(operator, [left, right]):
            yield from _binary(node, left, SYMBOLS[type(operator)], right, scope)
        case ast.Call():
            yield from _call(node, scope)
        case ast.Subscript(value, index):
            yield "index", 2, source.operand(value)
            if not isinstance(index, ast.Tuple):
                yield "index", 2, f"{source.operand(value)}[:, {source.of(index)}]"
        case ast.Tuple([first, second]) if not isinstance(first, ast.Starred):
            swapped = f"{source.of(second)}, {source.of(first)}"
            yield "order", 2, f"({swapped})" if source.of(node).startswith("(") else swapped
        case ast.Slice(lower, upper, step):
            start, stop, stride = (source.of(part) if part else "" for part in (lower, upper, step))
            for text in f":{stop}", f"{start}:", f"1:{stop}", f"{start}:-1", f"{stop}:{start}":
                yield "slice", 2, f"{text}:{stride}" if stride else text


def _binary(node: ast.expr, left: ast.expr, symbol: str, right: ast.expr, scope: Scope) -> Iterator[Change]:
    source = scope.source
    first, second = source.operand(left), source.operand(right)
    for other in OPERATORS.get(symbol, ()):
        yield "operator", 1, source.fitted(node, f"{first} {other} {second}")
    if symbol in ("-", "/", "@"):
        yield "order", 2, source.fitted(node, f"{second} {symbol} {first}")
    if not isinstance(node, ast.Compare):
        yield "operand dropped", 1, first
        yield "operand dropped", 1, second


def _call(node: ast.Call, scope: Scope) -> Iterator[Change]:
    source = scope.source
    function = source.of(node.func)
    arguments = [source.of(each) for each in (*node.args, *node.keywords)]
    if any(isinstance(each, ast.GeneratorExp | ast.Starred) for each in node.args):
        return

    def call(*arguments: str) -> str:
        return f"{function}({', '.join(arguments)})"

    if isinstance(node.func, ast.Attribute) and source.of(node.func.value) != scope.library:
        yield "call dropped", 1, source.operand(node.func.value)
    for argument in node.args[:2]:
        yield "call dropped", 1, source.operand(argument)
    for position in range(len(arguments)):
        if position or node.keywords:
            yield "argument", 2, call(*arguments[:position], *arguments[position + 1 :])
    for position in range(len(node.args) - 1):
        first, second = arguments[position : position + 2]
        yield "order", 2, call(*arguments[:position], second, first, *arguments[position + 2 :])
    if function.rpartition(".")[2] in _REDUCTIONS:
        named = {keyword.arg for keyword in node.keywords}
        if not named & {"keepdims", "keepdim"}:
            yield "argument", 1, call(*arguments, "keepdims=True")
        if not named & {"axis", "dim", "keepdims", "keepdim"}:
            for axis in "axis=0", "axis=1", "axis=1, keepdims=True":
                yield "argument", 1, call(*arguments, axis)


def _other_functions(node: ast.expr, scope: Scope) -> Iterator[Change]:
    owner, dot, name = scope.source.of(node).rpartition(".")
    for group in _ALIKE:
        if name in group:
            yield from (("function", 1, f"{owner}{dot}{other}") for other in group)


def _wrapped(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Something applied to the expression's value."""
    source = scope.source
    value = source.operand(node)
    for text in f"2 * {value}", f"{value} / 2", f"-{value}":
        yield "factor", 2, source.fitted(node, text)
    for text in f"{value} + 1", f"{value} - 1", f"{value} ** 2":
        yield "term", 3, source.fitted(node, text)
    for function in _ADDED_CALLS:
        yield "call added", 3, f"{scope.library}.{function}({source.of(node)})"
    for suffix in ".clone()" if scope.library == "torch" else ".copy()", ".T", "[:, None]":
        yield "call added", 3, value + suffix
    if isinstance(source.parents[node], ast.stmt):
        for name in scope.variables(node):
            yield "factor", 3, f"{value} / {name}"
            yield "factor", 3, f"{value} * {name}"
