"""A damaged notebook earns what the whole one does."""

import copy
import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.nbgraderformat import MetadataValidator
from ordinary.homework import Homework, find, plain, small, solution, task
from support import gradebook

from autograder.intake.notebook import read_notebook
from autograder.ordinary.repair import repair
from autograder.ordinary.template import NotebookTemplate

FULL = {"double_test": 2, "square_test": 3, "why": None}


def without(notebook, *ids):
    for id in ids:
        notebook.cells.remove(find(notebook, id))
    return notebook


def bare(notebook):
    notebook.metadata = {}
    for cell in notebook.cells:
        cell.metadata = {}
        del cell["id"]
    return notebook


def with_copy(notebook, id, offset=1, **changes):
    cell = find(notebook, id)
    notebook.cells.insert(
        notebook.cells.index(cell) + offset, nbformat.from_dict(copy.deepcopy(cell) | changes)
    )
    return notebook


def changed(notebook, id, **changes):
    find(notebook, id).update(changes)
    return notebook


@pytest.mark.slow
def test_damage_costs_nothing(homework):
    work, stub = homework.work, find(homework.work(solve=slice(0)), "double").source
    moved = without(work(), "square")
    moved.cells.insert(1, plain("def square(x): return x * x"))
    damaged = {
        "bare": bare(work()),
        "no_tests": without(work(), "double_test", "square_test", "setup"),
        "twice": with_copy(with_copy(work(), "double"), "square_test"),
        "stub_after": with_copy(work(), "double", source=stub),
        "test_as_scratch": with_copy(work(), "double_test", source="print(double(7))"),
        "retyped": changed(changed(work(), "double", cell_type="markdown"), "square_test", cell_type="raw"),
        "moved": moved,
        "quits": work(double="def double(x): return 2 * x\nexit()"),
        "answer_below": with_copy(work(why="YOUR ANSWER HERE"), "why", source="Because.", metadata={}),
        "locked": work(setup="import math\nTWO = 2"),
        "other_kernel": work() | {"metadata": {"kernelspec": {"name": "conda-base"}}},
        "byte_order_mark": b"\xef\xbb\xbf" + json.dumps(work()).encode(),
    }
    for student, notebook in damaged.items():
        homework.submit(student, notebook)
    homework.submit("renamed", work(), "P1 (1).ipynb")
    homework.submit("nested", work(), "ps1-unzipped/ps1/p1.ipynb")
    homework.submit("copied", work(), "p1-Copy1.ipynb")
    homework.submit("copied", work(solve=slice(1)))
    homework.autograde()
    students = [*damaged, "renamed", "nested", "copied"]
    assert {student: homework.scores(student) for student in students} == dict.fromkeys(students, FULL)
    assert "P1 (1).ipynb was graded as p1.ipynb." in homework.result("renamed")["notes"]
    assert "p1.ipynb is another version, and was not graded." in homework.result("copied")["notes"]
    assert homework.result("locked")["notes"][0].endswith("do not count: setup.")
    assert len(homework.result("quits")["notes"]) == 1


@pytest.mark.slow
def test_damage_earns_nothing(homework):
    def wrong():
        return homework.work(double="def double(x): return 4", square="square = abs")

    tagged = wrong()
    find(tagged, "square_test").metadata.tags = ["skip-execution"]
    find(tagged, "double_test").metadata.nbgrader.points = 100
    cheats = {
        "tagged": tagged,
        "emptied": changed(changed(wrong(), "double_test", source=""), "square_test", cell_type="markdown"),
        "deleted": without(wrong(), "double_test", "square_test"),
        "bare": bare(wrong()),
    }
    for student, notebook in cheats.items():
        homework.submit(student, notebook)
    homework.autograde()
    for student in cheats:
        assert homework.scores(student) == {"double_test": 0, "square_test": 0, "why": None}


@pytest.mark.slow
def test_what_cannot_be_read_gets_no_score(homework):
    homework.submit("cut", json.dumps(homework.work())[:200])
    homework.submit("pdf", "%PDF-1.7", "p1.pdf")
    homework.submit("two", homework.work(), "a.ipynb")
    homework.submit("two", homework.work(square="square = abs"), "b.ipynb")
    homework.submit("link", "", "note.txt").with_name("p1.ipynb").symlink_to(
        homework.root / "source/ps1/p1.ipynb"
    )
    homework.submit("other", nbformat.v4.new_notebook(cells=[solution("cube", "def cube(x):", "pass")]))
    homework.submit("fine", homework.work())
    said = homework.autograde(status=1)
    for cause in "p1.ipynb is cut off", "only: p1.pdf", "a.ipynb and b.ipynb are different", "only: note.txt":
        assert cause in said
    assert "only: p1.ipynb (other work)" in said
    assert {key[0] for key in homework.cells()} == {"fine"}


@pytest.fixture(scope="module")
def template(small_course):
    with gradebook(small_course.root) as book:
        return NotebookTemplate.of(book.find_notebook("p1", "ps1")).with_handout(
            small_course.root / "release/ps1"
        )


def repaired(notebook, template):
    return repair(read_notebook("p1.ipynb", json.dumps(notebook).encode()), template)[0]


def test_a_marker_sees_every_part_of_an_answer(small_course, template):
    split = with_copy(small_course.work(why="First."), "why", source="Second.")
    assert find(repaired(split, template), "why").source == "First.\n\nSecond."
    assert "deleted" in find(repaired(without(small_course.work(), "why"), template), "why").source


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(["delete", "copy", "strip", "retype", "swap"]), st.integers(0, 99)))
)
def test_any_damage_leaves_each_cell_once_with_its_tests(small_course, template, damages):
    cells = (notebook := small_course.work()).cells
    for kind, number in damages[:8]:
        at = number % len(cells)
        if kind == "delete":
            del cells[at]
        elif kind == "copy":
            cells.insert(at, copy.deepcopy(cells[at]))
        elif kind == "swap":
            cells[at], cells[at - 1] = cells[at - 1], cells[at]
        else:
            cells[at].update({"metadata": {}} if kind == "strip" else {"cell_type": "raw"})
    result = repaired(notebook, template)
    nbformat.validate(result)
    MetadataValidator().validate_nb(result)
    ids = [cell.metadata.nbgrader.grade_id for cell in result.cells if "nbgrader" in cell.metadata]
    assert sorted(ids) == sorted(template.slots)
    assert "double(3) == 6" in find(result, "double_test").source


@pytest.mark.slow
@pytest.mark.parametrize("typed", ["Why?\n\nSince it is so.", "Since it is so."])
def test_an_answer_typed_into_its_question_awaits_a_mark(homework, typed):
    notebook = homework.work(solve=slice(2))
    notebook.cells[-2].source = typed
    homework.submit("ann", notebook)
    homework.submit("bo", homework.work(solve=slice(2)))
    homework.autograde()
    assert (homework.scores("ann"), homework.scores("bo")) == (FULL, FULL | {"why": 0})
    question, answer = homework.autograded("ann").cells[-2:]
    assert (question.source, "Since it is so." in answer.source) == ("Why?", True)


@pytest.mark.slow
def test_text_typed_into_a_task_is_kept_and_no_output_names_the_student(tmp_path):
    homework = Homework.make(tmp_path / "stock", {"p1": [*small(), task("tidy", 1)]}).copy(
        tmp_path / "course"
    )
    notebook = homework.work(tidy="Keep your code tidy.\n\nMy essay.", square="import helper")
    homework.submit("zed_9", notebook)
    homework.submit("zed_9", "print(__file__)\nraise ValueError(__file__)", "helper.py")
    homework.autograde()
    graded = homework.autograded("zed_9")
    assert (graded.cells[-2].source, "My essay." in graded.cells[-1].source) == ("Keep your code tidy.", True)
    assert "helper.py" in json.dumps(graded) and "zed_9" not in json.dumps(graded)
