import errno
import json
import shutil
from pathlib import Path

import pytest
from lms.examples import INPUTS, grade, tree, zipped

from autograder.lms import download


def people(course):
    with course.gradebook() as gradebook:
        return {s.id: (s.first_name, s.last_name, s.lms_user_id) for s in gradebook.students}


def receipt(course, student):
    return json.loads((course.submitted(student) / "collected.json").read_text())


def test_files_lateness_and_names_are_recorded(bare, collect):
    said = collect(
        {"exämplezoë_LATE_11_5_svm-1.ipynb": "a", "例一_12_6_svm.ipynb": "b", "stray\x1b[2J.txt": ""}
    )
    assert tree(bare.submitted("exämplezoë_11")).keys() == {"svm.ipynb", "collected.json"}
    assert [receipt(bare, student)["late"] for student in bare.students()] == [True, False]
    assert people(bare) == {"exämplezoë_11": ("", "exämplezoë", "11"), "例一_12": ("", "例一", "12")}
    assert "2 new" in said
    assert "stray\\x1b[2J.txt: Canvas does not name" in said


def test_names_in_the_gradebook_are_no_formula_or_markup(bare, collect):
    collect({"=1+1,<b> -O'Neil-例_7_assignsubmission_file/svm.ipynb": ""})
    assert people(bare) == {"1_1_b_o_neil_例_7": ("1 1 b", "O'Neil-例", "7")}


def test_collecting_again_changes_nothing_not_even_a_repair_by_hand(bare, collect):
    members = {"a_1_5_svm.ipynb": "one", "a_1_6_copy.ipynb": "two"}
    collect(members)
    (bare.submitted("a_1") / "copy.ipynb").unlink()
    before = tree(Path("submitted"))
    assert "0 new, 0 replaced, 1 unchanged" in collect(dict(reversed(members.items())))
    assert tree(Path("submitted")) == before


def test_a_resubmission_under_a_new_name_replaces_the_old_and_keeps_it(bare, collect):
    collect({"Old Name_7_assignsubmission_file/first.ipynb": "1"})
    old = tree(bare.submitted("old_name_7"))
    assert "1 replaced" in collect({"New Name_7_assignsubmission_file/second.ipynb": "2"})
    assert bare.students() == ["old_name_7"]
    assert tree(bare.submitted("old_name_7")).keys() == {"second.ipynb", "collected.json"}
    assert tree(Path("submitted/old_name_7/.replaced/assignment1-1")) == old


def test_a_download_of_another_assignment_replaces_nothing(bare, collect):
    for name in "source/assignment1/work.ipynb", "source/knn/knn.ipynb":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    shutil.copytree("assignment1", "knn")
    collect({"a_1_5_work.ipynb": "", "a_1_6_knn.ipynb": "", "b_2_7_knn.ipynb": ""})
    before = tree(Path("submitted"))
    download = {"a_1_8_KNN-1.ipynb": "", "b_2_9_knn.ipynb": "later", "c_3_10_mine.ipynb": ""}
    assert "Give --assignment knn" in collect(download, code=2)
    assert tree(Path("submitted")) == before and "c_3" not in people(bare)
    assert "1 new, 2 replaced" in collect(download, "--force")


def test_an_older_download_needs_force(bare, collect):
    collect({"a_1_9_svm-1.ipynb": "new"})
    assert "a later upload is already collected" in collect({"a_1_5_svm.ipynb": "old"})
    assert tree(bare.submitted("a_1"))["svm.ipynb"] == b"new"
    collect({"a_1_5_svm.ipynb": "old"}, "--force")
    assert tree(bare.submitted("a_1"))["svm.ipynb"] == b"old"


def test_canvas_ids_find_enrolled_students_and_participant_numbers_do_not(bare, collect):
    with bare.gradebook() as gradebook:
        gradebook.add_student("zoe", first_name="Zoë", last_name="Example", lms_user_id="11")
    collect({"examplezoë_11_5_svm.ipynb": ""})
    collect({"Other_11_assignsubmission_file/svm.ipynb": ""})
    assert people(bare) == {"zoe": ("Zoë", "Example", "11"), "other_11": ("", "Other", "11")}
    assert receipt(bare, "zoe")["lms"] == "Canvas"


def test_an_anonymous_student_keeps_their_folder_once_named(bare, collect):
    collect({"anon_aB3xZ_5_svm.ipynb": ""})
    assert people(bare) == {"anon_aB3xZ": ("", "anon_aB3xZ", None)}
    collect({"example_11_5_svm.ipynb": ""})
    assert people(bare) == {"anon_aB3xZ": ("", "example", "11")}
    assert receipt(bare, "anon_aB3xZ")["id"] == "11"


def test_a_damaged_file_stops_only_its_student(bare, collect):
    collect({"a_1_5_svm.ipynb": "first"})
    data = zipped({"a_1_6_svm.ipynb": "second", "b_2_7_svm.ipynb": "other"}, 0).replace(b"second", b"broken")
    assert "a_1: a_1_6_svm.ipynb is damaged" in collect(data, code=1)
    assert [tree(bare.submitted(student))["svm.ipynb"] for student in bare.students()] == [b"first", b"other"]


@pytest.mark.parametrize("name", ["submitted/a_1", "submitted/a_1/assignment1"])
def test_a_link_in_submitted_is_not_followed(bare, collect, name):
    Path("elsewhere").mkdir()
    Path(name).parent.mkdir(parents=True)
    Path(name).symlink_to(Path("elsewhere").resolve())
    assert "is a link" in collect({"a_1_5_svm.ipynb": ""}, code=1)
    assert not any(Path("elsewhere").iterdir())


def test_a_full_disk_or_ctrl_c_leaves_the_earlier_submission_whole(bare, collect, monkeypatch):
    collect({"a_1_5_svm.ipynb": "first"})
    before, rename = tree(Path("submitted")), Path.rename

    def full(archive, member, file):
        file.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    def interrupted(source, target):
        if source.name == "new":
            raise KeyboardInterrupt
        return rename(source, target)

    for owner, name, failure, code in (download, "extract", full, 3), (Path, "rename", interrupted, 130):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, failure)
            collect({"a_1_6_svm.ipynb": "second"}, code=code)
        assert tree(Path("submitted")) == before
    assert "1 replaced" in collect({"a_1_6_svm.ipynb": "second"})


def test_a_cut_off_download_is_a_wrong_call(bare, collect):
    assert "not a whole zip file" in collect(zipped({"a_1_5_svm.ipynb": ""})[:-30], code=2)
    assert not Path("submitted").exists()


def test_a_canvas_quiz_is_collected(bare, collect):
    assert "2 new" in collect((INPUTS / "canvas_quiz.zip").read_bytes())
    assert people(bare) == {"leeann_501": ("", "leeann", "501"), "kimbo_502": ("", "kimbo", "502")}
    assert tree(bare.submitted("leeann_501")).keys() == {"svm.py", "collected.json"}


def test_both_parts_are_kept_and_a_groups_number_is_no_id(bare, collect):
    collect((INPUTS / "canvas_two_parts.zip").read_bytes())
    assert [receipt(bare, student)["id"] for student in bare.students()] == ["502", "501", "503"]
    assert tree(bare.submitted("leeann_501")).keys() == {"part-1.py", "part-2.py", "collected.json"}
    assert tree(bare.submitted("team_1_503")).keys() == {"svm.py", "collected.json"}


@pytest.mark.parametrize(
    ("members", "code"),
    [
        ({}, 2),
        ({"a_1_5_svm.ipynb": "", "b_1_6_svm.ipynb": ""}, 1),
        ({"A_1_assignsubmission_file/../svm.ipynb": ""}, 2),
        ({"A_1_assignsubmission_file/": ""}, 2),
    ],
)
def test_collecting_nothing_is_no_success(bare, collect, members, code):
    collect(members, code=code)
    assert bare.students() == []


@pytest.fixture
def released(bare):
    """The course as version 0.1.0 left it after collecting canvas_two_parts.zip."""
    shutil.unpack_archive(INPUTS / "canvas_two_parts_collected_by_0.1.0.zip", "submitted")
    with bare.gradebook() as gradebook:
        for student in bare.students():
            name, _, id = student.rpartition("_")
            gradebook.add_student(student, last_name=name, lms_user_id=id)
    return bare


def test_what_the_last_version_collected_is_unchanged_and_its_names_are_mended(released, collect):
    data, before = (INPUTS / "canvas_two_parts.zip").read_bytes(), tree(Path("submitted"))
    said = collect(data)
    assert "0 new, 0 replaced, 3 unchanged" in said
    assert tree(Path("submitted")) == before
    assert [first for first, _, _ in people(released).values()] == ["", "", ""]

    assert "leeann_501: an earlier version set part of their work aside" in said
    assert "0 new, 1 replaced, 2 unchanged" in collect(data, "--force")
    assert tree(released.submitted("leeann_501")).keys() == {"part-1.py", "part-2.py", "collected.json"}


def test_a_group_that_the_last_version_misread_keeps_its_folder_and_finds_its_row(released, collect, export):
    roster = "Student,ID,Assignment 1 (7)\nPoints Possible,,10\nStranger,1,\nMember,503,\n"
    Path("groups.csv").write_text("canvas_user_id,group_name\n1,Team 2\n503,Team 1\n")
    expected = roster.replace("503,", "503,8.00")
    grade(released, "team_1")
    assert export(roster, "--groups", "groups.csv")[0] == expected
    assert "0 new, 1 replaced" in collect({"team_1_503_9010_svm.py": "again"})
    grade(released, "team_1")
    assert export(roster, "--groups", "groups.csv")[0] == expected


@pytest.mark.parametrize("enrolled", [".dot", "../up", "a/b", " space"])
def test_an_enrolled_id_that_names_no_visible_folder_is_not_used(bare, collect, enrolled):
    with bare.gradebook() as gradebook:
        gradebook.add_student(enrolled, lms_user_id="11")
    collect({".dot_11_5_svm.ipynb": ""})
    assert bare.students() == ["dot_11"]


def test_a_student_whom_the_course_excludes_is_named(bare, collect):
    Path("nbgrader_config.py").write_text('c.CourseDirectory.student_id_exclude = "x,a_1"')
    assert "a_1: will not be graded" in collect({"a_1_5_svm.ipynb": ""})


@pytest.mark.parametrize(
    ("part", "cause"), [("gradebook", "readonly database"), ("folder", "cannot write to")]
)
def test_a_course_that_cannot_be_written_says_so(bare, collect, part, cause):
    # Root may write to any file, so permissions would not do.
    if part == "gradebook":
        url = "sqlite:///file:gradebook.db?mode=ro&uri=true"
        Path("nbgrader_config.py").write_text(f"c.CourseDirectory.db_url = {url!r}")
    else:
        Path("submitted").write_text("")
    said = collect({"a_1_5_svm.ipynb": ""}, code=3)
    assert cause in said
    assert "Traceback" not in said
