import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from lms.examples import CANVAS, MOODLE, grade, mark, pages

from autograder.cli import main
from autograder.results import Result, to_json


@pytest.fixture
def canvas(bare, collect):
    collect({"exämplezoë_1001_5_work.ipynb": "", "例一_LATE_1002_6_work.ipynb": ""})
    return bare


@pytest.fixture
def moodle(bare, collect):
    collect({"Zoë Exämple_31_assignsubmission_file/work.ipynb": ""})
    return bare


pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning:nbgrader.api")


def first_row(text):
    return list(csv.reader(io.StringIO(text)))[1]


def test_marks_and_penalties_are_scaled_and_nothing_else_moves(canvas, export):
    grade(canvas, "exämplezoë_1001", essay=None)
    mark(canvas, "exämplezoë_1001", manual_score=1.5)
    grade(canvas, "例一_1002", score=5, penalty=1)
    filled, said = export(CANVAS)
    assert filled == CANVAS.replace("4.50,,", "4.50,47.50,").replace("EX,,", "EX,20.00,")
    assert "no submission (1):\n  - Example, Absent (1003)" in said


def test_whoever_awaits_marking_or_grading_is_left_alone(canvas, export):
    grade(canvas, "exämplezoë_1001", essay=None)
    grade(canvas, "visitor")
    filled, said = export(CANVAS)
    assert filled == CANVAS
    assert "Exämple, Zoë (1001): essay" in said
    assert "例, 一 (1002): Not graded yet" in said
    assert "not found in the roster (1):\n  - visitor" in said


def test_an_older_score_is_not_exported_for_newer_work(canvas, collect, export):
    grade(canvas, "exämplezoë_1001")
    grade(canvas, "例一_1002")
    collect({"exämplezoë_1001_9_work.ipynb": "again"})
    canvas.ungraded("例一_1002").parent.mkdir(parents=True)
    canvas.ungraded("例一_1002").write_text(
        "".join(to_json([Result("", "unreadable", 8, error="a\x1b[2J PDF")]))
    )
    filled, said = export(CANVAS)
    assert filled == CANVAS
    assert "(1001): Submitted again" in said
    assert "(1002): Unreadable: a\\x1b[2J PDF" in said


def test_excused_stays_and_a_changed_grade_is_listed(canvas, export):
    grade(canvas, "exämplezoë_1001")
    grade(canvas, "例一_1002")
    filled, said = export(CANVAS, "--column", "Quiz")
    assert filled == CANVAS.replace("4.50", "4.00")
    assert "(1001): 4.50 to 4.00" in said
    assert "(1002): excused" in said


def test_students_from_nbgraders_exchange_are_found_by_login_not_by_their_own_receipt(canvas, export):
    canvas.submitted("absent").mkdir(parents=True)
    shutil.copy(canvas.submitted("exämplezoë_1001") / "collected.json", canvas.submitted("absent"))
    grade(canvas, "absent")
    assert export(CANVAS)[0] == CANVAS.replace("7.00", "40.00")
    (canvas.submitted("absent") / "collected.json").write_text(json.dumps({"lms": [], "id": {}}))
    grade(canvas, "absent")
    assert export(CANVAS)[0] == CANVAS.replace("7.00", "40.00")
    (canvas.submitted("absent") / "timestamp.txt").write_text("2027-03-01 09:00:00 UTC")
    assert export(CANVAS)[0] == CANVAS


def test_one_systems_ids_mean_nothing_in_the_other(canvas, export):
    grade(canvas, "exämplezoë_1001")
    roster = MOODLE.replace("Participant 31", "Participant 1001")
    assert export(roster)[0] == roster


def test_moodle_gets_no_more_than_its_maximum_and_no_locked_grade(moodle, export):
    grade(moodle, "zoë_exämple_31")
    mark(moodle, "zoë_exämple_31", manual_score=2, extra_credit=1)
    filled, said = export(MOODLE)
    assert first_row(filled)[4] == "100.00"
    assert "(31): 110.00" in said
    locked = MOODLE.replace("Yes", "No")
    assert export(locked)[0] == locked


def test_a_diagnosis_is_text_and_replaces_only_our_earlier_one(moodle, export):
    grade(moodle, "zoë_exämple_31", score=3, message='=A1,=B1;"@C1 <script>é.]\nx\n\nevidence')
    filled, _ = export(MOODLE.replace('9:00 AM",-,', '9:00 AM",-,See me [soon.]'))
    comment = first_row(filled)[9]
    assert comment.startswith("[Autograder: 3 of 8 on the automatic checks. code: =A1")
    assert "&lt;script&gt;&#233;" in comment
    assert "evidence" not in comment
    assert not re.search('[,;]"*[=@]', comment)
    grade(moodle, "zoë_exämple_31")
    assert first_row(export(filled)[0])[9] == "[Autograder: 8 of 8 on the automatic checks.] See me [soon.]"


def test_feedback_is_made_when_missing_and_again_only_for_changed_marks(canvas, export):
    grade(canvas, "exämplezoë_1001")
    grade(canvas, "例一_1002", score=5)
    export(CANVAS, feedback=True)
    assert "Score: 5.0 / 10.0" in pages()["例一_1002_6_feedback.html"]

    def versions():
        return [
            (canvas.feedback(student) / "work.html").stat().st_ino
            for student in ("exämplezoë_1001", "例一_1002")
        ]

    before = versions()
    export(CANVAS, feedback=True)
    assert versions() == before
    mark(canvas, "exämplezoë_1001", comment="A new remark")
    export(CANVAS, feedback=True)
    assert [new == old for new, old in zip(versions(), before, strict=True)] == [False, True]
    assert "A new remark" in pages()["exämplezoë_1001_5_feedback.html"]


def test_no_outdated_page_stays_of_students_who_are_not_exported(canvas, collect, export):
    resubmits, unmarked = "exämplezoë_1001", "例一_1002"
    grade(canvas, resubmits)
    grade(canvas, unmarked)
    export(CANVAS, feedback=True)
    collect({"exämplezoë_1001_9_work.ipynb": "later"})
    grade(canvas, unmarked, essay=None)
    mark(canvas, unmarked, comment="See me")
    export(CANVAS, feedback=True)
    assert pages() == {}
    assert not (canvas.feedback(resubmits) / "work.html").exists()
    assert "See me" in (canvas.feedback(unmarked) / "work.html").read_text("utf-8")


def test_a_page_from_elsewhere_is_not_trusted_however_new(moodle, export):
    grade(moodle, "zoë_exämple_31")
    export(MOODLE, feedback=True)
    (moodle.feedback("zoë_exämple_31") / "work.html").write_text("another total")
    export(MOODLE, feedback=True)
    assert "Score: 8.0 / 10.0" in pages()["Zoë Exämple_31_assignsubmission_file_feedback.html"]


def test_a_page_that_cannot_be_made_is_listed(moodle, capsys):
    grade(moodle, "zoë_exämple_31")
    (moodle.autograded("zoë_exämple_31") / "work.ipynb").write_text("{")
    Path("roster.csv").write_bytes(MOODLE.encode())
    assert main(["export", "roster.csv", "--out", "grades.csv"]) == 3
    assert "could be made (1):\n  - zoë_exämple_31" in capsys.readouterr().out
    assert pages() == {}


def test_the_report_links_to_feedback_from_wherever_it_is_put(canvas, export):
    grade(canvas, "exämplezoë_1001")
    export(CANVAS, feedback=True)
    Path("pages").mkdir()
    assert main(["report", "--out", "pages/class.html"]) == 0
    page = Path("pages/class.html").read_text("utf-8")
    assert set(re.findall('href="(.*?)"', page)) == {
        "../feedback/ex%C3%A4mplezo%C3%AB_1001/assignment1/work.html"
    }
    assert "Not graded yet" in page

    grade(canvas, "exämplezoë_1001", score=2)
    assert main(["report"]) == 0
    assert 'href="feedback/ex%C3%A4mplezo%C3%AB_1001/' in Path("report.html").read_text("utf-8")
    assert "Score: 2.0 / 10.0" in Path("feedback/exämplezoë_1001/assignment1/work.html").read_text("utf-8")
