from contextlib import closing

import pytest
from support import builtin, with_limits

from autograder.grading.grader import Grader
from autograder.runner.session import Limits


@pytest.fixture(scope="module")
def grader():
    """With short limits, since many experiments here never end."""
    with closing(Grader(with_limits(builtin(), Limits(1.5, 5)), search=False)) as grader:
        yield grader


@pytest.fixture(scope="module")
def patient_grader():
    with closing(Grader(with_limits(builtin(), Limits()), search=False)) as grader:
        yield grader
