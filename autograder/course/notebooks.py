"""The two notebooks derived from an assignment's own: the student's, and the solved one."""

from __future__ import annotations

import ast
import copy
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.outputs.notebook import cell_points, handout_cells

Notebook = dict[str, Any]


def student_notebook(assignment: Assignment) -> Notebook:
    """The assignment's notebook with the rubric's points, for the rubric's array library."""
    notebook = json.loads(assignment.notebook.read_bytes())
    cells = copy.deepcopy(list(handout_cells(assignment).values()))
    _require_cells(assignment)
    graded = [cell["metadata"].get("nbgrader", {}) for cell in cells]
    names = sorted(cell.get("grade_id", "") for cell in graded if cell.get("grade") or cell.get("task"))
    if names != (wanted := sorted(cell_points(assignment))):
        raise UsageError(
            f"{assignment.notebook} must have one graded cell for each of {', '.join(wanted)}, "
            f"and has {', '.join(names) or 'none'}"
        )
    return notebook | {"cells": cells, "nbformat_minor": 5}


def _require_cells(assignment: Assignment) -> None:
    cells = {cell.nbgrader.get("grade_id"): cell for cell in assignment.template.cells if cell.kind == "code"}
    for name in (task.function for task in assignment.tasks):
        for id, kind, flag, text in (
            (f"{name}_code", "Autograded answer", "solution", f"def {name}("),
            (name, "Autograder tests", "grade", f"check({name})"),
        ):
            if id not in cells or not cells[id].nbgrader.get(flag) or text not in cells[id].source:
                raise UsageError(
                    f'{assignment.notebook} needs an "{kind}" cell with the id {id}, which holds `{text}`'
                )


def solved_notebook(assignment: Assignment) -> Notebook:
    return filled_notebook(assignment, solved_functions(assignment), model_answers(assignment))


def filled_notebook(
    assignment: Assignment, functions: Mapping[str, str], answers: Mapping[str, str]
) -> Notebook:
    """The student's notebook with these sources in place of stubs, and these written answers."""
    sources = {f"{name}_code": source for name, source in functions.items()} | dict(answers)
    notebook = student_notebook(assignment)
    for cell in notebook["cells"]:
        cell["source"] = sources.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
    return notebook


def solved_functions(assignment: Assignment) -> dict[str, str]:
    """Each graded function of the reference, after the imports and helpers that it needs."""
    graded = [task.function for task in assignment.tasks]
    assert assignment.reference  # says what is wrong with a file that cannot be loaded
    found = _functions(assignment.reference_file, graded) | _functions(assignment.solution, graded)
    return {name: found[name] for name in graded}


def model_answers(assignment: Assignment) -> dict[str, str]:
    file = assignment.reference_file.with_suffix(".md")
    _, *parts = re.split(r"^## +(\S+) *$", file.read_text("utf-8-sig") if file.is_file() else "", flags=re.M)
    answers = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    return {id: answers[id] for id in assignment.rubric.written if id in answers}


def _functions(file: Path, graded: list[str]) -> dict[str, str]:
    text = file.read_text("utf-8-sig")
    body = [node for node in ast.parse(text).body if getattr(node, "module", "") != "__future__"]
    lines = text.split("\n")
    sources = {}
    for name in set(graded).intersection(name for node in body for name in _defined(node)):
        kept: list[ast.stmt] = []
        needed = {name}
        while more := [node for node in body if node not in kept and needed & _defined(node)]:
            kept += more
            # Another graded function has a cell of its own.
            needed |= {n.id for node in more for n in ast.walk(node) if isinstance(n, ast.Name)} - {*graded}
        source = ""
        for node in sorted(kept, key=body.index):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            gap = "\n" if isinstance(node, ast.Import | ast.ImportFrom) else "\n\n\n"
            source += gap + "\n".join(lines[first - 1 : node.end_lineno])
        sources[name] = source.lstrip("\n")
    return sources


def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return set()
