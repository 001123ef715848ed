"""A method with a task of its own is graded alone, from a cell of its own or from within its class."""

import runpy
from contextlib import chdir, closing

import pytest
from support import code, write

from autograder.course.shipping.notebooks import filled_notebook, solved_functions
from autograder.course.shipping.release import verify
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.intake.files import read_upload

FRAME = "class Tally:\n    def __init__(self, items):\n        self.items = items\n"
SOLUTION = f"""{FRAME}
    def total(self):
        return sum(self._cleaned())

    def largest(self):
        return max(item for item in self.items if item is not None)

    def _cleaned(self):
        return [item or 0 for item in self.items]
"""
CHECKS = """
from autograder.authoring import Task, check

@check("total")
def total(trial):
    yield "total", trial.code.Tally([None, *trial.rng.integers(1, 99, 5).tolist()]).total()

@check("largest")
def largest(trial):
    yield "largest", trial.code.Tally([50, 100, *trial.rng.integers(1, 99, 5).tolist()]).largest()

TASKS = [Task("total", [total], method_of="Tally"), Task("largest", [largest], method_of="Tally")]
"""
IMPORT = "from autograder.practice import check, method_of\n"
STUB = "@method_of(Tally)\ndef {}(self):\n    raise NotImplementedError\n"


def load(root, checks=CHECKS, note="A lesson."):
    cells = [IMPORT, FRAME, f"# {note}"]
    for name in "total", "largest":
        cells += [STUB.format(name), f"check({name})"]
    cells = [code(text) | {"id": f"cell{number}"} for number, text in enumerate(cells)]
    write(root / "work/work.ipynb", {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    write(root / "work/checks/__init__.py", checks)
    write(root / "work/rubric.toml", "[points]\ntotal = 1\nlargest = 1\n")
    write(root / "solutions/work.py", SOLUTION)
    return Assignment.load(root, "work")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return load(tmp_path_factory.mktemp("course"))


@pytest.fixture
def grade(work, tmp_path):
    """Grades a script's text, or the notebook with these cells in place of its stubs."""
    with closing(Grader(work)) as grader:

        def grade(script="", **cells):
            name, content = (
                ("mine.py", script) if script else ("work.ipynb", filled_notebook(work, cells, {}))
            )
            result, _ = grader.grade(read_upload(write(tmp_path / name, content)))
            assert result.status == "graded", result.error
            return result.checks

        yield grade


def statuses(checks):
    return [check.status for check in checks]


def test_the_solved_cells_are_made_from_the_solutions_class(work):
    verify(work)
    solved = solved_functions(work)
    assert solved["total"].count("@method_of(Tally)") == 2  # with its helper
    assert "_cleaned" not in solved["largest"] and "class" not in solved["largest"]


@pytest.mark.parametrize(
    ("cell", "status", "words"),
    [
        (STUB.format("total"), "not-attempted", "total is still a stub"),
        ("", "not-attempted", "total is not defined in this submission"),
        ("def total(self):\n    return 1", "failed", "total is not defined as a method of Tally"),
        ("@method_of(Tally)\ndef total(self):\n    return 1 +", "failed", "Python cannot read"),
        ("@method_of(Tally)\ndef total(self):\n    return 1", "failed", "`total` is wrong"),
    ],
)
def test_a_methods_trouble_costs_no_other(work, grade, cell, status, words):
    total, largest = grade(total=cell, largest=solved_functions(work)["largest"])
    assert (total.status, largest.status) == (status, "passed")
    assert words in total.message


def test_a_class_in_one_piece_is_graded_by_its_methods(grade):
    assert statuses(grade(SOLUTION)) == ["passed", "passed"]
    assert statuses(grade(SOLUTION.replace("def total", "def other"))) == ["not-attempted", "passed"]
    assert statuses(grade(total=SOLUTION)) == ["passed", "passed"]  # the stub below it is passed over


def test_the_faulty_line_of_a_method_is_found(work, grade):
    in_cell = solved_functions(work)["largest"].replace("max(", "min(")
    for checks in grade(SOLUTION.replace("max(", "min(")), grade(largest=in_cell):
        assert any("min(" in suspect.source for suspect in checks[1].suspects)


def test_practice_checks_what_the_class_holds(work, tmp_path):
    def practise(*parts):
        with chdir(work.folder):
            return runpy.run_path(str(write(tmp_path / "mine.py", "\n".join([IMPORT, *parts]))))["report"]

    total = solved_functions(work)["total"]
    assert practise(FRAME, total, "report = check(total)").passed
    assert practise(SOLUTION, "report = check(Tally.total)").passed
    with pytest.raises(UsageError, match="not a method of Tally just now: run its cell again"):
        practise(FRAME, total, FRAME, "report = check(total)")


def test_release_finds_a_methods_body_in_the_handout(tmp_path):
    with pytest.raises(UsageError, match=r"a copy of the solution's Tally\.largest"):
        verify(load(tmp_path, note="return max(item for item in self.items if item is not None)"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('Task("total"', 'Task("Tally.total"', 'method_of="Tally"'),
        ('check("largest")', 'check("largest", stand_ins="total")', "the method total as a stand-in"),
    ],
)
def test_an_authors_slip_is_named(tmp_path, old, new, words):
    with pytest.raises(UsageError, match=words):
        load(tmp_path, CHECKS.replace(old, new))
