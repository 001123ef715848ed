"""A function that has failed costs nothing in the checks that list it as a stand-in."""

import pytest
from grading.exercise import exercise, verdicts

SOLUTION = """
    import numpy as np

    def forward(x):
        return x**3, x

    def backward(dout, cache):
        return 3 * cache**2 * dout

    def slope(x):
        out, cache = forward(x)
        return backward(out, cache)
"""
CHECKS = """
    @check("forward")
    def forward(trial):
        yield "out", trial.code.forward(trial.rng.normal(size=4))[0]

    @check("backward", stand_ins="forward")
    def backward(trial):
        _, cache = trial.code.forward(trial.rng.normal(size=4))
        yield "dx", trial.code.backward(trial.rng.normal(size=4), cache)

    @check("slope", stand_ins=["forward", "backward"])
    def slope(trial):
        yield "slope", trial.code.slope(trial.rng.normal(size=4))

    @check("again", stand_ins=["forward", "backward"])
    def again(trial):
        yield "slope", trial.code.slope(trial.rng.normal(size=5))

    TASKS = [Task("forward", [forward]), Task("backward", [backward]), Task("slope", [slope, again])]
"""
OWN_CACHE = "x**3, x => x**3, lambda: x", "cache**2 => cache()**2"
WRONG_FORWARD, WRONG_BACKWARD, WRONG_SLOPE = (
    "x**3, => x**3 + 1,",
    "* dout => + dout",
    "(out, c => (1 + out, c",
)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    rubric = "[limits]\ncpu_seconds = 0.5\n"
    with exercise(tmp_path_factory.mktemp("stand_ins"), SOLUTION, CHECKS, rubric=rubric) as made:
        yield made


@pytest.mark.parametrize("cache", [(), OWN_CACHE])
@pytest.mark.parametrize(
    ("edits", "failed"),
    [
        ([], set()),
        ([WRONG_FORWARD], {"forward"}),
        ([WRONG_BACKWARD], {"backward"}),
        ([WRONG_FORWARD, WRONG_BACKWARD], {"forward", "backward"}),
        ([WRONG_BACKWARD, WRONG_SLOPE], {"backward", "slope", "again"}),
    ],
)
def test_only_what_is_wrong_fails_whatever_the_cache(work, cache, edits, failed):
    assert set(verdicts(work.grade(*cache, *edits))) == failed


@pytest.mark.parametrize("body", ["raise NotImplementedError", "x.cube()", "while True: pass"])
def test_a_backward_pass_is_judged_without_its_forward_pass(work, body):
    assert set(verdicts(work.grade(f"return x**3, x => {body}"))) == {"forward"}


def test_a_function_that_hangs_is_not_tried_again(work):
    graded = work.grade(
        "return x**3, x => while True: pass", "backward(out, c => backward(out + (len(x) == 4), c"
    )
    assert set(verdicts(graded)) == {"forward", "slope"}
    assert "time-limit" not in graded["slope"].mistakes


def test_code_that_makes_up_for_a_mistake_pays_for_it_once(work):
    assert set(verdicts(work.both(WRONG_FORWARD, "(out, c => (out - 1, c"))) == {"forward"}


def test_a_function_is_replaced_under_its_other_names(work):
    alias = "def slope(x):\n    out, cache = forward => cube = forward\ndef slope(x):\n    out, cache = cube"
    assert set(verdicts(work.grade(alias, WRONG_FORWARD))) == {"forward"}


def test_a_wrong_value_is_shown_and_not_the_exception_about_a_foreign_cache(work):
    message = work.grade(*OWN_CACHE, WRONG_FORWARD, WRONG_BACKWARD)["backward"].message
    assert message.startswith("`dx` is wrong")


def test_practice_leaves_a_failure_undecided_but_knows_a_stub(work):
    assert work.practice(WRONG_FORWARD)["slope"].status == "undecided"
    stub = 'out, cache = forward(x) => raise NotImplementedError("Write slope")'
    assert work.practice(WRONG_FORWARD, stub)["slope"].status == "not-attempted"
