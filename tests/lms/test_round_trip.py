"""From an LMS's download to its filled roster, through the installed commands."""

import json
import zipfile

import pytest
from lms.examples import CANVAS, MOODLE_GERMAN, zipped
from support import configure, gradebook, nbgrader, notebook, run, write

pytestmark = pytest.mark.slow

WRONG = {"predict": "def predict(W, X):\n    return (X @ W).argmin(axis=1)\n"}


def collect_and_grade(course, members):
    write(course / "download.zip", zipped(members))
    run("autograder", "collect", "download.zip", cwd=course)
    nbgrader("autograde", "assignment1", cwd=course, status=None)


def export(course, roster):
    write(course / "roster.csv", roster)
    said = run("autograder", "export", "roster.csv", "--out", "grades.csv", cwd=course).stdout
    with zipfile.ZipFile(course / "grades-feedback.zip") as archive:
        pages = {name: archive.read(name).decode() for name in archive.namelist()}
    return (course / "grades.csv").read_bytes().decode(), pages, said


def test_canvas(course):
    configure(course, 'c.LateSubmissionPlugin.penalty_method = "zero"')
    with gradebook(course) as book:
        book.update_or_create_assignment("assignment1", duedate="2027-03-01 12:00:00 UTC")
    right = json.dumps(notebook(answers={}))
    members = {
        "exämplezoë_1001_50_svm.ipynb": json.dumps(notebook(WRONG, answers={})),
        "exämplezoë_1001_51_svm-1.ipynb": json.dumps(notebook(answers={"derivation": "First thoughts."})),
        "例一_LATE_1002_52_作业.zip": zipped({"作业/work.ipynb": right}),
        "例一_LATE_1002_53_timestamp.txt": "2027-01-01 00:00:00 UTC",
        "exampleabsent_1003_54_svm.pdf": "%PDF",
    }
    collect_and_grade(course, members)
    with gradebook(course) as book:
        answer = book.find_grade("derivation", "svm", "assignment1", "exämplezoë_1001")
        answer.manual_score, answer.needs_manual_grade = 1.5, False
        book.db.commit()

    filled, pages, said = export(course, CANVAS)
    assert filled == CANVAS.replace("4.50,,", "4.50,41.35,").replace("EX,,", "EX,0.00,")  # 21.5 of 26
    assert pages.keys() == {"exämplezoë_1001_51_feedback.html", "例一_1002_53_feedback.html"}
    assert "Score: 21.5 / 26.0" in pages["exämplezoë_1001_51_feedback.html"]
    assert "(1003): Unreadable" in said

    # The mark was for another answer, and the other student's page need not be made again.
    page = course / "feedback/例一_1002/assignment1/svm.html"
    made = page.stat().st_mtime_ns
    again = json.dumps(notebook(answers={"derivation": "Second thoughts."}))
    collect_and_grade(
        course, {"exämplezoë_1001_60_svm-2.ipynb": again, "exampleabsent_1003_61_a.ipynb": right}
    )
    filled, pages, said = export(course, CANVAS)
    assert filled == CANVAS.replace("EX,,", "EX,0.00,").replace("7.00", "38.46")
    assert "(1001): derivation" in said
    assert (len(pages), page.stat().st_mtime_ns) == (2, made)


def test_moodle(course):
    members = {
        "Zoë Exämple_31_assignsubmission_file/Lösung.ipynb": json.dumps(notebook(WRONG, answers={})),
        "例 一_32_assignsubmission_file_/svm.ipynb": json.dumps(notebook()),
    }
    collect_and_grade(course, members)
    filled, pages, said = export(course, MOODLE_GERMAN)
    before, after = MOODLE_GERMAN.split("\r\n"), filled.split("\r\n")
    graded, comment = after.pop(1).split("[Autograder: ")
    assert graded.removesuffix('"') == before.pop(1).replace(";;15,00", ";10,96;15,00")  # 19 of 26
    assert comment.startswith("19 of 20 on the automatic checks. predict: ")
    assert after == before
    assert "awaiting marking (1):\n  - 例 一 (32)" in said
    assert list(pages) == ["Zoë Exämple_31_assignsubmission_file_feedback.html"]

    assert "report.html" in run("autograder", "report", cwd=course).stdout
    assert 'href="feedback/zo%C3%AB_ex%C3%A4mple_31/' in (course / "report.html").read_text("utf-8")
