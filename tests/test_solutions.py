"""The reference, against values worked by hand and against finite differences."""

import re
import runpy
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ROOT = Path(__file__).parents[1]
svm = SimpleNamespace(**runpy.run_path(str(ROOT / "solutions" / "svm.py")))
both_losses = pytest.mark.parametrize("loss_function", [svm.svm_loss_naive, svm.svm_loss_vectorized])

# The lesson's example. Its scores are (4, 0.5, -2), (2, 1.5, 0) and (2, 2.5, 1).
W = np.array([[2, 0, -1], [0, 1, 1], [0, 0.5, 0]])
X = np.array([[2.0, 0, 1], [1, 1, 1], [1, 2, 1]])
y = np.array([0, 0, 2])
HINGE_GRADIENT = np.array([[0, 2, -2], [1, 3, -4], [0, 2, -2]]) / 3


@both_losses
@pytest.mark.parametrize("reg", [0, 0.5])
def test_the_example_worked_by_hand(loss_function, reg):
    loss, dW = loss_function(W, X, y, reg)
    assert loss == pytest.approx(5 / 3 + reg * 7.25)
    assert_allclose(dW, HINGE_GRADIENT + 2 * reg * W, atol=1e-15)


@both_losses
def test_at_zero_weights_every_wrong_class_costs_one(loss_function):
    loss, dW = loss_function(np.zeros((2, 4)), np.array([[1.0, 2.0]]), np.array([1]), 7.0)
    assert loss == 3
    assert_array_equal(dW, [[1, -3, 1, 1], [2, -6, 2, 2]])


@both_losses
@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_is_the_slope_of_the_loss_away_from_kinks(loss_function, seed):
    rng, h = np.random.default_rng(seed), 1e-6
    W, X, y = rng.normal(size=(5, 4)), rng.normal(size=(7, 5)), rng.integers(4, size=7)
    scores = X @ W
    assert np.abs(scores - scores[np.arange(7), y, None] + 1).min() > 10 * h * np.abs(X).max()
    slopes = [
        (loss_function(W + nudge, X, y, 0.3)[0] - loss_function(W - nudge, X, y, 0.3)[0]) / (2 * h)
        for nudge in h * np.eye(W.size).reshape(-1, *W.shape)
    ]
    assert_allclose(loss_function(W, X, y, 0.3)[1].ravel(), slopes, atol=1e-7)


@both_losses
def test_a_loss_keeps_float32_and_leaves_its_inputs_alone(loss_function):
    arguments = W.astype(np.float32), X.astype(np.float32), y.copy()
    assert loss_function(*arguments, 0.5)[1].dtype == np.float32
    for after, before in zip(arguments, (W, X, y), strict=True):
        assert_array_equal(after, before)


def test_l1_penalty():
    loss, dW = svm.l1_penalty(np.array([[1.5, -2.0], [0.0, 0.5]]), 2.0)
    assert loss == 8
    assert_array_equal(dW, [[2, -2], [0, 2]])


def test_predict():
    assert_array_equal(svm.predict(W, X), [0, 0, 1])


def test_train_steps_downhill_and_records_the_loss_before_each_step():
    def bowl(W, X, y):
        return np.sum(W**2), 2 * W

    final, losses = svm.train(bowl, np.array([[8.0]]), X, y, 0.25, 3, 2, np.random.default_rng(0))
    assert losses == [64, 16, 4]
    assert_array_equal(final, [[1]])


def test_train_draws_fresh_batches_from_every_image_with_its_label():
    batches = []

    def record(W, X, y):
        assert_array_equal(X[:, 0], y)
        batches.append(tuple(y))
        return 0.0, W

    labels = np.arange(20)
    svm.train(record, W, labels[:, None], labels, 0.1, 50, 6, np.random.default_rng(0))
    assert np.shape(batches) == (50, 6)
    assert len(set(batches)) == 50
    assert_array_equal(np.unique(batches), labels)


def test_grid_search_keeps_the_best_model_not_the_last():
    table = {(1, 10): 0.2, (1, 20): 0.6, (2, 10): 0.1, (2, 20): 0.4}
    assert svm.grid_search(lambda rate, reg: (rate, reg), table.get, [1, 2], [10, 20]) == ((1, 20), table)


def test_every_written_question_has_a_model_answer():
    rubric = tomllib.loads((ROOT / "assignment1" / "rubric.toml").read_text(encoding="utf-8"))
    answers = (ROOT / "solutions" / "svm.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^## (.+)", answers, re.MULTILINE)) == sorted(rubric["written"])
