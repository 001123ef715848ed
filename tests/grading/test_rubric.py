import pytest
from support import write

from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT


def load(tmp_path, text):
    return Assignment.load(KIT, "assignment1", write(tmp_path / "rubric.toml", text))


def test_a_second_file_changes_only_its_keys(tmp_path, assignment):
    changed = load(tmp_path, '\ufeff[points]\r\n"naive.loss" = 0.5\r\n[limits]\r\ncpu_seconds = 9\r\n')
    assert changed.rubric.points == assignment.rubric.points | {"naive.loss": 0.5}
    assert (changed.max_score, changed.rubric.limits.cpu_seconds) == (18.5, 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "accept_half_penality = true",
            r"unknown key accept_half_penality \(did you mean accept_half_penalty",
        ),
        ("[limits]\naccept_half_penalty = true", r"did you mean accept_half_penalty"),
        ("points.naive.los = 1", "unknown key points.naive.los"),
        ("points.train = -1", "points.train must be a number"),
        ("points.train = true", "points.train must be a number"),
        ("points.train = nan", "points.train must be a number"),
        ('accept_half_penalty = "no"', "accept_half_penalty must be true or false"),
        ("tolerance.gradient = 1", "tolerance.gradient must be"),
        ("limits.memory_mb = 100.5", "limits.memory_mb must be a whole number"),
        ('arrays = "jax"', "arrays must be"),
        ('handout = ["../solutions/svm.py"]', "handout must be"),
        ("points.train = 1,5", "line 1"),
    ],
)
def test_a_bad_rubric_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, text)
