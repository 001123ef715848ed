"""Works out the nbgrader metadata of an author's notebook from what its cells hold.

Metadata that agrees with a cell stays as it is. Any other, as on a cell that was copied, gives way.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from autograder.intake.notebook import Cell
from autograder.intake.statements import DEFINITIONS, Statement

BLANK_ANSWER = "YOUR ANSWER HERE"  # as in nbgrader

_QUESTION = re.compile(rf"{BLANK_ANSWER}\s*\(\s*([A-Za-z0-9_-]+)\s*\)")
_PLAIN = {"grade": False, "locked": False, "schema_version": 3, "solution": False, "task": False}
_STUB = {"solution": True}
_CHECK = {"grade": True, "locked": True, "points": 0}
_ANSWER = {"grade": True, "solution": True, "points": 0}

Statements = Mapping[str, Sequence[Statement]]  # by the source of their cell


def with_roles(cells: Sequence[Cell], functions: Sequence[str], statements: Statements) -> list[Cell]:
    """The cells, with metadata on each stub, check and written answer. `release` reports any that lack."""
    roles: dict[int, Cell] = {}
    for name in functions:
        for id, flag, flags, numbers in (
            (f"{name}_code", "solution", _STUB, defining_cells(cells, name, statements)),
            (name, "grade", _CHECK, checking_cells(cells, name, statements)),
        ):
            marked = [n for n in numbers if _id(cells[n]) == id and cells[n].nbgrader.get(flag)]
            if marked:
                roles.setdefault(marked[0], cells[marked[0]])
            elif numbers:
                roles.setdefault(numbers[0], _with_role(cells[numbers[0]], id, flags))
    for number, cell in enumerate(cells):
        if cell.kind == "markdown" and (question := _QUESTION.fullmatch(cell.source.strip())):
            blank = replace(cell, source=BLANK_ANSWER, saved=cell.saved | {"source": BLANK_ANSWER})
            roles[number] = _with_role(blank, question[1], _ANSWER)

    taken = set(map(_id, roles.values()))
    for number, cell in enumerate(cells):
        if number not in roles:
            roles[number] = _with_metadata(cell, None) if _id(cell) and _id(cell) in taken else cell
            taken.add(_id(cell))
    return [roles[number] for number in range(len(cells))]


def defining_cells(cells: Sequence[Cell], name: str, statements: Statements) -> list[int]:
    """The numbers of the cells with a `def` or `class` of this name."""
    return [
        number
        for number, cell in enumerate(cells)
        if any(each.kind in DEFINITIONS and name in each.binds for each in statements[cell.source])
    ]


def checking_cells(cells: Sequence[Cell], name: str, statements: Statements) -> list[int]:
    """The numbers of the cells that check this name."""
    return [
        number
        for number, cell in enumerate(cells)
        if any(each.checks == name for each in statements[cell.source])
        or (cell.kind == "code" and _id(cell) == name and f"check({name})" in cell.source)
    ]


def _id(cell: Cell) -> str:
    return str(cell.nbgrader.get("grade_id", ""))


def _with_role(cell: Cell, id: str, flags: Mapping[str, Any]) -> Cell:
    return _with_metadata(cell, {**_PLAIN, "grade_id": id, **flags})


def _with_metadata(cell: Cell, nbgrader: dict[str, Any] | None) -> Cell:
    """The cell with this nbgrader metadata in place of its own, or with none."""
    metadata = dict(cell.saved.get("metadata", {}))
    if metadata.pop("nbgrader", None):  # these were the locks of the cell that it was copied from
        metadata = {key: value for key, value in metadata.items() if key not in ("editable", "deletable")}
    if nbgrader:
        metadata["nbgrader"] = nbgrader
    return replace(cell, saved=cell.saved | {"metadata": metadata})
