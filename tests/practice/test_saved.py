"""`check_saved()`, in the handout, where there is no reference."""

import pytest
from checks.students import PREDICT, edit, failures
from support import notebook, write

from autograder.course.handout import handout_files
from autograder.practice import check_saved
from autograder.practice.report import NotPassed


@pytest.fixture(scope="module")
def handout(assignment, tmp_path_factory):
    root = tmp_path_factory.mktemp("handout")
    for name, content in handout_files(assignment).items():
        write(root / name, content)
    return root / "assignment1"


@pytest.fixture
def saving(handout, monkeypatch):
    monkeypatch.chdir(handout)

    def save(content):
        write(handout / "svm.ipynb", content)
        return check_saved()

    return save


def test_a_solved_notebook_passes_and_is_told_what_is_not_covered(saving):
    report = saving(notebook())
    assert report.passed
    assert "20 of 20" in repr(report) and "6 points for written answers" in repr(report)
    assert "No written answer" not in repr(report)


def test_the_untouched_notebook_earns_nothing(saving):
    report = saving(notebook(solved=False))
    assert {check.status for check in report.checks} == {"not-attempted"}
    assert "0 of 20" in repr(report) and "No written answer was found for: derivation" in repr(report)


def test_a_variable_that_lives_only_in_the_kernel_is_found(saving):
    source = "bias = lesson.no_such_thing()\n" + edit(PREDICT, "X @ W => X @ W + bias")
    assert failures(saving(notebook({"predict": source})).checks) == {"predict": {"notebook-variable"}}


def test_a_function_that_ends_its_process_costs_only_itself(saving):
    source = "import os\n" + edit(PREDICT, "s = X @ W => os._exit(0)")
    assert "19 of 20" in repr(saving(notebook({"predict": source})))


def test_a_damaged_file_is_reported(saving):
    report = saving('{"cells": [')
    assert not report.passed and "could not read" in repr(report)


def test_nbgraders_own_grading_is_refused(saving, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(NotPassed):
        saving(notebook())
