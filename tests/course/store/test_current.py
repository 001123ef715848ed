"""After any change, a grade that is shown or exported is right, or blank with its cause."""

import csv
import os
import shutil
from datetime import timedelta

import pytest
from course.term import work
from support import configure, edit, formgrader, gradebook, nbgrader, run, write

from autograder.course.store.inputs import assignment_digests

pytestmark = pytest.mark.slow

AUTOGRADE = "autograde", "assignment1"
ZERO = "c.AssignLatePenalties.plugin_class = 'nbgrader.plugins.LateSubmissionPlugin'\n"
ZERO += "c.LateSubmissionPlugin.penalty_method = 'zero'"


@pytest.fixture
def graded(term):
    """Ann and Bo have all the points, and Bo handed in a day and a half late."""
    term.collect("ann_1", work())
    term.put("bo_2", work())
    term.put("bo_2", "2027-03-03 00:00:00 UTC", "timestamp.txt")
    term.autograde()
    for student in "ann_1", "bo_2":
        term.mark(student, "essay", 1, "Well put.")
    assert term.export() == {"ann_1": 100, "bo_2": 80}
    return term


def stock_export(term, *options):
    printed = nbgrader("export", *options, cwd=term.root)
    rows = csv.DictReader((term.root / "grades.csv").read_text().splitlines())
    return {row["student_id"]: (row["raw_score"], row["score"], row["max_score"]) for row in rows}, printed


def page(term, student):
    return term.root / "feedback" / student / "assignment1/work.html"


def test_raised_points_leave_everyone_blank_who_is_not_regraded(graded):
    graded.assign({"double": 18}, {"essay": 2})
    graded.run("init", ".")
    assert graded.export() == {} and "a change to the assignment (rubric)" in graded.said
    assert formgrader(graded.root).autograde("assignment1", "ann_1")["success"]
    assert graded.export() == {"ann_1": 100}
    assert graded.statuses() == {"ann_1": 20, "bo_2": "needs autograding"}
    api = formgrader(graded.root)
    assert [row["student"] for row in api.get_notebook_submissions("assignment1", "work")] == ["ann_1"]
    assert {row["id"]: row["score"] for row in api.get_students()} == {"ann_1": 20, "bo_2": 0}
    assert api.get_student("bo_2")["score"] == 0
    for row in api.get_assignment("assignment1"), *api.get_notebooks("assignment1"):
        assert [row[f"average_{kind}score"] for kind in ("", "code_", "written_")] == [20, 18, 2]
    assert not api.generate_feedback("assignment1", "bo_2")["success"]
    assert stock_export(graded)[0] == {"ann_1": ("20.0", "20.0", "20.0"), "bo_2": ("", "", "20.0")}
    graded.run("report")
    assert "<b>1</b> without a score" in (graded.root / "report.html").read_text("utf-8")
    assert "1 already graded" in nbgrader(*AUTOGRADE, cwd=graded.root)
    assert graded.export() == {"ann_1": 100, "bo_2": 80}


@pytest.mark.parametrize(
    ("file", "part"),
    [
        ("assignment1/slack.txt", "data"),
        ("datasets/more.csv", "data"),
        ("assignment1/checks/__init__.py", "checks"),
        ("solutions/work.py", "solutions"),
        ("solutions/shared_helper.py", "solutions"),
    ],
)
def test_each_part_of_an_assignment_is_an_input(term, file, part):
    before = assignment_digests(term.root, "assignment1")
    with (term.root / file).open("a") as stream:
        stream.write(" ")
    after = assignment_digests(term.root, "assignment1")
    assert [name for name in before if before[name] != after[name]] == [part]


def test_what_decides_no_grade_is_no_input(term):
    before = assignment_digests(term.root, "assignment1")
    edit(term.root / "assignment1/rubric.toml", "[points]", "# Mine.\n[points]  ")
    edit(term.root / "assignment1/work.ipynb", '"execution_count": null', '"execution_count": 3')
    for file in "other/rubric.toml", "other/knn.ipynb", "solutions/knn.py", "solutions/knn_torch.py":
        write(term.root / file, "")
    for file in (
        "solutions/work.md",
        "assignment1/.ipynb_checkpoints/work.ipynb",
        "datasets/cifar-10-batches-bin/x",
    ):
        write(term.root / file, "")
    assert assignment_digests(term.root, "assignment1") == before


def test_a_changed_data_file_regrades(graded):
    graded.put("ann_1", work(double="return 2 * x + 1"))
    graded.autograde()
    assert graded.export()["ann_1"] == 20
    write(graded.root / "assignment1/slack.txt", "1")
    assert graded.export() == {}
    graded.autograde()
    assert graded.export()["ann_1"] == 100


def test_a_notebook_replaced_by_hand_regrades_even_with_its_old_size_and_time(graded, monkeypatch):
    monkeypatch.setattr("autograder.course.store.inputs._SETTLED_NS", 0)
    graded.export()
    file = graded.root / "submitted/ann_1/assignment1/work.ipynb"
    before = file.stat()
    edit(file, "2 * x", "3 * x")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert graded.export() == {"bo_2": 80} and "(1): Submitted again, or changed" in graded.said
    graded.autograde()
    assert graded.export()["ann_1"] == 20


@pytest.mark.parametrize("content", [work(double=None), '{"cells": ['], ids=["whole", "cut off"])
def test_a_resubmission_needs_autograding_and_gets_no_feedback_for_the_old_work(graded, content):
    nbgrader("generate_feedback", "assignment1", cwd=graded.root)
    graded.collect("ann_1", content, upload=11)
    assert graded.statuses()["ann_1"] == "needs autograding"
    assert "ann_1 was passed over. Submitted again" in nbgrader(
        "generate_feedback", "assignment1", cwd=graded.root
    )
    assert not page(graded, "ann_1").exists() and page(graded, "bo_2").exists()
    graded.autograde()
    assert graded.statuses()["ann_1"] == ("needs autograding" if isinstance(content, str) else 2)


def test_a_mark_on_an_earlier_answer_is_not_exported_by_nbgrader_either(graded):
    graded.put("ann_1", work(essay="Second thoughts."))
    graded.autograde()
    rows, printed = stock_export(graded)
    assert rows == {"ann_1": ("", "", "10.0"), "bo_2": ("10.0", "8.0", "10.0")}
    assert "ann_1 has no grade. Changed since it was marked: essay" in printed


def test_an_export_plugin_of_the_instructors_gets_no_stale_grade(graded):
    plugin = "from nbgrader.plugins import ExportPlugin\nclass Mine(ExportPlugin):\n"
    write(graded.root / "mine.py", plugin + "    def export(self, book): print('EXPORTED')\n")
    graded.put("ann_1", work(double=None))
    assert "EXPORTED" not in nbgrader("export", "--exporter=mine.Mine", cwd=graded.root, status=1)
    graded.autograde()
    assert "EXPORTED" in run("nbgrader", "export", "--exporter=mine.Mine", cwd=graded.root).stdout


def test_a_gradebook_from_a_backup_or_a_lost_folder_is_not_current(graded):
    backup = shutil.copy(graded.root / "gradebook.db", graded.root / "backup.db")
    graded.put("ann_1", work(double=None))
    graded.autograde()
    shutil.copy(backup, graded.root / "gradebook.db")
    shutil.rmtree(graded.root / "submitted/bo_2")
    assert graded.export() == {} and "gone from submitted/" in graded.said
    graded.autograde()
    assert (graded.export(), graded.statuses()) == ({"ann_1": 20}, {"ann_1": 2})


def test_the_penalty_follows_an_extension_and_the_due_date_without_a_regrade(graded):
    with gradebook(graded.root) as book:
        book.grant_extension("assignment1", "bo_2", days=1)
    assert "bo_2's late penalty moved from 2 to 1" in nbgrader(*AUTOGRADE, cwd=graded.root)
    graded.set_due("2027-03-02 12:00:00 UTC")
    assert stock_export(graded)[0]["bo_2"] == ("10.0", "10.0", "10.0")
    graded.set_due("2027-02-27 12:00:00 UTC")
    assert graded.export()["bo_2"] == 70


def test_the_feedback_says_how_late_the_work_was_after_an_extension_too(graded):
    page = graded.root / "feedback/bo_2/assignment1/work.html"
    nbgrader("generate_feedback", "assignment1", cwd=graded.root)
    assert "Handed in 1 day, 12 hours after your deadline." in page.read_text()
    graded.run("extend", "bo_2", "--hours", "11")  # the penalty stays the same
    nbgrader("generate_feedback", "assignment1", cwd=graded.root)
    assert "Handed in 1 day, 1 hour after your deadline." in page.read_text()


def test_the_penalty_zero_takes_the_marks_too_and_goes_with_its_setting(term):
    configure(term.root, ZERO)
    term.collect("ann_1", work(), late=True)
    term.autograde()
    assert term.statuses() == {"ann_1": "needs manual grading"}
    term.mark("ann_1", "essay", 1)
    assert (term.export(), term.statuses()) == ({"ann_1": 0}, {"ann_1": 10})
    edit(term.root / "nbgrader_config.py", "'zero'", "'none'")
    assert term.export() == {} and "Has a late penalty, and nbgrader_config.py sets none" in term.said
    term.autograde()
    assert term.export() == {"ann_1": 100}


def test_late_work_without_a_due_date_is_not_let_off_in_silence(term):
    term.set_due(None)
    term.collect("ann_1", work(essay=None), late=True)
    assert "needs a due date" in nbgrader(*AUTOGRADE, cwd=term.root, status=1)
    assert term.export() == {} and "needs a due date" in term.said


def test_a_deleted_timestamp_takes_its_penalty_along(graded):
    (graded.root / "submitted/bo_2/assignment1/timestamp.txt").unlink()
    graded.autograde()
    assert graded.export()["bo_2"] == 100


@pytest.mark.parametrize(
    ("stamp", "outcome"),
    [
        ("2027-03-01 12:30:00 +0100", 100),
        ("2027-03-01 08:00:00 PST", "could be in UTC-08:00 or UTC+08:00"),
        ("02.03.2027 10:00", "could be 3 February 2027 or 2 March 2027"),
        ("3", "is no whole date and time"),
    ],
)
def test_a_timestamp_gives_the_right_time_or_its_cause(graded, stamp, outcome):
    graded.put("bo_2", stamp, "timestamp.txt")
    graded.autograde()
    if isinstance(outcome, str):
        assert "bo_2" not in graded.export() and outcome in graded.said
        assert graded.statuses()["bo_2"] == "needs autograding"
        configure(graded.root, "c.Exchange.timezone = 'America/Los_Angeles'")
        graded.autograde()
        assert graded.export().get("bo_2") == (90 if "PST" in stamp else None)
    else:
        assert graded.export()["bo_2"] == outcome


def test_a_due_date_is_read_as_a_timestamp_is(term):
    add = "db", "assignment", "add", "assignment1", "--duedate"
    nbgrader(*add, "2027-03-01 12:30:00 +0100", cwd=term.root)
    printed = nbgrader(*add, "2027-03-01 08:00:00 PST", cwd=term.root, status=1)
    assert "could be in UTC-08:00" in printed and "Traceback" not in printed
    with gradebook(term.root) as book:
        assert str(book.find_assignment("assignment1").duedate) == "2027-03-01 11:30:00"


def test_extend_by_days_hours_or_a_time_and_back(graded):
    for options, grade, deadline in [
        (["--days", "1"], 90, "2027-03-02 12:00:00"),
        (["--days", "1", "--hours", "12"], 100, "2027-03-03 00:00:00"),
        (["--until", "2027-03-03 00:59:59 +0100"], 90, "2027-03-02 23:59:59"),
        (["--days", "0"], 80, "2027-03-01 12:00:00"),
    ]:
        assert f"bo_2 has until {deadline} UTC" in graded.run("extend", "bo_2", *options)
        assert graded.export()["bo_2"] == grade


def test_an_extension_can_come_before_the_submission(term):
    with gradebook(term.root) as book:
        book.add_student("cy_3", first_name="Cy", last_name="Example", email="cy@example.org")
    term.run("extend", "CY@example.org", "--hours", "30")
    assert (term.export(), term.statuses()) == ({}, {})
    term.put("cy_3", work(essay=None))
    term.put("cy_3", "2027-03-02 17:00:00 UTC", "timestamp.txt")
    term.autograde()
    assert term.export() == {"cy_3": 80}
    with gradebook(term.root) as book:
        assert book.find_submission("assignment1", "cy_3").extension == timedelta(hours=30)


def test_extend_refuses_what_it_would_have_to_guess(graded, monkeypatch):
    for options, cause in [
        (["bo", "--days", "1"], "Did you mean bo_2?"),
        (["bo_2"], "give either"),
        (["bo_2", "--days", "1", "--until", "2027-03-05 12:00 UTC"], "give either"),
        (["bo_2", "--days", "-1"], "from 0 to"),
        (["bo_2", "--days", "nan"], "from 0 to"),
        (["bo_2", "--until", "2027-03-05"], "start of that day or its end"),
        (["bo_2", "--until", "05/03/2027 12:00 UTC"], "5 March 2027 or 3 May 2027"),
        (["bo_2", "--until", "2026-03-05 12:00 UTC"], "before the due date"),
    ]:
        assert cause in graded.run("extend", *options, status=2)
    local = "extend", "bo_2", "--until", "2027-03-05 12:00"
    assert (
        "UTC or UTC+01:00" in run("autograder", *local, cwd=graded.root, status=2, env={"TZ": "CET-1"}).stderr
    )
    assert graded.export()["bo_2"] == 80
    graded.set_due(None)
    assert "no due date" in graded.run("extend", "bo_2", "--days", "1", status=2)


def test_the_report_and_plain_generate_feedback_follow_the_marks(graded):
    nbgrader("generate_feedback", "assignment1", cwd=graded.root)
    graded.mark("ann_1", "essay", 0.5)
    graded.run("report")
    assert "Score: 9.0 / 10.0" in page(graded, "ann_1").read_text("utf-8")
    graded.run("extend", "bo_2", "--days", "2")
    assert "1 feedback pages written, 1 up to date" in nbgrader(
        "generate_feedback", "assignment1", cwd=graded.root
    )
    assert "Score: 10.0 / 10.0" in page(graded, "bo_2").read_text("utf-8")


def test_a_mark_from_another_scale_is_asked_for_again(graded):
    graded.mark("ann_1", "essay", 2)
    assert graded.export() == {"bo_2": 80} and "k keeps an earlier mark" in graded.said
    assert graded.statuses()["ann_1"] == "needs manual grading"


def test_a_removed_student_is_passed_over(graded):
    nbgrader("db", "student", "remove", "ann_1", "--force", cwd=graded.root)
    assert "ann_1 was passed over" in nbgrader("generate_feedback", "assignment1", cwd=graded.root)
    assert page(graded, "bo_2").exists() and not page(graded, "ann_1").exists()


def test_odd_ids_are_graded_and_found(term):
    for student in ".dot", "x[1]", "x1":
        term.put(student, work(essay=None))
    nbgrader(*AUTOGRADE, "--student", "x[1]", cwd=term.root)
    assert term.statuses() == {".dot": "needs autograding", "x[1]": 8, "x1": "needs autograding"}
    nbgrader(*AUTOGRADE, cwd=term.root)
    nbgrader("generate_feedback", "assignment1", cwd=term.root)
    assert term.statuses()[".dot"] == 8 and page(term, ".dot").exists()


@pytest.mark.parametrize("console", ["ascii", "cp932"])
def test_a_console_that_lacks_a_letter_stops_nothing(term, console):
    term.put("zoë😀", work())
    done = run("nbgrader", *AUTOGRADE, cwd=term.root, env={"PYTHONIOENCODING": console})
    assert "zo\\xeb\\U0001f600" in done.stdout


def test_a_large_class_gets_its_own_pages_from_workers(term):
    configure(term.root, "c.Autograder.jobs = 2")
    for number in range(25):
        term.put(f"s{number}", work(essay=f"Essay {number}."))
    term.autograde()
    (damaged := term.root / "autograded/s7/assignment1/work.ipynb").unlink()
    damaged.write_text("{")
    log = nbgrader("generate_feedback", "assignment1", cwd=term.root, status=1)
    assert "s7 got no feedback" in log and "24 feedback pages written, 0 up to date" in log
    for number in set(range(25)) - {7}:
        assert f"Essay {number}." in (term.root / f"feedback/s{number}/assignment1/work.html").read_text()


def test_an_export_without_grades_asks_for_no_upload(graded):
    assert graded.export() and "Upload to" in graded.said
    for student in "ann_1", "bo_2":
        nbgrader("db", "student", "remove", student, "--force", cwd=graded.root)
    assert graded.export() == {}
    assert "nothing to upload" in graded.said and "Upload to" not in graded.said


@pytest.mark.parametrize("command", ["report", "release"])
def test_an_unknown_assignment_names_the_option_that_chooses_one(graded, command):
    assert "`--assignment NAME`" in graded.run(command, "--assignment", "other", "--out", "out.zip", status=2)
