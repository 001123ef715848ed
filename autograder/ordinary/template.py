"""An ordinary assignment's notebooks, as the gradebook has their cells and as students got them."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import api, utils

from autograder.errors import Unreadable
from autograder.intake.notebook import Cell, read_notebook


@dataclass(frozen=True)
class Slot:
    """A cell that nbgrader tracks. Its `source` includes hidden tests, and only a graded one has `points`."""

    id: str
    kind: str
    source: str
    checksum: str | None
    locked: bool
    solution: bool
    task: bool
    points: float | None

    @property
    def is_test(self) -> bool:
        """Whether running it decides its points."""
        return self.points is not None and self.kind == "code" and not self.solution and not self.task

    @property
    def metadata(self) -> dict[str, Any]:
        """The cell's `nbgrader` metadata, as `generate_assignment` writes it."""
        grade = self.points is not None and not self.task
        flags = {"grade": grade, "solution": self.solution, "locked": self.locked, "task": self.task}
        points = {} if self.points is None else {"points": self.points}
        checksum = {"checksum": self.checksum} if self.checksum else {}
        return {
            "grade_id": self.id,
            "cell_type": self.kind,
            "schema_version": 3,
            **flags,
            **points,
            **checksum,
        }

    def is_untouched(self, source: str) -> bool:
        """Whether this is the text that was handed out, as nbgrader tells it."""
        cell = {"cell_type": self.kind, "source": source, "metadata": {"nbgrader": self.metadata}}
        return utils.compute_checksum(nbformat.from_dict(cell)) == self.checksum


@dataclass(frozen=True)
class NotebookTemplate:
    """One of an assignment's notebooks.

    `slots` are its tracked cells, by id. `handout` has all its cells in order, once `with_handout` has read
    them.
    """

    name: str
    kernelspec: dict[str, Any]
    slots: dict[str, Slot]
    handout: tuple[Cell, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, notebook: api.Notebook) -> NotebookTemplate:
        """Read a notebook's tracked cells from the gradebook."""
        points = {cell.name: cell.max_score for cell in [*notebook.grade_cells, *notebook.task_cells]}
        solutions = {cell.name for cell in notebook.solution_cells}
        tasks = {cell.name for cell in notebook.task_cells}
        slots = {
            cell.name: Slot(
                id=cell.name,
                kind=cell.cell_type,
                source=cell.source or "",
                checksum=cell.checksum,
                locked=cell.locked,
                solution=cell.name in solutions,
                task=cell.name in tasks,
                points=points.get(cell.name),
            )
            for cell in notebook.source_cells
        }
        return cls(notebook.name, json.loads(notebook.kernelspec or "{}"), slots)

    @property
    def file(self) -> str:
        """The name of its file."""
        return f"{self.name}.ipynb"

    @property
    def kernel(self) -> str:
        """The name of its kernel."""
        return self.kernelspec.get("name") or "python3"

    @cached_property
    def handout_slots(self) -> dict[int, Slot]:
        """The slots, by the numbers of their cells in the handout."""
        ids = enumerate(map(grade_id, self.handout))
        return {number: self.slots[id] for number, id in ids if id in self.slots}

    @cached_property
    def handout_texts(self) -> frozenset[str]:
        """The stripped text of each cell in the handout that has any."""
        return frozenset(cell.source.strip() for cell in self.handout) - {""}

    def is_own(self, cell: Cell) -> bool:
        """Whether a cell's text is the student's: neither blank nor that of a cell in the handout."""
        text = cell.source.strip()
        return bool(text) and text not in self.handout_texts

    def with_handout(self, *folders: Path) -> NotebookTemplate:
        """Read `handout` from the first of these folders whose copy has all the tracked cells.

        Without such a copy, the handout is the tracked cells alone.
        """
        for folder in folders:
            with suppress(OSError, Unreadable):
                cells = read_notebook(self.file, (folder / self.file).read_bytes())
                if self.slots.keys() <= set(map(grade_id, cells)):
                    return replace(self, handout=tuple(cells))
        saved = ((slot, {"metadata": {"nbgrader": slot.metadata}}) for slot in self.slots.values())
        return replace(self, handout=tuple(Cell("", slot.kind, slot.source, each) for slot, each in saved))


def grade_id(cell: Cell) -> str:
    """nbgrader's id of a cell, or "" if it has none."""
    id = cell.nbgrader.get("grade_id")
    return id if isinstance(id, str) else ""


def cell_key(notebook: str, cell: str, notebooks: int) -> str:
    """What a cell is called in results. Its id is unique only within its notebook."""
    return cell if notebooks == 1 else f"{notebook}/{cell}"
