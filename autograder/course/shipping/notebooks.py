"""The two notebooks derived from an assignment's own: the student's, and the solved one."""

from __future__ import annotations

import ast
import copy
import json
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.intake.dependencies import Dependencies
from autograder.intake.notebook import Cell
from autograder.intake.roles import BLANK_ANSWER, checking_cells, defining_cells
from autograder.intake.statements import parse
from autograder.intake.syntax import parse_tree
from autograder.outputs.notebook import cell_points, handout_cells, saved_grade_id

Notebook = dict[str, Any]

_IMPORT = "import ", "from "


def shown_cells(assignment: Assignment) -> list[Cell]:
    """The cells of the author's notebook that students get."""
    return [assignment.template.cells[number] for number in handout_cells(assignment)]


def student_notebook(assignment: Assignment) -> Notebook:
    """The assignment's notebook with the rubric's points, for the rubric's array library."""
    notebook = json.loads(assignment.notebook.read_bytes())
    cells = copy.deepcopy(list(handout_cells(assignment).values()))
    _require_cells(assignment)
    return notebook | {"cells": cells, "nbformat_minor": 5}


def _require_cells(assignment: Assignment) -> None:
    """Raise UsageError unless the notebook has just the cells that the gradebook needs."""
    template, where = assignment.template, assignment.notebook
    cells = shown_cells(assignment)
    ids = {cell.nbgrader.get("grade_id"): cell for cell in cells}
    for name in template.functions:
        if name in template.questions:
            place = template.cells[template.questions[name]].place
            raise UsageError(f"{where}, {place}: {name} is a graded name, so give this question another id")
        for id, what, numbers in (
            (f"{name}_code", f"the stub of {name}", defining_cells(cells, name, template.statements)),
            (name, f"`check({name})`", checking_cells(cells, name, template.statements)),
        ):
            if not numbers:
                raise UsageError(
                    f"{where}: no code cell holds {what}. Add one, or run `autograder new {assignment.name}`"
                )
            if not any(cells[number] is ids.get(id) for number in numbers):
                raise UsageError(f"{where}, {cells[numbers[0]].place}: {what} needs a cell of its own")
    wanted = cell_points(assignment)
    for cell in cells:
        id = cell.nbgrader.get("grade_id", "")
        if cell.nbgrader.get("task") or (cell.nbgrader.get("grade") and id not in wanted):
            raise UsageError(
                f"{where}, {cell.place}: it is marked for grading as {id}, which is neither in TASKS nor "
                "a written question. Add it there, or delete the cell"
            )
        if id in wanted and (cell is not ids[id] or not cell.nbgrader.get("grade")):
            raise UsageError(
                f"{where}, {cell.place}: each question needs one cell, which reads {BLANK_ANSWER} (its_id), "
                f"and {id} has {'no graded one' if cell is ids[id] else 'another in ' + ids[id].place}"
            )


def solved_notebook(assignment: Assignment) -> Notebook:
    """The notebook with the solution and the model answers. A shared helper is defined only once."""
    parts = _solution_parts(assignment)
    defined: set[str] = set()
    functions = {}
    for name in sorted(parts, key=lambda name: assignment.template.stubs.get(name, 0)):
        functions[name] = _joined([part for part in parts[name] if part not in defined])
        defined.update(part for part in parts[name] if not part.startswith(_IMPORT))
    return filled_notebook(assignment, functions, model_answers(assignment))


def filled_notebook(
    assignment: Assignment, functions: Mapping[str, str], answers: Mapping[str, str]
) -> Notebook:
    """The student's notebook with these sources in place of stubs, and these written answers."""
    sources = {f"{name}_code": source for name, source in functions.items()} | dict(answers)
    notebook = student_notebook(assignment)
    for cell in notebook["cells"]:
        cell["source"] = sources.get(saved_grade_id(cell), cell["source"])
    return notebook


def solved_functions(assignment: Assignment) -> dict[str, str]:
    """Each graded function or class of the solution, with the imports and helpers that it needs."""
    return {name: _joined(parts) for name, parts in _solution_parts(assignment).items()}


def model_answers(assignment: Assignment) -> dict[str, str]:
    """The model answer to each written question, from the `## id` sections of solutions/NAME.md."""
    file = assignment.reference_file.with_suffix(".md")
    _, *parts = re.split(r"^## +(\S+) *$", file.read_text("utf-8-sig") if file.is_file() else "", flags=re.M)
    answers = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    return {id: answers[id] for id in assignment.rubric.written if id in answers}


def _solution_parts(assignment: Assignment) -> dict[str, list[str]]:
    """For each graded name, the statements of the solution that it needs."""
    graded = assignment.template.functions
    assert assignment.reference  # says what is wrong with a file that cannot be loaded
    found: dict[str, list[str]] = {}
    for file in assignment.reference_file, assignment.solution:
        found |= _parts(
            _methods_apart(file.read_text("utf-8-sig"), assignment.template.owners.values()), graded
        )
    if lacking := [name for name in graded if name not in found]:
        raise UsageError(f"{assignment.reference_file} has no `def` or `class` for {', '.join(lacking)}")
    return {name: found[name] for name in graded}


def _methods_apart(text: str, owners: Collection[str]) -> str:
    """Replace each of these classes by its methods under `@method_of`, as the notebook has them."""
    lines = text.split("\n")
    for node in reversed(parse_tree(text).body):
        if isinstance(node, ast.ClassDef) and node.name in owners:
            methods = [
                f"@method_of({node.name})\n" + textwrap.dedent("\n".join(lines[_span(method)]))
                for method in node.body
                if isinstance(method, ast.FunctionDef)
            ]
            lines[_span(node)] = methods
    return "\n".join(lines)


def _span(node: ast.FunctionDef | ast.ClassDef) -> slice:
    """The lines of a definition, with its decorators."""
    return slice(min(each.lineno for each in [node, *node.decorator_list]) - 1, node.end_lineno)


def _parts(text: str, graded: Sequence[str]) -> dict[str, list[str]]:
    """For each graded name that a module defines, the text of the statements behind it."""
    lines = text.split("\n")
    body = [
        each for each in parse(text) or () if not each.compact.startswith(("from__future__", "if__name__=="))
    ]
    parts = {}
    for name in [name for name in graded if any(name in each.binds for each in body)]:
        # Another graded name has a cell of its own.
        own = [each for each in body if name in each.binds or each.binds.isdisjoint(graded)]
        behind = [own[number] for number in sorted(Dependencies(own).needed_by([name]))]
        spans = dict.fromkeys((each.line - 1, each.line + each.source.count("\n")) for each in behind)
        parts[name] = ["\n".join(lines[start:end]) for start, end in spans]
    return parts


def _joined(parts: Sequence[str]) -> str:
    gaps = ["\n" if part.startswith(_IMPORT) else "\n\n\n" for part in parts]
    return "".join(gap + part for gap, part in zip(gaps, parts, strict=True)).lstrip("\n")
