"""The engine serves assignments that it has never heard of."""

import json
import re
import shutil

import pytest
from scaffold.author import follow, practise, scores
from support import run, submit, untimed, write

from autograder.course.shipping.notebooks import (
    filled_notebook,
    solved_functions,
    solved_notebook,
    student_notebook,
)
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT


def test_the_engine_names_no_assignment():
    files = [file for file in (KIT / "autograder").rglob("*") if file.is_file()]
    ours = [file for file in files if not {"demo", "__pycache__"} & set(file.relative_to(KIT).parts)]
    assert ours
    assert [file for file in ours if re.search(rb"svm|softmax", file.read_bytes(), re.I)] == []


def test_the_example_is_short():
    assert sum(len(file.read_text().splitlines()) for file in KIT.glob("extras/softmax/checks/*.py")) < 80


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The course that the walk-through of release 0.1.0 makes of an empty folder, and what it prints."""
    folder = tmp_path_factory.mktemp("own")
    return folder, follow(KIT / "tests" / "released" / "own-assignment-0.1.0.md", folder)


@pytest.mark.slow
def test_the_first_release_s_walk_through_leads_to_a_graded_class(followed, tmp_path):
    course, printed = followed
    assert "You return the squares of the distances." in printed
    assert scores(course, "distances") == {"s1": 4, "s2": 0}
    assert "squared" in (course / "report.html").read_text("utf-8")
    solved = solved_notebook(Assignment.load(course, "distances"))
    shown = practise(course / "distances.zip", "distances", solved, tmp_path)
    assert shown["distances"].count("passed  ") == 2


@pytest.mark.slow
def test_softmax_gets_everything(followed, tmp_path):
    course = untimed(followed[0], "softmax")
    softmax = Assignment.load(course, "softmax")
    run("autograder", "release", "--assignment", "softmax", "--out", tmp_path / "out.zip", cwd=course)
    shown = practise(tmp_path / "out.zip", "softmax", solved_notebook(softmax), tmp_path)
    assert len(re.findall("passed  |undecided  ", shown["check_saved"])) == 7

    def changed(new):
        functions = solved_functions(softmax)
        functions["softmax_loss_naive"] = functions["softmax_loss_naive"].replace("s = s - s.max()", new)
        return filled_notebook(softmax, functions, {})

    notebooks = {
        "right": solved_notebook(softmax),
        "blank": student_notebook(softmax),
        "unshifted": changed("pass"),
        "reader": changed(f"open({str(softmax.reference_file)!r})"),
    }
    for student, notebook in notebooks.items():
        submit(course, student, notebook, "softmax.ipynb", "softmax")
    run("nbgrader", "autograde", "softmax", cwd=course)
    run("autograder", "report", "--assignment", "softmax", "--out", tmp_path / "page.html", cwd=course)
    assert scores(course, "softmax") == {"right": 14, "blank": 0, "unshifted": 13, "reader": 8}
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(mistake in page for mistake in ("overflow", "forbidden"))


CHECKS, NOTEBOOK = "distances/checks/__init__.py", "distances/distances.ipynb"


@pytest.fixture
def draft(followed, tmp_path):
    for name in "distances", "solutions":
        shutil.copytree(followed[0] / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (NOTEBOOK, "def distances", "def other", "no code cell holds the stub of distances"),
        (NOTEBOOK, "check(distances)", "", r"no code cell holds `check\(distances\)`"),
        (CHECKS, None, None, "is missing: it lists the graded functions"),
        (CHECKS, "TASKS", "tasks", "TASKS must be a list"),
        (CHECKS, "PROBLEMS)]", "PROBLEMS)] * 2", "distances has two tasks"),
        (CHECKS, '"distances.inputs"', '"distances.values"', "two checks have the id distances.values"),
        (CHECKS, "[values, inputs]", "[inputs, values]", "which is not an earlier check"),
        (CHECKS, '@check("distances.values")', "@check", "a check needs an id"),
        (CHECKS, "PROBLEMS = {", "PROBLEMS = missing | {", r"NameError: .* \(__init__.py, line 4\)"),
        ("solutions/distances.py", None, None, "is missing: it has the name of distances.ipynb"),
        ("solutions/distances.py", "def distances", "def other", "does not define distances"),
        (
            "distances/rubric.toml",
            "distances.inputs = 1",
            "",
            "no points are given for points.distances.inputs",
        ),
    ],
)
def test_an_author_is_told_what_is_wrong(draft, file, old, new, said):
    (draft / file).write_text((draft / file).read_text().replace(old, new)) if old else (
        draft / file
    ).unlink()
    with pytest.raises(UsageError, match=said):
        solved_notebook(Assignment.load(draft, "distances"))


@pytest.mark.slow
def test_a_fault_in_a_check_is_located_and_is_not_the_student_s(draft):
    write(draft / CHECKS, (draft / CHECKS).read_text().replace('outcome("small")', 'outcome("tiny")'))
    args = "--course", ".", "--assignment", "distances", "--json", "out.json", "solutions/distances.py"
    run("autograder", "grade", *args, cwd=draft, status=3)
    (result,) = json.loads((draft / "out.json").read_text())["submissions"]
    assert re.fullmatch(r"KeyError: 'tiny' \(__init__.py, line \d+\)", result["error"])
