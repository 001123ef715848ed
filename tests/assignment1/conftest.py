from contextlib import closing

import pytest
from assignment1.students import Judges


@pytest.fixture(scope="session")
def judges(tmp_path_factory):
    # A busy machine must not decide a test: test_thresholds.py holds the timed verdict.
    judges = Judges.with_rubric(tmp_path_factory.mktemp("course"), "min_speedup = 2.0 => min_speedup = 0.0")
    with closing(judges.grader):
        yield judges
