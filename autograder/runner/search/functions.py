"""Finds the student's functions that a case runs, and replaces their code in place."""

from __future__ import annotations

import ast
import gc
import inspect
import linecache
import re
import sys
import textwrap
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from autograder.repair.edits import Edit
from autograder.repair.listing import CHOICE, Listing
from autograder.repair.scope import COUNTER, Scope, ValueType
from autograder.repair.source import Definition, is_value
from autograder.runner.child.calling import PlaceOf
from autograder.runner.search.state import encloses_setting

# Only Linux limits the child's memory. Elsewhere a loop that doubles a list has to be stopped here.
HAS_MEMORY_LIMIT = sys.platform == "linux"
MAX_BYTES = 100 << 20
MAX_FUNCTIONS = 12
MAX_STATEMENTS = 200  # in one function
MAX_ENTRIES = 12  # of a dict whose entries count as variables

_LAMBDA = "<lambda>"
_NONE = ValueType("NoneType")
_NOTE, _LIBRARY = "_note_value", "_array_library"


class BudgetExceeded(SystemExit):
    """Ends code that has run too long. As a SystemExit, it passes any `except Exception`."""


class IterationBudget:
    """Limits the loop iterations and function calls of a run, so that no clock decides what hangs."""

    def __init__(self) -> None:
        self.left = 0

    def run(self, call: Callable[[], Any], iterations: int) -> Any:
        """Make a call that may take so many iterations."""
        self.left = iterations
        if HAS_MEMORY_LIMIT:
            return call()
        tracemalloc.start()
        try:
            return call()
        finally:
            tracemalloc.stop()

    def take(self) -> None:
        self.left -= 1
        if self.left < 0 or (not HAS_MEMORY_LIMIT and tracemalloc.get_traced_memory()[0] > MAX_BYTES):
            raise BudgetExceeded


class Tracer:
    """Finds the student's code that some calls run, and counts their lines, within a limit."""

    def __init__(self, place: PlaceOf, max_lines: int) -> None:
        self._place, self._max_lines = place, max_lines
        self._is_own: dict[str, bool] = {}
        self.codes: dict[CodeType, None] = {}
        self.reached: set[tuple[str, int]] = set()  # the files and lines, inside functions
        self.own_lines = self.library_calls = 0

    def run(self, call: Callable[[], Any]) -> Any:
        self.own_lines = self.library_calls = 0
        sys.settrace(self._enter)
        try:
            return call()
        finally:
            sys.settrace(None)

    def _enter(self, frame: FrameType, event: str, arg: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self._is_own:
            self._is_own[file] = self._place(file) is not None
        if not self._is_own[file]:
            self.library_calls += 1
            return None
        self.codes[frame.f_code] = None
        return self._count

    def _count(self, frame: FrameType, event: str, arg: object) -> Any:
        self.own_lines += 1
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            self.reached.add((frame.f_code.co_filename, frame.f_lineno))
        if self.own_lines > self._max_lines:
            raise BudgetExceeded
        return self._count


class EditableFunction:
    """A student's `def` or lambda whose code can be replaced. `listing` is `original` with its patches."""

    def __init__(
        self, code: CodeType, objects: list[FunctionType], arrays: str, iterations: IterationBudget
    ) -> None:
        self.file, self._code, self.objects = code.co_filename, code, objects
        self.name = code.co_qualname
        self.namespace = objects[0].__globals__
        lines = [line.rstrip("\r\n") + "\n" for line in linecache.getlines(self.file)]
        read = _lambda if code.co_name == _LAMBDA else _definition
        self.original = self.listing = Listing.of(read(code, lines), lines)
        library = sys.modules[arrays]
        self.library = next((name for name, value in self.namespace.items() if value is library), _LIBRARY)
        self.namespace |= {self.library: library, COUNTER: iterations.take, CHOICE: 0}
        self.variables: dict[str, Any] = {}  # as they were when `observe` last saw it return
        self.restore()

    def install(self, text: str) -> None:
        """Compile another text of the function, in the same class and closure, and make it the code."""
        owners = self._code.co_qualname.split(".")[:-1]
        if owners:
            free = ", ".join(name for name in self._code.co_freevars if name != "__class__")
            if free:  # its closure has to stay the same, even if an edit drops the last use of a variable
                text = text.replace("\n", f"\n    nonlocal {free}\n", 1)
            owner = owners[-1] if owners[-1].isidentifier() else "_"
            text = f"def _({free}):\n class _{owner}:\n{textwrap.indent(text, '  ')}"
        code = compile(text, self.file, "exec", dont_inherit=True)
        for _ in range(3 if owners else 1):
            code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
        for function in self.objects:
            function.__code__ = code

    def try_install(self, text: str) -> bool:
        """Install a text if it compiles, and return whether it did."""
        try:
            self.install(text)
        except (SyntaxError, ValueError):
            return False
        return True

    def restore(self) -> None:
        self.install(self.listing.text)

    def observe(self, run: Callable[[], Any]) -> tuple[Scope, set[int]]:
        """Call `run`, and return the function's scope, with its values' types, and the lines reached.

        The code stays instrumented until `restore`, so that `perturb` can be used.
        """
        source = self.listing.source
        name, node = next(source.functions())
        scope = Scope(source, name, node, self.library)
        types: dict[ast.AST | str, ValueType] = {}
        reached: set[int] = set()

        def note(number: int, value: Any = None) -> Any:
            each = scope.nodes[number]
            if isinstance(each, ast.expr):
                if each not in types:
                    types[each] = _value_type(value)
            elif each.lineno not in reached or isinstance(each, ast.Return):
                reached.add(each.lineno)
                self.variables = _variables(sys._getframe(1))
                unknown = [name for name in self.variables if types.get(name, _NONE) == _NONE]
                types.update({name: _value_type(self.variables[name]) for name in unknown})
            return value

        self.namespace[_NOTE] = note
        self.install(instrumented(scope))
        run()
        types |= {
            each: types[each.id]
            for each in scope.nodes
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) and each.id in types
        }
        scope.types = types
        owners = {name: re.split(r"[.[]", name)[0] for name in types if isinstance(name, str)}
        scope.parts = {
            name: owner for name, owner in owners.items() if owner != name and owner in scope.parameters
        }
        return scope, reached

    def perturb(self, number: int, change: Callable[[Any], Any]) -> None:
        """Pass the value of the scope's node `number` through `change`, from `observe` until `restore`."""
        self.namespace[_NOTE] = lambda noted, value=None: change(value) if noted == number else value


FunctionEdit = tuple[EditableFunction, Edit]


def find_functions(
    codes: Iterable[CodeType], arrays: str, iterations: IterationBudget
) -> list[EditableFunction]:
    """The functions and lambdas that have these codes. One inside another is edited as a part of that.

    There are none unless all can be edited, since the others would be blamed for a fault in that one.
    """
    called = [code for code in codes if code.co_flags & inspect.CO_OPTIMIZED]
    inner = {id(each) for code in called for each in code.co_consts if isinstance(each, CodeType)}
    named = [code for code in called if code.co_name.isidentifier() or code.co_name == _LAMBDA]
    outer = [code for code in named if id(code) not in inner]
    if len(outer) > MAX_FUNCTIONS:
        return []
    holders = [each for each in gc.get_referrers(*outer) if isinstance(each, FunctionType)]
    if any(map(encloses_setting, holders)):
        return []
    try:
        return [
            EditableFunction(code, [each for each in holders if each.__code__ is code], arrays, iterations)
            for code in outer
        ]
    except (SyntaxError, ValueError, IndexError):  # its text is gone, or too long
        return []


def _lambda(code: CodeType, lines: Sequence[str]) -> Definition:
    """A lambda as the `def` that does the same, with its file's line numbers."""
    nodes = [node for node in ast.walk(ast.parse("".join(lines))) if isinstance(node, ast.Lambda)]
    nodes = [node for node in nodes if node.lineno == code.co_firstlineno]
    if len(nodes) > 1:
        starts = {(line, column) for line, _, column, _ in code.co_positions()}
        nodes = [node for node in nodes if (node.body.lineno, node.body.col_offset) in starts]
    (node,) = nodes
    definition: Any = ast.parse("def _(): pass").body[0]
    definition.args, definition.body = node.args, [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(definition, node)


def _definition(code: CodeType, lines: Sequence[str]) -> Definition:
    """The syntax tree of a function, with its file's line numbers."""
    block = "".join(inspect.getblock([*lines[code.co_firstlineno - 1 :]]))
    is_indented = block[0].isspace()
    node: Any = ast.parse("if True:\n" + block if is_indented else block).body[0]
    node = node.body[0] if is_indented else node
    if not isinstance(node, Definition) or node.name != code.co_name:
        raise ValueError("the text is not this function's")
    if sum(isinstance(each, ast.stmt) for each in ast.walk(node)) > MAX_STATEMENTS:
        raise ValueError("the function is too long")
    return ast.increment_lineno(node, code.co_firstlineno - 1 - is_indented)


def instrumented(scope: Scope) -> str:
    """The function's text with a call of _NOTE around each value, and before each statement."""
    source, insertions = scope.source, []
    for number, node in enumerate(scope.nodes):
        start, end = source.span(node)
        parent = source.parents[node]
        if getattr(node, "decorator_list", None):  # nothing may stand between a decorator and its `def`
            continue
        if isinstance(node, ast.stmt):
            indent = source.indentation(node)
            if indent is not None and not source.text.startswith("elif", start):
                insertions.append((start, number, f"{_NOTE}({number})\n{indent}"))
            elif not hasattr(node, "body"):
                insertions.append((start, number, f"{_NOTE}({number}); "))
        elif is_value(node) and not (isinstance(parent, ast.Call) and node is parent.func):
            insertions += [(start, number, f"{_NOTE}({number}, ("), (end, -number, "))")]
    text, done = [], 0
    for offset, _, inserted in sorted(insertions):
        text += [source.text[done:offset], inserted]
        done = offset
    return "".join(text) + source.text[done:]


def _variables(frame: FrameType) -> dict[str, Any]:
    """A call's variables, its object's attributes, and the entries of the small dicts among them."""
    variables = dict(frame.f_locals)
    attributes = getattr(variables.get("self"), "__dict__", {})
    variables |= {f"self.{name}": value for name, value in attributes.items()}
    return variables | {
        f"{name}[{key!r}]": value
        for name, table in variables.items()
        if type(table) is dict and len(table) <= MAX_ENTRIES
        for key, value in table.items()
        if isinstance(key, str)
    }


def _value_type(value: Any) -> ValueType:
    """The kind and shape of a number, an array, a tensor or a column; of anything else, only its type."""
    has_entries = hasattr(type(value), "shape") and hasattr(type(value), "dtype")
    kind = str(value.dtype) if has_entries else type(value).__name__
    for numeric in "int", "float", "bool":
        if numeric == kind or (has_entries and numeric in kind.lower()):
            return ValueType(numeric, tuple(np.shape(value)))
    return ValueType(type(value).__name__)
