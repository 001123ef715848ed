"""Right functions to make mistakes in, and the two ways of judging one."""

import linecache
import re
import runpy
import shutil
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from support import write

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT, builtin_assignments
from autograder.intake.files import Upload
from autograder.practice import stored

NAIVE = """
def svm_loss_naive(W, X, y, reg):
    N, C = X.shape[0], W.shape[1]
    loss, dW = 0.0, np.zeros(W.shape)
    for i in range(N):
        s = X[i] @ W
        count = 0
        for j in range(C):
            margin = s[j] - s[y[i]] + 1
            if j != y[i] and margin > 0:
                loss += margin
                count += 1
                dW[:, j] += X[i]
        dW[:, y[i]] -= count * X[i]
    loss = loss / N
    dW = dW / N
    loss += reg * (W * W).sum()
    dW += 2 * reg * W
    return loss, dW
"""
VECTORIZED = """
def svm_loss_vectorized(W, X, y, reg):
    N, C = X.shape[0], W.shape[1]
    rows = np.arange(N)
    s = X @ W
    margins = s - s[rows, y][:, None] + 1
    margins[rows, y] = 0
    loss = margins.clip(0).sum()
    G = np.zeros((N, C))
    G[margins > 0] = 1
    G[rows, y] = -G.sum(1)
    dW = X.T @ G
    loss = loss / N
    dW = dW / N
    loss += reg * (W * W).sum()
    dW += 2 * reg * W
    return loss, dW
"""
TRAIN = """
def train(objective, W, X, y, learning_rate, num_iters, batch_size, rng):
    losses = []
    for step in range(num_iters):
        rows = rng.choice(len(X), batch_size)
        loss, dW = objective(W, X[rows], y[rows])
        W = W - learning_rate * dW
        losses.append(loss)
    return W, losses
"""
PREDICT = """
def predict(W, X):
    s = X @ W
    return s.argmax(1)
"""
L1 = """
def l1_penalty(W, reg):
    return reg * abs(W).sum(), reg * np.sign(W)
"""
GRID = """
def grid_search(fit, evaluate, learning_rates, regs):
    best, top, table = None, -1, {}
    for rate in learning_rates:
        for reg in regs:
            model = fit(rate, reg)
            table[rate, reg] = score = evaluate(model)
            if score > top:
                best, top = model, score
    return best, table
"""
FUNCTIONS = "svm_loss_naive", "svm_loss_vectorized", "train", "predict", "l1_penalty", "grid_search"
SOFTMAX = "softmax_loss_naive", "softmax_loss_vectorized"


def edit(source, *edits):
    """Apply edits written as "old => new". Each must find its place."""
    for change in edits:
        old, new = change.split(" => ")
        assert old in source, f"{old!r} is not in\n{source}"
        source = source.replace(old, new)
    return source


def reseeded(source, seed):
    """The same functions, on other problems: these are drawn from a hash of the code."""
    changed, count = re.subn(r"^(def [^\0]*?:\n)", rf"\1    _draw = {seed}\n", source, flags=re.M)
    assert count
    return changed


def failures(checks):
    """{the last word of a failed check's id: its mistakes}"""
    return {c.id.rpartition(".")[2]: set(c.mistakes) for c in checks if c.status == "failed"}


@dataclass
class Judges:
    """Each method takes the source of one graded function, and returns that function's checks."""

    root: Path
    grader: Grader
    name: str = "assignment1"

    @classmethod
    def with_rubric(cls, root, *edits, name="assignment1", solution=()):
        for folder in name, "solutions":
            shutil.copytree(builtin_assignments()[name].parent / folder, root / folder)
        (root / "datasets").symlink_to(KIT / "datasets")
        for file, changes in (
            (root / name / "rubric.toml", edits),
            (root / "solutions" / Assignment.load(KIT, name).reference_file.name, solution),
        ):
            file.write_text(edit(file.read_text("utf-8"), *changes), "utf-8")
        assignment = Assignment.load(root, name)
        write(root / name / stored.FILE, stored.build(assignment))  # so that practice is a student's
        return cls(root, Grader(assignment, search=False), name)

    def grade(self, content, name="svm.py"):
        result, _ = self.grader.grade(Upload(name, {name: content.encode()}))
        assert result.status == "graded", result.error
        return result

    def official(self, source):
        checks = self.grade(f"import numpy as np\n{source}").checks
        return [check for check in checks if check.function == _name(source)]

    def report(self, source, file="student.py"):
        imports = "import numpy as np; from autograder.practice import check"
        path = write(self.root / file, f"{imports}\n{source}\nreport = check({_name(source)})\n")
        with chdir(self.root / self.name):
            return runpy.run_path(str(path))["report"]

    def practice(self, source):
        linecache.clearcache()
        return self.report(source).verdicts

    def both(self, source):
        """The failures, on which practice and the grade have to agree."""
        official, practice = self.official(source), self.practice(source)
        messages = "\n".join(check.message for check in [*official, *practice])
        assert "not-attempted" not in {check.status for check in official}, messages
        assert [c.status for c in official] == [c.status for c in practice], messages
        assert failures(official) == failures(practice), messages
        return failures(official)


def _name(source):
    return next(name for name in (*FUNCTIONS, *SOFTMAX) if f"def {name}(" in source)
