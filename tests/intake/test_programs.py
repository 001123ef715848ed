"""A function is graded as its check cell sees it, whatever else the notebook holds."""

import json
from contextlib import closing

import pytest
from support import builtin, cell, code, markdown, notebook, reference

from autograder.errors import Unreadable
from autograder.grading.grader import Grader
from autograder.intake import statements
from autograder.intake.files import Upload
from autograder.intake.submission import read_submission

WITH_AXIS = "def predict(W, X):\n    return (X @ W).argmax(AXIS)"
WITH_HELPER = "def {0}(W, X):\n    return X @ W\ndef predict(W, X):\n    return {0}(W, X).argmax(1)"
WRONG = "def predict(W, X):\n    return 0"


@pytest.fixture(scope="module")
def grader():
    with closing(Grader(builtin())) as grader:
        yield grader


def upload(nb, *others):
    return Upload("s", {"svm.ipynb": json.dumps(nb).encode()}, others)


@pytest.mark.parametrize(
    ("predict", "later"),
    [
        (f"AXIS = 1\n{WITH_AXIS}", "AXIS = 0"),
        (f"AXIS = 1\nif True:\n    for AXIS in 1, 0: pass\n{WITH_AXIS}", ""),
        (f"AXIS = 1\n{WITH_AXIS}", "%%script false\n" + WRONG),
        (f"if __name__ == '__main__':\n    AXIS = 1\n{WITH_AXIS}", ""),
        (f"AXIS = 1\n{WITH_AXIS}\nif __name__ == '__main__':\n    AXIS = 0", ""),
        (f"def setup():\n    global AXIS\n    AXIS = 1\nsetup()\n{WITH_AXIS}", ""),
        ("calls = 0\ndef predict(W, X):\n    global calls\n    calls += 1\n    return (X @ W).argmax(1)", ""),
        ("np.whole = int\ndef predict(W, X):\n    return np.argmax(X @ W, 1).astype(np.whole)", ""),
        (WITH_HELPER.format("evaluate"), ""),
        (WITH_HELPER.format("scores"), "scores = np.zeros(3)"),
        (WITH_HELPER.format("f"), reference("l1_penalty") + "\ndef f(): return 0"),
        (WITH_HELPER.format("f").replace("X @ W", "-X @ W"), "def f(W, X):\n    return X @ W"),
        (reference("predict"), "predict = np.argmax(toy_X @ toy_W, axis=1)"),
        (reference("predict"), "raw = predict\ndef predict(W, X):\n    return raw(W, X)"),
        (reference("predict"), f'pip install tqdm\n"""\n{WRONG}\n"""'),
        ("def predict(W, X):\n    return (X @ W).argmax(max(0, 1))", "from numpy import *\nmax = 3"),
        ("def predict(W, X):\n    return argmax(X @ W, 1)", "from numpy import *"),
        ("from tqdm.auto import tqdm\ndef predict(W, X):\n    return [s.argmax() for s in tqdm(X @ W)]", ""),
        (
            "from dataclasses import dataclass\n@dataclass\nclass Model:\n    W: Missing\n"
            "    def __call__(self, X): return X @ self.W\npredict = lambda W, X: Model(W)(X).argmax(1)",
            "",
        ),
    ],
)
def test_right_code_earns_its_points(grader, predict, later):
    nb = notebook({"predict": predict})
    nb["cells"].append(code(later))
    result, _ = grader.grade(upload(nb))
    assert result.score == 20, [result.error, *(check.message for check in result.checks)]


def test_disabled_code_earns_nothing(grader):
    nb = notebook({"predict": WRONG})
    nb["cells"].append(code("%%script false\n" + reference("predict")))
    assert grader.grade(upload(nb))[0].score == 19


@pytest.mark.parametrize("keep_ids", [True, False])
@pytest.mark.parametrize("text", [f"In short:\n```python\n{WRONG}\n```", "It is so that\nAXIS = 0\nholds."])
def test_a_written_answer_that_quotes_code_stays_an_answer(grader, text, keep_ids):
    nb = notebook({"predict": f"AXIS = 1\n{WITH_AXIS}"}, {"program_roles": text})
    if not keep_ids:
        cell(nb, "program_roles").update(metadata={}, id="new")
    assert grader.grade(upload(nb))[0].score == 20
    assert read_submission(upload(nb), builtin().template).layout.answers["program_roles"][0].source == text


@pytest.mark.parametrize(
    ("extra", "files", "awaiting"),
    [("My answers. Q1: minus one.", (), 5), ("", ("answers.pdf",), 5), ("Name: Example", ("plot.png",), 0)],
)
def test_answers_given_elsewhere_await_a_person(extra, files, awaiting):
    nb = notebook(answers={})
    nb["cells"].append(markdown(extra))
    answers = read_submission(upload(nb, *files), builtin().template).layout.answers
    assert sum(map(bool, answers.values())) == awaiting


def test_code_that_is_slow_to_read_is_refused(monkeypatch):
    monkeypatch.setattr(statements, "MAX_SECONDS", 0.05)
    broken = "".join(f"def a{n}(:\n" for n in range(50_000))
    with pytest.raises(Unreadable, match="s to read"):
        read_submission(upload({"cells": [code(broken)]}), builtin().template)


@pytest.mark.parametrize("piece", ["?", " ", "a", "#\n", "\n", "'''a", "@", " \n"])
def test_long_runs_of_one_thing_are_read(piece):
    nb = notebook()
    nb["cells"].append(code(piece * 200_000 + " x y"))
    assert len(read_submission(upload(nb), builtin().template).programs) == 6
