"""An author's notebook needs no nbgrader metadata."""

import copy
import json

import pytest
import tiny
from support import code, markdown, write

from autograder.course.shipping.notebooks import solved_notebook, student_notebook
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT
from autograder.intake.notebook import read_notebook


def roles(notebook):
    return [(cell["source"], cell["metadata"].get("nbgrader")) for cell in notebook["cells"]]


@pytest.fixture
def marked(tmp_path):
    """The cells of an assignment with metadata: two stubs with their checks, and a question."""
    tiny.write_assignment(tmp_path, {"double": 1, "negate": 2}, {"why": 3})
    return json.loads((tmp_path / "assignment1/work.ipynb").read_text())["cells"]


def load(root, cells):
    write(root / "assignment1/work.ipynb", tiny.notebook({}, {}) | {"cells": cells})
    return Assignment.load(root, "assignment1")


def plain(cells):
    cells = [(code if cell["cell_type"] == "code" else markdown)(cell["source"]) for cell in cells]
    cells[-1]["source"] += " (why)"
    return cells


def test_plain_cells_give_the_same_handout(tmp_path, marked):
    wanted = roles(student_notebook(load(tmp_path, marked)))
    assert wanted[-1][0] == "YOUR ANSWER HERE"
    assert roles(student_notebook(load(tmp_path, plain(marked)))) == wanted


def test_a_copied_cell_takes_its_role_from_its_text(tmp_path, marked):
    wanted = roles(student_notebook(load(tmp_path, marked)))
    for original, duplicate in (0, 2), (1, 3), (1, 4):
        marked[duplicate]["metadata"] = copy.deepcopy(marked[original]["metadata"])
    marked[5]["metadata"]["nbgrader"]["grade_id"] = "older"
    marked[5]["source"] = "YOUR ANSWER HERE (why)\n"
    assert roles(student_notebook(load(tmp_path, marked))) == wanted


def test_a_notebook_with_metadata_stays_as_it_is():
    assignment = Assignment.load(KIT, "assignment1")
    cells = read_notebook("", assignment.notebook.read_bytes())
    assert [cell.saved for cell in assignment.template.cells] == [cell.saved for cell in cells]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda cells: cells.pop(0), "no code cell holds the stub of double"),
        (lambda cells: cells.pop(3), r"no code cell holds `check\(negate\)`"),
        (lambda cells: cells.append(cells[-1]), "cell 6: each question needs one cell.* another in cell 7"),
        (
            lambda cells: cells[0].update(source=cells[0]["source"] + "\n" + cells.pop(2)["source"]),
            "cell 1: the stub of negate needs a cell of its own",
        ),
        (
            lambda cells: cells[0].update(source=cells[0]["source"] + "\n" + cells.pop(1)["source"]),
            r"cell 1: `check\(double\)` needs a cell of its own",
        ),
    ],
)
def test_a_cell_that_the_gradebook_needs_is_asked_for(tmp_path, marked, change, said):
    cells = plain(marked)
    change(cells)
    with pytest.raises(UsageError, match=said):
        student_notebook(load(tmp_path, cells))


def test_the_solved_notebook_defines_shared_helpers_once(tmp_path, marked):
    solution = """try:
    from math import prod
except ImportError:
    prod = None
_SIGNS = {}
_SIGNS["minus"] = -1
def _times(*factors): return prod(factors)
def double(x): return _times(x, 2)
def negate(x): return _times(double(x), _SIGNS["minus"]) // 2
if __name__ == "__main__":
    _SIGNS = None
"""
    write(tmp_path / "solutions/work.py", solution)
    cells = solved_notebook(load(tmp_path, marked))["cells"]
    text, names = cells[0]["source"] + "\n" + cells[2]["source"], {"__name__": "__main__"}
    exec(text, names)
    assert (names["negate"](4), text.count("def _times"), text.count("def double")) == (-4, 1, 1)
