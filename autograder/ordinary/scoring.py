"""Scores the cells of a notebook that has run, by nbgrader's rules, and says why each lost points."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from nbgrader import utils

from autograder.intake.notebook import Cell
from autograder.ordinary.execute import NOT_RUN, STOPPED, TIMED_OUT
from autograder.ordinary.template import NotebookTemplate, Slot, grade_id
from autograder.outputs.notebook import saved_grade_id
from autograder.outputs.text import without_colours
from autograder.results import CheckResult

MAX_CAUSE = 300

_MISTAKES = {TIMED_OUT: "time-limit", STOPPED: "kernel-stopped", NOT_RUN: "not-run"}


def tracked_cells(notebook: Any, template: NotebookTemplate) -> Iterator[tuple[Slot, Any]]:
    """Each cell of the notebook that nbgrader tracks, with its slot."""
    for cell in notebook.cells:
        if slot := template.slots.get(saved_grade_id(cell)):
            yield slot, cell


def cell_digests(cells: Sequence[Cell], template: NotebookTemplate) -> dict[str, str]:
    """A digest of what a mark on each tracked cell is for. A solution cell that is untouched has none."""

    def digest(*texts: str) -> str:
        return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:24]

    slots = [template.slots.get(grade_id(cell)) for cell in cells]
    own = [cell for slot, cell in zip(slots, cells, strict=True) if not (slot and slot.locked)]
    code = digest(*(cell.source for cell in own if cell.kind == "code"))
    whole = digest(*(cell.source for cell in own))
    digests = {}
    for slot, cell in zip(slots, cells, strict=True):
        if slot and not slot.solution:
            digests[slot.id] = code if slot.is_test else whole
        elif slot and not slot.is_untouched(cell.source):
            digests[slot.id] = digest(cell.source)
    return digests


def failures(notebook: Any, template: NotebookTemplate) -> dict[str, str]:
    """The cause of each cell's error, and of each test's lost points, by the cell's place."""
    tests = {id(cell): slot for slot, cell in tracked_cells(notebook, template) if slot.is_test}
    found = {}
    for number, cell in enumerate(notebook.cells, 1):
        errors = [output for output in cell.get("outputs", ()) if output.output_type == "error"]
        if errors:
            found[f"cell {number}"] = _brief(f"{errors[0].ename}: {errors[0].evalue}")
        elif slot := tests.get(id(cell)):
            with suppress(ValueError):
                if message := check_of(slot.id, slot, cell).message:
                    found[f"cell {number}"] = message
    return found


def stopped_cell_notes(notebook: Any, template: NotebookTemplate) -> Iterator[str]:
    """A note on each cell other than a test that was stopped, since later cells may have missed it."""
    tests = {id(cell) for slot, cell in tracked_cells(notebook, template) if slot.is_test}
    for number, cell in enumerate(notebook.cells, 1):
        first: Any = next(iter(cell.get("outputs", ())), {})
        if id(cell) not in tests and first.get("ename") in (STOPPED, TIMED_OUT):
            sequel = " The notebook was run again without it." if first["ename"] == STOPPED else ""
            yield f"cell {number}: {_brief(first['evalue'])}{sequel}"


def check_of(key: str, slot: Slot, cell: Any, score: float | None = None) -> CheckResult:
    """A cell's verdict. `score` is for one that has been scored already.

    Raises ValueError, as nbgrader does, for a test that gives more than its points.
    """
    points = slot.points or 0
    score = utils.determine_grade(cell)[0] if score is None else score
    first = next(filter(_is_failure, cell.get("outputs", ())), None)
    if score >= points and (points or first is None):
        return slot_result(key, slot, "passed", score)
    mistake, message = f"{key}: partial credit", f"The test gave {score:g} of {points:g} points."
    if first and first.output_type == "stream":
        mistake = "stderr"
        message = (
            f"The cell wrote to standard error, which nbgrader takes for a failure: {_brief(first.text)}"
        )
    elif first and first.ename == "NotImplementedError":
        return slot_result(key, slot, "not-attempted", score, message="The code is not written yet.")
    elif first and first.ename in _MISTAKES:
        mistake, message = _MISTAKES[first.ename], _brief(first.evalue)
    elif first:
        mistake = f"{key}: {_brief(first.ename)}"
        error = f"{first.ename}: {first.evalue}" if first.evalue else first.ename
        message = _brief(f"The test raised {error}")
    return slot_result(key, slot, "failed", score, mistakes=(mistake,), message=message)


def slot_result(
    key: str,
    slot: Slot,
    status: Literal["passed", "failed", "not-attempted"],
    score: float,
    *,
    mistakes: tuple[str, ...] = (),
    message: str = "",
) -> CheckResult:
    """A cell's verdict as the result of a check. `key` is the cell's name in results."""
    return CheckResult(
        id=key,
        title=slot.id,
        function=key,
        status=status,
        score=score,
        max_score=slot.points or 0,
        mistakes=mistakes,
        message=message,
    )


def _is_failure(output: Any) -> bool:
    return output.output_type == "error" or output.get("name") == "stderr"


def _brief(text: str) -> str:
    return " ".join(without_colours(str(text)[: 10 * MAX_CAUSE]).split())[:MAX_CAUSE]
