import dataclasses
from contextlib import closing

import pytest
from support import builtin

from autograder.grading.grader import Grader
from autograder.runner.session import Limits


def untimed(limits):
    """A busy machine must not decide a test, so the speed-up is not required."""
    rubric = dataclasses.replace(builtin().rubric, limits=limits)
    return closing(Grader(dataclasses.replace(builtin(), rubric=rubric), search=False))


@pytest.fixture(scope="module")
def grader():
    """With short limits, since many experiments here never end."""
    with untimed(Limits(1.5, 5)) as grader:
        yield grader


@pytest.fixture(scope="module")
def patient_grader():
    with untimed(Limits()) as grader:
        yield grader
