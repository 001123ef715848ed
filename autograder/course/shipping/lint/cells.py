"""Finds errors in the notebook's stubs, check cells and questions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from autograder.course.shipping.notebooks import shown_cells, solved_functions
from autograder.grading.assignment import Assignment
from autograder.intake.notebook import Cell, read_notebook
from autograder.intake.roles import BLANK_ANSWER, checking_cells, defining_cells
from autograder.intake.statements import DEFINITIONS
from autograder.intake.syntax import parse_tree

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def cell_errors(assignment: Assignment) -> Iterator[str]:
    """Answers that would never be marked, cells out of order, and stubs that differ from the solution."""
    where, template, cells = assignment.notebook, assignment.template, shown_cells(assignment)
    for cell in cells:
        if re.search(rf"^\W*{BLANK_ANSWER}", cell.source, re.M) and not cell.nbgrader.get("solution"):
            yield (
                f"{where}, {cell.place}: this answer would never be marked. Give it a Markdown cell of its "
                f"own that reads {BLANK_ANSWER} (its_id), and its points under [written] in the rubric"
            )
        for statement in template.statements[cell.source]:
            if statement.checks and statement.checks not in template.functions:
                yield f"{where}, {cell.place}: it checks {statement.checks}, which has no Task in TASKS"
    solved = solved_functions(assignment)
    for name in template.functions:
        yield from (f"{where}, {error}" for error in _order_errors(name, cells, assignment))
        for number in defining_cells(cells, name, template.statements)[:1]:
            place = f"{where}, {cells[number].place}"
            stub = next(each for each in template.statements[cells[number].source] if name in each.binds)
            if stub.error:
                yield f"{place}, {stub.error}"
                continue
            for line, error in _differences(_definition(stub.source, name), _definition(solved[name], name)):
                yield f"{place}, line {stub.line + line - 1}: {error}"


def _order_errors(name: str, cells: Sequence[Cell], assignment: Assignment) -> Iterator[str]:
    """What is wrong with the number and the order of a function's stubs and check cells."""
    statements = assignment.template.statements
    stubs, checks = defining_cells(cells, name, statements), checking_cells(cells, name, statements)
    for number in stubs[1:]:
        yield f"{cells[number].place}: {name} already has a stub, in {cells[stubs[0]].place}. Delete one"
    if not stubs or not checks:
        return  # the student's notebook cannot be made, which says so
    first = cells[checks[0]]
    if not _is_marked_once(name, assignment):
        for number in checks[1:]:
            yield f"{cells[number].place}: `check({name})` is already in {first.place}. Delete one"
    if checks[-1] < stubs[0]:
        yield f"{first.place}: `check({name})` must come below the stub, in {cells[stubs[0]].place}"
    above = [each for cell in cells[: checks[0] + 1] for each in statements[cell.source]]
    if not any(each.binds & {"check", "*"} for each in above):
        yield f"{first.place}: no cell above it has `from autograder.practice import check`"


def _is_marked_once(name: str, assignment: Assignment) -> bool:
    """Whether the author has said by metadata which check cell counts, and so may repeat it elsewhere."""
    cells = read_notebook(assignment.notebook.name, assignment.notebook.read_bytes())
    return sum(cell.nbgrader.get("grade_id") == name for cell in cells) == 1


def _definition(source: str, name: str) -> ast.stmt | None:
    found = [node for node in parse_tree(source).body if isinstance(node, DEFINITIONS) and node.name == name]
    return found[-1] if found else None


def _differences(stub: ast.stmt | None, right: ast.stmt | None) -> Iterator[tuple[int, str]]:
    """How a stub is called otherwise than the solution, each with its line in the stub."""
    if isinstance(stub, _Function) and isinstance(right, _Function):
        if not _same_parameters(stub.args, right.args):
            ours, theirs = (f"{each.name}({_parameters(each.args)})" for each in (stub, right))
            yield stub.lineno, f"the stub is {ours}, but the solution is {theirs}"
    elif isinstance(stub, ast.ClassDef) and isinstance(right, ast.ClassDef):
        ours_by_name, theirs_by_name = _methods(stub), _methods(right)
        for name, method in theirs_by_name.items():
            if name in ours_by_name:
                yield from _differences(ours_by_name[name], method)
        for name, method in ours_by_name.items():
            if name not in theirs_by_name and not name.startswith("_") and not _inherits(right):
                yield method.lineno, f"the stub has a method {name}, which the solution's {right.name} lacks"
    elif isinstance(stub, DEFINITIONS) and isinstance(right, DEFINITIONS):
        kind = "class" if isinstance(right, ast.ClassDef) else "function"
        yield stub.lineno, f"{right.name} is a {kind} in the solution, but its stub is not"


def _inherits(node: ast.ClassDef) -> bool:
    return any(ast.unparse(base) != "object" for base in node.bases)


def _methods(node: ast.ClassDef) -> dict[str, _Function]:
    """A class's methods by name. Of a property it has the getter."""
    return {part.name: part for part in reversed(node.body) if isinstance(part, _Function)}


def _defaults(args: ast.arguments) -> dict[str, ast.expr | None]:
    """The parameters that callers see, in order, each with its default."""
    positional = [*args.posonlyargs, *args.args]
    values = [*[None] * (len(positional) - len(args.defaults)), *args.defaults]
    found = {arg.arg: value for arg, value in zip(positional, values, strict=True)}
    if args.vararg or args.kwonlyargs:
        found[f"*{args.vararg.arg}" if args.vararg else "*"] = None
    found |= {arg.arg: value for arg, value in zip(args.kwonlyargs, args.kw_defaults, strict=True)}
    if args.kwarg:
        found[f"**{args.kwarg.arg}"] = None
    found = {name: value for name, value in found.items() if not (name.startswith("_") and value)}
    return {name: value for name, value in found.items() if name != "*" or list(found)[-1] != "*"}


def _same_parameters(stub: ast.arguments, right: ast.arguments) -> bool:
    """Whether two functions are called alike.

    Defaults are compared where both are literals, since a name in the solution may be private.
    """
    ours, theirs = _defaults(stub), _defaults(right)
    if list(ours) != list(theirs):
        return False
    for one, other in zip(ours.values(), theirs.values(), strict=True):
        if one is None or other is None:
            if one is not other:
                return False
            continue
        with suppress(ValueError):
            if ast.literal_eval(one) != ast.literal_eval(other):
                return False
    return True


def _parameters(args: ast.arguments) -> str:
    pairs = _defaults(args).items()
    return ", ".join(f"{name}={ast.unparse(value)}" if value else name for name, value in pairs)
