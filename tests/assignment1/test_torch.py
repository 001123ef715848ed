"""The same checks on tensors."""

import importlib.util
import json
import os
from contextlib import closing

import numpy as np
import pytest
from assignment1.students import GRID, L1, NAIVE, PREDICT, TRAIN, VECTORIZED, Judges, edit

from autograder.course.shipping.notebooks import filled_notebook
from autograder.grading.assignment import Assignment
from autograder.linear.speed import _double_loop

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("torch") and os.environ.get("CI") != "true",
    reason="PyTorch is an optional extra, and is not installed",
)

AUTOGRAD = (
    "    s = X @ W =>     W = W.clone().requires_grad_()\n    s = X @ W",
    "return loss, dW => loss.backward(); return loss, W.grad",
)


@pytest.fixture(scope="module")
def tensors(tmp_path_factory):
    edits = 'arrays = "numpy" => arrays = "torch"', "min_speedup = 2.0 => min_speedup = 0.0"
    judges = Judges.with_rubric(tmp_path_factory.mktemp("torch"), *edits)
    with closing(judges.grader):
        yield judges


@pytest.mark.parametrize(
    ("source", "edits", "expected"),
    [
        (NAIVE, [], {}),
        (VECTORIZED, ["np.zeros((N, C)) => np.zeros(N, C)"], {}),
        (VECTORIZED, ["return loss, => print(dW); return loss.item(),"], {}),
        (
            VECTORIZED,
            ["-G.sum(1) => -1", "2 * reg => reg"],
            {"gradient": {"true-class-updated-once"}, "penalty": {"penalty-gradient-scale"}},
        ),
        (VECTORIZED, ["X @ W => np.stack([x @ W for x in X])"], {"speed": {"python-loop"}}),
        (VECTORIZED, AUTOGRAD, {"gradient": {"autograd"}}),
        (VECTORIZED, ["return => X.mul_(2); return"], {"gradient": {"mutates-input"}}),
        (
            NAIVE,
            ["range(C) => range(10)"],
            {part: {"fixed-shape"} for part in ("loss", "gradient", "penalty")},
        ),
        (NAIVE, ["margin > 0 => margin > 0.01"], {"loss": {"small-margins"}, "gradient": {"small-margins"}}),
        (NAIVE, ["np.zeros(W.shape) => np.zeros(W.shape).float()"], {}),
        (VECTORIZED, ["clip(0) => clip(0, 1000)"], {"loss": {"large-margins"}}),
        (TRAIN, [], {}),
        (TRAIN, ["choice(len(X) => choice(2 * batch_size"], {"train": {"sample-range"}}),
        (TRAIN, ["rng.choice(len(X), batch_size) => np.randperm(len(X))[:batch_size]"], {}),
        (L1, ["np.sign(W) => W / W.abs()"], {"l1_penalty": {"zero-weights"}}),
        (GRID, ["return best => return best.abs()"], {"grid_search": {"wrong-return"}}),
        (TRAIN, ["rng.choice(len(X), batch_size) => np.randint(len(X), (batch_size,))"], {}),
        (TRAIN, ["(W, X[rows], y[rows]) => (W, X=X[rows], y=y[rows])", "W = W - => W -="], {}),
        (TRAIN, ["append(loss) => append(loss.detach().item())"], {}),
        (TRAIN, ["W - learning => W + learning"], {"train": {"steps-uphill"}}),
        (PREDICT, [], {}),
        (PREDICT, ["argmax(1) => max(dim=1)[1]"], {}),
        (PREDICT, ["argmax(1) => argmax(dim=0)"], {"predict": {"wrong-axis"}}),
        (L1, [], {}),
        (L1, ["np.sign(W) => W"], {"l1_penalty": {"penalty-gradient-form"}}),
        (GRID, [], {}),
        (GRID, ["fit(rate, reg) => fit(rate, reg=reg).clone()"], {}),
        (GRID, ["return best => return model"], {"grid_search": {"best-never-updated"}}),
    ],
)
def test_tensors_get_the_same_verdicts(tensors, source, edits, expected):
    assert tensors.both("import torch\n" + edit(source, *edits).replace("np.", "torch.")) == expected


def test_a_function_may_rely_on_the_notebooks_own_import_of_torch(tensors):
    functions = {"l1_penalty": L1.replace("np.", "torch.")}
    saved = filled_notebook(Assignment.load(tensors.root, "assignment1"), functions, {})
    assert tensors.grade(json.dumps(saved), "svm.ipynb").score == 1


@pytest.mark.parametrize(("arrays", "products"), [("numpy", 0), ("torch", 5 * 3 * 4)])
def test_practice_times_its_own_loop_on_the_courses_kind_of_array(arrays, products):
    from torch.overrides import TorchFunctionMode

    calls = []

    class Recording(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls.append(function.__name__)
            return function(*args, **(kwargs or {}))

    with Recording():
        _double_loop(arrays, (np.ones((2, 4)), np.ones((3, 2))))
    assert sum("mul" in name for name in calls) == products
