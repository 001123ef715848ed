"""The LMS says how late work is, and the grade follows that and any extension."""

from pathlib import Path

import pytest
from lms.examples import GROUPS, INPUTS, SUBMITTED, grades, pages, worksheet

from autograder.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning:nbgrader.api")

LATE = f"{SUBMITTED} - 1 day 2 hours late"
EXTENDED = f'"{SUBMITTED} - Extension granted until: Friday, 5 March 2027, 12:00 PM"'
HOURLY_PENALTY = """
from nbgrader.plugins import LateSubmissionPlugin

class Hourly(LateSubmissionPlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return total_seconds_late / 3600 / 20

c.AssignLatePenalties.plugin_class = Hourly
"""


@pytest.fixture
def strict(bare):
    """A course in which each hour of lateness costs 0.05 of the 10 points."""
    Path("nbgrader_config.py").write_text(HOURLY_PENALTY)
    with bare.gradebook() as gradebook:
        gradebook.update_or_create_assignment("assignment1", duedate="2027-03-01 12:00:00 UTC")


def test_the_penalty_follows_each_worksheet(strict, graded, export):
    graded(data=(INPUTS / "moodle_draft.zip").read_bytes())
    filled, _ = export((INPUTS / "moodle_draft.csv").read_text(), feedback=True)
    assert grades(filled, 4) == ["", "43.00"]  # 74 hours
    assert "Late penalty: 3.7." in filled
    assert ["Score: 4.3 / 10.0" in page for page in pages().values()] == [True]

    filled, said = export(filled.replace("3 days 2 hours late", "Extension granted until: 5 March 2027"))
    assert grades(filled, 4) == ["", "80.00"]
    assert "Late penalty" not in filled
    assert "Lou Late (12): 43.00 to 80.00" in said


def test_late_work_gets_no_plain_grade_for_want_of_a_due_date(graded, export):
    graded("Red_7_assignsubmission_file")
    Path("nbgrader_config.py").write_text(HOURLY_PENALTY)
    roster = worksheet(GROUPS, (1, "Ann", LATE, "Red"))
    filled, said = export(roster)
    assert filled == roster
    assert "needs a due date" in said


def test_the_instructor_can_say_how_late_a_status_is(strict, graded, export):
    graded("Red_7_assignsubmission_file")
    roster = worksheet(GROUPS, (1, "Ann", f"{SUBMITTED} - 1 week late", "Red"))
    assert export(roster)[0] == roster
    assert grades(export(roster, "--status", f"{SUBMITTED} - 1 week late=100")[0]) == ["3.00"]


def test_a_members_extension_is_neither_lost_nor_lent_to_the_others(strict, graded, export):
    graded("Red_7_assignsubmission_file")
    roster = worksheet(GROUPS, (1, "Ann", EXTENDED, "Red"), (2, "Bo", LATE, "Red"))
    filled, said = export(roster)
    assert grades(filled) == ["", "6.70"]
    assert "Ann (1): less late than others in the group" in said
    assert "8.00 before the penalty" in said
    assert grades(export(roster.replace(LATE, EXTENDED))[0]) == ["8.00", "8.00"]


def test_lateness_that_costs_nothing_holds_nobody_back(graded, export):
    graded("Red_7_assignsubmission_file")
    roster = worksheet(GROUPS, (1, "Ann", EXTENDED, "Red"), (2, "Bo", LATE, "Red"))
    assert grades(export(roster)[0]) == ["8.00", "8.00"]


def test_a_grade_that_can_no_longer_be_given_is_named(graded, export):
    graded("Red_7_assignsubmission_file")
    filled, _ = export(worksheet(GROUPS, (1, "Ann", SUBMITTED, "Red")))
    assert (
        'Ann (1): "Reopened" (the roster\'s 8.00 stays)' in export(filled.replace(SUBMITTED, "Reopened"))[1]
    )


@pytest.mark.parametrize("name", ["Mary Ann van Dyke", "van Dyke, Mary-Ann"])
def test_an_extension_finds_a_name_that_canvas_ran_together(bare, collect, capsys, name):
    collect({"vandykemaryann_7_5_work.ipynb": "", "annmary_8_6_work.ipynb": ""})
    with bare.gradebook() as gradebook:
        gradebook.update_or_create_assignment("assignment1", duedate="2027-03-01 12:00:00")
    assert main(["extend", name, "--days", "1"]) == 0
    assert "vandykemaryann_7 has until 2027-03-02 12:00:00" in capsys.readouterr().out
