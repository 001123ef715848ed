"""Finds two slips in a student's function that deserve a hint: a misspelt name, and an unused result."""

from __future__ import annotations

import ast
import difflib
import inspect
import linecache
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType

_MIN_LIKENESS = 0.75
_NO_WORK = "len", "print"


def near_name(error: BaseException) -> str:
    """Guess what was meant by the name or attribute that an exception did not find, or return ""."""
    with suppress(Exception):  # a student's object may do anything when it is looked into
        if isinstance(error, AttributeError) and error.name and error.obj is not None:
            return _closest(error.name, dir(error.obj))
        if type(error) is NameError and error.name:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            name, variables = error.name, frame.f_globals | frame.f_locals
            modules = [key for key, each in variables.items() if isinstance(each, ModuleType)]
            guesses = [
                f"self.{name}" if hasattr(variables.get("self"), name) else "",
                _closest(name, frame.f_locals),
                *(f"{key}.{name}" for key in modules if name in vars(variables[key])),
                _closest(name, variables),
            ]
            return next(filter(None, guesses), "")
    return ""


def _closest(name: str, names: Iterable[str]) -> str:
    public = {each.lower(): each for each in names if each != name and not each.startswith("_")}
    matches = difflib.get_close_matches(name.lower(), public, 1, _MIN_LIKENESS)
    return public[matches[0]] if matches else ""


def dropped_line(function: FunctionType) -> int:
    """Return the number of the last line that computes something which no other line reads, or 0."""
    with suppress(Exception):  # its source may be gone, or no longer be that of the function
        return _dropped_line(function)
    return 0


def _dropped_line(function: FunctionType) -> int:
    """The last line that computes a variable which nothing reads, or 0."""
    file, first = function.__code__.co_filename, function.__code__.co_firstlineno
    lines = inspect.getblock([f"{line.rstrip()}\n" for line in linecache.getlines(file)[first - 1 :]])
    # A method is indented, but its comments and texts need not be.
    tree = ast.parse("".join(["if True:\n" if lines[0][0].isspace() else "\n", *lines]))
    own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
    arguments = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    dropped = []
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) and _is_work(statement.value):
            inside = set(ast.walk(statement))
            read = {name.id for name in names if name not in inside and isinstance(name.ctx, ast.Load)}
            if own.intersection(_written(statement)).isdisjoint(read | arguments):
                dropped.append(first + statement.lineno - 2)
    return max(dropped, default=0)


def _is_work(value: ast.expr) -> bool:
    """Whether an expression computes something, and does more than name a value or a size."""
    if isinstance(value, ast.Call):
        return getattr(value.func, "id", "") not in _NO_WORK
    return any(isinstance(node, ast.Call | ast.BinOp | ast.Compare) for node in ast.walk(value))


def _written(statement: ast.Assign | ast.AugAssign | ast.Expr) -> Iterator[str]:
    """Yield the variables that a statement may change. A bare call may change its object and arguments."""
    match statement:
        case ast.Assign(targets):
            parts = list(targets)
        case ast.AugAssign(target):
            parts = [target]
        case ast.Expr(ast.Call(called, args, keywords)):
            parts = [called, *args, *(each.value for each in keywords)]
        case _:
            parts = []
    while parts:
        match parts.pop():
            case ast.Name(id):
                yield id
            case ast.Subscript(value) | ast.Attribute(value) | ast.Starred(value):
                parts.append(value)
            case ast.Tuple(items) | ast.List(items):
                parts += items
