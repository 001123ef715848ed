"""Example downloads and rosters, and a stand-in for grading that writes only what export reads."""

import io
import shutil
import zipfile
from pathlib import Path

import nbformat
from nbgrader.utils import rmtree

from autograder.course.layout import RESULT_FILE, Course
from autograder.results import CheckResult, Result, to_json

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (76),Assignment 1 (77),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,50.00,(read only)
"Exämple, Zoë",1001,000123,zoe,"A, B",4.50,,90.00
"例, 一",1002,000124,yi,A,EX,,
"Example, Absent",1003,000125,absent,A,,7.00,
"""
MOODLE = """\
\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 31","Zoë Exämple",zoe@example.org,Submitted,,100.00,Yes,"Monday, 1 March 2027, 9:00 AM",-,
"Participant 32","例 一",yi@example.org,Submitted,,100.00,Yes,"Monday, 1 March 2027, 9:05 AM",-,"Well done"
"Participant 33","Absent Example",absent@example.org,"No submission",,100.00,Yes,-,-,
"""
MOODLE_GERMAN = """\
\ufeffID;Vollständiger Name;Matrikelnummer;Status;Bewertung;Bestwertung;Bewertung kann geändert werden;\
Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung);Feedback als Kommentar\r
Teilnehmer/in31;Zoë Exämple;000123;Abgegeben;;15,00;Ja;Montag, 1. März 2027, 09:00;-;\r
Teilnehmer/in32;例 一;000124;Abgegeben;;15,00;Ja;Montag, 1. März 2027, 09:05;-;\r
Teilnehmer/in33;Absent Example;000125;Keine Abgabe;3,50;15,00;Ja;-;-;\r
"""


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, data)
    return buffer.getvalue()


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o120777 << 16
    return member


def tree(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def bare_course():
    """A course in the working directory: eight automatic points, and two for a written answer."""
    Path("nbgrader_config.py").write_text("")
    Path("assignment1").mkdir()
    Path("assignment1/rubric.toml").write_text("")
    course = Course.here("assignment1")
    with course.gradebook() as gradebook:
        gradebook.add_assignment("assignment1")
        gradebook.add_notebook("work", "assignment1")
        gradebook.add_grade_cell("code", "work", "assignment1", max_score=8, cell_type="code")
        gradebook.add_grade_cell("essay", "work", "assignment1", max_score=2, cell_type="markdown")
        gradebook.add_solution_cell("essay", "work", "assignment1")
    return course


def grade(course, student, score=8, essay=0, message="", penalty=None):
    """`essay=None` is an answer that awaits marking."""
    check = CheckResult("code", "Code", "f", "passed" if score == 8 else "failed", score, 8, (), message)
    folder = course.autograded(student)
    if folder.exists():
        rmtree(folder)
    course.submitted(student).mkdir(parents=True, exist_ok=True)
    shutil.copytree(course.submitted(student), folder)
    (folder / RESULT_FILE).write_text("".join(to_json([Result(student, "graded", 8, (check,))])))
    marked = {"grade": True, "solution": True, "locked": False, "grade_id": "essay", "points": 2}
    cell = nbformat.v4.new_markdown_cell("An answer.", metadata={"nbgrader": marked})
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), folder / "work.ipynb")
    with course.gradebook() as gradebook:
        gradebook.update_or_create_student(student)
        (notebook,) = gradebook.update_or_create_submission("assignment1", student).notebooks
        notebook.late_submission_penalty = penalty
        for cell in notebook.grades:
            cell.auto_score = score if cell.name == "code" else essay
        gradebook.db.commit()


def mark(course, student, cell="essay", notebook="work", comment=None, **scores):
    with course.gradebook() as gradebook:
        for name, value in scores.items():
            found = gradebook.find_grade(cell, notebook, "assignment1", student)
            setattr(found, name, value)
            found.needs_manual_grade = False
        if comment:
            gradebook.find_comment(cell, notebook, "assignment1", student).manual_comment = comment
        gradebook.db.commit()
