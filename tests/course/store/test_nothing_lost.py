import json
import os
import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from support import (
    CASES,
    configure,
    copy_course,
    edit,
    gradebook,
    nbgrader,
    notebook,
    reference,
    scores,
    snapshot,
    start_nbgrader,
    submit,
)

pytestmark = pytest.mark.slow

AUTOGRADE = "autograde", "assignment1"


def rows(course):
    """Every grade and comment, without the random ids."""
    query = """
        select s.student_id, c.name, {} from {} g join base_cell c on c.id = g.cell_id
        join submitted_notebook n on n.id = g.notebook_id
        join submitted_assignment s on s.id = n.assignment_id
        order by 1, 2"""
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        grades = database.execute(query.format("auto_score, manual_score, needs_manual_grade", "grade"))
        comments = database.execute(query.format("auto_comment, manual_comment", "comment"))
        return grades.fetchall(), comments.fetchall()


def enrol(course, size):
    """Different code for each. They skip the speed check, which would be most of the time."""
    wrong = [(CASES / name).read_text() for name in ("two_mistakes.py", "loss_summed.py", "hinge_ignored.py")]
    for number in range(size):
        scale = number % 7 - 1.5005 + number / 1000
        functions = {
            "svm_loss_vectorized": wrong[number % 3],
            "predict": f"def predict(W, X):\n    return (X @ W * {scale}).argmax(1)",
        }
        submit(course, f"s{number:03}", notebook(functions, {"kinks": f"Answer {number}"}, solved=False))


def mark(course, student, question, score):
    with gradebook(course) as book:
        grade = book.find_grade(question, "svm", "assignment1", student)
        grade.manual_score, grade.needs_manual_grade = score, False
        book.find_comment(question, "svm", "assignment1", student).manual_comment = "Well put."
        book.db.commit()


def test_twenty_kills_of_a_class_of_200(course, tmp_path):
    enrol(course, 200)
    # Small batches, so that the kills also fall among commits and renames.
    configure(
        course, "import autograder.course.seam.autograde\nautograder.course.seam.autograde.BATCH_STUDENTS = 3"
    )
    undisturbed = copy_course(course, tmp_path / "undisturbed")
    nbgrader(*AUTOGRADE, cwd=undisturbed)
    grades, comments = expected = rows(undisturbed)
    assert len(grades) == 200 * 11

    def finished():
        return {folder.parent.name for folder in course.glob("autograded/s*/assignment1")}

    chance = random.Random(0)
    for kill in range(20):
        interrupt = kill % 4 == 3
        goal = len(finished()) + chance.randrange(interrupt, 5)
        process = start_nbgrader(*AUTOGRADE, cwd=course)
        while len(finished()) < goal and process.is_alive():
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.03))
        assert process.is_alive()
        os.kill(process.pid, signal.SIGINT if interrupt else signal.SIGKILL)
        process.join()
        assert process.exitcode == (130 if interrupt else -9)
        found = rows(course)
        entered = {row[0] for row in found[0]}
        assert found == tuple([row for row in table if row[0] in entered] for table in (grades, comments))
        assert finished() <= entered
        for student in finished():
            assert all(map(json.loads, snapshot(course / "autograded" / student).values()))
    nbgrader(*AUTOGRADE, cwd=course)
    assert rows(course) == expected
    assert snapshot(course / "autograded") == snapshot(undisturbed / "autograded")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_beside_the_commit_of_a_regrade(course, moment):
    submit(course, "ada", notebook())
    nbgrader(*AUTOGRADE, cwd=course)
    mark(course, "ada", "kinks", 1)
    submit(course, "ada", notebook({"predict": "def predict(W, X):\n    return 0"}))
    configure(
        course,
        f"""
import os
from autograder.course.store.gradebook import GradeWriter
def record(self, entries, real=GradeWriter.record):
    {"real(self, entries)" if moment == "after" else ""}
    os.kill(os.getpid(), 9)
if os.path.exists("armed"):
    GradeWriter.record = record
""",
    )
    (course / "armed").touch()
    nbgrader(*AUTOGRADE, "--force", cwd=course, status=-9)
    assert scores(course) == {"ada": 20 if moment == "after" else 21}
    (course / "armed").unlink()
    nbgrader(*AUTOGRADE, cwd=course)
    assert ("ada", "kinks", None, 1, False) in rows(course)[0]
    assert scores(course) == {"ada": 20}
    assert [folder.name for folder in (course / "autograded").iterdir()] == ["ada"]


def test_two_runs_at_once(course, tmp_path):
    enrol(course, 12)
    log = tmp_path / "log"
    log.touch()
    runs = [start_nbgrader(*AUTOGRADE, cwd=course, log=log) for _ in range(2)]
    for process in runs:
        process.join()
    assert [process.exitcode for process in runs] == [0, 0]
    assert "12 graded" in log.read_text() and "12 already graded" in log.read_text()
    assert len(scores(course)) == 12


# A limit on a file's size fails a write as a full disk does. The notebook is 50 kB, the gradebook 150.
@pytest.mark.parametrize("limit", [20_000, 100_000], ids=["notebook", "gradebook"])
def test_a_full_disk_is_a_plain_error_and_keeps_the_old_grade(course, limit):
    submit(course, "ada", notebook(solved=False))
    nbgrader(*AUTOGRADE, cwd=course)
    before = snapshot(course / "autograded")
    submit(course, "ada", notebook({"predict": reference("predict")}, solved=False))
    configure(
        course,
        f"""
import os, resource
from autograder.course.store.folders import AutogradedFolders
def stage(*args, real=AutogradedFolders.stage):
    resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
    real(*args)
if os.path.exists("armed"):
    AutogradedFolders.stage = stage
""",
    )
    (course / "armed").touch()
    printed = nbgrader(*AUTOGRADE, "--force", cwd=course, status=1)
    assert (
        "File too large" if limit < 50_000 else "disk I/O error"
    ) in printed and "Traceback" not in printed
    assert (scores(course), snapshot(course / "autograded")) == ({"ada": 0}, before)
    (course / "armed").unlink()
    nbgrader(*AUTOGRADE, cwd=course)
    assert scores(course) == {"ada": 1}


def test_a_new_rubric_regrades_keeps_marks_and_says_who_moved(course):
    submit(course, "ada", notebook())
    submit(
        course,
        "half",
        notebook({"svm_loss_vectorized": (CASES / "penalty_halved_throughout.py").read_text()}),
    )
    submit(course, "idle", notebook(solved=False))
    nbgrader(*AUTOGRADE, cwd=course)
    for student in "ada", "half":
        mark(course, student, "kinks", 0.5)
    edit(course / "assignment1/rubric.toml", "accept_half_penalty = false", "accept_half_penalty = true")
    edit(course / "assignment1/rubric.toml", "derivation = 2", "derivation = 3")
    printed = nbgrader(*AUTOGRADE, cwd=course)
    assert [line.partition("] ")[2] for line in printed.splitlines() if "moved" in line] == [
        "half's score moved from 19.5 to 20.5"
    ]
    grades, comments = rows(course)
    assert {("ada", "kinks", None, 0.5, False), ("ada", "indexing", None, None, True)} <= {*grades}
    assert ("idle", "kinks", 0, None, False) in grades
    assert {("ada", "kinks", None, "Well put."), ("idle", "train_code", "No response.", None)} <= {*comments}
    with gradebook(course) as book:
        assert book.find_assignment("assignment1").max_score == 27

    submit(course, "ada", notebook(answers={"kinks": "On second thoughts."}))
    assert "ada changed marked work; the mark is kept: kinks" in nbgrader(*AUTOGRADE, "--force", cwd=course)
    assert {("ada", "kinks", None, 0.5, True), ("half", "kinks", None, 0.5, False)} <= {*rows(course)[0]}


def test_an_unreadable_resubmission_leaves_the_older_grade_and_is_tried_again(course):
    submit(course, "ada", notebook())
    nbgrader(*AUTOGRADE, cwd=course)
    before = rows(course), snapshot(course / "autograded")
    submit(course, "ada", b"%PDF-1.7")
    for options in ["--force"], []:
        assert "ada was not graded (unreadable): svm.ipynb is a PDF" in nbgrader(
            *AUTOGRADE, *options, cwd=course, status=1
        )
    assert (rows(course), snapshot(course / "autograded")) == before
    submit(course, "ada", notebook(solved=False))
    nbgrader(*AUTOGRADE, cwd=course)
    assert scores(course) == {"ada": 0} and not (course / "ungraded/assignment1/ada.json").exists()
