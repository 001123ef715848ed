"""The official grade of one submission: `SUBMISSION=PATH [ASSIGNMENT=NAME] pytest`.

The path is not an argument, because pytest runs the conftest.py of any path that it is given.
"""

import os
from pathlib import Path

import pytest

from autograder.grading.assignment import Assignment
from autograder.grading.pool import Options, grade_paths
from autograder.outputs.pytest import announce, require
from autograder.results import Result

ASSIGNMENT = Assignment.load(Path(__file__).parent, os.environ.get("ASSIGNMENT", "assignment1"))


@pytest.fixture(scope="module")
def result() -> Result:
    path = os.environ.get("SUBMISSION", "")
    if not os.path.exists(path):
        pytest.exit(
            "set SUBMISSION to the notebook, .py file or folder to grade", pytest.ExitCode.USAGE_ERROR
        )
    return announce(grade_paths(ASSIGNMENT, [Path(path)], Options())[0])


@pytest.mark.parametrize("id", [check.id for task in ASSIGNMENT.tasks for check in task.checks])
def test_check(result: Result, id: str, request: pytest.FixtureRequest) -> None:
    require(result, id, request)
