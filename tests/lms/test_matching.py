"""Whose grade goes on which row, and which rows get none."""

import os
import shutil
from pathlib import Path

import pytest
from lms.examples import ENGLISH, GROUPS, INPUTS, SUBMITTED, grade, grades, pages, worksheet

from autograder.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning:nbgrader.api")

CANVAS = 'Student,ID,Assignment 1 (7)\nPoints Possible,,10\n"Lee, Ann",501,\n"Kim, Bo",502,\n"Oz, Cy",503,\n'
CANVAS_GROUPS = (
    "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
    '"Lee, Ann",501,,ann,A,Team 1,8,\n"Kim, Bo",502,,bo,A,,,\n"Oz, Cy",503,,cy,A,Team 1,8,\n'
)


def canvas_grades(text):
    return grades(text, -1)[1:]


def moodle(*owners):
    return [f"{owner}_assignsubmission_file" for owner in owners]


def test_a_german_groups_grade_goes_to_its_member_and_not_to_its_number(graded, export):
    graded(data=(INPUTS / "moodle_groups.zip").read_bytes())
    filled, said = export((INPUTS / "moodle_groups_de.csv").read_text("utf-8"))
    assert grades(filled, 5) == ["80,00", ""]
    assert "no submission (1):\n  - Bernd Blau (7)" in said


def test_every_member_gets_the_grade_and_the_page_goes_under_the_groups_number(graded, export):
    graded(*moodle("Red_7", "Default group"))
    members = [(6, "Red"), (7, "Blue"), (8, "Red"), (9, "Default group")]
    roster = worksheet(GROUPS, *((id, f"Name {id}", SUBMITTED, group) for id, group in members))
    filled, said = export(roster, feedback=True)
    assert grades(filled) == ["8.00", "", "8.00", "8.00"]
    assert list(pages()) == ["Red_7_assignsubmission_file_feedback.html"]
    assert "to attach it to (1):\n  - Name 9 (9)" in said


@pytest.mark.parametrize(
    ("group", "spelled"),
    [("R&D_1", "Ramp;D 1"), ("R&amp;D", "Ramp;D"), ("R&D", "RD"), ("Lab 1/2: Ann's", "Lab 12 Anns")],
)
def test_groups_as_the_download_spells_them(graded, export, group, spelled):
    graded(*moodle(f"{spelled}_7"))
    assert grades(export(worksheet(GROUPS, (6, "Ann", SUBMITTED, group)))[0]) == ["8.00"]


def test_groups_that_the_download_spells_alike_get_no_grade(graded, export):
    graded(*moodle("AB_7", "Lab 11_8"))
    groups = "A/B", "AB", "Lab 1.1"
    roster = worksheet(GROUPS, *((id, "Ann", SUBMITTED, group) for id, group in enumerate(groups, 1)))
    filled, said = export(roster)
    assert filled == roster
    assert "ab_7: uploaded as 'AB', which is how the download spells several groups" in said
    assert grades(export(roster, "--match", "ab_7=2")[0]) == ["", "8.00", ""]


def test_two_uploads_for_one_row_give_it_no_grade(graded, export):
    graded(*moodle("Red_7", "Red_8"))
    roster = worksheet(GROUPS, (1, "Ann", SUBMITTED, "Red"))
    filled, said = export(roster)
    assert filled == roster
    assert "Ann (1): the work of red_7 and red_8 fits" in said
    assert grades(export(roster, "--match", "red_8=1")[0]) == ["8.00"]


def test_older_moodles_give_each_member_a_copy(graded, export):
    graded(*moodle("Red-Ann Lee_6", "Red-Participant_7"))
    roster = worksheet(GROUPS, (6, "Ann Lee", SUBMITTED, "Red"), (7, "Bo Kim", SUBMITTED, "Red"))
    assert grades(export(roster, feedback=True)[0]) == ["8.00", "8.00"]
    assert [name.split("_")[1] for name in pages()] == ["6", "7"]


@pytest.mark.parametrize("title", ["Status", "Zustand"])
def test_an_unknown_language_needs_its_statuses_explained(graded, export, title):
    graded(*moodle("Red_7", "Blue_6"))
    roster = worksheet(
        f"Nr,Nom,Post,{title},Crew,Mark,Top\n",
        (6, "Ann", "a@example.org", "Handed in -  - ", "Red"),
        (7, "Bo", "b@example.org", "Begun", "Blue"),
    )
    filled, said = export(roster)
    assert filled == roster
    assert 'Ann (6): the status is not understood: "Handed in"' in said
    assert '--status "TEXT=HOURS"' in said
    assert grades(export(roster, "--status", "Handed in=0", feedback=True)[0]) == ["8.00", ""]
    assert list(pages()) == ["Red_7_assignsubmission_file_feedback.html"]


def test_a_marker_is_no_group(graded, export):
    graded(*moodle("Tia Tutor_9"))
    roster = worksheet(
        "Identifier,Full name,Status,Marker,Grade,Maximum grade\n", (6, "Ann", SUBMITTED, "Tia Tutor")
    )
    assert export(roster)[0] == roster


@pytest.mark.parametrize(
    ("uploaded", "listed"),
    [
        ("Ann ONeil", "Ann O'Neil"),
        ("ann lee", "ann_lee"),
        ("Lee Ann", "Ann Lee"),
        ("Zoe\u0308 例", "Zoë 例"),
        ("Participant", "Ann Lee"),
        ("Teilnehmerin", "Participant 7 (Ann Lee)"),
    ],
)
def test_names_as_moodle_cleans_or_hides_them(graded, export, uploaded, listed):
    graded(*moodle(f"{uploaded}_7"))
    assert grades(export(worksheet(ENGLISH, (7, listed, SUBMITTED)))[0]) == ["8.00"]


def test_a_blind_worksheet_with_groups(graded, export):
    graded(*moodle("Rot_7"))
    roster = worksheet(
        "ID,Status,Gruppe,Bewertung,Bestwertung\n", (6, "Abgegeben", "Rot"), (7, "Abgegeben", "Blau")
    )
    filled, said = export(roster)
    assert grades(filled) == ["8.00", ""]
    assert "- Participant 7 (7)" in said


def test_a_roster_in_a_windows_code_page_still_fits(graded):
    graded(*moodle("Zoë Exämple_7"))
    Path("roster.csv").write_bytes(worksheet(ENGLISH, (7, "Zoë Exämple", SUBMITTED)).encode("cp1252"))
    assert main(["export", "roster.csv", "--out", "grades.csv", "--no-feedback"]) == 0
    assert grades(Path("grades.csv").read_text("cp1252")) == ["8.00"]


@pytest.mark.parametrize(("old", "new"), [("Ann Lee", "Ann Kim"), ("例 一", "例 二")])
def test_another_name_is_not_filled_until_it_is_collected_again_or_matched(graded, export, old, new):
    graded(*moodle(f"{old}_7"))
    roster = worksheet(ENGLISH, (7, new, SUBMITTED))
    filled, said = export(roster)
    assert filled == roster
    assert f"uploaded as '{old}', but the roster's number 7 is '{new}'" in said
    student = f"{old.lower().replace(' ', '_')}_7"
    assert grades(export(roster, "--match", f"{student}=7")[0]) == ["8.00"]
    assert f"under a new name (1):\n  - {student}" in graded(*moodle(f"{new}_7"))
    assert grades(export(roster)[0]) == ["8.00"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (("--match", "nobody=7"), "'nobody' has no folder"),
        (("--match", "ann_7=7,8"), "no row with the id '8'"),
        (("--groups", "roster.csv"), "--groups is for Canvas"),
    ],
)
def test_a_wrong_option_writes_nothing(graded, capsys, option, cause):
    graded(*moodle("Ann_7"))
    Path("roster.csv").write_text(worksheet(ENGLISH, (7, "Ann", SUBMITTED)))
    assert main(["export", "roster.csv", "--out", "grades.csv", *option]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("grades.csv").exists()


def test_a_draft_is_listed_and_left_unless_the_instructor_takes_it(graded, export):
    graded(data=(INPUTS / "moodle_draft.zip").read_bytes())
    roster = (INPUTS / "moodle_draft.csv").read_text()
    filled, said = export(roster, feedback=True)
    assert grades(filled, 4) == ["", "80.00"]
    assert 'not submitted in Moodle (1):\n  - Dee Draft (11): "Draft (not submitted)"' in said
    assert list(pages()) == ["Lou Late_12_assignsubmission_file_feedback.html"]
    assert grades(export(roster, "--status", "Draft (not submitted)=0")[0], 4) == ["80.00", "80.00"]


def test_a_maximum_with_three_decimals(graded, export):
    graded(data=(INPUTS / "moodle_draft.zip").read_bytes())
    assert grades(export((INPUTS / "moodle_3_decimals.csv").read_text())[0], 4) == ["80.00"]


def test_a_status_says_nothing_of_work_from_the_exchange(bare, export):
    grade(bare, "ann@example.org")
    roster = worksheet(
        ENGLISH.replace("Status", "Email,Status"), (7, "Ann", "ann@example.org", "No submission")
    )
    assert grades(export(roster)[0]) == ["8.00"]


@pytest.mark.parametrize(
    ("resubmitted", "seconds", "expected"), [(False, 60, "8.00"), (False, 7200, ""), (True, 60, "")]
)
def test_a_worksheet_older_than_the_work_is_not_believed(graded, capsys, resubmitted, seconds, expected):
    graded(*moodle("Ann_7"))
    if resubmitted:
        graded(*moodle("Ann_7"), work="again")
    Path("roster.csv").write_text(worksheet(ENGLISH, (7, "Ann", SUBMITTED)))
    saved = Path("download.zip").stat().st_mtime - seconds
    os.utime("roster.csv", (saved, saved))
    assert main(["export", "roster.csv", "--out", "grades.csv", "--no-feedback"]) == 0
    assert grades(Path("grades.csv").read_text()) == [expected]
    assert ("download the worksheet again" in capsys.readouterr().out) == (not expected)


def test_the_worksheet_is_to_be_uploaded_before_the_feedback(graded, export):
    graded(*moodle("Ann_7"))
    said = export(worksheet(ENGLISH, (7, "Ann", SUBMITTED)), feedback=True)[1]
    assert "in this order:\n  1. grades.csv: Upload grading worksheet" in said
    assert "\n  2. grades-feedback.zip: Upload multiple feedback files" in said


def test_a_late_canvas_group_is_found(graded, export):
    graded("team_1_LATE_503_9005")
    Path("groups.csv").write_text(CANVAS_GROUPS)
    assert canvas_grades(export(CANVAS, "--groups", "groups.csv")[0]) == ["8.00", "", "8.00"]


def test_a_canvas_group_stays_one_student_under_another_members_id(bare, collect, export):
    Path("groups.csv").write_text(CANVAS_GROUPS)
    for member in 503, 501, 503:
        collect({f"team_1_{member}_9005_work.ipynb": ""})
    assert bare.students() == ["team_1_503"]
    grade(bare, "team_1_503")
    assert canvas_grades(export(CANVAS, "--groups", "groups.csv")[0]) == ["8.00", "", "8.00"]

    # A new upload under the other id could be a namesake's, until the instructor removes one folder.
    collect({"team_1_501_9006_work.ipynb": "again"})
    grade(bare, "team_1_501", score=5)
    assert canvas_grades(export(CANVAS, "--groups", "groups.csv")[0]) == ["", "", ""]
    shutil.rmtree(bare.submitted("team_1_503"))
    assert canvas_grades(export(CANVAS, "--groups", "groups.csv")[0]) == ["5.00", "", "5.00"]


def test_a_canvas_group_is_listed_until_its_members_are_known(graded, export):
    graded("team_1_503_9005", "bokim_502_9006")
    filled, said = export(CANVAS)
    assert canvas_grades(filled) == ["", "8.00", ""]
    assert "team_1_503: uploaded as 'team_1', but the roster's number 503 is 'Oz, Cy'" in said
    assert "give --groups" in said

    Path("groups.csv").write_text(CANVAS_GROUPS)
    assert canvas_grades(export(CANVAS, "--groups", "groups.csv", feedback=True)[0]) == ["8.00"] * 3
    assert list(pages()) == ["team_503_9005_feedback.html", "bokim_502_9006_feedback.html"]


def test_the_groups_of_another_set_get_no_grade(graded, export):
    graded("team1_502_9005")
    Path("groups.csv").write_text(CANVAS_GROUPS)
    assert export(CANVAS, "--groups", "groups.csv")[0] == CANVAS


def test_a_quizs_upload_finds_its_row(graded, export):
    graded("lee_ann501_question_77_9001", "kimb2502_question_77_9002", "_503_question_77_9003")
    roster = CANVAS.replace("Kim, Bo", "Kim, Bø2").replace("Oz, Cy", "例, 一")
    assert canvas_grades(export(roster)[0]) == ["8.00"] * 3


@pytest.mark.parametrize(
    ("name", "expected"), [("annlee", "8.00"), ("annkim", ""), ("leeann2", ""), ("", "")]
)
def test_a_canvas_upload_may_lack_part_of_the_name_but_add_none(graded, export, name, expected):
    graded(f"{name}_501_9001")
    assert canvas_grades(export(CANVAS.replace("Lee, Ann", "Lee, Ann Marie"))[0]) == [expected, "", ""]
