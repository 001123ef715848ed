"""Cuts a cell into top-level statements, and says which names each binds and reads."""

from __future__ import annotations

import ast
import math
import re
import symtable
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate

from autograder.errors import Unreadable
from autograder.intake.syntax import is_ignored, parse_tree, translations, without_spacing

IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LONG_STRING = re.compile(r"#.*|(\"\"\"|''')(?s:.*?)\1")
_GLOBAL = re.compile(r"^[ \t]++global ([\w, ]+)", re.M)
_BLOCK_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINITION = re.compile(r"^(?:def|class)[ \t]+(\w+)", re.M)
_METHOD = re.compile(r"^[ \t]++def[ \t]++(\w+)", re.M)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_MAY_BE_SLOW = (ast.Call, ast.For, ast.While, ast.comprehension)
MAX_CACHED_CHARACTERS = 5000
MAX_RUN_ON = 12
MAX_SECONDS = 10

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@dataclass(frozen=True)
class Statement:
    """A top-level statement, as plain Python without comments."""

    line: int  # from the top of its cell
    source: str
    kind: type[ast.stmt]
    binds: frozenset[str]
    # The names whose contents it changes, as `options["delta"] = 1` and `options.update(...)` do.
    changes: frozenset[str] = frozenset()
    # Whether it calls anything or loops.
    may_be_slow: bool = False
    may_bind_function: bool = True
    # The function that it passes to `check`, if that is all it does.
    checks: str = ""

    # Only for a `def` or a `class`, whose `parameters` are the names of its methods:
    parameters: tuple[str, ...] = ()
    stub: bool = False  # of a class, only the handout can tell: see classes.py
    complete: bool = True  # False if the next cell could continue it
    error: str = ""  # why it does not parse

    # Only for a `class`: the parameters of its `__init__`, the methods that still raise
    # NotImplementedError, and all else in its body.
    constructor: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()
    members: frozenset[str] = frozenset()

    @cached_property
    def compact(self) -> str:
        """Its source without spacing, by which two copies of it are recognised."""
        return without_spacing(self.source)

    @cached_property
    def sets_globals(self) -> frozenset[str]:
        """The names in its `global` statements."""
        if "global " not in self.source:
            return frozenset()
        return frozenset(re.findall(r"\w+", " ".join(_GLOBAL.findall(self.source))))

    @cached_property
    def reads(self) -> frozenset[str]:
        """The global names that it or its functions read."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tables = [symtable.symtable(self.source, "", "exec")]
        except _UNPARSABLE:
            return frozenset()
        names: set[str] = set()
        for table in tables:
            tables += table.get_children()
            if isinstance(table, symtable.Function):  # the same, in a fifth of the time
                names.update(table.get_globals())
            else:
                names.update(s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global())
        if names & {"get_ipython", "eval", "exec", "globals"}:  # these take code or names as text
            names.update(re.findall(r"\w+", self.source))
        if self.source.startswith("@method_of("):  # the methods that it calls have cells of their own
            names.update(re.findall(r"\bself\.(\w+)\(", self.source))
        return self.sets_globals | names


@contextmanager
def time_limit() -> Iterator[None]:
    """Make `parse` raise Unreadable once the block has computed for MAX_SECONDS.

    Mending broken code parses it many times over, and that happens in the grader's own process.
    """
    token = _deadline.set(time.thread_time() + MAX_SECONDS)
    try:
        yield
    finally:
        _deadline.reset(token)


def parse(source: str, *, ipython: bool = True) -> tuple[Statement, ...] | None:
    """The statements of a cell, or None unless all of it is Python or IPython."""
    if time.thread_time() > _deadline.get():
        raise Unreadable(f"its code takes more than the limit of {MAX_SECONDS} s to read")
    return (_parse_cached if len(source) < MAX_CACHED_CHARACTERS else _parse)(source, ipython)


def _parse(source: str, ipython: bool) -> tuple[Statement, ...] | None:
    """The statements of the first translation of this source that parses, if any does."""
    for text in translations(source, ipython=ipython):
        try:
            tree = parse_tree(text)
            data = text.encode()
            starts = [0, 0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
            statements = (_statement(node, data, starts) for node in tree.body if not _is_text(node))
            return tuple(statement for statement in statements if not is_ignored(statement.source))
        except _UNPARSABLE:
            continue
    return None


_parse_cached = lru_cache(maxsize=500)(_parse)


def salvage(source: str, *, ipython: bool = True) -> Iterator[Statement]:
    """What can be used of a cell that does not parse: one bad line should not cost its neighbours."""
    lines = source.split("\n")
    bare = _LONG_STRING.sub(lambda text: "\n " * text[0].count("\n") or "#", source).split("\n")
    starts = [
        n for n, line in enumerate(bare) if _BLOCK_START.match(line) and not bare[n - 1].startswith("@")
    ]
    edges = sorted({0, *starts, len(lines)})
    first = 0
    while first < len(edges) - 1:
        start, last = edges[first], first + 1
        block = "\n".join(lines[start : edges[last]])
        statements = parse(block, ipython=ipython)
        if statements is None and _DEFINITION.search(block):
            # A bracket may run on over lines that look like the start of a block.
            for end in range(first + 2, min(first + MAX_RUN_ON, len(edges))):
                if (statements := parse("\n".join(lines[start : edges[end]]), ipython=ipython)) is not None:
                    last = end
                    break
            else:
                yield _broken(block, start)
        yield from (replace(found, line=found.line + start) for found in statements or ())
        first = last


def _broken(text: str, start: int) -> Statement:
    """A `def` or `class` that does not parse, with its error. It begins after line `start` of its cell."""
    problem = f"line {start + 1}: it cannot be parsed"
    try:
        parse_tree([*translations(text, ipython=True)][-1])
    except SyntaxError as error:
        quote = (error.text or "").strip()[:200]
        problem = f"line {start + (error.lineno or 1)}: {quote}\n{type(error).__name__}: {error.msg}"
    except _UNPARSABLE:
        pass
    names = frozenset(_DEFINITION.findall(text))
    if not re.search(r"^def\b", text, re.M):
        methods = tuple(_METHOD.findall(text))
        return Statement(start + 1, text, ast.ClassDef, names, parameters=methods, error=problem)
    signature = text.partition("(")[2].partition(")")[0]
    parameters = tuple(re.findall(r"(?:^|,)\s*+(\w+)", signature))
    return Statement(start + 1, text, ast.FunctionDef, names, parameters=parameters, error=problem)


def _statement(node: ast.stmt, data: bytes, starts: list[int]) -> Statement:
    """Describe a node of the code in `data`. `starts` has the offset of each line in `data`."""
    decorators = getattr(node, "decorator_list", [])
    first = decorators[0].lineno if decorators else node.lineno
    end = starts[node.end_lineno or first] + (node.end_col_offset or 0)
    source = data[starts[first] + node.col_offset : end].decode()
    if isinstance(node, ast.ClassDef):
        methods = [part for part in node.body if isinstance(part, _FUNCTIONS)]
        unfinished = [method for method in methods if is_unfinished(method)]
        return Statement(
            first,
            source,
            type(node),
            frozenset([node.name]),
            parameters=tuple(method.name for method in methods),
            stub=is_unfinished(node),
            complete=node.body[-1] in methods and isinstance(methods[-1].body[-1], ast.Return),
            constructor=next(
                (_positional_names(each)[1:] for each in methods if each.name == "__init__"), ()
            ),
            unfinished=tuple(method.name for method in unfinished),
            members=frozenset(
                _member_dump(part) for part in node.body if part not in unfinished and not _is_text(part)
            ),
        )
    if isinstance(node, _FUNCTIONS):
        return Statement(
            first,
            source,
            type(node),
            frozenset([node.name]),
            parameters=_positional_names(node),
            stub=_is_stub(node),
            complete=isinstance(node.body[-1], ast.Return),
        )
    parts = list(walk_scope(node))
    return Statement(
        first,
        source,
        type(node),
        binds=frozenset(filter(None, map(_bound_name, parts))),
        changes=frozenset(filter(None, map(_changed_name, parts))),
        may_be_slow=any(isinstance(part, _MAY_BE_SLOW) for part in parts),
        may_bind_function=not _unpacks_result(node),
        checks=_checked_name(node),
    )


def _positional_names(node: ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[str, ...]:
    return tuple(argument.arg for argument in [*node.args.posonlyargs, *node.args.args])


def _is_text(node: ast.stmt) -> bool:
    """Whether it is a bare constant: a docstring, or a Markdown cell as Colab exports it."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _unpacks_result(node: ast.stmt) -> bool:
    """Whether it unpacks one value into several names, as `train, test = split(data)` does."""
    match node:
        case ast.Assign(targets=[ast.Tuple()], value=value):
            return not isinstance(value, ast.Tuple)
    return False


def _checked_name(node: ast.stmt) -> str:
    """The name in a statement `check(name)`, or else ""."""
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id="check"), args=[ast.Name(id=name)])):
            return name
    return ""


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, without the insides of functions and classes, or the targets of comprehensions."""
    nodes = [node]
    for part in nodes:
        yield part
        if isinstance(part, ast.comprehension):
            nodes += [part.iter, *part.ifs]
        elif not isinstance(part, (*DEFINITIONS, ast.Lambda)):
            nodes += ast.iter_child_nodes(part)


def _bound_name(node: ast.AST) -> str:
    if isinstance(node, DEFINITIONS):
        return node.name
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else ""


def _changed_name(node: ast.AST) -> str:
    """The name whose value a node may change, as in `a.sort()`, `a[0] = 1` or `del a`, or else ""."""
    match node:
        case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
            return _root_name(method)
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()) | ast.Name(ctx=ast.Del()):
            return _root_name(node)
    return ""


def _root_name(node: ast.AST) -> str:
    """The `a` of `a.b[c]`, or "" if that is no name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _member_dump(node: ast.stmt) -> str:
    """A statement of a class's body, without its layout or its docstring."""
    if not isinstance(node, _FUNCTIONS):
        return ast.dump(node)
    return " ".join([node.name, *(ast.dump(step) for step in node.body if not _is_text(step))])


def is_unfinished(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Whether its body reaches `raise NotImplementedError` before any `return`."""
    for index, step in enumerate(node.body):
        if isinstance(step, ast.Raise) and step.exc and "NotImplemented" in ast.unparse(step.exc):
            return not any(isinstance(part, ast.Return) for s in node.body[:index] for part in ast.walk(s))
    return False


def _is_stub(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether a function is unfinished, or has no code at all."""
    is_empty = all(isinstance(step, ast.Pass) or _is_text(step) for step in node.body)
    return is_unfinished(node) or (isinstance(node, ast.FunctionDef) and is_empty)
