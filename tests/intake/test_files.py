"""Which file is graded, and what is refused by name."""

import json

import pytest
from support import CASES, builtin, code, notebook, reference, write

from autograder.errors import Unreadable
from autograder.intake import files
from autograder.intake.submission import read_submission

WRONG = {"predict": "def predict(W, X):\n    return 0"}
RIGHT = reference("predict")
LOOP = "def predict(W, X):\n    for x in X:\n        pass\n    {}return x"
WITH_AXIS = "def predict(W, X):\n    return (X @ W).argmax(AXIS)"
SCRIPT = (CASES / "right_naive.py").read_text()


def read(folder, contents):
    for name, content in contents.items():
        write(folder / name, content)
    return read_submission(files.read_upload(folder), builtin().template)


@pytest.mark.parametrize(
    ("contents", "chosen"),
    [
        ({"svm.ipynb": notebook(solved=False), "a/svm (1).ipynb": notebook()}, "a/svm (1).ipynb"),
        ({"copy.ipynb": notebook(), "svm.ipynb": notebook()}, "svm.ipynb"),
        ({"svm.ipynb": notebook(answers={}), "final.ipynb": notebook()}, "final.ipynb"),
        ({"svm.ipynb": notebook(), ".ipynb_checkpoints/svm.ipynb": notebook(WRONG)}, "svm.ipynb"),
        ({"svm.ipynb": notebook(), "__MACOSX/._svm.ipynb": b"\0\5", "Untitled.ipynb": b""}, "svm.ipynb"),
        ({"svm.ipynb": notebook(), "svm.py": SCRIPT}, "svm.ipynb"),
        ({"svm.ipynb": notebook(solved=False), "solutions/svm.py": SCRIPT}, "svm.ipynb"),
        ({"svm.ipynb": notebook(solved=False), "solutions/svm.ipynb": notebook()}, "solutions/svm.ipynb"),
        ({"svm.ipynb": notebook(), "b.ipynb": notebook({"predict": RIGHT + "  # checked"})}, "svm.ipynb"),
        (
            {
                "svm.ipynb": {
                    "cells": [code("from course.linear_svm import svm_loss_naive\npredict = m.predict(X)")]
                },
                "course/linear_svm.py": "# 损失\n".encode("gbk") + SCRIPT.encode(),
                "course/classifier.py": "class Linear:\n    def train(self): return 1\n",
            },
            "course/linear_svm.py",
        ),
    ],
)
def test_the_file_with_the_work_is_chosen(tmp_path, contents, chosen):
    assert read(tmp_path, contents).name == chosen


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (
            {"a.ipynb": notebook(), "b.ipynb": notebook(WRONG)},
            r"a.ipynb and b.ipynb hold different .*predict",
        ),
        ({f"{n}.ipynb": notebook({"predict": LOOP.format(" " * n)}) for n in (0, 4)}, "different answers"),
        ({"a.py": RIGHT, "b.py": WRONG["predict"]}, "different answers"),
        (
            {f"{n}.ipynb": notebook({"predict": f"AXIS = {n}\n{WITH_AXIS}"}) for n in (0, 1)},
            "different answers",
        ),
        ({"svm.zip": b"PK"}, "svm.zip: it is not a whole zip file"),
        ({"svm.ipynb": json.dumps(notebook())[:5000]}, "svm.ipynb is cut off"),
        ({"svm.ipynb": "{", "old.ipynb": notebook()}, "svm.ipynb is cut off"),
        ({"mine.ipynb": "{", "svm.ipynb": notebook(solved=False)}, "mine.ipynb is cut off"),
        ({"svm.ipynb": ""}, "is empty"),
        ({"svm.ipynb": b"%PDF-1.7"}, "is a PDF"),
        ({"svm.pdf": b"%PDF-1.7"}, "no notebook or .py file, only: svm.pdf"),
        ({"svm.pdf": b"%PDF-1.7", "lesson.py": "x = 1"}, "svm.pdf"),
        ({"knn.ipynb": {"cells": [code("from os import *\nx = 1")]}}, "none of svm_loss_naive"),
        ({"svm.ipynb": "[1]"}, "no list of cells"),
        ({"svm.ipynb": "[" * 200_000}, "nested too deeply"),
        ({"svm.ipynb": "[" + "[]," * 3_000_000 + "0]"}, "limit of 5,000,000"),
        ({"svm.ipynb": {"cells": [{}] * 5001}}, "limit of 5000 cells"),
        ({"svm.py": SCRIPT + "x = 1\n" * 200_000}, "svm.py.*limit of 1,000,000 characters"),
        ({"svm.py": SCRIPT + "np.x = 1\n" * 10_000}, "svm.py.*limit of 10,000 top-level statements"),
        ({"d/" * 25 + "svm.ipynb": notebook()}, "nested 20 deep"),
    ],
)
def test_what_cannot_be_graded_is_refused_with_its_cause(tmp_path, contents, cause):
    with pytest.raises(Unreadable, match=cause):
        read(tmp_path, contents)


def test_a_link_to_the_solutions_is_not_followed(tmp_path):
    (tmp_path / "svm.py").symlink_to(builtin().solution)
    (tmp_path / "folder").symlink_to(builtin().solution.parent)
    with pytest.raises(Unreadable, match="a link"):
        read(tmp_path, {})


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "svm.ipynb").open("wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(Unreadable, match="limit of 100 MB"):
        read(tmp_path, {})
