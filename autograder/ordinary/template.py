"""An ordinary assignment's notebooks, as the gradebook has their cells and as students got them."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
        return self.points is not None and self.kind == "code" and not self.solution and not self.task

    @property
    def metadata(self) -> dict[str, Any]:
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
    """One notebook. `handout` has all its cells in order, tracked or not, once `with_handout` read them."""

    name: str
    kernelspec: dict[str, Any]
    slots: dict[str, Slot]
    handout: tuple[Cell, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, notebook: api.Notebook) -> NotebookTemplate:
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
        return f"{self.name}.ipynb"

    @property
    def kernel(self) -> str:
        return self.kernelspec.get("name") or "python3"

    def with_handout(self, *folders: Path) -> NotebookTemplate:
        """With the cells of the first of these folders' copies that has all the tracked ones."""
        for folder in folders:
            with suppress(OSError, Unreadable):
                cells = read_notebook(self.file, (folder / self.file).read_bytes())
                if self.slots.keys() <= set(map(grade_id, cells)):
                    return replace(self, handout=tuple(cells))
        saved = ((slot, {"metadata": {"nbgrader": slot.metadata}}) for slot in self.slots.values())
        return replace(self, handout=tuple(Cell("", slot.kind, slot.source, each) for slot, each in saved))


def grade_id(cell: Cell) -> str:
    id = cell.nbgrader.get("grade_id")
    return id if isinstance(id, str) else ""


def cell_key(notebook: str, cell: str, notebooks: int) -> str:
    """What a cell is called in results. Its id is unique only within its notebook."""
    return cell if notebooks == 1 else f"{notebook}/{cell}"
