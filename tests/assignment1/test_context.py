"""What is said of any function: its traceback, and the notebook variables that it leans on."""

import json

import pytest
from assignment1.students import NAIVE, PREDICT, TRAIN, VECTORIZED, edit, failures
from support import notebook

from autograder.grading.loading.kit import KIT

DATA = "X_dev = np.ones((500, 3073))\n"


@pytest.mark.parametrize(
    ("before", "source", "change", "name"),
    [
        (DATA, VECTORIZED, "X @ W => X_dev @ W", "X_dev"),
        (DATA, PREDICT, "X @ W => X_dev @ W", "X_dev"),
        (DATA, NAIVE, "loss / N => loss / len(X_dev)", "X_dev"),
        ("num_train = 500\n", NAIVE, "dW / N => dW / num_train", "num_train"),
        ("classes = 10\n", NAIVE, "range(C) => range(classes)", "classes"),
        ("strength = 0.5\n", NAIVE, "2 * reg => 2 * strength", "strength"),
        ("lr = 1e-3\n", TRAIN, "learning_rate * => lr *", "lr"),
    ],
)
def test_a_notebook_variable_in_place_of_an_argument_is_named(judges, before, source, change, name):
    source = before + edit(source, change)
    found = judges.both(source)
    assert found and all("notebook-variable" in ids for ids in found.values())
    for checks in judges.official(source), judges.practice(source):
        assert all(f"variable `{name}`." in c.diagnosis for c in checks if c.status == "failed")


def test_a_variable_that_the_grader_cannot_compute_is_named(judges):
    source = "X_dev = np.load('mine.npy')\n" + edit(PREDICT, "X @ W => X_dev @ W")
    assert failures(judges.official(source)) == {"predict": {"notebook-variable"}}


@pytest.mark.parametrize(
    "change",
    [
        "count = 0 => count = 0 + 0",
        "range(C) => range(10)",
        "dW / N => dW",
        "loss += margin => loss += margin**3",
        "X[i] @ W => X[i] @ w",
        "X[i] @ W => W @ X[i].size",
    ],
)
def test_a_constant_is_not_blamed(judges, change):
    plain = edit(NAIVE, change)
    with_constants = "DELTA = 1\nTWO = 2.0\n" + edit(plain, "+ 1 => + DELTA", "2 * reg => TWO * reg")
    assert judges.both(with_constants) == judges.both(plain)


def test_a_traceback_shows_the_students_own_cell_and_lines(judges):
    source = "def scores(W, X):\n    return np.linalg.inv(X) @ W\n" + edit(PREDICT, "X @ W => scores(W, X)")
    saved = notebook({"predict": source})
    number = next(n for n, cell in enumerate(saved["cells"], 1) if cell["source"] == source)
    (check,) = [c for c in judges.grade(json.dumps(saved), "svm.ipynb").checks if c.status != "passed"]
    *frames, error = check.evidence.split("\n")
    assert frames == [
        f"cell {number}, line 5: s = scores(W, X)",
        f"cell {number}, line 2: return np.linalg.inv(X) @ W",
    ]
    assert error.startswith("LinAlgError: ")


@pytest.mark.parametrize(
    ("source", "change"),
    [
        (NAIVE, "X[i] @ W => W @ X[i]"),
        (VECTORIZED, "X.T @ G => X.T @ G * 2"),
        (VECTORIZED, "X @ W => X @ W if N < 100 else None"),
        (TRAIN, "y[rows]) => y)"),
        (TRAIN, "y[rows]) => y[rows], 0.1)"),
    ],
)
def test_no_message_shows_the_reference_or_the_checks(judges, source, change):
    files = [KIT / "solutions" / "svm.py", *(KIT / "assignment1" / "checks").glob("*.py")]
    source = edit(source, change)
    lines = {line.strip() for file in files for line in file.read_text("utf-8").split("\n")}
    private = [line for line in lines if len(line) > 20 and line not in source]
    for checks in judges.official(source), judges.practice(source):
        text = "\n".join(check.message for check in checks)
        assert failures(checks)
        assert not [line for line in [*private, "solutions", "train.py", "<locals>"] if line in text]
