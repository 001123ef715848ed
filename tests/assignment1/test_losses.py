"""Verdicts and diagnoses of the two loss functions. Practice has to agree with the grade on each."""

import re
from contextlib import closing

import numpy as np
import pytest
from assignment1.students import NAIVE, VECTORIZED, Judges, edit, failures
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

LOSS_PENALTY, GRADIENT_PENALTY = "loss += reg * (W * W).sum()", "dW += 2 * reg * W"
HALF = "loss += reg => loss += 0.5 * reg", "2 * reg * W => reg * W"
TRUE_CLASS = "G[rows, y] = -G.sum(1)"

# The steps at which a function can go wrong, each independent of the others.
# A mistake is (the check that it costs, its id, its edits).
ANY_STYLE = [
    [
        ("loss", "loss-not-averaged", "loss = loss / N => pass"),
        ("loss", "loss-scale", "loss = loss / N => loss = loss / C"),
        ("loss", "loss-scale", "loss = loss / N => loss = loss / N * (1 + 1 / N)"),
        ("loss", "fixed-shape", "loss = loss / N => loss = loss / 500"),
    ],
    [
        ("gradient", "gradient-not-averaged", "dW = dW / N => pass"),
        ("gradient", "gradient-scale", "dW = dW / N => dW = dW / N / N"),
        ("gradient", "gradient-scale", "dW = dW / N => dW = dW / N * 3"),
    ],
    [
        ("penalty", "penalty-missing-from-loss", f"{LOSS_PENALTY} => pass"),
        ("penalty", "penalty-loss-scale", "loss += reg => loss += 2 * reg"),
        ("penalty", "penalty-loss-scale", "loss += reg => loss += 1 / N * reg"),
        ("penalty", "penalty-loss-scale", "loss += reg => loss += (1 + 1 / N) * reg"),
        ("penalty", "penalty-loss-form", "(W * W).sum() => abs(W).sum()"),
        ("penalty", "penalty-loss-form", "(W * W).sum() => np.linalg.norm(W)"),
        ("penalty", "penalty-ignores-reg", "loss += reg => loss += 0.5"),
    ],
    [
        ("penalty", "penalty-missing-from-gradient", f"{GRADIENT_PENALTY} => pass"),
        ("penalty", "penalty-gradient-scale", "2 * reg * W => reg * W"),
        ("penalty", "penalty-gradient-scale", "2 * reg * W => 4 * reg * W"),
        ("penalty", "penalty-gradient-scale", "2 * reg * W => 0.5 * reg * W"),
        ("penalty", "penalty-gradient-scale", "2 * reg * W => 2 * reg * W / N"),
        ("penalty", "penalty-gradient-scale", "2 * reg * W => 2 * reg * W / (N + 1)"),
        ("penalty", "penalty-gradient-scalar", "2 * reg * W => 2 * reg * W.sum()"),
        ("penalty", "penalty-gradient-form", "2 * reg * W => reg * W * W"),
        ("penalty", "penalty-ignores-reg", "2 * reg * W => 2 * W"),
    ],
]
VECTORIZED_ONLY = [
    [
        ("loss", "true-class-in-loss", "clip(0).sum() => clip(0).sum() + N"),
        ("loss", "true-class-removed-twice", "clip(0).sum() => clip(0).sum() - N"),
        ("loss", "hinge-ignored", ".clip(0).sum() => .sum()"),
        ("loss", "hinge-squared", "margins.clip(0).sum() => (margins.clip(0) ** 2).sum()"),
        ("loss", "violations-counted", "margins.clip(0).sum() => 1.0 * (margins > 0).sum()"),
    ],
    [
        ("gradient", "hinge-ignored", "G[margins > 0] = 1 => G[:] = 1; G[rows, y] = 0"),
        ("gradient", "margin-as-weight", "G[margins > 0] = 1 => G = margins.clip(0)"),
        (
            "gradient",
            "negative-margins-in-mask",
            "G[margins > 0] = 1 => G = np.where(margins > 0, 1, margins)",
        ),
    ],
    [
        ("gradient", "true-class-update-missing", f"{TRUE_CLASS} => pass"),
        ("gradient", "true-class-updated-once", "-G.sum(1) => -1"),
        ("gradient", "true-class-in-gradient", "-G.sum(1) => -G.sum(1) - 1"),
    ],
    [("gradient", "gradient-sign", "X.T @ G => -X.T @ G")],
]
NAIVE_ONLY = [
    [("loss", "true-class-in-loss", "count = 0 => count = 0; loss += 1")],
    [
        ("gradient", "true-class-update-missing", "dW[:, y[i]] -= count * X[i] => pass"),
        ("gradient", "true-class-updated-once", "count * X[i] => (count > 0) * X[i]"),
        ("gradient", "true-class-in-gradient", "count * X[i] => (count + 1) * X[i]"),
        ("gradient", "true-class-sign", "-= count => += count"),
        ("gradient", "true-class-running-count", "count * X[i] => sum(range(count + 1)) * X[i]"),
        ("gradient", "violator-update-missing", "dW[:, j] += X[i] => pass"),
        ("gradient", "violator-sign", "dW[:, j] += => dW[:, j] -="),
        ("gradient", "violators-counted-twice", "dW[:, j] += => dW[:, j] += 2 *"),
    ],
]
STYLES = {"naive": (NAIVE, NAIVE_ONLY + ANY_STYLE), "vectorized": (VECTORIZED, VECTORIZED_ONLY + ANY_STYLE)}
SINGLE = [
    pytest.param(source, mistake, id=f"{style}: {mistake[2]}")
    for style, (source, steps) in STYLES.items()
    for step in steps
    for mistake in step
]


def everywhere(id):
    return {check: {id} for check in ("loss", "gradient", "penalty")}


def in_both(id):
    return {"loss": {id}, "gradient": {id}}


@pytest.mark.parametrize(("source", "mistake"), SINGLE)
def test_one_mistake_is_named_and_costs_one_check(judges, source, mistake):
    check, id, change = mistake
    assert judges.both(edit(source, change)) == {check: {id}}


@st.composite
def combinations(draw):
    source, steps = STYLES[draw(st.sampled_from(list(STYLES)))]
    chosen = [draw(st.none() | st.sampled_from(step)) for step in steps]
    return source, [mistake for mistake in chosen if mistake]


@settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(combinations())
def test_several_mistakes_are_each_named(judges, combination):
    source, mistakes = combination
    expected = {}
    for check, id, _ in mistakes:
        expected.setdefault(check, set()).add(id)
    assert judges.both(edit(source, *(change for _, _, change in mistakes))) == expected


@pytest.mark.parametrize(
    ("source", "edits", "expected"),
    [
        (NAIVE, HALF, {"penalty": {"half-penalty"}}),
        (NAIVE, ["+ 1\n => \n"], in_both("margin-constant")),
        (NAIVE, ["s[j] - s[y[i]] => s[y[i]] - s[j]"], in_both("margin-sign")),
        (NAIVE, ["j != y[i] => s[j] != s[y[i]]"], in_both("ties")),
        (NAIVE, [" and margin > 0 => "], in_both("hinge-ignored")),
        (
            NAIVE,
            ["j != y[i] and  => "],
            {"loss": {"true-class-in-loss"}},  # in the gradient, its two updates cancel
        ),
        (NAIVE, ["range(C) => range(10)"], everywhere("fixed-shape")),
        (
            NAIVE,
            ["X[i] @ W => W @ X[i]", "W.shape[1] => len(W)", "dW[:,  => dW["],
            everywhere("transposed-weights"),
        ),
        (NAIVE, ["dW[:, j] => dW[j]"], everywhere("axes-swapped")),
        (NAIVE, ["range(N) => xrange(N)"], everywhere("python-2")),
        (NAIVE, ["count * X[i] => count**2 * X[i]"], {"gradient": {"true-class-weight"}}),
        (NAIVE, ["dW[:, j] += => dW[:, j] += count *"], {"gradient": {"other-class-weight"}}),
        (NAIVE, ["+= X[i] => += 1"], {"gradient": {"gradient-not-from-images"}}),
        (VECTORIZED, ["margins[rows, y] = 0 => margins[margins == 1] = 0"], in_both("ties")),
        (VECTORIZED, ["s[rows, y][:, None] + 1 => (s[rows, y][:, None] + 1)"], in_both("margin-constant")),
        (VECTORIZED, ["margins > 0 => margins < 0"], {"gradient": {"mask-inverted"}}),
        (VECTORIZED, ["np.zeros((N, C)) => np.zeros((N, C), bool)"], {"gradient": {"boolean-counts"}}),
        (
            VECTORIZED,
            [f"{TRUE_CLASS} => pass", "X.T @ G => X.T @ G; dW[:, y] -= X.T * G.sum(1)"],
            {"gradient": {"repeated-labels-lost"}},
        ),
        (VECTORIZED, ["np.zeros((N, C)) => np.zeros(W.shape)[:N]"], in_both("fixed-shape")),
        (VECTORIZED, ["X.T @ G => X.T @ G * 0"], {"gradient": {"gradient-missing"}}),
        (
            VECTORIZED,
            ["return loss, dW => return loss, dW.sum()"],
            {"gradient": {"wrong-return"}, "penalty": {"wrong-return"}},
        ),
        (VECTORIZED, ["return loss, dW => return dW, loss"], everywhere("wrong-return")),
        (VECTORIZED, ["dW = dW / N => dW = dW / 0"], {"gradient": {"not-finite"}, "penalty": {"not-finite"}}),
        (VECTORIZED, ["return => X *= 2; return"], {"gradient": {"mutates-input"}}),
        (VECTORIZED, ["s = X @ W => s = np.array([x @ W for x in X])"], {"speed": {"python-loop"}}),
        (VECTORIZED, ["X @ W => np.apply_along_axis(W.T.dot, 1, X)"], {"speed": {"python-loop"}}),
        # An exception that has nothing to do with sizes is not put down to them.
        (NAIVE, ["2 * reg * W => 2 * reg * W if not reg else reg(W)"], {"penalty": {"not-a-function"}}),
        (VECTORIZED, ["X @ W => X.shape() @ W"], everywhere("not-a-function")),
        (VECTORIZED, ["s[rows, y][:, None] => s[s == s[rows, y][:, None]].reshape(N, 1)"], in_both("ties")),
        (VECTORIZED, ["return => raise SystemExit; return"], everywhere("exit")),
    ],
)
def test_other_mistakes(judges, source, edits, expected):
    assert judges.both(edit(source, *edits)) == expected


@pytest.mark.parametrize("source", [NAIVE, VECTORIZED], ids=["naive", "vectorized"])
@pytest.mark.parametrize(
    "change",
    [
        "return loss, dW => return loss, np.matrix(dW)",
        "return loss, dW => return np.array([loss]), dW",
        "return loss, dW => return [np.float32(loss), dW.astype(np.float32)]",
        "return loss, dW => print('損失', loss, dW); np.log(0); return loss, dW",
        " > 0 =>  >= 1e-300",
        "reg): => reg, delta=1.0, verbose=False):",
        "\ndef  => from past.builtins import xrange as range\nimport not_installed\ndef ",
        "\ndef  => def square(W):\n    return W * W\ndef ",
    ],
)
def test_what_a_fair_grader_accepts(judges, source, change):
    source = edit(source, change)
    if "def square" in source:
        source = edit(source, "(W * W).sum() => square(W).sum()")
    assert {check.status for check in judges.official(source)} == {"passed"}


def test_the_half_penalty_is_accepted_if_the_rubric_says_so(tmp_path):
    judges = Judges.with_rubric(tmp_path, "penalty = false => penalty = true")
    with closing(judges.grader):
        assert judges.both(NAIVE) == judges.both(edit(NAIVE, *HALF)) == {}
        for half in HALF:  # loss and gradient still have to agree
            assert judges.both(edit(NAIVE, half)) == {"penalty": {"penalty-gradient-scale"}}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("dW = dW / N => dW = dW / N * 3", "3 times"),
        ("2 * reg * W => reg * W", "0.5 times"),
        ("loss = loss / N => loss = loss / 500", "divided by 500"),
        ("2 * reg * W => 2 * W", "`2 * W` even when `reg` is 0"),
        ("s = X @ W => s = np.array([x @ W for x in X])", "over the images, at svm.py, line 6"),
    ],
)
def test_a_diagnosis_gives_the_factor_or_the_line(judges, change, words):
    (failed,) = [check for check in judges.official(edit(VECTORIZED, change)) if check.status == "failed"]
    assert words in failed.diagnosis


UNNAMED = "loss", "", "clip(0).sum() => clip(0, 2.5).sum()"


@pytest.mark.parametrize(("source", "mistake"), [*SINGLE, (VECTORIZED, UNNAMED)])
def test_a_wrong_value_comes_with_an_example_to_work_by_hand(judges, source, mistake):
    (failed,) = [check for check in judges.official(edit(source, mistake[2])) if check.status == "failed"]
    shown = dict(re.findall(r"^(\w[\w ]*) = (.*(?:\n .*)*)", failed.evidence, re.M))
    arrays = {label.split()[0]: np.array(eval(text), float) for label, text in shown.items()}
    assert {"W", "reg", "expected", "your"} <= set(arrays)
    assert max(array.size for array in arrays.values()) <= 30
    assert not np.allclose(arrays["expected"], arrays["your"])


def test_the_picture_shows_each_pairs_weight(judges):
    checks = judges.official(edit(VECTORIZED, f"{TRUE_CLASS} => pass"))
    picture = checks[1].picture
    right = np.array(picture.expected)
    true = np.array(picture.labels)[:, None] == np.arange(right.shape[1])
    assert set(right[~true]) == {0, 1}
    assert not right.sum(1).any()
    assert np.array_equal(picture.returned, right * ~true)


def test_a_python_2_statement_is_named(judges):
    assert failures(judges.official(edit(NAIVE, "return => print loss; return"))) == everywhere("python-2")
