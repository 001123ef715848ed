"""Lends rows of the gradebook to a course's own preprocessors, which may read and change scores there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from nbgrader import api

from autograder.course.layout import Course


@contextmanager
def saved_scores(course: Course, student: str, notebook: str) -> Iterator[dict[str, float | None]]:
    """Make a notebook's rows, and yield a dict that afterwards holds the scores that the block saved.

    The rows get their earlier scores back: a grade is stored later, together with its folder.
    """
    scores: dict[str, float | None] = {}
    ids = notebook, course.assignment, student
    with course.gradebook() as gradebook:
        grades = _add_rows(gradebook, *ids).grades
        before = {grade.name: (grade.auto_score, grade.needs_manual_grade) for grade in grades}
    try:
        yield scores
    finally:
        with course.gradebook() as gradebook:
            for grade in gradebook.find_submission_notebook(*ids).grades:
                scores[grade.name] = grade.auto_score
                grade.auto_score, grade.needs_manual_grade = before[grade.name]
            gradebook.db.commit()


def _add_rows(gradebook: api.Gradebook, name: str, assignment: str, student: str) -> api.SubmittedNotebook:
    """A student's notebook in the gradebook, with a row for each cell, also for those that are new."""
    gradebook.update_or_create_student(student)
    submission = gradebook.update_or_create_submission(assignment, student)
    notebook = gradebook.find_notebook(name, assignment)
    own = next((each for each in submission.notebooks if each.notebook is notebook), None)
    own = own or api.SubmittedNotebook(notebook=notebook, assignment=submission)
    gradebook.db.add(own)
    gradebook.db.flush()
    for table, rows, cells in (
        (api.Grade, own.grades, notebook.grade_cells),
        (api.Comment, own.comments, notebook.solution_cells),
    ):
        lacking = {cell.id for cell in [*cells, *notebook.task_cells]} - {row.cell_id for row in rows}
        gradebook.db.add_all(table(cell_id=id, notebook_id=own.id) for id in lacking)
    gradebook.db.commit()
    return own
