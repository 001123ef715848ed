import dataclasses
from contextlib import closing

import pytest
from support import builtin

from autograder.grading.grader import Grader
from autograder.runner.session import Limits


@pytest.fixture(scope="module")
def grader():
    """With short limits, since experiments here never end, and no timed verdict."""
    rubric = dataclasses.replace(builtin().rubric, limits=Limits(1.5, 5), min_speedup=0)
    with closing(Grader(dataclasses.replace(builtin(), rubric=rubric))) as grader:
        yield grader
