"""Three kinds of exercise, from the solution alone to the gradebook."""

import shutil

import pytest
from scaffold.author import practise, scores
from support import autograder, nbgrader, submit, write

from autograder.course.shipping.notebooks import filled_notebook, solved_functions
from autograder.grading.assignment import Assignment

pytestmark = pytest.mark.slow

WINDOW = '''"""A moving average."""

from collections import deque


class Window:
    """Keeps the last `size` numbers."""

    def __init__(self, size: int):
        self._items = deque(maxlen=size)

    def add(self, x: float) -> None:
        """Take a number, and forget the oldest if there are too many."""
        self._items.append(x)

    @property
    def mean(self) -> float:
        """The mean of the numbers that are kept."""
        return sum(self._items) / len(self._items)
'''
WINDOW_CHECKS = '''from autograder.authoring import Task, check


@check("Window.values")
def means(trial):
    """The mean after each number"""
    window = trial.code.Window(3)
    for x in trial.rng.normal(size=6):
        window.add(x)
        yield "mean", window.mean


TASKS = [Task("Window", [means])]
'''
LAYER = '''"""An affine layer."""


def affine_forward(x, w, b):
    """Returns (out, cache), for x (N, D), w (D, M) and b (M,)."""
    return x @ w + b, (x, w)


def affine_backward(dout, cache):
    """The gradients (dx, dw, db), for dout (N, M) and the cache of the forward pass."""
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)
'''
GRADES = '''"""Grades in pandas."""

import pandas as pd

import utils


def pass_rates(table: pd.DataFrame) -> pd.Series:
    """The share of each section that passes, by utils.passes."""
    return utils.passes(table["score"]).groupby(table["section"]).mean()


def best(path) -> str:
    """The name with the highest score, in a file like grades.csv."""
    table = pd.read_csv(path)
    return table.loc[table["score"].idxmax(), "name"]
'''
CSV = "name,section,score\n" + "".join(f"s{n},{'abc'[n % 3]},{n * 37 % 101}\n" for n in range(30))

# The solution, the author's other files, their own checks, a right rewrite, and a mistake with its score.
ASSIGNMENTS = {
    "window": (
        WINDOW,
        {},
        WINDOW_CHECKS,
        {"_items": "kept"},
        ({"maxlen=size": ""}, 0),
    ),
    "layer": (
        LAYER,
        {},
        None,
        {"(x, w)": "{'x': x, 'w': w}", "x, w = cache": "x, w = cache['x'], cache['w']"},
        ({"dout.sum(": "dout.mean("}, 5),
    ),
    "grades": (
        GRADES,
        {"utils.py": "def passes(scores):\n    return scores >= 50\n", "grades.csv": CSV},
        None,
        {'table["score"].idxmax()': "table.score.argmax()", "like grades.csv": "of marks"},
        ({".mean()": ".sum()"}, 5),
    ),
}


def student(assignment, edits):
    functions = solved_functions(assignment)
    for old, new in edits.items():
        assert any(old in source for source in functions.values())
        functions = {name: source.replace(old, new) for name, source in functions.items()}
    return filled_notebook(assignment, functions, {})


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_an_assignment_goes_from_its_solution_to_the_gradebook(name, tmp_path):
    solution, files, checks, rewrite, (mistake, wrong_score) = ASSIGNMENTS[name]
    course = tmp_path / "course"
    write(course / f"solutions/{name}.py", solution)
    for file, text in files.items():
        write(course / name / file, text)
    assert "Left to do" not in autograder("new", name, cwd=course)
    if checks:
        write(course / name / "checks/__init__.py", checks)
        autograder("init", ".", cwd=course)
    written = [checks or "", files.get("utils.py", "")]
    assert sum(bool(line.strip()) for text in written for line in text.split("\n")) < 25

    autograder("release", "--assignment", name, "--out", "handout.zip", cwd=course)
    assignment = Assignment.load(course, name)
    full = assignment.max_score
    for who, edits, score in ("right", rewrite, full), ("wrong", mistake, wrong_score):
        shown = practise(course / "handout.zip", name, student(assignment, edits), tmp_path / who)
        verdicts = [shown[f"check({task.function})"] for task in assignment.tasks]
        assert sum(verdict.startswith("passed") for verdict in verdicts) * 5 == score, verdicts
        assert "Warning" not in "".join(verdicts)
        assert f"{score:g} of {full:g} automatic points" in shown["check_saved()"]
        assert f"Hand in `{name}.ipynb`." in shown["check_saved()"]
        submit(course, who, (tmp_path / who / name / f"{name}.ipynb").read_bytes(), f"{name}.ipynb", name)
    shutil.copytree(course / "release" / name, course / "submitted/blank" / name)
    submit(course, "module", "from builtins import object, range\n" + solution, "mine.py", name)
    nbgrader("autograde", name, cwd=course)
    assert scores(course, name) == {"right": full, "wrong": wrong_score, "blank": 0, "module": full}
    shown = (course / "autograded/right" / name / f"{name}.ipynb").read_text()
    assert all(new in shown for new in rewrite.values())
