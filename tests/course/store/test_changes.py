"""An assignment can change after grading has begun, and no mark or comment is lost."""

import errno
import json
from pathlib import Path

import pytest
from course.term import work
from support import edit, gradebook, nbgrader, snapshot, write
from tiny import make_fit_for_students

pytestmark = pytest.mark.slow

AUTOGRADE = "autograde", "assignment1"


@pytest.fixture
def marked(term):
    """Ann has the function right, half of the essay's points and all of the poem's."""
    term.assign({"double": 8}, {"essay": 2, "poem": 2})
    term.collect("ann_1", work())
    term.autograde()
    term.mark("ann_1", "essay", 0.5, "Half way.")
    term.mark("ann_1", "poem", 1, "It rhymes.")
    return term


def marks(term, notebook="work"):
    with gradebook(term.root) as book:
        submitted = book.find_submission_notebook(notebook, "assignment1", "ann_1")
        comments = {comment.name: comment.manual_comment for comment in submitted.comments}
        return {
            grade.name: (grade.manual_score, comments.get(grade.name), grade.needs_manual_grade)
            for grade in submitted.grades
            if grade.manual_score is not None
        }


def test_marks_keep_their_share_also_through_no_points_at_all(marked):
    marked.assign({"double": 8}, {"essay": 2, "poem": 1})
    assert "poem is now worth 1 and not 2: its marks (1) keep their share" in nbgrader(
        *AUTOGRADE, cwd=marked.root
    )
    assert marked.export() == {"ann_1": 90.91}
    for points, grade in (6, 80), (0, 100), (3, 87.5):
        marked.assign({"double": 8}, {"essay": points, "poem": 1})
        marked.autograde()
        assert marked.export() == {"ann_1": grade}
    assert marks(marked)["essay"] == (1.5, "Half way.", False)


def test_a_mark_given_at_no_points_is_asked_for_again(marked):
    marked.put("ann_1", work(essay="Another essay."))
    marked.autograde()
    marked.assign({"double": 8}, {"essay": 0, "poem": 2})
    marked.autograde()
    marked.mark("ann_1", "essay", 0)
    assert marked.export() == {"ann_1": 100}
    marked.assign({"double": 8}, {"essay": 2, "poem": 2})
    marked.autograde()
    assert marked.export() == {}


@pytest.mark.parametrize("refresh", [True, False], ids=["init", "autograde alone"])
def test_a_question_and_a_function_are_dropped_added_and_restored(marked, refresh):
    before = marks(marked)

    def change(points, written):
        marked.assign(points, written)
        if refresh:
            marked.run("init", ".")
            released = json.loads((marked.root / "release/assignment1/work.ipynb").read_text())
            assert {cell["id"] for cell in released["cells"]} & {"negate", "poem"} == {*points, *written} - {
                "double",
                "essay",
            }
        return nbgrader(*AUTOGRADE, cwd=marked.root)

    printed = change({"double": 8, "negate": 10}, {"essay": 2})
    assert refresh or "poem was dropped: its marks and comments return" in printed
    assert (marks(marked), marked.export()) == ({"essay": before["essay"]}, {"ann_1": 95})
    change({"double": 8}, {"essay": 2, "poem": 10})
    assert marks(marked) == before | {"poem": (10, "It rhymes.", False)}
    assert marked.export() == {"ann_1": 95}


def test_a_restored_mark_is_for_the_answer_that_it_was_given_to(marked):
    marked.assign({"double": 8}, {"essay": 2})
    marked.put("ann_1", work(poem="Another poem."))
    marked.autograde()
    marked.assign({"double": 8}, {"essay": 2, "poem": 2})
    marked.autograde()
    assert marks(marked)["poem"] == (2, "It rhymes.", True)


def test_a_change_that_is_taken_back_exports_nothing_on_the_other_scale(marked):
    marked.assign({"double": 8}, {"essay": 20, "poem": 2})
    marked.run("init", ".")
    marked.assign({"double": 8}, {"essay": 2, "poem": 2})
    assert marked.export() == {}
    assert "1 already graded" in nbgrader(*AUTOGRADE, cwd=marked.root)
    assert marked.export() == {"ann_1": 91.67}


def test_a_reworded_question_or_a_renamed_notebook_keeps_its_marks(marked):
    before = marks(marked)
    edit(marked.root / "assignment1/work.ipynb", "write your essay below", "now write an essay")
    for file in "assignment1/work.ipynb", "solutions/work.py":
        (marked.root / file).rename((marked.root / file).with_stem("lab"))
    marked.run("init", ".")
    marked.autograde()
    assert (marks(marked, "lab"), marked.export()) == (before, {"ann_1": 91.67})
    assert [file.name for file in marked.root.glob("release/*/*.ipynb")] == ["lab.ipynb"]


@pytest.mark.parametrize("fault", ["checks", "reference", "disk", "gradebook"])
def test_a_failed_init_leaves_the_old_files_whole(marked, monkeypatch, fault):
    marked.run("init", ".")
    marked.assign({"double": 8, "negate": 1}, {"essay": 5})
    real = Path.write_bytes

    def full(file, data):
        if "release" in file.parts and b"negate" in data:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(file, data)

    if fault == "disk":
        monkeypatch.setattr(Path, "write_bytes", full)
    elif fault == "gradebook":
        write(marked.root / "gradebook.db", "not a database" * 99)
    else:
        write(
            marked.root / ("solutions/work.py" if fault == "reference" else "assignment1/checks/__init__.py"),
            "(",
        )

    def derived():
        files = snapshot(marked.root).items()
        return {name: data for name, data in files if name.startswith(("source", "release", "gradebook"))}

    before = derived()
    assert "was not refreshed" in marked.run("init", ".", status=2)
    assert derived() == before


def test_a_failed_release_leaves_the_old_zip_whole(term):
    make_fit_for_students(term.root / "assignment1")
    term.run("release", "--out", "handout.zip")
    before = (term.root / "handout.zip").read_bytes()
    term.run("release", "--out", "handout.zip")
    edit(term.root / "assignment1/work.ipynb", "raise NotImplementedError", "return 2 * x")
    term.run("release", "--out", "handout.zip", status=2)
    assert (term.root / "handout.zip").read_bytes() == before


def test_a_notebook_added_to_source_is_released_unless_it_holds_answers(term):
    term.run("init", ".")
    extra = write(term.root / "source/assignment1/warm-up.ipynb", work() | {"cells": []})
    term.run("init", ".")
    assert (term.root / "release/assignment1/warm-up.ipynb").read_bytes() == extra.read_bytes()
    write(extra, work())
    printed = nbgrader("generate_assignment", "assignment1", "--force", cwd=term.root, status=1)
    assert "warm-up.ipynb has solutions or graded cells" in printed
    assert b"return 2" not in (term.root / "release/assignment1/warm-up.ipynb").read_bytes()


def test_a_reference_with_a_byte_order_mark_releases(term):
    make_fit_for_students(term.root / "assignment1")
    file = term.root / "solutions/work.py"
    write(file, b"\xef\xbb\xbf" + file.read_bytes())
    assert "earns all 8 points" in term.run("release", "--out", "handout.zip")
