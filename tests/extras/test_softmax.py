"""The softmax checks accept what is right, and name what is not."""

import re
import tomllib
from contextlib import closing

import pytest
from assignment1.students import Judges, edit, failures, reseeded
from support import with_speedup

from autograder.course.shipping.notebooks import solved_functions
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT

SOURCE = (KIT / "extras/solutions/softmax.py").read_text("utf-8")
OVERFLOWS = {"loss": {"overflow"}, "gradient": {"overflow"}}
SHARED = {"loss": {"shared-shift"}, "gradient": {"shared-shift"}}


@pytest.fixture(scope="module")
def softmax():
    assignment = Assignment.load(KIT, "softmax")
    with closing(Grader(with_speedup(assignment, 0))) as grader:
        yield Judges(KIT, grader)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("    N, C = =>     W, X = W.astype(np.float32), X.astype(np.float32)\n    N, C =", {}),
        ("entropy / N => round(entropy / N, 4)", {"loss": {"rounded"}}),
        ("    N, C = =>     X = X[:100]\n    N, C =", {"loss": {"fixed-shape"}, "gradient": {"fixed-shape"}}),
        ("s - s.max()\n => s - s.min()\n", OVERFLOWS),
        ("s - s.max()\n => s - s.mean()\n", OVERFLOWS),
        ("s.max(axis=1, keepdims=True) => s.max()", SHARED),
    ],
    ids=["float32", "rounded", "truncated", "minimum", "mean", "the batch's maximum"],
)
def test_a_variant_gets_the_same_verdict_on_every_draw(softmax, change, expected):
    for seed in range(8):
        result = softmax.grade(reseeded(edit(SOURCE, change), seed), "softmax.py")
        assert failures(result.checks) == expected, seed


VECTORIZED = """import math
import numpy as np

def softmax_loss_vectorized(W, X, y, reg):
    N = len(X)
    true = np.arange(N), y
    s = X @ W
    s -= s.max(axis=1, keepdims=True)
    P = np.exp(s) / np.exp(s).sum(axis=1, keepdims=True)
    loss = -np.log(P[true]).sum() / N
    P[true] -= 1
    return loss + reg * np.sum(W * W), X.T @ P / N + 2 * reg * W
"""
SHIFT, NORM = "s -= s.max(axis=1, keepdims=True)", "np.exp(s) / np.exp(s).sum(axis=1, keepdims=True)"
SUM, UPDATE = "sum(axis=1, keepdims=True)", "P[true] -= 1"
EDITS = [
    ({}, ""),
    ({SHIFT: "s -= s.max()"}, "shared-shift"),
    ({SHIFT: "s -= s[0].max()"}, "shared-shift"),
    ({SHIFT: "s -= s.max(axis=1).mean()"}, "shared-shift"),
    ({SHIFT: "s -= s.max()", NORM: f"np.nan_to_num({NORM})"}, "shared-shift"),
    ({SHIFT: "s -= s.max(); math.log(np.exp(s).sum(axis=1).min())"}, "shared-shift"),
    ({SHIFT: "s -= s.max(axis=0)"}, "shared-shift shifted-by-class"),
    ({"np.log(P[true])": "((X @ W)[true] - np.log(np.exp(s).sum(axis=1)))"}, "half-shifted"),
    ({SHIFT: "s -= s[true][:, None]"}, ""),
    ({SHIFT: "", NORM: "np.exp(s - np.logaddexp.reduce(s, axis=1, keepdims=True))"}, ""),
    ({"np.log(P[true])": "np.log(P[true] + 1e-8)"}, ""),
    ({"np.log(P[true])": "(np.eye(W.shape[1])[y] * np.log(P.clip(1e-12)))"}, ""),
    ({NORM: f"({NORM}).astype(np.float32)"}, ""),
    ({SHIFT: ""}, "overflow"),
    ({SHIFT: "math.exp(s.max())"}, "overflow"),
    ({SHIFT: "s = s.clip(-500, 500)"}, "overflow"),
    ({SHIFT: "", ".sum() / N": ".sum()"}, "loss-not-averaged overflow"),
    ({"np.log(P[true])": "P[true]"}, "log-missing"),
    ({"np.log(P[true])": "np.log(P)"}, "all-classes-in-loss"),
    ({"-np.log": "np.log"}, "loss-sign"),
    ({"np.log(": "np.log2("}, "loss-scale"),
    ({SUM: "sum()"}, "normalised-over-images"),
    ({SUM: "sum(axis=0)"}, "normalised-over-images"),
    ({SUM: "sum()", SHIFT: "s -= s.max()"}, "normalised-over-images shared-shift"),
    ({UPDATE: ""}, "true-class-update-missing"),
    ({UPDATE: "P[true] = -1"}, "true-class-denominator"),
    ({UPDATE: "P -= 1"}, "indicator-everywhere"),
    ({UPDATE: f"{UPDATE}; P *= np.eye(W.shape[1])[y]"}, "true-class-only"),
    ({"P / N": "P"}, "gradient-not-averaged"),
    ({"2 * reg": "reg"}, "penalty-gradient-scale"),
    ({UPDATE: "for i in range(N): P[i, y[i]] -= 1"}, "python-loop"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("edits", "mistakes"), EDITS)
def test_a_vectorized_variant_gets_its_verdict(softmax, edits, mistakes):
    source = VECTORIZED
    for old, new in edits.items():
        assert old in source
        source = source.replace(old, new)
    for draw in range(3):
        code = source.replace("N = len(X)", f"N, draw = len(X), {draw}")
        result = softmax.grade(code, "softmax.py")
        assert (sorted(result.mistakes), result.score == 8) == (mistakes.split(), not mistakes)


@pytest.mark.parametrize(
    ("naive", "vectorized", "mistakes", "score"),
    [
        ("(X @ W).max()", "s.max(1)[:, None]", ["shared-shift"], 13),
        ("(X @ W).max()", "s.max()", ["shared-shift"], 12),
        ("0", "0", ["overflow"], 12),
    ],
)
def test_a_poor_shift_has_one_name_and_costs_one_point(softmax, naive, vectorized, mistakes, score):
    changes = f"s.max()\n => {naive}\n", f"s.max(axis=1, keepdims=True) => {vectorized}"
    result = softmax.grade(edit(SOURCE, *changes), "softmax.py")
    assert (result.mistakes, result.score) == (mistakes, score)


def test_practice_names_a_poor_shift_as_the_grade_does(tmp_path):
    judges = Judges.with_rubric(tmp_path, name="softmax")
    with closing(judges.grader):
        naive = solved_functions(Assignment.load(KIT, "softmax"))["softmax_loss_naive"]
        assert judges.both(edit(naive, "s.max() => (X @ W).max()")) == SHARED
        assert judges.both(edit(naive, "s.max() => 0")) == OVERFLOWS


def test_the_page_lists_just_the_lessons_mistakes_and_all_its_points():
    assignment = Assignment.load(KIT, "softmax")
    page = (KIT / "docs/lessons/softmax.md").read_text("utf-8")
    rows = re.findall(r"^\|([^|]*)\|", page.partition("## Mistake ids")[2], re.M)
    known = {*tomllib.loads(assignment.mistakes_file.read_text("utf-8")), "overflow", "shared-shift"}
    assert set(re.findall(r"`(.+?)`", "".join(rows))) == known
    assert all(f"`{id}`" in page for id in assignment.rubric.points)
    assert all(f"`{id}`, {points}" in page for id, points in assignment.rubric.written.items())
