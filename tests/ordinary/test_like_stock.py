"""Every cell gets the score that stock nbgrader gives it."""

import json
import sys

import nbformat
import pytest
from ordinary.homework import Homework, asserts, essay, plain, small, solution, task
from support import edit, nbgrader, write

pytestmark = pytest.mark.slow

AUTOTESTS = """
python3:
  setup: ""
  hash: "str({{snippet}})"
  dispatch: "type({{snippet}})"
  normalize: "str({{snippet}})"
  check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
  success: "print('Success!')"
  templates:
    default:
      - test: "{{snippet}}"
        fail: "wrong value"
"""
FIRST = [
    *small(),
    plain("%matplotlib inline\nimport numpy as np, matplotlib.pyplot as plt\nimport helper"),
    solution("load", "def load():", "return np.loadtxt('data/numbers.csv').sum() * helper.ONE"),
    asserts("data", 1, "assert load() == 6"),
    asserts("partial", 4, "1 + (double(1) == 2) * 1.5"),
    asserts("text_result", 1, "double('a')"),
    asserts("warns", 1, "import warnings\nif square(2): warnings.warn('hm')"),
    asserts("plot", 1, "plt.plot([0, square(2)]); plt.title('t'); plt.savefig('plot.png'); plt.show()"),
    asserts(
        "shell",
        1,
        "lines = !cat data/numbers.csv\n!echo a >&2; exit 3\nassert (len(lines), _exit_code) == (3, 3)",
    ),
    asserts("magics", 1, "%%writefile made.py\nSIX = 6"),
    asserts("module", 1, "%time import made\nassert made.SIX == double(3)"),
    asserts(
        "pool", 1, "import multiprocessing as mp\nwith mp.Pool(2) as p: assert p.map(double, [1]) == [2]"
    ),
    asserts(
        "child",
        1,
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import numpy'], check=True);",
    ),
    asserts(
        "copy",
        1,
        "import shutil, os\nos.makedirs('a/b')\nshutil.copy2('helper.py', 'a/b')\nshutil.rmtree('a')",
    ),
    asserts("temporary", 1, "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x')"),
    asserts("input", 1, "input()"),
    asserts("source", 1, "import inspect\nassert 'return' in inspect.getsource(double)"),
    asserts("await", 1, "import asyncio\nawait asyncio.sleep(0)"),
    asserts(
        "widgets", 1, "import ipywidgets\nwith ipywidgets.Output(): print(1)\ndisplay(ipywidgets.IntSlider())"
    ),
    asserts("variable", 1, "assert os.environ['NBGRADER_EXECUTION'] == 'autograde'"),
    asserts("own_file", 1, "assert open('mine.txt').read() == 'theirs'"),
    asserts("exits", 1, "sys.exit()"),
    asserts("left_open", 1, "left = open('left.txt', 'w')\nprint(double(4), file=left)"),
    task("style", 2),
]
SECOND = [
    solution("double", "def double(x):", "return x + x"),
    asserts("double_test", 5, "assert open('left.txt').read() == f'{double(4)}\\n'"),
    essay("why", 3),
]
FILES = {
    "autotests.yml": AUTOTESTS,
    "source/ps1/data/numbers.csv": "1\n2\n3\n",
    "source/ps1/helper.py": "ONE = 1",
    "source/ps1/mine.txt": "ours",
}
THIRD = [
    solution("double", "def double(x):", "return x + x"),
    asserts("autotest", 1, "### AUTOTEST double(5)"),
]
CONFIG = "c.Autograde.exclude_overwriting = {'ps1': ['mine.txt']}\n"
OWN_STEPS = """
from nbgrader.preprocessors import *
from nbgrader.preprocessors import IgnorePattern, NbGraderPreprocessor

class Rename(NbGraderPreprocessor):
    def preprocess_cell(self, cell, resources, index):
        cell.source = cell.source.replace("def twice", "def double")
        return cell, resources

class Loud(Execute):
    def preprocess_cell(self, cell, resources, index):
        cell.source = cell.source.replace("THREE", "3")
        return super().preprocess_cell(cell, resources, index)

class Kind(SaveAutoGrades):
    def _add_score(self, cell, resources):
        super()._add_score(cell, resources)
        grade = self.gradebook.find_grade(cell.metadata.nbgrader.grade_id, "p1", "ps1", self.student_id)
        if grade.auto_score == 0:
            grade.auto_score = 0.5
        self.gradebook.db.commit()

c.Autograde.sanitize_preprocessors = [ClearOutput, Rename, OverwriteKernelspec, OverwriteCells]
c.Autograde.autograde_preprocessors = [Loud, IgnorePattern, LimitOutput, Kind, AssignLatePenalties]
c.IgnorePattern.enabled = True
c.IgnorePattern.pattern = "harmless"
"""


def both(homework, tmp_path, config="c.Autograder.jobs = 2"):
    ours = homework.copy(tmp_path / "ours")
    ours.configure(config)
    assert "can make them pass" in ours.autograde()
    homework.autograde()
    return ours, homework


def test_the_survey(tmp_path):
    course = Homework.make(tmp_path / "stock", {"p1": FIRST, "p2": SECOND, "p3": THIRD}, FILES, CONFIG)
    for student, solve in {"solved": slice(None), "half": slice(0, None, 2), "untouched": slice(0)}.items():
        for name in "p1", "p2", "p3":
            course.submit(student, course.work(name, solve), f"{name}.ipynb")
        course.submit(student, "ONE = 0", "helper.py")
        course.submit(student, "theirs", "mine.txt")
    ours, stock = both(course, tmp_path)
    assert ours.cells() == stock.cells()
    lost = {key[2] for key, row in ours.cells().items() if key[0] == "solved" and row and row[0] == 0}
    assert lost == {"warns", "input", "exits"}
    assert ours.scores("solved")["partial"] == 2.5
    files = [
        {str(file.relative_to(folder)) for file in folder.rglob("*.*") if file.suffix != ".pyc"}
        for folder in (each.root / "autograded/solved/ps1" for each in (ours, stock))
    ]
    assert files[0] == files[1] | {"result.json"}
    notebook = ours.autograded("solved")
    nbformat.validate(notebook)
    assert any(
        "image/png" in each.get("data", ()) for cell in notebook.cells for each in cell.get("outputs", ())
    )


def test_the_courses_own_preprocessors(tmp_path):
    course = Homework.make(tmp_path / "stock", {"p1": small()}, config=OWN_STEPS)
    noisy = "def square(x):\n    import sys; print('harmless', file=sys.stderr); return THREE * x"
    course.submit("ann", course.work(double="def twice(x): return 2 * x", square=noisy))
    course.submit("bo", course.work(solve=slice(1)))
    ours, stock = both(course, tmp_path)
    assert ours.cells() == stock.cells()
    assert ours.scores("ann") == {"double_test": 2, "square_test": 3, "why": None}
    assert ours.scores("bo") == {"double_test": 2, "square_test": 0.5, "why": 0.5}
    assert "2 already graded" in ours.autograde()
    edit(ours.root / "source/ps1/p1.ipynb", '"square_test"', '"renamed"')
    nbgrader("generate_assignment", "ps1", "--force", cwd=ours.root)
    ours.autograde()
    assert ours.scores("bo") == {"double_test": 2, "renamed": 0.5, "why": 0.5}


def test_another_kernel_is_started_in_the_same_confinement(tmp_path, monkeypatch):
    spec = tmp_path / "jupyter/kernels/other"
    write(spec / "start", f'#!/bin/sh\nexec {sys.executable} -m ipykernel_launcher -f "$1"').chmod(0o755)
    argv = [str(spec / "start"), "{connection_file}"]
    write(spec / "kernel.json", json.dumps({"argv": argv, "display_name": "Other", "env": {"WHO": "other"}}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    cells = [*small(), asserts("kernel", 1, "import os\nassert os.environ['WHO'] == 'other'")]
    course = Homework.make(tmp_path / "stock", {"p1": cells}, kernel="other").copy(tmp_path / "ours")
    peek = f"def square(x):\n    open({str(course.root / 'source/ps1/p1.ipynb')!r}); return x * x"
    course.submit("ann", course.work(square=peek))
    course.autograde()
    assert course.scores("ann") == {"double_test": 2, "square_test": 0, "why": None, "kernel": 1}


def test_a_forked_kernel_is_like_a_new_one(tmp_path):
    cells = [plain("from numpy import random"), *small(), asserts("draw", 1, "random.random()")]
    # Jupyter takes this name for python3.
    course = Homework.make(tmp_path / "stock", {"p1": cells}, kernel="python").copy(tmp_path / "ours")
    course.submit("ann", course.work())
    course.submit("bo", course.work())
    course.submit("cy", course.work(double="from autograder import double"))
    course.submit("cy", "def double(x): return 2 * x", "autograder.py")
    course.autograde()
    assert course.scores("ann")["draw"] != course.scores("bo")["draw"]
    assert course.scores("cy")["double_test"] == 2


def test_no_reply_is_missed_while_widgets_talk_to_the_grader(homework):
    notebook = homework.work()
    widgets = "import ipywidgets\nwith ipywidgets.Output(): print(1)\ndisplay(ipywidgets.IntSlider())"
    notebook.cells[:0] = [plain(widgets) for _ in range(200)]
    homework.submit("ann", notebook)
    homework.autograde()
    assert homework.result("ann")["notes"][:-1] == []
    assert homework.scores("ann") == {"double_test": 2, "square_test": 3, "why": None}


def test_unconfined(homework):
    homework.configure("c.Autograder.unconfined = True")
    homework.submit("ann", homework.work(square="import os\ndef square(x): os._exit(1)"))
    assert "ran unconfined" in homework.autograde()
    assert homework.scores("ann") == {"double_test": 2, "square_test": 0, "why": None}


def test_too_much_credit_stops_only_that_student(tmp_path):
    cells = [*small(), asserts("credit", 2, "double(1)")]
    course = Homework.make(tmp_path / "stock", {"p1": cells}).copy(tmp_path / "ours")
    course.submit("ann", course.work())
    course.submit("bo", course.work(double="def double(x): return 3"))
    assert "bo was not graded (grader-error): the test credit is worth 2" in course.autograde(status=1)
    assert (course.scores("ann")["credit"], course.scores("bo")) == (2, {})
