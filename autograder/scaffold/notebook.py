"""Writes an assignment's notebook from the outline of its solution, or adds the cells that it lacks."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nbformat import v4

from autograder.intake.notebook import read_notebook, text_of
from autograder.intake.roles import checking_cells, defining_cells
from autograder.intake.template import Template
from autograder.scaffold.outline import NotebookPart, Outline

_PRACTICE = "from autograder.practice import check, check_saved"
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_INTRODUCTION = (
    "Write the code that is marked `TODO`. The `check(...)` cell below it judges it by the rules of the "
    "grade, and says what it finds."
)
_HAND_IN = (
    "## Before you hand in\n\n**Save the notebook**, then run the cell below. It runs the saved file as the "
    "grader will, and names the file to hand in."
)


def new_notebook(name: str, outline: Outline) -> bytes:
    """The file of a new notebook: an introduction, the imports, each stub with its check, and hand-in."""
    title = outline.docstring.partition("\n")[0].removesuffix(".") or name
    imports = "\n".join(dict.fromkeys(statement for _, statement in outline.imports))
    cells = [
        _cell("markdown", f"# {title}\n\n{_INTRODUCTION}"),
        _cell("code", f"{imports}\n\n{_PRACTICE}".strip()),
        *_part_cells(outline.parts),
        _cell("markdown", _HAND_IN),
        _cell("code", "check_saved()"),
    ]
    return _saved(v4.new_notebook(metadata={"kernelspec": _KERNEL}) | {"cells": cells})


def given_names(file: Path, names: Sequence[str]) -> set[str]:
    """Those of these names that the notebook defines in full, for students to use."""
    template = _template(file, names)
    defined = {name for name in names if defining_cells(template.cells, name, template.statements)}
    return defined - template.stubs.keys()


def with_missing_cells(file: Path, outline: Outline, graded: Sequence[str]) -> tuple[bytes, list[str]]:
    """The notebook with the stubs and check cells that it lacks, and the names that they are for."""
    template = _template(file, graded)
    notebook = json.loads(file.read_bytes())
    cells = notebook["cells"]
    inserted: dict[int, list[Any]] = {}  # by the number of the cell that they go above
    parts, added = [], []
    for part in [each for each in outline.parts if each.name in graded]:
        stubs = defining_cells(template.cells, part.name, template.statements)
        checks = checking_cells(template.cells, part.name, template.statements)
        if stubs and not checks:
            inserted.setdefault(stubs[0] + 1, []).insert(0, _cell("code", f"check({part.name})"))
        elif checks and not stubs:
            inserted.setdefault(checks[0], []).append(_cell("code", part.source))
        elif not stubs:
            parts.append(part)
        if not (stubs and checks):
            added.append(part.name)

    if parts:
        bound = {
            name for each in template.statements.values() for statement in each for name in statement.binds
        }
        parts = [part for part in outline.parts if part in parts or not (part.graded or part.name in bound)]
        imports = [text for name, text in outline.imports if name not in bound and "__future__" not in text]
        ends = [n for n, cell in enumerate(cells) if text_of(cell["source"]).strip() == "check_saved()"]
        end = ends[-1] if ends else len(cells)
        if ends and end - 1 not in template.questions.values() and cells[end - 1]["cell_type"] == "markdown":
            end -= 1  # that text is about handing in
        first = [_cell("code", "\n".join(imports))] if imports else []
        inserted.setdefault(end, []).extend([*first, *_part_cells(parts)])
    for number, more in sorted(inserted.items(), reverse=True):
        if notebook.get("nbformat_minor", 0) < 5:  # cells had no ids yet
            for cell in more:
                del cell["id"]
        cells[number:number] = more
    return _saved(notebook), added


def _template(file: Path, names: Sequence[str]) -> Template:
    return Template(file.name, read_notebook(file.name, file.read_bytes()), names)


def _part_cells(parts: Sequence[NotebookPart]) -> list[Any]:
    """A heading, a stub and a check for each graded part. Given parts in a row share one cell."""
    cells: list[Any] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if part.graded:
            cells += [
                _cell("markdown", f"## `{part.name}`"),
                _cell("code", part.source),
                _cell("code", f"check({part.name})"),
            ]
        elif before and not before.graded:
            gap = "\n\n\n" if "\n" in before.source + part.source else "\n"
            cells[-1]["source"] += gap + part.source
        else:
            cells.append(_cell("code", part.source))
    return cells


def _cell(kind: str, source: str) -> Any:
    return (v4.new_code_cell if kind == "code" else v4.new_markdown_cell)(source)


def _saved(notebook: dict[str, Any]) -> bytes:
    """A notebook's file as Jupyter saves it, with a line of the file for each line of a cell."""
    for cell in notebook["cells"]:
        if isinstance(cell["source"], str):
            cell["source"] = cell["source"].splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()
