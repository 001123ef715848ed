"""The softmax example's problems are as sharp as the SVM's."""

from contextlib import closing
from dataclasses import replace

import pytest
from checks.students import Judges, edit, failures, reseeded

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.kit import KIT

SOURCE = (KIT / "extras/solutions/softmax.py").read_text("utf-8")
OVERFLOWS = {"loss": {"overflow"}, "gradient": {"overflow"}}


@pytest.fixture(scope="module")
def softmax():
    assignment = Assignment.load(KIT, "softmax")
    with closing(Grader(replace(assignment, rubric=replace(assignment.rubric, min_speedup=0)))) as grader:
        yield Judges(KIT, grader)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("    N, C = =>     W, X = W.astype(np.float32), X.astype(np.float32)\n    N, C =", {}),
        ("entropy / N => round(entropy / N, 4)", {"loss": {"rounded"}}),
        ("    N, C = =>     X = X[:100]\n    N, C =", {"loss": {"fixed-shape"}, "gradient": {"fixed-shape"}}),
        ("s - s.max()\n => s - s.min()\n", OVERFLOWS),
        ("s - s.max()\n => s - s.mean()\n", OVERFLOWS),
        ("s.max(axis=1, keepdims=True) => s.max()", {}),
    ],
    ids=["float32", "rounded", "truncated", "minimum", "mean", "the batch's maximum"],
)
def test_a_variant_gets_the_same_verdict_on_every_draw(softmax, change, expected):
    for seed in range(15):
        result = softmax.grade(reseeded(edit(SOURCE, change), seed), "softmax.py")
        assert failures(result.checks) == expected, seed
