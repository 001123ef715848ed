"""A function is graded as its check cell sees it, whatever else the notebook holds."""

import gc
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import builtin, cell, code, notebook, reference

from autograder.errors import Unreadable
from autograder.grading.grader import Grader
from autograder.intake import statements
from autograder.intake.files import Upload
from autograder.intake.submission import read_submission
from autograder.intake.syntax import parse_tree

WITH_AXIS = "def predict(W, X):\n    return (X @ W).argmax(AXIS)"
WITH_HELPER = "def {0}(W, X):\n    return X @ W\ndef predict(W, X):\n    return {0}(W, X).argmax(1)"
WRONG = "def predict(W, X):\n    return 0"


def upload(nb, *others):
    return Upload("s", {"svm.ipynb": json.dumps(nb).encode()}, others)


@pytest.mark.parametrize(
    ("predict", "later"),
    [
        (f"AXIS = 1\n{WITH_AXIS}", "AXIS = 0"),
        (f"AXIS = 0\nif True:\n    for AXIS in 0, 1: pass\n{WITH_AXIS}", ""),
        (f"AXIS = 1\nfor AXIS in 0, 1:\n    print(predict(W, X_train))\n{WITH_AXIS}", ""),
        (f"1 / 0\nraise SystemExit\nraise KeyboardInterrupt\nAXIS = 1\n{WITH_AXIS}", ""),
        (f"import os\nos._exit(0)\nimport ctypes\nctypes.string_at(0)\nAXIS = 1\n{WITH_AXIS}", ""),
        (f"hog = []\nwhile True: hog.append(np.empty(10**7))\nAXIS = 1\n{WITH_AXIS}", ""),
        (f"for n in range(1100): open(str(n), 'w').close()\nAXIS = 1\n{WITH_AXIS}", ""),
        (f"AXIS = 0\n{WITH_AXIS}", "AXIS = 1"),
        (f"%time AXIS = 1\n%timeit -n 9999999999 0\n!false\n%matplotlib inline\n{WITH_AXIS}", ""),
        (f"%%capture\nAXIS = int(get_ipython() is not None)\n{WITH_AXIS}", ""),
        (f"%env AXIS=1\nimport os\nAXIS = int(os.environ['AXIS'])\n{WITH_AXIS}", ""),
        (f"AXIS = int(toy_bias.argmax())\n{WITH_AXIS}", ""),
        (f"AXIS = len('#')  # it's one\n{WITH_AXIS}", ""),
        ("exec('def predict(W, X): return (X @ W).argmax(1)')", ""),
        (f"from mine import AXIS\n{WITH_AXIS}", "%%writefile mine.py\nAXIS = 1"),
        (f"%run mine.py\n{WITH_AXIS}", "%%writefile mine.py\nAXIS = 1"),
        ("", "%%writefile mine.py\n" + reference("predict")),
        (reference("predict"), WRONG),
        (WRONG, reference("predict")),
        (f"AXIS = 1\n{WITH_AXIS}", "%%script false\n" + WRONG),
        (f"if __name__ == '__main__':\n    AXIS = 1\n{WITH_AXIS}", ""),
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


def test_a_function_is_what_its_check_cell_sees(grader):
    nb = notebook({"predict": f"AXIS = 1\n{WITH_AXIS}\nfor AXIS in 1, 0: pass"})
    assert grader.grade(upload(nb))[0].score == 19


def test_a_repair_further_down_is_graded_and_shown():
    nb = notebook({"predict": WRONG})
    nb["cells"].append(code(reference("predict")))
    with closing(Grader(builtin())) as grader:
        result, work = grader.grade(upload(nb))
    assert work.definitions["predict"].place == f"cell {len(nb['cells'])}"
    assert "predict earns more after the cells below its check" in " ".join(result.notes)


def test_a_cell_that_python_refused_changes_nothing_at_the_check(grader):
    nb = notebook({"predict": f"AXIS = 1\n{WITH_AXIS}"})
    nb["cells"].insert(nb["cells"].index(cell(nb, "predict")), code("AXIS = 0\nprint(what is this"))
    assert grader.grade(upload(nb))[0].score == 20


@pytest.mark.parametrize(
    "source",
    [
        "def predict(W, X)\n    return 0",
        "def predict(W, X):\n    break",
        WITH_HELPER.format("f").replace("X @ W", "X @@ W"),
    ],
)
def test_a_syntax_error_in_a_function_or_its_helper_is_named(grader, source):
    result, _ = grader.grade(upload(notebook({"predict": source})))
    assert (result.score, result.mistakes) == (19, ["syntax-error"])


def test_shell_lines_never_run_even_unconfined(tmp_path):
    touch = f"!touch {tmp_path}/file"
    nb = notebook({"predict": f"{touch}\nx = {touch}\nif x == []:\n    {touch}\n    AXIS = 1\n{WITH_AXIS}"})
    nb["cells"].insert(0, code(f"%%bash\ntouch {tmp_path}/d"))
    with closing(Grader(builtin(), unconfined=True)) as grader:
        assert grader.grade(upload(nb))[0].score == 20
    assert list(tmp_path.iterdir()) == []


def test_code_that_is_slow_to_read_is_refused(monkeypatch):
    monkeypatch.setattr(statements, "MAX_SECONDS", 0.05)
    broken = "".join(f"def a{n}(:\n" for n in range(50_000))
    with pytest.raises(Unreadable, match="s to read"):
        read_submission(upload({"cells": [code(broken)]}), builtin().template)


@pytest.mark.parametrize("piece", ["?", " ", "a", "#\n", "\n", "'''a", "@", " \n"])
def test_long_runs_of_one_thing_are_read(piece):
    nb = notebook()
    nb["cells"].append(code(piece * 200_000 + " x y"))
    assert len(read_submission(upload(nb), builtin().template).definitions) == 6


@pytest.mark.parametrize(
    ("source", "loaded"), [("def main(): lesson.show()", False), ("lesson.show()", True)]
)
def test_the_lessons_libraries_load_only_for_code_that_may_use_them(source, loaded):
    nb = notebook()
    nb["cells"].append(code(source))
    (program,) = read_submission(upload(nb), builtin().template).programs
    assert ("matplotlib.pyplot" in program.workspace.libraries) == loaded
    assert "IPython" not in program.workspace.libraries


def test_threads_can_parse_at_once():
    """A collection in the middle of one parse lets another thread in."""

    def pause(phase, info):
        time.sleep(0.0001)

    def parse_at(depth):
        return parse_at(depth - 1) if depth else len(parse_tree("x = [1, (2, 3)]\n" * 2000).body)

    gc.callbacks.append(pause)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(parse_at, range(8))) == [2000] * 8
    finally:
        gc.callbacks.remove(pause)


def test_an_error_in_a_split_function_names_its_own_cell_and_line():
    nb = notebook({"predict": "def predict(W, X):\n    scores = X @ W"})
    at = nb["cells"].index(cell(nb, "predict_code")) + 1
    nb["cells"].insert(at, code("    best = scores.argmax(1)\n    return bset"))
    with closing(Grader(builtin(), search=False)) as grader:
        result, _ = grader.grade(upload(nb))
    (failed,) = (check for check in result.checks if check.status == "failed")
    assert f"\ncell {at + 1}, line 2: return bset" in failed.message.replace("\n  ", "\n")
