"""The small changes of one expression."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from autograder.repair.scope import Scope, ValueType
from autograder.repair.source import is_value

Change = tuple[str, int, str]  # its kind, its cost and the new text

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in", ast.And: "and", ast.Or: "or"},
}
# What each operator is mistaken for.
OPERATORS = {
    **{"+": ["-", "*"], "-": ["+"], "*": ["/", "+", "@"], "/": ["*", "//"], "//": ["/"], "%": ["//"]},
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
# The kinds of change that can leave one result as it is, and still alter another.
_SUBTLE = {"operator", "operand dropped", "call dropped", "function", "argument", "cut", "copy"}


def changes(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """The changes of an expression worth trying: none if it is irrelevant, and subtle ones if verified."""
    if node in scope.irrelevant:
        return iter(())
    whole = scope.source.parents[node] if isinstance(node, ast.Constant) else node
    is_verified = whole in scope.verified
    return (change for change in _all_changes(node, scope) if not is_verified or change[0] in _SUBTLE)


def _all_changes(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """All the small changes of one expression."""
    parent = scope.source.parents[node]
    if isinstance(parent, ast.Call) and node is parent.func:
        yield from _other_functions(node, scope)
        return
    if isinstance(node, ast.Name) and node.id in (scope.library, "self"):
        return
    yield from _replaced(node, scope)
    seen, is_part = scope.types.get(node), isinstance(node, ast.Subscript | ast.Call)
    is_size = isinstance(parent, ast.Call) or (isinstance(parent, ast.Assign) and isinstance(node, ast.BinOp))
    if seen == ValueType("int") and (is_part or is_size):
        yield from (("name", 3, other) for other in scope.numbers(node))
    elif seen and is_part:
        yield from (("name", 3, other) for other in scope.substitutes(node))
    if scope.types and isinstance(node, ast.Compare) and isinstance(parent, ast.Assign):
        yield "type", 2, f"1.0 * {scope.source.operand(node)}"  # a mask that is then given counts
    if scope.types:
        yield from _reordered(node, scope)
        yield from _squares(node, scope)
        yield from _mistyped(node, scope)
    if is_value(node) and not isinstance(parent, ast.Expr):
        yield from _wrapped(node, scope)


def _replaced(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Changes that replace or drop one part of the expression."""
    source = scope.source
    match node:
        case ast.Constant(bool(value)):
            yield "constant", 1, str(not value)
        case ast.Constant(int(value) | float(value)):
            others = [value + 1, value - 1, 0, 1, 2, -value]
            if isinstance(source.parents[node], ast.BinOp) or isinstance(value, float):
                others += [0.5, 2 * value]
            for number in others:
                if number != value:
                    yield "constant", 1, source.fitted(node, repr(number)) if number < 0 else repr(number)
            is_factor = isinstance(getattr(source.parents[node], "op", None), ast.Mult)
            for name in dict.fromkeys([*scope.numbers(node), *(scope.parameters if is_factor else ())]):
                yield "name", 3, name
        case ast.Name(name) | ast.Attribute(ast.Name("self"), name):
            for other in scope.substitutes(node):
                if other != name:
                    yield "name", 2, other
        case ast.Attribute(value, "T"):
            yield "call dropped", 1, source.operand(value)
        case ast.UnaryOp(_, operand) | ast.List([operand], ast.Load()) if not isinstance(
            operand, ast.Starred
        ):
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
            texts = [f":{stop}", f"{start}:", f"1:{stop}", f"{start}:-1", f"{stop}:{start}"]
            if start.startswith("-") and not stop:  # the last few, for the first few
                texts.append(f":{start[1:]}")
            if start == "1" and stop.endswith("+ 1"):  # counted from 1
                texts.append(f":{stop.removesuffix('+ 1')}")
            for text in texts:
                yield "slice", 2, f"{text}:{stride}" if stride else text


def _reordered(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Changes that swap a sum or a mean with the power or the function next to it."""
    source = scope.source

    def reduced(call: ast.Call, value: str) -> str:
        rest = [source.of(each) for each in (*call.args[1:], *call.keywords)]
        return f"{source.of(call.func)}({', '.join([value, *rest])})"

    match node:
        case ast.BinOp(ast.Call(ast.Attribute(_, "sum" | "mean"), [value, *_]) as call, ast.Pow(), power):
            yield "order", 2, reduced(call, f"{source.operand(value)} ** {source.operand(power)}")
        case ast.Call(ast.Attribute(_, "sum" | "mean"), [ast.Call(function, [value], []), *_]):
            yield "order", 2, f"{source.of(function)}({reduced(node, source.of(value))})"
        case ast.Call(function, [ast.Call(ast.Attribute(_, "sum" | "mean"), [value, *_]) as call], []):
            yield "order", 2, reduced(call, f"{source.of(function)}({source.of(value)})")


def _squares(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Changes that replace a product of a value with itself by the entrywise square of a variable."""
    source = scope.source
    match node:
        case (
            ast.BinOp(left, ast.Mult() | ast.MatMult(), right)
            | ast.Call(ast.Attribute(left, "dot"), [right])
            | ast.Call(ast.Attribute(_, "dot" | "matmul" | "multiply"), [left, right])
        ) if source.of(left).removesuffix(".T") == source.of(right).removesuffix(".T"):
            for name in scope.variables(node):
                if (seen := scope.types.get(name)) and seen.kind == "float" and seen.shape:
                    yield "name", 2, source.fitted(node, f"{name} * {name}")


def _mistyped(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Changes that undo a typo: a misplaced parenthesis, a stray operator or a missing index."""
    source = scope.source
    match node:
        case ast.Call(outer, [ast.Call(inner, [value], [keyword])], []):
            moved = f"{source.of(inner)}({source.of(value)}), {source.of(keyword)}"
            yield "order", 2, f"{source.of(outer)}({moved})"
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, ast.BinOp(right, ast.Pow(), power)):
            whole = f"({source.operand(left)} {SYMBOLS[type(sign)]} {source.operand(right)})"
            yield "order", 2, source.fitted(node, f"{whole} ** {source.operand(power)}")
        case ast.BinOp(left, _, ast.UnaryOp(ast.UAdd(), right)):
            yield "operator", 1, source.fitted(node, f"{source.operand(left)} + {source.operand(right)}")
        case ast.Subscript(value, ast.Slice(ast.Name(index), None, None)):  # `a[i:]` for `a[i, :]`
            yield "index", 2, f"{source.operand(value)}[{index}]"
        case ast.Name(name, ast.Load()) if scope.misshapen and node in scope.types:
            if scope.types[node].shape == (1,):
                yield "index", 2, f"{name}[0]"


def _binary(node: ast.expr, left: ast.expr, symbol: str, right: ast.expr, scope: Scope) -> Iterator[Change]:
    """The changes of `left symbol right`: another operator, the other order, or one side alone."""
    source = scope.source
    first, second = source.operand(left), source.operand(right)
    for other in OPERATORS.get(symbol, ()):
        yield "operator", 1, source.fitted(node, f"{first} {other} {second}")
    if symbol == "*" and second == "2":
        yield "operator", 1, source.fitted(node, f"{first} ** 2")
    if symbol in ("-", "/", "@"):
        yield "order", 2, source.fitted(node, f"{second} {symbol} {first}")
    if not isinstance(node, ast.Compare):
        yield "operand dropped", 1, first
        yield "operand dropped", 1, second


def _call(node: ast.Call, scope: Scope) -> Iterator[Change]:
    """The changes of a call: leave it out, or drop, swap or add arguments."""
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
    if function.endswith(".reshape") and len(node.args) == 2 and scope.types:  # in place of a transpose
        yield "order", 2, f"{call(*reversed(arguments))}.T"
    if function.rpartition(".")[2] in _REDUCTIONS:
        named = {keyword.arg for keyword in node.keywords}
        if not named & {"keepdims", "keepdim"}:
            yield "argument", 1, call(*arguments, "keepdims=True")
        if not named & {"axis", "dim", "keepdims", "keepdim"}:
            for axis in "axis=0", "axis=1", "axis=1, keepdims=True":
                yield "argument", 1, call(*arguments, axis)


def _other_functions(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Changes that call a similar function instead, such as `mean` for `sum`."""
    owner, dot, name = scope.source.of(node).rpartition(".")
    if owner == "math" and scope.misshapen:  # its functions take no arrays
        yield "function", 1, f"{scope.library}.{name}"
    for group in _ALIKE:
        if name in group:
            yield from (("function", 1, f"{owner}{dot}{other}") for other in group)


def _wrapped(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """Changes that apply something to the expression's value: a copy, factor, term, call or index."""
    source, seen = scope.source, scope.types.get(node)
    parent, value = source.parents[node], source.operand(node)
    if isinstance(parent, ast.Attribute) and parent.attr in ("shape", "size", "dtype", "ndim"):
        return
    if isinstance(parent, ast.Subscript) and node is parent.value and not scope.misshapen:
        return  # what is done to every entry can as well be done to those that are picked
    is_whole = isinstance(parent, ast.stmt) or isinstance(source.parents[parent], ast.Return)
    if (
        is_whole
        and isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        and (not seen or seen.shape or not seen.is_numeric)
    ):
        yield "copy", 2, value + (".clone()" if scope.library == "torch" else ".copy()")
    if seen == ValueType("str"):
        yield from (("call added", 3, f"{value}.{method}()") for method in ("lower", "strip"))
    if seen and not seen.is_numeric:
        return
    for name in scope.unused(node) if is_whole else ():
        for operation in f"+ {name}", f"- {name}", f"* {name}", f"/ {name}", f"* ({name} > 0)":
            yield "operand added", 2, source.fitted(node, f"{value} {operation}")
    operator = getattr(parent, "op", None) if isinstance(parent, ast.BinOp) else None
    is_sum = isinstance(operator, ast.Add | ast.Sub)
    is_real = not seen or seen.kind != "int" or is_whole or operator is not None
    # Inside a product or a sum, these would do the same as around it.
    if not is_sum:
        yield from (("term", 3, source.fitted(node, f"{value} {sign} 1")) for sign in "+-")
    if not isinstance(operator, ast.Mult | ast.Div | ast.MatMult) and not isinstance(parent, ast.Attribute):
        yield "factor", 2, source.fitted(node, f"-{value}")
        if is_real:
            yield from (("factor", 2, source.fitted(node, text)) for text in (f"2 * {value}", f"{value} / 2"))
        if is_whole or (is_sum and seen):
            for name in scope.numbers(node):
                yield from (("factor", 3, source.fitted(node, f"{value} {sign} {name}")) for sign in "/*")
    if not seen or seen.kind == "float":
        yield "call added", 3, source.fitted(node, f"{value} ** 2")
        for function in "sqrt", "log", "exp", "abs", "sign":
            yield "call added", 3, f"{scope.library}.{function}({source.of(node)})"
    if seen and seen.kind == "float" and seen.shape:
        yield "call added", 3, source.fitted(node, f"-{scope.library}.log({source.of(node)})")
    if not seen or seen.shape:
        yield from (
            ("call added", 3, f"{scope.library}.{name}({source.of(node)})") for name in ("sum", "mean")
        )
        yield "cut", 3, source.fitted(node, f"1.0 * ({value} > 0)")
        yield "cut", 3, f"{value}.clip(0)"
    if not seen or (len(seen.shape) > 1 and (scope.misshapen or len(set(seen.shape)) == 1)):
        yield "call added", 3, f"{value}.T"
    if not seen or len(seen.shape) == 1:
        yield "call added", 3, f"{value}[:, None]"
    if seen and scope.misshapen and seen.shape and isinstance(node, ast.Name):
        indices = [name for name in scope.variables(node) if scope.types.get(name, seen).kind == "int"]
        yield from (("index", 2, f"{value}[{index}]") for index in indices)
    if seen and scope.misshapen and len(seen.shape) > 1:
        yield from (("call added", 3, f"{value}{suffix}") for suffix in (".ravel()", ".sum(0)", ".sum(1)"))
        yield from (("call added", 3, f"{value}.reshape({name}.shape)") for name in scope.same_size(node))
    if seen and len(seen.shape) > 2:
        yield "call added", 3, f"{value}.reshape({value}.shape[0], -1)"
