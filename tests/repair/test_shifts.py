"""An `exp` that overflows is pointed at, unless the code has a shift of its own."""

from contextlib import closing

import pytest
from assignment1.students import edit

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.intake.files import Upload

POWERS = "powers = np.exp(scores)"
UNSHIFTED = f"""
import numpy as np

def softmax_loss_naive(W, X, y, reg):
    loss, dW = 0.0, np.zeros(W.shape)
    for row, label in zip(X, y):
        scores = row @ W
        {POWERS}
        own = scores[label]
        loss += np.log(powers.sum()) - own
        slopes = powers / powers.sum()
        slopes[label] -= 1
        dW += np.outer(row, slopes)
    return loss / len(X) + reg * (W * W).sum(), dW / len(X) + 2 * reg * W
"""
LAYER = """
import numpy as np

def softmax_loss(x, y):
    rows = range(len(x))
    totals = np.exp(x).sum(axis=1)
    own = x[rows, y]
    dx = np.exp(x) / totals[:, None] - np.eye(x.shape[1])[y]
    return np.mean(np.log(totals) - own), dx / len(x)
"""


def lines(assignment, source):
    with closing(Grader(Assignment.load(KIT, assignment))) as grader:
        result, _ = grader.grade(Upload("work.py", {"work.py": source.encode()}))
    assert any(check.status == "failed" for check in result.checks)
    return {each.source for check in result.checks for each in check.suspects}


def test_the_exp_of_a_variable_is_pointed_at():
    assert lines("softmax", UNSHIFTED) == {POWERS}


def test_the_exp_of_an_expression_is_pointed_at():
    source = edit(UNSHIFTED, "exp(scores) => exp(row @ W)", "- own => - np.log(powers[label])")
    assert lines("softmax", source) == {"powers = np.exp(row @ W)"}


def test_the_first_exp_of_an_argument_is_pointed_at():
    assert lines("two_layer_net", LAYER) == {"totals = np.exp(x).sum(axis=1)"}


@pytest.mark.parametrize("shift", ["scores -= len(W)", "scores = scores + np.abs(row).max()"])
def test_the_exp_is_spared_where_a_shift_is_wrong(shift):
    assert POWERS not in lines("softmax", edit(UNSHIFTED, f"{POWERS} => {shift}\n        {POWERS}"))


def test_the_exp_is_spared_where_a_shift_there_would_come_too_late():
    early = edit(UNSHIFTED, f"{POWERS} => right = scores[label]\n        {POWERS}", "- own => - right")
    assert lines("softmax", early) == set()
    early = edit(LAYER, "rows = range(len(x)) => own = x[range(len(x)), y]", "own = x[rows, y] => pass")
    assert lines("two_layer_net", early) == set()


def test_a_repair_is_confirmed_through_a_loop_over_every_weight():
    loops = "for d in range(len(W)):\n            for c in range(W.shape[1]):\n                dW[d, c] += "
    source = edit(UNSHIFTED, f"dW += np.outer(row, slopes) => {loops}row[d] * slopes[c]")
    assert lines("softmax", source) == {POWERS}
