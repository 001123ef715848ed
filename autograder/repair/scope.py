"""What an edit may draw on inside one function: its expressions, its variables and what they hold."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from autograder.repair.source import Definition, ParsedSource

COUNTER = "_count_iteration"  # a call of this is the search's own, and is never edited

_ANNOTATIONS = "annotation", "returns", "decorator_list", "type_params"
_NEVER_EDITED = ast.JoinedStr, ast.Raise, ast.Assert, ast.Import, ast.ImportFrom, ast.pattern


class ValueType(NamedTuple):
    """What a value was seen to be: its kind is "int", "float", "bool" or the name of another type."""

    kind: str
    shape: tuple[int, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("int", "float", "bool")


class Scope:
    """The editable `nodes` of one function, in order, and the variables available at each.

    A caller that has run the function can set `types`, by expression and by variable, to rule out senseless
    edits. `misshapen` says that it raises or returns a wrong shape, which allows edits that change shapes.
    """

    def __init__(self, source: ParsedSource, name: str, node: Definition, library: str) -> None:
        self.source, self.name, self.node, self.library = source, name, node, library
        self.nodes = [each for statement in node.body for each in _editable(statement)]
        self.parameters = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
        self.types: Mapping[ast.AST | str, ValueType] = {}
        self.parts: Mapping[str, str] = {}  # such as "self.reg" or "config['rate']", each with its variable
        self.misshapen = False
        self.irrelevant: set[ast.AST] = set()  # expressions that no wrong output depends on
        self.verified: set[ast.AST] = set()  # those that a right output depends on
        self._read = {
            each.id for each in self.nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
        }
        self._bound = dict.fromkeys(self.parameters, (0, 0))
        for each in self.nodes:
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                self._bound.setdefault(each.id, self._bound_at(each))
            elif isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self":
                self._bound.setdefault(f"self.{each.attr}", (0, 0))

    def variables(self, node: ast.expr | ast.stmt) -> list[str]:
        """The variables that are assigned above a node, and their attributes and entries that were seen."""
        here = node.lineno, node.col_offset
        names = [name for name, bound in self._bound.items() if bound <= here]
        names += [part for part, owner in self.parts.items() if owner in names and part not in self._bound]
        return [name for name in names if name not in ("self", "_")]

    def unused(self, node: ast.expr) -> list[str]:
        """The variables at a node that the function never reads."""
        return [name for name in self.variables(node) if name.isidentifier() and name not in self._read]

    def substitutes(self, node: ast.expr) -> list[str]:
        """The variables that could stand in an expression's place."""
        seen = self.types.get(node)
        if seen is None:
            return self.variables(node)
        parent = self.source.parents[node]
        any_shape = self.misshapen or (isinstance(parent, ast.Attribute) and parent.attr == "shape")
        any_shape |= isinstance(parent, ast.Call) and self.source.of(parent.func).endswith(("len", "_like"))

        def fits(other: ValueType) -> bool:
            if not (seen.is_numeric and other.is_numeric):
                return self.misshapen or seen.kind == other.kind
            if any_shape:
                return self.misshapen or bool(seen.shape) == bool(other.shape)
            return seen.shape == other.shape and (seen.kind != "int" or other.kind == "int")

        return [name for name in self.variables(node) if name in self.types and fits(self.types[name])]

    def same_size(self, node: ast.expr) -> list[str]:
        """The variables that have as many entries as an expression, in another shape."""
        shape = self.types[node].shape
        shapes = {name: self.types[name].shape for name in self.variables(node) if name in self.types}
        return [
            name for name, other in shapes.items() if other != shape and math.prod(other) == math.prod(shape)
        ]

    def numbers(self, node: ast.expr | ast.stmt) -> list[str]:
        """The numbers that are at hand: the variables that may be one, and the sizes of array arguments."""
        if not self.types:
            return self.variables(node)
        types = {name: seen for name in self.variables(node) if (seen := self.types.get(name))}
        arrays = {name: seen.shape for name, seen in types.items() if name in self.parameters}
        lengths = {size: f"{name}.shape[{axis}]" for name in arrays for axis, size in enumerate(arrays[name])}
        return [
            *(name for name, seen in types.items() if seen in (ValueType("int"), ValueType("float"))),
            *lengths.values(),
        ]

    def _bound_at(self, name: ast.Name) -> tuple[int, int]:
        """The line and column from which an assigned variable has its value."""
        node: ast.AST = name
        while not isinstance(node, ast.stmt):
            node = self.source.parents[node]
        last = node.iter if isinstance(node, ast.For) else node
        return last.end_lineno or 0, last.end_col_offset or 0


def _editable(node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    if isinstance(node, _NEVER_EDITED) or _computes_nothing(node):
        return
    if isinstance(node, ast.expr | ast.stmt):
        yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _ANNOTATIONS:
                yield from _editable(child)


def _computes_nothing(node: ast.AST) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Expr(ast.Call(ast.Name(name))):
            return name in ("print", COUNTER)
    return False
