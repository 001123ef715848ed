"""Gives a student's notebook each tracked cell once, with its type, its metadata and its hidden tests."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

import nbformat

from autograder.intake.notebook import Cell, without_whitespace
from autograder.ordinary.template import NotebookTemplate, Slot, grade_id

DELETED = "This answer's cell was deleted. The answer may be elsewhere in the notebook."
BELOW = "(The answer may be in the cell below.)"
MIN_LIKENESS = 0.8
_COMPARED_CHARACTERS = 500
_CELL_ID = re.compile("[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True)
class _Placed:
    """A cell, with the number of the handout's cell that it stands for, if any."""

    cell: Cell
    number: int | None = None


def recognise(cells: Sequence[Cell], template: NotebookTemplate) -> dict[int, list[int]]:
    """For each of the handout's cells that the notebook still has, the positions of its copies.

    A cell is known by nbgrader's id, else by its text where no other has that, and else by Jupyter's id.
    """
    by_id = {slot.id: number for number, slot in template.handout_slots.items()}
    by_cell_id, by_source = {}, defaultdict(list)
    for number, cell in enumerate(template.handout):
        if isinstance(cell.saved.get("id"), str):
            by_cell_id[cell.saved["id"]] = number
        if text := cell.source.strip():
            by_source[text].append(number)
    found: dict[int, list[int]] = defaultdict(list)
    for position, cell in enumerate(cells):
        if grade_id(cell) in by_id:
            found[by_id[grade_id(cell)]].append(position)
    taken = {position for positions in found.values() for position in positions}
    same_text = [by_source.get(cell.source.strip(), []) for cell in cells]
    same_id = [[by_cell_id[id] for id in cell.ids[-1:] if id in by_cell_id] for cell in cells]
    for position, numbers in [*enumerate(same_text), *enumerate(same_id)]:
        if len(numbers) == 1 and numbers[0] not in found and position not in taken:
            found[numbers[0]].append(position)
            taken.add(position)
    return dict(found)


def repair(
    cells: Sequence[Cell], template: NotebookTemplate, *, overwrite: bool = True
) -> tuple[Any, list[str]]:
    """The notebook to run, and a note on each repair. With `overwrite`, locked cells get their own text."""
    repairer = _Repairer(cells, template)
    saved = [repairer.to_saved(each, overwrite) for each in repairer.placed]
    for cell, id in zip(saved, _unique_ids([each.cell for each in repairer.placed]), strict=True):
        cell["id"] = id
    metadata = {"kernelspec": template.kernelspec} if template.kernelspec else {}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": saved}
    return nbformat.from_dict(notebook), repairer.notes


def _unique_ids(cells: Sequence[Cell]) -> list[str]:
    """The cells' own ids, with new ones for those that are missing, malformed or repeated."""
    own = [str(cell.saved.get("id", "")) for cell in cells]
    taken = set(own)
    spare = (id for number in itertools.count(1) if (id := f"cell-{number}") not in taken)
    ids: dict[str, None] = {}
    for id in own:
        ids[id if _CELL_ID.fullmatch(id) and id not in ids else next(spare)] = None
    return list(ids)


class _Repairer:
    """Matches a student's cells to the handout's. `placed` are the cells to run, and `notes` the repairs."""

    def __init__(self, cells: Sequence[Cell], template: NotebookTemplate) -> None:
        self._template, self._handout, self._slots = template, template.handout, template.handout_slots
        self.notes: list[str] = []
        placed: list[_Placed | None] = [_Placed(cell) for cell in cells]
        for number, positions in recognise(cells, template).items():
            self._choose_copy(placed, number, positions)
        self.placed = list(filter(None, placed))
        for number in self._missing():
            if self._slots[number].solution:
                self._find_answer(number)
        for number in self._missing():
            self._restore(number)
        for position in reversed(range(len(self.placed))):
            self._take_typed_text(position)
        for position in reversed(range(len(self.placed))):
            self._flag_answer_below(position)
        self._note_changes()

    def _slot(self, placed: _Placed) -> Slot | None:
        return None if placed.number is None else self._slots.get(placed.number)

    def _note_changes(self) -> None:
        """Note the tracked cells whose metadata, type or locked text `to_saved` will put back."""
        tracked = [(each.cell, slot) for each in self.placed if (slot := self._slot(each))]
        if lost := [slot.id for cell, slot in tracked if cell.place and grade_id(cell) != slot.id]:
            self.notes.append(f"These cells had lost their metadata, and got it back: {', '.join(lost)}.")
        if retyped := [slot.id for cell, slot in tracked if cell.kind != slot.kind]:
            self.notes.append(f"These cells had another type, and got theirs back: {', '.join(retyped)}.")
        given = {without_whitespace(cell.source) for cell in self._handout}
        locked = [(without_whitespace(cell.source), slot) for cell, slot in tracked if slot.locked]
        if edited := [
            slot.id for text, slot in locked if text not in given and text != without_whitespace(slot.source)
        ]:
            self.notes.append(f"Changes to these locked cells do not count: {', '.join(edited)}.")

    def to_saved(self, placed: _Placed, overwrite: bool) -> dict[str, Any]:
        """A cell as the notebook format has it, without outputs."""
        cell, slot = placed.cell, self._slot(placed)
        kind = cell.kind if cell.kind in ("code", "markdown") else "raw"
        if slot:
            kind = slot.kind
        # A tag can keep a cell from running, so those of a tracked cell are the instructor's.
        owner = self._handout[placed.number] if slot and placed.number is not None else cell
        saved: dict[str, Any] = {"cell_type": kind, "source": cell.source, "metadata": _tags(owner)}
        if slot:
            saved["metadata"] = {**owner.saved.get("metadata", {}), "nbgrader": slot.metadata}
            if slot.locked and overwrite:
                saved["source"] = slot.source
        if kind == "code":
            return saved | {"outputs": [], "execution_count": None}
        if attachments := _attachments(cell):
            saved["attachments"] = attachments
        return saved

    def _choose_copy(self, placed: list[_Placed | None], number: int, positions: list[int]) -> None:
        """Let one of a cell's copies stand for it. Those that add nothing go, and the others still run."""
        cells = {position: each.cell for position in positions if (each := placed[position])}
        slot, chosen = self._slots.get(number), positions[-1]
        if slot and len(positions) > 1:
            self.notes.append(f"The cell {slot.id} was there {len(positions)} times.")
            given = self._handout[number].source.strip(), slot.source.strip(), ""
            own = [position for position, cell in cells.items() if cell.source.strip() not in given]
            unchanged = [position for position in positions if position not in own]
            chosen = ((own or unchanged) if slot.solution else (unchanged or own))[-1]
            if slot.solution and slot.kind == "markdown" and own:  # the marker sees every part
                text = "\n\n".join(dict.fromkeys(cells[position].source for position in own))
                attached = {name: each for at in own for name, each in _attachments(cells[at]).items()}
                saved = cells[chosen].saved | {"attachments": attached}
                cells[chosen], unchanged = replace(cells[chosen], source=text, saved=saved), positions
            for position in unchanged:
                placed[position] = None
        placed[chosen] = _Placed(cells[chosen], number)

    def _missing(self) -> list[int]:
        """The numbers of the tracked cells that no cell stands for yet."""
        return sorted(self._slots.keys() - {each.number for each in self.placed})

    def _gap(self, number: int) -> range:
        """The positions between the nearest cells before and after one of the handout's."""
        at = {each.number: position for position, each in enumerate(self.placed) if each.number is not None}
        before, after = [each for each in at if each < number], [each for each in at if each > number]
        start = at[max(before)] + 1 if before else 0
        return range(start, max(start, at[min(after)] if after else len(self.placed)))

    def _find_answer(self, number: int) -> None:
        """Let a student's own cell in the place of a missing answer stand for it: the best by `_fit`."""
        slot, gap = self._slots[number], self._gap(number)
        own = [at for at in gap if self.placed[at].number is None and self.placed[at].cell.source.strip()]
        own = [at for at in own if self.placed[at].cell.kind == slot.kind]
        present = {each.number for each in self.placed}
        later = 0  # answers that directly follow, and need a cell too
        while (other := self._slots.get(number + later + 1)) and number + later + 1 not in present:
            if not other.solution or other.kind != slot.kind:
                break
            later += 1
        if own := own[: len(own) - later] or own[:1]:
            position = max(own, key=lambda at: _fit(slot, self.placed[at].cell))
            self.placed[position] = replace(self.placed[position], number=number)

    def _take_typed_text(self, position: int) -> None:
        """Move what was typed into a task, or into the question above an answer, to where markers look."""
        placed, number = self.placed[position], self.placed[position].number
        if number is None or not (slot := self._slots.get(number)) or slot.points is None:
            return
        if slot.task and (typed := self._typed_into(position, number, rewritten=True)):
            self.placed.insert(position + 1, _Placed(typed))
            self.notes.append(f"Text was typed into the task {slot.id}, and is shown below it.")
        if not (slot.solution and position and number):
            return
        is_untouched = slot.is_untouched(placed.cell.source)
        if typed := self._typed_into(position - 1, number - 1, rewritten=is_untouched):
            text = textwrap.indent(typed.source, "# ") if slot.kind == "code" else typed.source
            saved = placed.cell.saved | {"attachments": _attachments(typed) | _attachments(placed.cell)}
            cell = replace(placed.cell, source=f"{placed.cell.source}\n\n{text}", saved=saved)
            self.placed[position] = replace(placed, cell=cell)
            self.notes.append(
                f"Text that was typed into the question above {slot.id} was added to that answer."
            )

    def _typed_into(self, position: int, number: int, *, rewritten: bool) -> Cell | None:
        """Take what a student has added out of their copy of one of the handout's Markdown cells.

        With `rewritten`, a copy that has grown or is much unlike the handout's is taken whole.
        """
        placed, given, slot = self.placed[position], self._handout[number], self._slots.get(number)
        text, asked = placed.cell.source.strip(), given.source.strip()
        if given.kind != "markdown" or (slot and slot.solution) or placed.number not in (None, number):
            return None
        if asked and text.startswith(asked):
            text = text.removeprefix(asked).strip()
        else:
            has_grown = len(without_whitespace(text)) > len(without_whitespace(asked))
            is_other = has_grown or _likeness(given, placed.cell) < MIN_LIKENESS
            text = text if rewritten and placed.number == number and is_other else ""
        if not text:
            return None
        self.placed[position] = _Placed(replace(placed.cell, source=given.source), number)
        return Cell(placed.cell.place, "markdown", text, {"attachments": _attachments(placed.cell)})

    def _flag_answer_below(self, position: int) -> None:
        """Have a person look at an untouched answer if the student's own cells follow it."""
        placed = self.placed[position]
        slot = self._slot(placed)
        if not (slot and slot.solution and slot.points is not None and slot.is_untouched(placed.cell.source)):
            return
        below = itertools.takewhile(lambda each: each.number is None, self.placed[position + 1 :])
        if any(self._template.is_own(each.cell) for each in below):
            source = f"{placed.cell.source}\n\n{'# ' if slot.kind == 'code' else ''}{BELOW}"
            self.placed[position] = replace(placed, cell=replace(placed.cell, source=source))
            self.notes.append(f"The cell {slot.id} is untouched, and its answer may be in the cell below.")

    def _restore(self, number: int) -> None:
        """Put a deleted cell back: a test after the student's own cells in its place, and the rest before."""
        slot, gap = self._slots[number], self._gap(number)
        source = slot.source
        if slot.solution and slot.kind != "code":
            source = DELETED
        elif slot.solution:  # a stub would replace what the student has defined elsewhere
            source = "" if slot.points is None else f"# {DELETED}"
        cell = Cell("", slot.kind, source, self._handout[number].saved)
        self.placed.insert(gap.stop if slot.is_test else gap.start, _Placed(cell, number))
        self.notes.append(f"The cell {slot.id} had been deleted, and was put back.")


def _fit(slot: Slot, cell: Cell) -> float:
    """How well a cell would stand for an answer: code by its likeness to the stub, and text by its length."""
    return _likeness(slot, cell) if slot.kind == "code" else len(cell.source)


def _likeness(given: Slot | Cell, cell: Cell) -> float:
    return SequenceMatcher(
        None, given.source[:_COMPARED_CHARACTERS], cell.source[:_COMPARED_CHARACTERS]
    ).ratio()


def _tags(cell: Cell) -> dict[str, Any]:
    """The metadata that keeps a cell's valid tags, and nothing else."""
    match cell.saved.get("metadata"):
        case {"tags": list(tags)}:
            return {"tags": sorted({tag for tag in tags if isinstance(tag, str) and tag and "," not in tag})}
    return {}


def _attachments(cell: Cell) -> dict[str, Any]:
    found = cell.saved.get("attachments")
    if not isinstance(found, dict):
        return {}
    return {
        name: {kind: data for kind, data in bundle.items() if isinstance(data, str)}
        for name, bundle in found.items()
        if isinstance(bundle, dict)
    }
