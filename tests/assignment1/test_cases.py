"""The example submissions, the reference and the stubs, on many draws of the problems."""

import csv
import json

import pytest
from assignment1.students import FUNCTIONS, PREDICT, edit, failures, reseeded
from support import CASES, notebook, reference

with (CASES / "expected.tsv").open(encoding="utf-8") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))

GUESSES = """
import numpy as np
def svm_loss_naive(W, X, y, reg):
    return W.shape[1] - 1.0, 0 * W
def svm_loss_vectorized(W, X, y, reg):
    return 1.0, W
def l1_penalty(W, reg):
    return reg, 0 * W
def train(objective, W, X, y, learning_rate, num_iters, batch_size, rng):
    return W, [objective(W, X[:batch_size], y[:batch_size])[0]] * num_iters
def predict(W, X):
    return np.ones(len(X), int)
def grid_search(fit, evaluate, learning_rates, regs):
    table = {(rate, reg): evaluate(fit(rate, reg)) for rate in learning_rates for reg in regs}
    return fit(learning_rates[1 % len(learning_rates)], regs[0]), table
"""


def assert_as_listed(row, checks):
    found = failures(checks)
    mistakes = set().union(*found.values())
    fails, listed = (set(filter(None, (row[key] or "").split(","))) for key in ("fails", "mistakes"))
    if fails == {"any"}:
        assert listed <= mistakes
        return
    assert (set(found), mistakes) == (fails, listed)
    for check in checks:
        unmet = [other for other in checks[:2] if other.status == "failed" and not other.costed]
        blocked = check.id.endswith("speed") and unmet
        assert check.status in (("blocked",) if blocked else ("passed", "failed"))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_case_gets_just_its_listed_verdicts(row, judges):
    source = (CASES / row["file"]).read_text("utf-8")
    if row["mistakes"] == "too-slow":  # nothing else is wrong with it, and these judges ask for no speed-up
        row = row | {"fails": "", "mistakes": ""}
    if "a_package_nobody_has" not in source:  # in a notebook, that cell fails before any check
        assert_as_listed(row, judges.practice(source))
    for seed in range(4):
        assert_as_listed(row, judges.official(reseeded(source, seed)))


def test_every_case_is_listed():
    assert {row["file"] for row in ROWS} == {file.name for file in CASES.glob("*.py")}


def test_each_seed_of_these_tests_draws_other_problems(judges):
    source = edit(PREDICT, "argmax => argmin")
    assert len({judges.official(reseeded(source, seed))[0].evidence for seed in range(20)}) == 20


@pytest.mark.slow
def test_the_reference_earns_every_point_on_200_seeds(judges):
    source = "\n".join(reference(name) for name in FUNCTIONS)
    for seed in range(200):
        result = judges.grade(reseeded(source, seed))
        assert result.score == result.max_score, (seed, failures(result.checks))


def test_the_stubs_earn_nothing(judges):
    result = judges.grade(json.dumps(notebook(solved=False)), "svm.ipynb")
    assert result.score == 0
    assert {check.status for check in result.checks} == {"not-attempted"}


@pytest.mark.slow
def test_guesses_of_the_right_shape_earn_nothing_on_50_seeds(judges):
    for seed in range(50):
        result = judges.grade(reseeded(GUESSES, seed))
        assert result.score == 0, seed
        assert {check.function for check in result.checks if check.status == "failed"} == set(FUNCTIONS)
