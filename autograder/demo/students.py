"""A dozen example submissions, each named for what it shows."""

from __future__ import annotations

import json

from autograder.course.shipping.notebooks import Notebook, filled_notebook, model_answers, solved_functions
from autograder.grading.assignment import Assignment

_VECTORIZED = """\
def svm_loss_vectorized(W, X, y, reg):
    N = len(X)
    rows = np.arange(N)
    scores = {scores}
    margins = np.maximum(0, scores - scores[rows, y][:, None] + 1)
    margins[rows, y] = 0
    G = (margins > 0).astype(float)
    G[rows, y] = {true_class}
    loss = margins.sum() / N + reg * np.sum(W * W)
    dW = X.T @ G{average} + {penalty}
    return loss, dW"""
_RIGHT = {"scores": "X @ W", "true_class": "-G.sum(axis=1)", "average": " / N", "penalty": "2 * reg * W"}

_UPHILL = """\
def train(objective, W, X, y, learning_rate, num_iters, batch_size, rng):
    losses = []
    for step in range(num_iters):
        batch = rng.choice(len(X), batch_size)
        loss, dW = objective(W, X[batch], y[batch])
        losses.append(loss)
        W = W + learning_rate * dW
    return W, losses"""

_RUNAWAY = """\
def l1_penalty(W, reg):
    loss, row = 0.0, 0
    while row < len(W):
        loss += reg * np.abs(W[row]).sum()
    return loss, reg * np.sign(W)"""

_CRASHING = """\
def predict(W, X):
    scores = W @ X
    return scores.argmax(axis=1)"""


def submissions(assignment: Assignment) -> dict[str, tuple[str, bytes]]:
    """For each student, a file's name and its contents."""
    right = solved_functions(assignment)
    answers = {id: text.partition("**Look for:**")[0] for id, text in model_answers(assignment).items()}

    def solved(**functions: str) -> Notebook:
        return filled_notebook(assignment, right | functions, answers)

    def vectorized(**changes: str) -> Notebook:
        return solved(svm_loss_vectorized=_VECTORIZED.format(**_RIGHT | changes))

    notebooks = {
        "right": solved(),
        "right-but-damaged": _damaged(vectorized()),
        "wrong-penalty": vectorized(penalty="reg * W"),
        "wrong-true-class": vectorized(true_class="-1.0 * G.any(axis=1)"),
        "wrong-twice": vectorized(average="", penalty="0"),
        "wrong-uphill": solved(train=_UPHILL),
        "slow": vectorized(scores="np.array([image @ W for image in X])"),
        "crashing": solved(predict=_CRASHING),
        "runaway": solved(l1_penalty=_RUNAWAY),
        "unfinished": filled_notebook(assignment, {"svm_loss_naive": right["svm_loss_naive"]}, {}),
        "untouched": filled_notebook(assignment, {}, {}),
    }
    name = assignment.notebook.name
    files = {
        student: (name, json.dumps(notebook, indent=1).encode()) for student, notebook in notebooks.items()
    }
    return files | {
        "right-but-damaged": ("Copy of svm (1).ipynb", b"\xef\xbb\xbf" + files["right-but-damaged"][1]),
        "upload-cut-off": (name, files["right"][1][:5000]),
    }


def _damaged(notebook: Notebook) -> Notebook:
    """No metadata, one check deleted, one function split over two cells and another one duplicated."""
    cells = []
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        head, middle, tail = source.partition("    G = (margins")
        parts = {
            "predict": [],
            "train_code": [source, source],
            "svm_loss_vectorized_code": [head, middle + tail],
        }.get(cell.pop("id"), [source])
        cells += [cell | {"metadata": {}, "source": part} for part in parts]
    return notebook | {"cells": cells, "nbformat_minor": 0}
