import errno
import json
from pathlib import Path

import pytest
from lms.examples import tree, zipped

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
    assert people(bare) == {"exämplezoë_11": (None, "exämplezoë", "11"), "例一_12": (None, "例一", "12")}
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
    assert people(bare) == {"zoe": ("Zoë", "Example", "11"), "other_11": (None, "Other", "11")}
    assert receipt(bare, "zoe")["lms"] == "Canvas"


def test_an_anonymous_student_keeps_their_folder_once_named(bare, collect):
    collect({"anon_aB3xZ_5_svm.ipynb": ""})
    collect({"example_11_5_svm.ipynb": ""})
    assert people(bare) == {"anon_aB3xZ": (None, "example", "11")}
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
