"""Traces a name back to the statements that gave it its value, in a kernel's history or a saved file."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Sequence

from autograder.intake.dependencies import Dependencies
from autograder.intake.statements import DEFINITIONS, IMPORTS, Statement

_REPLACING = (*DEFINITIONS, *IMPORTS, ast.Assign, ast.AnnAssign)
_BY_TEXT = re.compile(r"\b(?:exec|globals|vars)\(")
_ALIAS = re.compile(r"\w+=\w+")


def trace(statements: Sequence[Statement], name: str) -> tuple[list[int], set[str]]:
    """The numbers of the statements behind a name once all have run, and the names that none of them sets.

    Unlike `Dependencies.needed_by`, this leaves out what a later statement has replaced.
    """
    names, end = Dependencies(statements), len(statements)
    numbers: set[int] = set()
    unset: set[str] = set()
    waiting = [(name, end)]
    seen = set(waiting)
    for wanted, position in waiting:
        # The graded function is passed to many helpers, such as one that times it, and none changes it.
        setters = _setters(wanted, statements, names, passed=wanted != name)
        if not setters and (wanted == "_" or not hasattr(builtins, wanted)):
            unset.add(wanted)
            setters = names.setters("*")
        # With nothing above, it comes from below: cells can be saved out of order.
        for number in reversed([each for each in setters if each < position] or setters):
            statement = statements[number]
            numbers.add(number)
            reads = {
                (read, at) for read in statement.reads for at in _reading_positions(statement, number, end)
            }
            waiting += sorted(reads - seen)
            seen |= reads
            if statement.kind in _REPLACING and wanted in statement.binds:
                break
    return sorted(numbers), unset


def _setters(name: str, statements: Sequence[Statement], names: Dependencies, *, passed: bool) -> list[int]:
    """The statements that may set a name, or change its value under another name or `passed` to a helper."""
    numbers = set(names.setters(name))
    is_data = passed and any(statements[number].kind not in (*DEFINITIONS, *IMPORTS) for number in numbers)
    for number, statement in enumerate(statements):
        if statement.kind in DEFINITIONS:
            continue
        if _BY_TEXT.search(statement.source) and re.search(rf"['\"]{name}\b", statement.source):
            numbers.add(number)
        elif statement.compact.endswith(f"={name}") and _ALIAS.fullmatch(statement.compact):
            (alias,) = statement.binds or {""}
            for later in [each for each in names.setters(alias) if each > number]:
                if alias in statements[later].binds:
                    break
                numbers.add(later)
        elif is_data and statement.kind is ast.Expr and name in statement.reads:
            helper, _, arguments = statement.compact.partition("(")
            is_helper = any(statements[each].kind in DEFINITIONS for each in names.setters(helper))
            if is_helper and name in re.split(r"[,=)]", arguments):
                numbers.add(number)
    return sorted(numbers)


def _reading_positions(statement: Statement, number: int, end: int) -> list[int]:
    """The positions at which a statement reads its names: its own, or `end` for its functions."""
    if statement.kind in DEFINITIONS:
        header = statement.source.partition(":\n")[0]
        is_plain = statement.kind is ast.FunctionDef and "=" not in header and "@" not in header
        return [end] if is_plain else [number, end]
    return [number, end] if "lambda" in statement.source or "def " in statement.source else [number]
