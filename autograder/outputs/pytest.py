"""Results as pytest's verdicts: one test a check, with the diagnosis as the failure."""

from __future__ import annotations

import os

import pytest

from autograder.outputs.github import publish
from autograder.outputs.text import checks_text, printable
from autograder.results import Result


def announce(result: Result) -> Result:
    """Publish a result to GitHub Actions, and fail if it has no score. Return it.

    Call it in the fixture that grades, so that without a score every test is an error, and none a failure.
    """
    if os.environ.get("GITHUB_ACTIONS") == "true":
        print()  # a command counts only at the start of a line
        publish([result])
    if result.status != "graded":
        pytest.fail(printable(f"{result.status}: {result.error}"), pytrace=False)
    return result


def require(result: Result, id: str, request: pytest.FixtureRequest) -> None:
    """Fail the test unless the check passed, or skip it if undecided. The points go to `--junitxml`."""
    (check,) = (check for check in result.checks if check.id == id)
    record = request.getfixturevalue("record_testsuite_property")
    if check.status == "undecided":
        pytest.skip(printable(f"undecided: {check.message}"))
    record(f"{id}.score", check.score)
    record(f"{id}.max_score", check.max_score)
    if check.status != "passed":
        pytest.fail(checks_text([check]), pytrace=False)
