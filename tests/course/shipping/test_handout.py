"""The unzipped handout, as a student uses it."""

import json
import sys
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest
from shipped import call, need, new_python, unzip, wrong
from support import BIN, notebook, run, write

from autograder.course.shipping.notebooks import solved_notebook
from autograder.grading.assignment import Assignment

pytestmark = pytest.mark.slow

NOTEBOOK = "assignment1/svm.ipynb"


def failures(file):
    cases = ElementTree.parse(file).iter("testcase")
    return {case.get("name"): case.findtext("failure") for case in cases if case.find("failure") is not None}


def execute(python, folder):
    """Run the notebook top to bottom in a real kernel, and return all that it showed."""
    # From the parent folder, where the handout's modules cannot stand in for Jupyter's.
    command = python, "-m", "nbconvert", "--to=notebook", "--execute", "--inplace", NOTEBOOK
    call(*command, cwd=folder, env={"PATH": python.parent, "OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1})
    return json.dumps([cell.get("outputs") for cell in json.loads((folder / NOTEBOOK).read_bytes())["cells"]])


@pytest.mark.parametrize("where", [".", "assignment1"])
def test_pytest_has_a_test_for_each_check(handout, where):
    assert "11 failed" in run("pytest", cwd=handout / where, status=1).stdout
    write(handout / NOTEBOOK, notebook())
    assert "11 passed" in run("pytest", cwd=handout / where).stdout


def test_pytest_selects_checks_and_shows_the_diagnosis(handout):
    write(handout / NOTEBOOK, wrong())
    assert "3 passed, 8 deselected" in run("pytest", "-k", "naive", cwd=handout).stdout
    shown = run("pytest", "-k", "vectorized.gradient", cwd=handout, status=1).stdout
    assert "1 failed, 10 deselected" in shown and "expected" in shown and "Traceback" not in shown


def test_pytest_tells_an_unreadable_notebook_from_a_wrong_one(handout):
    write(handout / NOTEBOOK, '{"cells": [')
    shown = run("pytest", cwd=handout, status=1).stdout
    assert "11 errors" in shown and "is cut off" in shown


def test_pytest_skips_a_speed_that_is_undecided(handout):
    write(handout / NOTEBOOK, notebook())
    write(
        handout / "assignment1/conftest.py",
        "from autograder.practice import speed\nspeed.CLEARLY_FAST *= float('nan')",
    )
    assert "10 passed, 1 skipped" in run("pytest", cwd=handout).stdout


@pytest.mark.network
def test_another_installed_autograder_breaks_nothing(handout, tmp_path):
    python = new_python(tmp_path / "env", "numpy", "pytest")
    (packages,) = (tmp_path / "env/lib").glob("*/site-packages")
    write(packages / "autograder/__init__.py", "raise RuntimeError('another project')")
    write(handout / NOTEBOOK, notebook())
    assert "11 passed" in call(python, "-m", "pytest", cwd=handout).stdout


@pytest.mark.network
@pytest.mark.parametrize("numpy", ["numpy==1.26.*", "numpy"])
def test_the_checks_need_only_numpy_old_or_new(handout, tmp_path, numpy):
    if numpy != "numpy" and sys.version_info >= (3, 13):
        pytest.skip("NumPy 1.26 was never built for this Python")
    python = new_python(tmp_path / "env", numpy, "pytest")
    write(handout / NOTEBOOK, notebook())
    assert "11 passed" in call(python, "-m", "pytest", cwd=handout).stdout
    write(handout / NOTEBOOK, wrong())
    call(python, "-m", "pytest", "--junitxml=there.xml", cwd=handout, status=1)
    run("pytest", "--junitxml=here.xml", cwd=handout, status=1)
    assert len(failures(handout / "there.xml")) == 3
    assert failures(handout / "there.xml") == failures(handout / "here.xml")


@pytest.mark.network
def test_the_solved_notebook_runs_without_this_project(handout, tmp_path):
    python = new_python(tmp_path / "env", "numpy", "matplotlib", "ipykernel", "nbconvert")
    assert "No module named" in call(python, "-c", "import autograder", cwd=handout, status=1).stderr
    write(handout / NOTEBOOK, notebook())
    shown = execute(python, handout)
    assert "20 of 20 automatic points" in shown and "image/png" in shown


def test_the_solved_pytorch_notebook_runs(course, tmp_path):
    need(find_spec("torch"), "PyTorch: pip install '.[torch]'")
    rubric = course / "assignment1/rubric.toml"
    rubric.write_text(rubric.read_text().replace('arrays = "numpy"', 'arrays = "torch"'))
    run("autograder", "release", "--out", "handout.zip", cwd=course)
    handout = unzip(course / "handout.zip", tmp_path / "handout")
    assert " torch" in (handout / ".github/workflows/practice-assignment1.yml").read_text()
    write(handout / NOTEBOOK, solved_notebook(Assignment.load(course, "assignment1")))
    shown = execute(BIN / "python", handout)
    assert "PyTorch 2" in shown and "20 of 20 automatic points" in shown
