"""Right submissions in unusual styles, made from the handout of version 0.1.0."""

import pytest
from support import CASES

from autograder.intake.files import read_upload


@pytest.mark.parametrize("path", sorted((CASES / "whole").iterdir()), ids=lambda path: path.name)
def test_a_right_submission_earns_full_marks(patient_grader, path):
    result, _ = patient_grader.grade(read_upload(path))
    assert result.score == 20, [result.error, *(check.message for check in result.checks)]
