"""Brings the gradebook's cells in line with a changed assignment, without losing a mark."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from nbgrader import api, utils

from autograder.course.store.notes import Notes

# Stands for the checksum of a check cell. nbgrader's own grading prints it, fails to match it, and stops.
SEAL = "graded only through the nbgrader_config.py that `autograder init` writes"

# The columns of students' rows that are kept while their cell is dropped, and the rows of each kind of cell.
_COLUMNS = {
    api.Grade: ("auto_score", "manual_score", "extra_credit", "needs_manual_grade"),
    api.Comment: ("auto_comment", "manual_comment"),
}
_TABLES = {
    api.GradeCell: [api.Grade],
    api.SolutionCell: [api.Comment],
    api.TaskCell: [api.Grade, api.Comment],
}


def synchronise(
    gradebook: api.Gradebook,
    assignment: api.Assignment,
    notebook_name: str,
    notebook: Any,
    graded_from: Callable[[str], str],
) -> list[str]:
    """Give an assignment the cells and points of the released `notebook`, in one transaction.

    `graded_from` gives the digest of the submission that a student's marks are for. Returns a line for the
    log about each change to marks.
    """
    if not assignment.notebooks:
        assignment.notebooks.append(api.Notebook(name=notebook_name))
    entry = next(
        (each for each in assignment.notebooks if each.name == notebook_name), assignment.notebooks[0]
    )
    entry.name, entry.kernelspec = notebook_name, json.dumps(notebook.metadata.get("kernelspec", {}))
    gradebook.db.flush()

    editor = _Editor(gradebook, entry, graded_from, prefix="")
    editor.follow(_tracked(notebook))
    _set_sources(gradebook, entry, _tracked(notebook))
    gradebook.db.commit()
    return editor.log


def synchronise_ordinary(
    gradebook: api.Gradebook, entry: api.Notebook, notebook: Any, graded_from: Callable[[str], str]
) -> list[str]:
    """As `synchronise`, for one notebook of an ordinary assignment. nbgrader then stores the cells' text."""
    editor = _Editor(gradebook, entry, graded_from, prefix=f"{entry.id} ")
    editor.follow(_tracked(notebook))
    _source_rows(gradebook, entry, _tracked(notebook))
    gradebook.db.commit()
    return editor.log


def _tracked(notebook: Any) -> dict[str, Any]:
    """The cells that nbgrader tracks, by their ids."""
    kinds = utils.is_grade, utils.is_solution, utils.is_locked, utils.is_task
    cells = [cell for cell in notebook.cells if any(is_kind(cell) for is_kind in kinds)]
    return {cell.metadata.nbgrader.grade_id: cell for cell in cells}


def _source_rows(gradebook: api.Gradebook, entry: api.Notebook, cells: dict[str, Any]) -> dict[str, Any]:
    """Leave the gradebook with one source row for each of these cells, and return those."""
    rows = {row.name: row for row in entry.source_cells}
    for id in rows.keys() - cells.keys():
        gradebook.db.delete(rows.pop(id))
    for id in cells.keys() - rows.keys():
        rows[id] = api.SourceCell(name=id, notebook_id=entry.id, cell_type=cells[id].cell_type)
        gradebook.db.add(rows[id])
    return rows


def _set_sources(gradebook: api.Gradebook, entry: api.Notebook, cells: dict[str, Any]) -> None:
    """Store the cells as nbgrader's own grading would restore them, but close the check cells to it."""
    for id, row in _source_rows(gradebook, entry, cells).items():
        cell = cells[id]
        row.cell_type, row.locked = cell.cell_type, utils.is_locked(cell)
        if utils.is_grade(cell) and not utils.is_solution(cell):
            # Without a source, `add_missing_cells` cannot put a deleted check back and pass it unrun.
            row.checksum, row.source = SEAL, None
        else:
            row.checksum, row.source = utils.compute_checksum(cell), cell.source


class _Editor:
    """Adds, drops and re-weights cells. Marks that have no place for now wait in the gradebook's notes."""

    def __init__(
        self, gradebook: api.Gradebook, entry: api.Notebook, graded_from: Callable[[str], str], prefix: str
    ) -> None:
        """`prefix` keeps the notes of one of several notebooks apart."""
        self._prefix = prefix
        self._session, self._entry, self._graded_from = gradebook.db, entry, graded_from
        self._notes = Notes(gradebook.db, entry.assignment_id)
        self.log: list[str] = []

    def follow(self, cells: dict[str, Any]) -> None:
        """Give the notebook's entry these cells, by id, with their points."""
        for kind, present, is_kind in (
            (api.GradeCell, self._entry.grade_cells, utils.is_grade),
            (api.TaskCell, self._entry.task_cells, utils.is_task),
            (api.SolutionCell, self._entry.solution_cells, utils.is_solution),
        ):
            wanted = {id: cell for id, cell in cells.items() if is_kind(cell)}
            for id, row in self._match(kind, present, wanted).items():
                if kind is not api.SolutionCell:
                    row.cell_type = cells[id].cell_type
                    self._set_points(row, cells[id].metadata.nbgrader.points)

    def _match(self, kind: Any, present: list[Any], wanted: dict[str, Any]) -> dict[str, Any]:
        """Drop and add cells of one kind until they are the wanted ones, and return those by name."""
        cells = {cell.name: cell for cell in present}
        for name in sorted(cells.keys() - wanted.keys()):
            self._drop(cells[name])
        return {name: cells.get(name) or self._add(kind, name, wanted[name]) for name in wanted}

    def _set_points(self, cell: Any, points: float) -> None:
        """Change what a cell is worth. Each mark keeps its share, also through a time at no points."""
        before, note = cell.max_score, f"{self._prefix}shares {cell.name}"
        if before == points:
            return
        cell.max_score = points
        marked = [grade for grade in self._rows(cell, api.Grade) if grade.manual_score is not None]
        shares = {} if before else self._notes.pop(note)
        for grade in marked:
            submission = self._submission(grade)
            if before:
                marked_on = None if grade.needs_manual_grade else submission
                shares[grade.notebook_id] = grade.manual_score / before, marked_on
                grade.manual_score = round(grade.manual_score * points / before, 12)
                continue
            share, marked_on = shares.get(grade.notebook_id, (0, None))
            if grade.manual_score or marked_on != submission:
                grade.needs_manual_grade = True
            grade.manual_score = grade.manual_score or round(share * points, 12)
        if not points:
            self._notes.put(note, shares)
        if marked:
            self.log.append(
                f"{cell.name} is now worth {points:g} and not {before:g}: "
                f"its marks ({len(marked)}) keep their share"
            )

    def _drop(self, cell: Any) -> None:
        """Delete a cell, and keep its students' rows in a note."""
        for table in _TABLES[type(cell)]:
            kept = {}
            for row in self._rows(cell, table):
                values = {column: getattr(row, column) for column in _COLUMNS[table]}
                kept[row.notebook_id] = values, self._submission(row)
                self._session.delete(row)
            if kept:
                note = {"points": getattr(cell, "max_score", 0), "rows": kept}
                self._notes.put(self._note_name(table, cell.name), note)
            if kept and table is api.Grade:
                self.log.append(
                    f"{cell.name} was dropped: its marks and comments return if a cell gets that id again"
                )
        self._session.delete(cell)

    def _add(self, kind: Any, name: str, source: Any) -> Any:
        """Add a cell, with the rows that were kept when one of that name was dropped."""
        cell = kind(id=api.new_uuid(), name=name, notebook_id=self._entry.id)
        notes = {table: self._notes.pop(self._note_name(table, name)) for table in _TABLES[kind]}
        if api.Grade in notes:
            cell.cell_type = source.cell_type
            cell.max_score = notes[api.Grade].get("points", source.metadata.nbgrader.points)
            if notes[api.Grade]:
                self.log.append(f"{name} is back, with its marks and comments")
        self._session.add(cell)
        for table, kept in notes.items():
            for notebook_id, (values, marked_on) in kept.get("rows", {}).items():
                if notebook_id in self._students:
                    row = table(cell_id=cell.id, notebook_id=notebook_id, **values)
                    if values.get("manual_score") is not None and marked_on != self._submission(row):
                        row.needs_manual_grade = True
                    self._session.add(row)
        return cell

    def _note_name(self, table: Any, cell: str) -> str:
        return f"{self._prefix}{'GradeCell' if table is api.Grade else 'SolutionCell'} {cell}"

    def _rows(self, cell: Any, table: Any) -> list[Any]:
        return self._session.query(table).filter_by(cell_id=cell.id).all()

    def _submission(self, row: Any) -> str:
        """The digest of the submission that a row's mark is for."""
        return self._graded_from(self._students[row.notebook_id])

    @cached_property
    def _students(self) -> dict[str, str]:
        """Whose each submitted notebook is."""
        notebook, submission = api.SubmittedNotebook, api.SubmittedAssignment
        query = self._session.query(notebook.id, submission.student_id).join(submission.notebooks)
        return dict(query.filter(notebook.notebook_id == self._entry.id).all())
