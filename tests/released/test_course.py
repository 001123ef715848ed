"""A course that version 0.1.0 made, graded and marked opens whole. make_course.py says what is in it."""

import json
import zipfile

import pytest
from released.reading import export, marks
from support import autograder, edit, formgrader, nbgrader, snapshot, untimed

pytestmark = pytest.mark.slow


def test_it_exports_the_same_grades_without_a_regrade(old):
    before, graded = marks(old), snapshot(old / "autograded")
    assert sum(row[-1] is not None for row in before) > 50
    filled, said = export(old)
    assert filled == (old / "canvas-filled.csv").read_text()
    assert "14 of 17 grades" in said and "is cut off" in said
    with zipfile.ZipFile(old / "now-feedback.zip") as archive:
        (page,) = (archive.read(name).decode() for name in archive.namelist() if "_106_" in name)
    assert "größer" in page and "Score: 25.5 / 26.0" in page
    assert export(old, "moodle", "--assignment", "softmax")[0] == (old / "moodle-filled.csv").read_text()
    autograder("report", cwd=old)
    assert (old / "report.html").read_text("utf-8").count('href="feedback/') >= 13
    waiting = [
        row["student"] for row in formgrader(old).get_submissions("assignment1") if not row["autograded"]
    ]
    assert waiting == ["uploadcutoff_112"]
    assert (marks(old), snapshot(old / "autograded")) == (before, graded)


def test_refreshing_it_and_grading_again_moves_nothing(old):
    before = marks(old)
    autograder("init", ".", cwd=old)
    printed = nbgrader("autograde", "assignment1", cwd=old, status=1)
    assert "16 already graded" in printed and "16 of those by another version" in printed
    assert "--force would apply" in printed and "0 graded" in printed
    assert json.loads((old / "autograded/right_101/assignment1/result.json").read_text())["engine"] == "0.1.0"
    assert marks(old) == before
    assert export(old, "canvas", "--no-feedback")[0] == (old / "canvas-filled.csv").read_text()


def test_todays_engine_gives_its_class_the_same_grades_and_keeps_the_marks(old):
    before = marks(old)
    edit(old / "assignment1/rubric.toml", "cpu_seconds = 5", "cpu_seconds = 2")
    untimed(old)
    assert "0 of 17 grades" in export(old, "canvas", "--no-feedback")[1]
    assert "16 graded" in nbgrader("autograde", "assignment1", cwd=old, status=1)
    assert marks(old) == before


def test_what_changed_before_the_upgrade_is_seen(old):
    def change(student, *edits):
        (file,) = (old / "submitted" / student).glob("assignment1/*svm*")
        edit(file, *edits)

    change("right_101", "argmax(", "argmin(")
    change("script_113", "argmax(", "argmin(")
    change("wrongpenalty_103", '"cells": [', '"cells": [{"cell_type": "code", "source": "np.sum = max"},')
    change("untouched_111", "YOUR ANSWER HERE", "An answer")
    (old / "submitted/ex42/assignment1/timestamp.txt").write_text("2027-03-02 11:00:00 UTC")
    said = export(old, "canvas", "--no-feedback")[1]
    assert "9 of 17 grades" in said and said.count("or changed, since it was graded") == 5

    edit(old / "assignment1/lesson.py", "import numpy", "# Edited.\nimport numpy")
    autograder("init", ".", cwd=old)
    assert "a change to the assignment (data)" in export(old, "canvas", "--no-feedback")[1]
