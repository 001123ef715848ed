"""Builds the autograded notebook: the handout's, with the student's work and the verdicts put in."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import orjson

from autograder.grading.assignment import Assignment
from autograder.intake.notebook import Cell, text_of
from autograder.intake.submission import Submission
from autograder.outputs import sanitize
from autograder.outputs.html import checks_html
from autograder.outputs.text import checks_text, look_at
from autograder.results import Result

Saved = dict[str, Any]

OWN_OUTPUT = "[The student's own saved output. The grader did not run this cell.]"
OWN_CODE = "# The student's own cell ({}), as saved.\n"
OWN_TEXT = "*The student's own cell ({}):*"
NOTES_CELL = "grader-notes"
MAX_OWN_CELLS = 300

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


@dataclass(frozen=True)
class Autograded:
    """A submission's autograded notebook, with what decides whether its marks and verdicts still hold.

    `work` has a digest of each function and written answer that the student attempted. If `weighed`, the
    rubric's points had a part in the verdicts, and other points may give others.
    """

    notebook: bytes
    work: dict[str, str]
    weighed: bool


def saved_grade_id(cell: Saved) -> str:
    """nbgrader's id of a well-formed cell in its saved form, or "" if it has none."""
    return cell["metadata"].get("nbgrader", {}).get("grade_id", "")


def cell_points(assignment: Assignment) -> dict[str, float]:
    """The points of each cell in the gradebook: one for each function, and each written answer."""
    functions = {task.function: assignment.points_of(task.function) for task in assignment.tasks}
    return functions | dict(assignment.rubric.written)


def handout_cells(assignment: Assignment) -> dict[int, Saved]:
    """The cells that students get, by their number in the template, with the rubric's points."""
    points, cells = cell_points(assignment), {}
    for number, cell in enumerate(assignment.template.cells):
        metadata = cell.saved.get("metadata", {})
        if "torch" in metadata.get("tags", ()) and assignment.rubric.arrays != "torch":
            continue
        if cell.nbgrader.get("grade") and (id := cell.nbgrader.get("grade_id")) in points:
            metadata = metadata | {"nbgrader": cell.nbgrader | {"points": points[id]}}
        blank: Saved = {"outputs": [], "execution_count": None} if cell.kind == "code" else {}
        cells[number] = {"id": f"cell-{number}"} | cell.saved | {"metadata": metadata} | blank
    return cells


def rebuild(assignment: Assignment, submission: Submission, result: Result) -> Autograded:
    """The autograded notebook of a submission."""
    cells = list(_cells(assignment, submission))
    work = work_digests(submission)
    for cell in cells:
        id = saved_grade_id(cell)
        if id in assignment.rubric.written and id in work:
            work[id] = extend_digest(work[id], sanitize.embedded_pictures(text_of(cell["source"])))
    return Autograded(with_verdicts(cells, assignment, result), work, submission.weighed)


def with_verdicts(cells: Iterable[Saved], assignment: Assignment, result: Result) -> bytes:
    """A notebook of these cells with the result's summary, verdicts and points, in place of any earlier."""
    summary, points = _summary(result), cell_points(assignment)
    shown = [_cell(NOTES_CELL, "markdown", summary)] if summary else []
    for cell in cells:
        nbgrader = cell["metadata"].get("nbgrader", {})
        if nbgrader.get("grade") and (id := nbgrader.get("grade_id")) in points:
            cell = cell | {"metadata": cell["metadata"] | {"nbgrader": nbgrader | {"points": points[id]}}}
            if checks := [check for check in result.checks if check.function == id]:
                data = {"text/html": text_of(checks_html(checks)), "text/plain": checks_text(checks)}
                cell["outputs"] = [{"output_type": "display_data", "data": data, "metadata": {}}]
        if cell["id"] != NOTES_CELL:
            shown.append(cell)
    # Most of it is the student's plots, which orjson writes ten times as fast.
    return orjson.dumps({"cells": shown, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5})


def work_digests(submission: Submission) -> dict[str, str]:
    """A digest of each function and written answer that the student attempted."""
    return {
        name: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        for name, text in submission.work.items()
    }


def extend_digest(digest: str, shown: list[Any]) -> str:
    """Add to an answer's digest what is shown beside its text: a new picture may have the old name."""
    return hashlib.sha256(orjson.dumps([digest, shown])).hexdigest()[:24] if shown else digest


def _cells(assignment: Assignment, submission: Submission) -> Iterator[Saved]:
    """The handout's cells with the student's work in them, and the student's own cells in between."""
    template, layout, pictures = assignment.template, submission.layout, sanitize.Pictures()
    ours = handout_cells(assignment)
    stubs = {number: name for name, number in template.stubs.items()}
    questions = {number: id for id, number in template.questions.items()}
    # A cell that holds graded functions, whole, is shown in the place of the first one's stub.
    moved: dict[str, str] = {}
    for name in stubs.values():
        found = submission.definitions.get(name)
        if found and len(found.cells) == 1:
            moved.setdefault(found.cells[0].place, name)
    own = [
        (n, cell) for n, cells in sorted(layout.extra.items()) for cell in cells if cell.place not in moved
    ]
    if len(own) > MAX_OWN_CELLS:
        note = f"Only the first {MAX_OWN_CELLS} of the student's {len(own)} own cells are shown."
        yield _cell("grader-omissions", "markdown", note)
        del own[MAX_OWN_CELLS:]

    for number in range(-1, len(template.cells)):
        if cell := ours.get(number):
            if number in stubs:
                cell = cell | _function(stubs[number], submission, moved, pictures)
            elif number in questions:
                if parts := layout.answers.get(questions[number]):
                    cell = cell | {"source": _answer(parts, pictures, submission.files.get)}
            elif (
                cell["cell_type"] == "code"
                and number in layout.same
                and not template.cells[number].nbgrader.get("grade")
            ):
                cell = cell | {"outputs": _outputs(layout.same[number], pictures)}
            yield cell
        for index, (after, extra) in enumerate(own):
            if after == number:
                yield _own(f"student-cell-{index}", extra, pictures, submission.files.get)


def _summary(result: Result) -> str:
    """The lost points and the notes, as one line of HTML, inside which Markdown means nothing."""

    def line(text: str) -> str:
        return escape(" ".join(text_of(text).split()))  # a file's name may hold half a character

    notes = [*result.notes, "The code ran unconfined."] if result.confinement == "none" else result.notes
    lost = [
        f'<a href="#{escape(check.function)}">{escape(check.id)}</a> {check.score:g}/{check.max_score:g}. '
        + line(check.diagnosis.replace("`", ""))
        + (f" {line(look_at(check.suspects))}." if check.suspects else "")
        for check in result.checks
        if check.status != "passed" and not (check.costed and check.score == check.max_score)
    ]
    lists = {"Where points were lost": lost, "Notes from the grader": list(map(line, notes))}
    body = "".join(
        f"<b>{title}</b><ul><li>{'</li><li>'.join(items)}</li></ul>"
        for title, items in lists.items()
        if items
    )
    if not body:
        return ""
    style = "border-left:4px solid #9a6700;padding:2px 10px"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{body}</div>'


def _function(name: str, submission: Submission, moved: dict[str, str], pictures: sanitize.Pictures) -> Saved:
    """The source and the outputs to show in the place of a function's stub."""
    found = submission.definitions.get(name)
    if found is None:
        return {"source": f"# {name} was not found in the submission."}
    if (first := moved.get(found.cells[0].place, name)) != name:
        return {"source": f"# From {found.place!r}, shown whole under {first}.\n{found.statement.source}"}
    # Line for line as it was read, so that the line numbers in a message hold.
    return {
        "source": sanitize.shorten(found.text, sanitize.MAX_SOURCE),
        "outputs": _outputs(found.cells[-1], pictures),
    }


def _answer(parts: list[Cell], pictures: sanitize.Pictures, read_file: sanitize.ReadFile) -> str:
    """A written answer, typeset part by part, since two pasted pictures may have the same name."""
    return "\n\n".join(sanitize.markdown(part, pictures, read_file) for part in parts)


def _own(id: str, cell: Cell, pictures: sanitize.Pictures, read_file: sanitize.ReadFile) -> Saved:
    """A cell that the student added, labelled as theirs."""
    if cell.kind != "code":
        label = sanitize.markdown(Cell("", "markdown", OWN_TEXT.format(cell.place)), pictures)
        return _cell(id, "markdown", f"{label}\n\n{sanitize.markdown(cell, pictures, read_file)}")
    source = OWN_CODE.format(" ".join(cell.place.split())) + sanitize.shorten(
        cell.source, sanitize.MAX_SOURCE
    )
    return _cell(id, "code", source) | {"execution_count": None, "outputs": _outputs(cell, pictures)}


def _outputs(cell: Cell, pictures: sanitize.Pictures) -> list[Saved]:
    outputs = sanitize.outputs(cell, pictures)
    return [sanitize.printed(OWN_OUTPUT), *outputs] if outputs else []


def _cell(id: str, kind: str, source: str) -> Saved:
    return {"id": id, "cell_type": kind, "metadata": {}, "source": source}
