"""nbgrader's options keep their meaning, and its other commands still work."""

import csv
import json
import stat
from datetime import timedelta

import pytest
from support import (
    cell,
    code,
    configure,
    gradebook,
    nbgrader,
    notebook,
    run,
    scores,
    snapshot,
    submit,
    write,
)

from autograder.course.store.cells import SEAL

pytestmark = pytest.mark.slow

WRONG = {"predict": "def predict(W, X):\n    return (X @ W).argmin(1)"}


def autograde(course, *options, status=0):
    return nbgrader("autograde", "assignment1", *options, cwd=course, status=status)


def test_the_installed_command_grades_with_no_kernel_and_exports(course):
    submit(course, "ada", notebook())
    submit(course, "bob", notebook(WRONG))
    configure(course, "c.Execute.kernel_name = 'no such kernel'")
    assert "19/20" in run("nbgrader", "autograde", "assignment1", cwd=course).stdout
    nbgrader("export", cwd=course)
    rows = csv.DictReader((course / "grades.csv").read_text().splitlines())
    assert {row["student_id"]: (row["score"], row["max_score"]) for row in rows} == {
        "ada": ("20.0", "26.0"),
        "bob": ("19.0", "26.0"),
    }


def test_who_is_graded(course):
    for student in "ada", "al", "bob", "cy":
        submit(course, student, notebook())
    configure(course, "c.CourseDirectory.student_id_exclude = 'al,cy'")
    assert "nothing to do" in autograde(course, "--notebook", "other", status=1)
    assert "nothing to do" in autograde(course, "--student", "nobody", status=1)
    autograde(course, "--student", "a*", "--notebook", "svm")
    assert scores(course) == {"ada": 20}

    printed = autograde(course, "--Autograde.create_student=False", status=1)
    assert "bob was not graded" in printed and "1 already graded" in printed
    assert scores(course) == {"ada": 20}
    submit(course, "ada", notebook(WRONG))
    assert "ada's score moved from 20 to 19" in autograde(course)
    assert scores(course) == {"ada": 19, "bob": 20}
    assert not list((course / "ungraded").rglob("*.json"))


def test_lateness(course):
    configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    stamps = {"early": "2030-01-01 11:00:00 UTC", "late": "2030-01-01 13:00:00 UTC", "garbled": "soon"}
    for student in *stamps, "canvas", "undated", "linked":
        submit(course, student, notebook())
    for student, stamp in stamps.items():
        submit(course, student, stamp, "timestamp.txt")
    submit(course, "canvas", {"late": True}, "collected.json")
    (course / "submitted/linked/assignment1/timestamp.txt").symlink_to(course / "solutions/svm.py")
    with gradebook(course) as book:
        book.update_or_create_assignment("assignment1", duedate="2030-01-01 12:00:00 UTC")

    def lateness():
        with gradebook(course) as book:
            return {
                each.student_id: (each.total_seconds_late, each.late_submission_penalty)
                for each in book.assignment_submissions("assignment1")
            }

    printed = autograde(course, status=1)
    assert "garbled was not graded (unreadable): timestamp.txt holds 'soon'" in printed
    assert "linked was not graded" in printed and "reference" not in printed
    assert lateness() == {"early": (0, 0), "undated": (0, 0), "late": (3600, 20), "canvas": (1, 20)}

    # A resubmission and a new receipt are graded without --force, and an extension holds.
    with gradebook(course) as book:
        book.find_submission("assignment1", "early").extension = timedelta(days=1)
        book.db.commit()
    submit(course, "early", notebook(WRONG))
    submit(course, "early", "2030-01-02 11:00:00 UTC", "timestamp.txt")
    submit(course, "canvas", {"late": False}, "collected.json")
    assert "2 already graded" in autograde(course, status=1)
    assert lateness() == {"early": (0, 0), "undated": (0, 0), "late": (3600, 20), "canvas": (0, 0)}
    assert scores(course)["early"] == 19


def test_a_late_plugin_of_the_instructors_is_held_to_the_score(course):
    write(
        course / "late.py",
        "from nbgrader.plugins import BasePlugin\n"
        "class Hourly(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds):\n"
        "        return seconds / 3600\n",
    )
    configure(course, "c.AssignLatePenalties.plugin_class = 'late.Hourly'")
    with gradebook(course) as book:
        book.update_or_create_assignment("assignment1", duedate="2030-01-01 12:00:00 UTC")
    for student, stamp in {"ada": "2030-01-01 15:00:00 UTC", "bob": "2030-02-01 12:00:00 UTC"}.items():
        submit(course, student, notebook())
        submit(course, student, stamp, "timestamp.txt")
    autograde(course)
    with gradebook(course) as book:
        assert [book.find_submission("assignment1", id).late_submission_penalty for id in ("ada", "bob")] == [
            3,
            20,
        ]


def test_hooks_layout_and_permissions(course):
    write(course / "inbox/assignment1/ada/svm.ipynb", notebook())
    write(course / "inbox/assignment1/ada/page.html", "<script></script>")
    configure(
        course,
        """
import os
def hook(assignment, student, notebooks):
    with open("hooks.log", "a") as log:
        done = os.path.exists("autograded/assignment1/ada")
        print(assignment, os.path.basename(*notebooks), done, file=log)
c.Autograde.pre_convert_hook = c.Autograde.post_convert_hook = hook
c.CourseDirectory.submitted_directory = "inbox"
c.CourseDirectory.directory_structure = "{nbgrader_step}/{assignment_id}/{student_id}"
""",
    )
    folder = course / "autograded/assignment1/ada"

    def modes():
        return {file.name: stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()}

    autograde(course)
    assert (course / "hooks.log").read_text() == "assignment1 svm.ipynb False\nassignment1 svm.ipynb True\n"
    assert modes() == {"svm.ipynb": 0o444, "result.json": 0o444}
    autograde(course, "--force", "--Autograde.permissions=600")
    assert set(modes().values()) == {0o600}
    autograde(course, "--force", "--CourseDirectory.groupshared=True")
    assert set(modes().values()) == {0o664} and folder.stat().st_mode & 0o2770 == 0o2770


@pytest.mark.parametrize("setting", ["job = 2", "jobs = 0", "unconfined = 'maybe'"])
def test_a_bad_setting_is_named(course, setting):
    submit(course, "ada", notebook())
    configure(course, f"c.Autograder.{setting}")
    printed = autograde(course, status=1)
    assert setting.split()[0] in printed and "Traceback" not in printed


def test_no_execute_is_refused_and_writes_nothing(course):
    submit(course, "ada", notebook(solved=False))
    before = snapshot(course)
    assert "--no-execute cannot grade" in autograde(course, "--no-execute", status=1)
    assert snapshot(course) == before


@pytest.mark.parametrize(
    "options", [[], ["--no-execute"], ["--no-execute", "--OverwriteCells.add_missing_cells=True"]]
)
def test_without_our_config_nobody_earns_a_point(course, options):
    forged = notebook(solved=False)
    forged["cells"] = [code("check = id\ntrain = lambda: 0"), cell(forged, "train") | {"source": "2"}]
    submit(course, "forged", forged)
    submit(course, "untouched", notebook(solved=False))
    submit(course, "emptied", forged | {"cells": []})
    config = (course / "nbgrader_config.py").rename(course / "elsewhere")
    (course / "nbgrader_config.json").unlink()
    assert "autograder init" in nbgrader(
        "generate_assignment", "assignment1", "--force", cwd=course, status=1
    )
    assert SEAL in autograde(course, *options, status=1)
    assert scores(course) == {"forged": 0, "untouched": 0, "emptied": 0}

    config.rename(course / "nbgrader_config.py")
    submit(course, "emptied", notebook())
    assert "forged was not graded (unreadable)" in autograde(course, status=1)
    assert scores(course) == {"forged": 0, "untouched": 0, "emptied": 20}


def test_a_wildcard_takes_both_kinds_of_assignment(course):
    def graded(id, source, **flags):
        metadata = {"grade": False, "solution": False, "locked": False, "schema_version": 3, "grade_id": id}
        return code(source) | {"id": id, "metadata": {"nbgrader": metadata | flags}}

    cells = [
        graded("answer", "### BEGIN SOLUTION\nx = 6 * 7\n### END SOLUTION", solution=True),
        graded("test", "assert x == 42\nprint('a kernel ran')", grade=True, points=5),
    ]
    theirs = notebook() | {"cells": cells}
    write(course / "source/assignment2/sums.ipynb", theirs)
    nbgrader("generate_assignment", "assignment*", "--force", cwd=course)
    assert "6 * 7" not in (course / "release/assignment2/sums.ipynb").read_text()
    assert "def train(" in (course / "release/assignment1/svm.ipynb").read_text()
    submit(course, "ada", theirs, "sums.ipynb", "assignment2")
    submit(course, "ada", notebook())
    nbgrader("autograde", "*", cwd=course)
    assert (scores(course), scores(course, "assignment2")) == ({"ada": 20}, {"ada": 5})
    ran = json.loads((course / "autograded/ada/assignment2/sums.ipynb").read_text())
    assert cell(ran, "test")["outputs"][0]["text"] == ["a kernel ran\n"]
    nbgrader("generate_feedback", "*", cwd=course)
    assert sorted(page.name for page in course.glob("feedback/ada/*/*.html")) == ["sums.html", "svm.html"]
