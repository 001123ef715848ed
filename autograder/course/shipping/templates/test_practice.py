"""The practice checks on your notebook as last saved. Run `pytest`, or `pytest -k NAME` for some."""

from pathlib import Path

import pytest

from autograder.outputs.pytest import announce, require
from autograder.practice.saved import grade_saved
from autograder.practice.stored import load
from autograder.results import Result

FOLDER = Path(__file__).parent


@pytest.fixture(scope="module")
def result() -> Result:
    return announce(grade_saved(FOLDER))


@pytest.mark.parametrize("id", [check.id for task in load(FOLDER).tasks.values() for check in task.checks])
def test_check(result: Result, id: str, request: pytest.FixtureRequest) -> None:
    require(result, id, request)
