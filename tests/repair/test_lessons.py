"""Typical slips in a classifier's methods, in layers with caches, in a network and in an update rule."""

import io

import pytest
from grading.exercise import exercise

from autograder.runner import wire
from autograder.runner.search.cases import Case, RecordedStep
from autograder.runner.search.goals import RIGHT

SOLUTION = """
    import math

    import numpy as np


    class Neighbours:
        def fit(self, X, y):
            self.points = X
            self.labels = y

        def distances(self, X):
            own = np.sum(X**2, axis=1, keepdims=True)
            theirs = np.sum(self.points**2, axis=1)
            squares = own + theirs - 2 * X @ self.points.T
            return np.sqrt(np.maximum(squares, 0))

        def looped(self, X):
            found = np.zeros((len(X), len(self.points)))
            for i in range(len(X)):
                gaps = self.points - X[i]
                found[i] = np.sqrt(np.sum(gaps**2, axis=1))
            return found

        def predict(self, X, k):
            distances = self.distances(X)
            predicted = np.zeros(len(X), int)
            for i in range(len(X)):
                order = np.argsort(distances[i])
                nearest = self.labels[order[:k]]
                predicted[i] = np.argmax(np.bincount(nearest))
            return predicted


    def affine(x, w, b):
        out = x.reshape(len(x), -1) @ w + b
        return out, (x, w)


    def affine_back(dout, cache):
        x, w = cache
        dx = (dout @ w.T).reshape(x.shape)
        dw = x.reshape(len(x), -1).T @ dout
        db = np.sum(dout, axis=0)
        return dx, dw, db


    def relu(x):
        return np.maximum(x, 0), x


    def relu_back(dout, cache):
        dx = dout.copy()
        dx[cache <= 0] = 0
        return dx


    def entropy(scores, y):
        count = len(y)
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares = powers / powers.sum(axis=1, keepdims=True)
        loss = -np.sum(np.log(shares[np.arange(count), y])) / count
        shares[np.arange(count), y] -= 1
        dscores = shares / count
        return loss, dscores


    class Net:
        def __init__(self, params, reg):
            self.params = params
            self.reg = reg

        def loss(self, X, y):
            W1, W2 = self.params["W1"], self.params["W2"]
            inner, first = affine(X, W1, self.params["b1"])
            hidden, gate = relu(inner)
            scores, second = affine(hidden, W2, self.params["b2"])
            loss, dscores = entropy(scores, y)
            loss += 0.5 * self.reg * (np.sum(W1 * W1) + np.sum(W2 * W2))
            grads = {}
            dhidden, dW2, grads["b2"] = affine_back(dscores, second)
            _, dW1, grads["b1"] = affine_back(relu_back(dhidden, gate), first)
            grads["W1"] = dW1 + self.reg * W1
            grads["W2"] = dW2 + self.reg * W2
            return loss, grads


    def momentum(w, dw, config):
        v = config.get("velocity", np.zeros_like(w))
        v = config["momentum"] * v - config["rate"] * dw
        next_w = w + v
        config["velocity"] = v
        return next_w, config
"""
CHECKS = """
    def fitted(trial):
        model = trial.code.Neighbours()
        model.fit(trial.rng.normal(size=(12, 3)), trial.rng.integers(4, size=12))
        return model

    @check("distances")
    def distances(trial):
        yield "distances", fitted(trial).distances(trial.rng.normal(size=(5, 3)))

    @check("looped")
    def looped(trial):
        yield "distances", fitted(trial).looped(trial.rng.normal(size=(5, 3)))

    @check("predict")
    def predict(trial):
        for k in 1, 3, 4:
            yield "labels", fitted(trial).predict(trial.rng.normal(size=(14, 3)), k)

    def layer(trial):
        return trial.code.affine(*(trial.rng.normal(size=size) for size in [(4, 2, 3), (6, 5), 5]))

    @check("affine")
    def affine(trial):
        yield "out", layer(trial)[0]

    @check("affine_back")
    def affine_back(trial):
        yield "gradients", trial.code.affine_back(trial.rng.normal(size=(4, 5)), layer(trial)[1])

    @check("relu")
    def relu(trial):
        yield "out", trial.code.relu(trial.rng.normal(size=(4, 5)))[0]

    @check("relu_back")
    def relu_back(trial):
        x, dout = trial.rng.integers(-2, 3, (4, 5)) / 2, trial.rng.normal(size=(4, 5))
        yield "dx", trial.code.relu_back(dout, trial.code.relu(x)[1])
        trial.unchanged()

    @check("entropy")
    def entropy(trial):
        for count in 3, 5:
            scores = trial.rng.normal(size=(count, 4))
            yield "loss", trial.code.entropy(scores, trial.rng.integers(4, size=count))

    @check("net", stand_ins=["entropy"])
    def net(trial):
        shapes = {"W1": (3, 6), "b1": 6, "W2": (6, 4), "b2": 4}
        for reg in 0.0, 0.3:
            net = trial.code.Net({name: trial.rng.normal(size=size) for name, size in shapes.items()}, reg)
            yield "loss", net.loss(trial.rng.normal(size=(5, 3)), trial.rng.integers(4, size=5))

    @check("momentum")
    def momentum(trial):
        w, config = trial.rng.normal(size=(2, 3)), {"rate": 0.1, "momentum": 0.8}
        for _ in range(3):
            w, config = trial.code.momentum(w, trial.rng.normal(size=(2, 3)), config)
            yield "w", w
            yield "velocity", config["velocity"]

    TASKS = [Task("Neighbours", [distances, looped, predict])]
    TASKS += [Task(each.id, [each]) for each in (affine, affine_back, relu, relu_back, entropy, momentum)]
    TASKS += [Task("Net", [net])]
"""
PENALTY = "0.5 * self.reg * (np.sum(W1 * W1) + np.sum(W2 * W2))"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    with exercise(tmp_path_factory.mktemp("work"), SOLUTION, CHECKS, search=True) as work:
        yield work


def assert_marks_what_changed(work, *changes):
    right = work.source().split("\n")
    changed = {line.strip() for line in work.source(*changes).split("\n") if line not in right}
    assert {each.source for check in work.grade(*changes).values() for each in check.suspects} == changed


@pytest.mark.parametrize(
    "change",
    [
        "np.sqrt(np.sum(gaps**2, axis=1)) => np.sum(gaps**2, axis=1)",
        "theirs - 2 * X => theirs - X",
        "gaps**2, axis=1 => gaps**2, axis=0",
        "gaps**2, axis=1 => gaps**2",
        "gaps**2, axis=1 => np.square(gaps, axis=1)",
        "np.sum(gaps**2, axis=1) => np.sum(self.points - X[i] ** 2, axis=1)",
        "own + theirs - 2 * X @ self.points.T => -2 * X @ self.points.T + theirs // +own",
        "self.points - X[i] => self.points - X[i:]",
        "np.sum(gaps**2, axis=1) => np.sum(gaps, axis=1) ** 2",
        "np.sqrt(np.sum(gaps**2, axis=1)) => np.sum(np.sqrt(gaps**2), axis=1)",
        "np.sqrt(np.maximum(squares, 0)) => np.maximum(squares, 0)",
        "powers.sum(axis=1, keepdims=True) => powers.sum(axis=1)",
        "order[:k] => order[: k + 1]",
        "order[:k] => order[1 : k + 1]",
        "order[:k] => order[-k:]",
        "argsort(distances[i]) => argsort(distances[i])[::-1]",
        "argsort(distances[i]) => argsort(-distances[i])",
        "np.argmax(np.bincount => np.max(np.bincount",
        "(dout @ w.T).reshape(x.shape) => dout @ w.T",
        "dw = x.reshape(len(x), -1).T => dw = x.T",
        "dw = x.reshape(len(x), -1).T => dw = x.reshape(-1, len(x))",
        "np.sum(dout, axis=0) => np.sum(dout, axis=1)",
        "np.sum(dout, axis=0) => np.mean(dout, axis=0)",
        "@ w + b => @ w",
        "cache <= 0 => cache < 0",
        "dx[cache <= 0] => dx[dout <= 0]",
        "dout.copy() => dout",
        "y])) / count => y]))",
        "-np.sum(np.log(shares[np.arange(count), y])) => -np.log(np.sum(shares[np.arange(count), y]))",
        "-np.sum(np.log(shares[np.arange(count), y])) => np.sum(shares[np.arange(count), y])",
        "shares / count => shares",
        "0.5 * self.reg => self.reg",
        "0.5 * self.reg => 0.5",
        "dW1 + self.reg * W1 => dW1 + 2 * self.reg * W1",
        "dW1 + self.reg * W1 => dW1 + W1",
        "dW2 + self.reg * W2 => dW2",
        "np.exp(scores => math.exp(scores",
        "affine(hidden, => affine(inner,",
        'v - config["rate"] => v + config["rate"]',
        "w + v => w - v",
        'config["rate"] * dw => dw',
        'config["momentum"] * v => config["rate"] * v',
    ],
)
def test_a_slip_gets_its_own_line_and_no_other(work, change):
    assert_marks_what_changed(work, change)


@pytest.mark.parametrize(
    "changes",
    [
        ["dW1 + self.reg => dW1 + 2 * self.reg", "dW2 + self.reg => dW2 + 2 * self.reg"],
        [
            "scores.max(axis=1, keepdims=True) => scores.max(axis=1)",
            "sum(axis=1, keepdims=True) => sum(axis=1)",
        ],
        ["points - X[i] => points + X[i]", "np.sqrt(np.sum(gaps**2, axis=1)) => np.sum(gaps**2, axis=1)"],
        ["order[:k] => order[: k + 1]", "argsort(distances[i]) => argsort(-distances[i])"],
        ["order[:k] => order[: k + 1]", "np.argmax(np.bincount => np.max(np.bincount"],
        [f"{PENALTY} => self.reg * np.sum(W1 * W1) + self.reg * np.sum(W2 * W2)"],
    ],
)
def test_two_slips_get_both_lines(work, changes):
    assert_marks_what_changed(work, *changes)


def test_a_function_that_has_passed_is_not_blamed_for_its_caller(work):
    assert_marks_what_changed(work, f"loss += {PENALTY} => loss = {PENALTY} - loss")


def test_a_column_that_either_of_two_lines_could_make_gets_neither(work):
    results = work.grade("X**2, axis=1, keepdims=True => X**2, axis=1")
    assert results["distances"].status == "failed" and not results["distances"].suspects


def test_the_solution_meets_every_goal_though_it_changes_an_object_that_is_passed_back(work):
    assignment = work.grader._assignment
    (task,) = (task for task in assignment.tasks if task.function == "momentum")
    (recording,) = work.grader._catalogue.cases(task)
    names, marks = assignment.reference, set()
    for steps in wire.read(io.BytesIO(recording.data)):
        marks |= set(
            Case([RecordedStep(*step) for step in steps], names, names["momentum"], "numpy").run().marks
        )
    assert marks == {RIGHT}


def test_a_call_whose_result_is_dropped_is_blamed_before_the_line_above(work):
    results = work.grade("(dout @ w.T).reshape(x.shape) => dout @ w.T\n    dx.reshape(x.shape)")
    assert [each.source for each in results["affine_back"].suspects] == ["dx.reshape(x.shape)"]
