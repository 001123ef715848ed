"""Example downloads and rosters, and a stand-in for grading that runs no code."""

import csv
import io
import json
import logging
import zipfile
from contextlib import closing
from pathlib import Path

import tiny

from autograder.course.layout import Course
from autograder.course.seam.generate import update_gradebook
from autograder.course.store.folders import AutogradedFolders
from autograder.course.store.gradebook import GradeWriter, NewGrade
from autograder.course.store.inputs import submission_digest
from autograder.course.store.lateness import LatePolicy
from autograder.course.store.records import Record, read_arrival
from autograder.course.store.scheme import CheckedScheme, load_assignment
from autograder.results import CheckResult, Result

INPUTS = Path(__file__).with_name("inputs")
SUBMITTED = "Submitted for grading"
ENGLISH = "Identifier,Full name,Status,Grade,Maximum grade\n"
GROUPS = "Identifier,Full name,Status,Group,Grade,Maximum grade\n"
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


def worksheet(header, *rows):
    """Each row is a participant's number, and the cells from there to the grade."""
    return header + "".join(f"Participant {id},{','.join(cells)},,10\n" for id, *cells in rows)


def grades(text, column=-2):
    return [row[column] for row in csv.reader(io.StringIO(text))][1:]


def pages():
    with zipfile.ZipFile("grades-feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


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
    tiny.write_assignment(".", {"double": 8}, {"essay": 2})
    course = Course.here("assignment1")
    with course.gradebook() as gradebook:
        gradebook.add_assignment("assignment1")
    update_gradebook(course, *load_assignment(course), logging.getLogger())
    return course


def grade(course, student, score=8, essay=0, message="", penalty=None):
    """Store a grade without running anything. `essay=None` is an answer that awaits marking."""
    check = CheckResult("code", "Code", "double", "passed" if score == 8 else "failed", score, 8, (), message)
    folder = course.submitted(student)
    folder.mkdir(parents=True, exist_ok=True)
    scheme = CheckedScheme.of(course, *load_assignment(course))
    work = {"essay": "an answer"} if essay is None else {}
    arrival, result = read_arrival(folder), Result(student, "graded", 8, (check,))
    record = Record(result, scheme.digests, submission_digest(folder), work, dated=bool(arrival))
    shown = tiny.notebook({"double": f"return {score}"}, {"essay": "An answer."})
    with course.gradebook() as gradebook, closing(AutogradedFolders(course, 0o644)) as store:
        policy = LatePolicy(course, gradebook)
        entry = NewGrade(student, record, store.marked_record(student), policy.arrival(student).timestamp)
        store.stage(student, record, arrival | {"work.ipynb": json.dumps(shown).encode()})
        store.publish([student], lambda: GradeWriter(gradebook, scheme, policy).record([entry]))
        if penalty:
            gradebook.find_submission_notebook(
                "work", "assignment1", student
            ).late_submission_penalty = penalty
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
