"""Which line a slip in a loss function gets, and which right lines are spared."""

from contextlib import closing

import pytest
from assignment1.students import NAIVE, VECTORIZED, edit
from support import builtin

from autograder.grading.grader import Grader
from autograder.intake.files import Upload

NO_PENALTY_GRADIENT = "    dW += 2 * reg * W\n => "


@pytest.fixture(scope="module")
def svm():
    with closing(Grader(builtin())) as grader:
        yield grader


def lines(grader, right, *changes):
    """The text of the suspect lines of a function that these edits make wrong."""
    source = f"import numpy as np\n{edit(right, *changes)}"
    result, _ = grader.grade(Upload("svm.py", {"svm.py": source.encode()}))
    assert any(check.status == "failed" for check in result.checks)
    return {each.source for check in result.checks for each in check.suspects}


@pytest.mark.parametrize("line", ["print(G.shap)", "assert C == 10"])
def test_a_print_or_an_assertion_that_raises_is_pointed_at(svm, line):
    assert lines(svm, VECTORIZED, f"dW = X.T @ G => {line}\n    dW = X.T @ G") == {line}


def test_an_assertion_that_rightly_complains_is_spared(svm):
    change = "dW = X.T @ G => dW = G.T @ X\n    assert dW.shape == W.shape"
    assert lines(svm, VECTORIZED, change) == {"dW = G.T @ X"}


@pytest.mark.parametrize("square", ["(W.T @ W)", "W.dot(W.T)", "(dW * dW)"])
def test_another_square_is_pointed_at(svm, square):
    assert lines(svm, VECTORIZED, f"(W * W) => {square}") == {f"loss += reg * {square}.sum()"}


def test_a_term_that_lands_in_the_divisor_is_pointed_at(svm):
    found = lines(svm, VECTORIZED, "    loss = loss / N\n => ", "loss += reg => loss /= N + reg")
    assert found == {"loss /= N + reg * (W * W).sum()"}


def test_a_statement_that_lacks_its_else_is_pointed_at(svm):
    body = NAIVE[NAIVE.index("if j != y[i]") : NAIVE.index("\n        dW[:, y[i]]")]
    wrong = [
        "if j == y[i] or margin <= 0:\n                margin = 0",
        "dW[:, j] += X[i]",
        "loss += margin",
        "count += margin > 0",
    ]
    assert lines(svm, NAIVE, body + " => " + "\n            ".join(wrong)) == {"dW[:, j] += X[i]"}


def test_a_wrong_count_is_blamed_where_it_is_worked_out(svm):
    change = "loss = loss / N => count = X.shape[1] * C\n    loss = loss / count"
    assert lines(svm, VECTORIZED, change) == {"count = X.shape[1] * C"}


@pytest.mark.parametrize(
    ("right", "changes"),
    [
        (VECTORIZED, ["dW = X.T @ G => inputs = np.tanh(X) + 3\n    dW = inputs.T @ G"]),
        (
            VECTORIZED,
            [NO_PENALTY_GRADIENT, "dW = X.T @ G => dW = 2 * reg * W\n    dW = 0 * W\n    dW = X.T @ G"],
        ),
        (
            VECTORIZED,
            [
                "margins.clip(0) => np.maximum(margins, 0)",
                "G = np.zeros((N, C))\n    G[margins > 0] = 1 => margins[margins > 0] = 1",
                "G[rows, y] = -G.sum(1) => margins[rows, y] = -margins.sum(1)",
                "X.T @ G => X.T @ margins",
            ],
        ),
        (
            NAIVE,
            [
                "    dW = dW / N\n => ",
                "count = 0 => count = 0\n        x = X[i]",
                "+= X[i] => += x",
                "count * X[i] => count * x",
            ],
        ),
    ],
    ids=["reads a wrong variable", "follows a lost term", "is clamped later", "is far from a missing mean"],
)
def test_a_right_line_that_could_make_up_for_another_is_spared(svm, right, changes):
    assert lines(svm, right, *changes) == set()
