"""Cuts a cell into top-level statements, and says which names each defines and needs."""

from __future__ import annotations

import ast
import math
import re
import symtable
import textwrap
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate

from autograder.errors import Unreadable

IMPORTS = (ast.Import, ast.ImportFrom)

_MAGIC = re.compile(
    r"^([ \t]*+)(?:[\w.]++[ \t]*+=[ \t]*+)?(?:%{1,2}[A-Za-z]|!(?!=)).*$|^(?:\?++[\w.]*+|[\w.]++\?++)[ \t]*+$",
    re.M,
)
_LONG_STRING = re.compile(r"#.*|(\"\"\"|''')(?s:.*?)\1")
_GLOBAL = re.compile(r"^[ \t]++global ([\w, ]+)", re.M)
_TIMED = re.compile(r"^([ \t]*)%time[ \t]+", re.M)
_BLOCK_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINITION = re.compile(r"^def[ \t]+(\w+)", re.M)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
MAX_CACHED_CHARACTERS = 5000
MAX_RUN_ON = 12
MAX_SECONDS = 10

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@dataclass(frozen=True)
class Statement:
    """`line` counts from the top of its cell. `error` says why a function does not parse.

    It is `callable` if what it defines looks like a function, and `complete` unless a next cell could
    continue it.
    """

    line: int
    source: str
    defines: frozenset[str]
    kind: type[ast.stmt] = ast.FunctionDef
    stub: bool = False
    complete: bool = True
    calls: frozenset[str] = frozenset()
    callable: bool = True
    loops: bool = False
    error: str = ""

    @cached_property
    def sets_globals(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", " ".join(_GLOBAL.findall(self.source))))

    @cached_property
    def needs(self) -> frozenset[str]:
        """The global names that it or its functions read."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tables = [symtable.symtable(self.source, "", "exec")]
        except _UNPARSABLE:
            return frozenset()
        for table in tables:
            tables += table.get_children()
        symbols = (symbol for table in tables for symbol in table.get_symbols())
        return (
            frozenset(s.get_name() for s in symbols if s.is_global() and s.is_referenced())
            | self.sets_globals
        )


@contextmanager
def time_limit() -> Iterator[None]:
    """Mending broken code parses it many times over, and that happens in the grader's own process."""
    token = _deadline.set(time.thread_time() + MAX_SECONDS)
    try:
        yield
    finally:
        _deadline.reset(token)


def parse(source: str) -> tuple[Statement, ...] | None:
    """The statements of a cell, or None unless all of it is Python or IPython."""
    if time.thread_time() > _deadline.get():
        raise Unreadable(f"its code takes more than the limit of {MAX_SECONDS} s to read")
    # Most of a class's cells are the handout's own, unchanged.
    return (_parse_cached if len(source) < MAX_CACHED_CHARACTERS else _parse)(source)


def _parse(source: str) -> tuple[Statement, ...] | None:
    for reading in str, _without_magics:
        try:
            text = reading(source)
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
            data = text.encode()
            starts = [0, 0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
            return tuple(_statement(node, data, starts) for node in tree.body)
        except _UNPARSABLE:
            continue
    return None


_parse_cached = lru_cache(maxsize=500)(_parse)


def _without_magics(source: str) -> str:
    """As IPython reads a cell: it may be indented as a whole, and hold magics and shell lines."""
    return _MAGIC.sub(lambda line: f"{line[1] or ''}pass", _TIMED.sub(r"\1", textwrap.dedent(source)))


def salvage(source: str) -> Iterator[Statement]:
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
        statements = parse(block)
        if statements is None and _DEFINITION.search(block):
            # A bracket may run on over lines that look like the start of a block.
            for end in range(first + 2, min(first + MAX_RUN_ON, len(edges))):
                if (statements := parse("\n".join(lines[start : edges[end]]))) is not None:
                    last = end
                    break
            else:
                yield _broken(block, start)
        yield from (replace(found, line=found.line + start) for found in statements or ())
        first = last


def _broken(text: str, start: int) -> Statement:
    problem = f"line {start + 1}: it cannot be parsed"
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(_without_magics(text))
    except SyntaxError as error:
        quote = (error.text or "").strip()[:200]
        problem = f"line {start + (error.lineno or 1)}: {quote}\n{type(error).__name__}: {error.msg}"
    except _UNPARSABLE:
        pass
    return Statement(start + 1, text, frozenset(_DEFINITION.findall(text)), error=problem)


def _statement(node: ast.stmt, data: bytes, starts: list[int]) -> Statement:
    """`starts` has the offset of each line in `data`."""
    decorators = getattr(node, "decorator_list", [])
    first = decorators[0].lineno if decorators else node.lineno
    end = starts[node.end_lineno or first] + (node.end_col_offset or 0)
    source = data[starts[first] + node.col_offset : end].decode()
    if isinstance(node, _FUNCTIONS):
        complete = isinstance(node.body[-1], ast.Return) or isinstance(node, ast.ClassDef)
        return Statement(first, source, frozenset([node.name]), type(node), _is_stub(node), complete)
    inside = list(_outside_functions(node))
    defines = frozenset(name for part in inside for name in _defined(part))
    if (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Call)
        and isinstance(node.value.func, ast.Attribute)
    ):
        defines = frozenset(_root(node.value.func))  # such as OPTIONS.update(...)
    calls = frozenset(p.func.id for p in inside if isinstance(p, ast.Call) and isinstance(p.func, ast.Name))
    loops = any(isinstance(part, ast.For | ast.While) for part in inside)
    function = not isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr) or _makes_function(node.value)
    return Statement(first, source, defines, type(node), calls=calls, callable=function, loops=loops)


def _makes_function(value: ast.expr | None) -> bool:
    """An alias, a lambda, or what `partial` or a bare call such as `make_loss()` returns."""
    if isinstance(value, ast.Call):
        return isinstance(value.func, ast.Name) or getattr(value.func, "attr", "") == "partial"
    return isinstance(value, ast.Name | ast.Attribute | ast.Lambda | ast.Tuple)


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    nodes = [node]
    for part in nodes:
        yield part
        if not isinstance(part, (*_FUNCTIONS, ast.Lambda)):
            nodes += (
                [part.iter, *part.ifs] if isinstance(part, ast.comprehension) else ast.iter_child_nodes(part)
            )


def _defined(node: ast.AST) -> list[str]:
    if isinstance(node, _FUNCTIONS):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    return _root(node) if isinstance(getattr(node, "ctx", None), ast.Store) else []


def _root(node: ast.AST) -> list[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _is_stub(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Its body is empty, or reaches `raise NotImplementedError` before any `return`."""
    for index, step in enumerate(node.body):
        if isinstance(step, ast.Raise) and step.exc and "NotImplemented" in ast.unparse(step.exc):
            return not any(isinstance(part, ast.Return) for s in node.body[:index] for part in ast.walk(s))
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(step, ast.Pass) or (isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant))
        for step in node.body
    )
