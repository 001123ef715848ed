"""Reads the marks and grades of the course of version 0.1.0."""

import sqlite3
from contextlib import closing

from support import autograder

MARKS = """
    select a.name, s.student_id, s.timestamp, s.extension, n.flagged, n.late_submission_penalty, c.name,
        g.auto_score, g.manual_score, g.extra_credit, g.needs_manual_grade, m.auto_comment, m.manual_comment
    from submitted_assignment s join assignment a on a.id = s.assignment_id
    join submitted_notebook n on n.assignment_id = s.id join base_cell c on c.notebook_id = n.notebook_id
    left join grade g on g.cell_id = c.id and g.notebook_id = n.id
    left join comment m on m.cell_id = c.id and m.notebook_id = n.id
    order by a.name, s.student_id, c.name, c.type"""


def marks(course):
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        return database.execute(MARKS).fetchall()


def export(course, lms="canvas", *options):
    said = autograder("export", f"{lms}.csv", "--out", "now.csv", *options, cwd=course)
    return (course / "now.csv").read_text(), said
