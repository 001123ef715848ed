"""Submissions of several files: modules, data, zips and other work."""

import io
import json
import shutil
import zipfile
from contextlib import closing

import numpy as np
import pytest
from support import builtin, code, notebook, reference, with_speedup, write

from autograder.course.shipping.notebooks import solved_functions, solved_notebook
from autograder.course.shipping.release import verify
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.intake.files import read_upload
from autograder.practice.hand_in import choose

NAMES = list(solved_functions(builtin()))
WITH_AXIS = "def predict(W, X):\n    return (X @ W).argmax(AXIS)"
WRONG = "def predict(W, X):\n    return X @ W"
OTHER_WORK = {
    "a split": {"cells": [code("train, test = [1], [2]\nprint(train)")]},
    "a variable": {"cells": [code("train = open('train.csv')")]},
    "another predict": {"cells": [code("def predict(model, inputs):\n    return model(inputs)")]},
    "logistic regression": {"cells": [code("def predict(W, X):\n    return X @ W > 0")]},
    "softmax": {
        "cells": [
            code("def softmax_loss(W, X, y, reg): pass"),
            *(code(reference(name)) for name in ("train", "predict", "l1_penalty")),
        ]
    },
    "another assignment": {
        "cells": [
            code(WRONG) | {"metadata": {"nbgrader": {"grade_id": id, "solution": True}}}
            for id in ("predict_code", "sigmoid_code", "cost_code")
        ]
    },
}


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return stream.getvalue()


def npy(value):
    stream = io.BytesIO()
    np.save(stream, value)
    return stream.getvalue()


def script(names):
    return "\n\n".join(map(reference, names))


def using(lines):
    return notebook({"predict": f"{lines}\n{WITH_AXIS}"})


@pytest.fixture
def grade(grader, tmp_path):
    def grade(files, path="", grader=grader):
        for name, content in files.items():
            write(tmp_path / "s" / name, content)
        return grader.grade(read_upload(tmp_path / "s" / path))[0]

    return grade


WITH_DATA = {
    "svm.ipynb": using("from tools.axes import AXIS"),
    "tools/__init__.py": "",
    "tools/axes.py": "import numpy as np\nAXIS = int(np.load('data/axis.npy'))  # the classes",
    "data/axis.npy": npy(1),
}


@pytest.mark.parametrize(
    "files",
    [
        WITH_DATA,
        {f"my work/{name}": content for name, content in WITH_DATA.items()},
        {"svm.zip": zipped(WITH_DATA)},
        {"svm.zip": zipped({f"a/{name}": content for name, content in WITH_DATA.items()})},
        {"svm.zip": zipped(WITH_DATA), "svm.ipynb": notebook(solved=False)},
        {"svm.zip": zipped(WITH_DATA), "svm.ipynb": WITH_DATA["svm.ipynb"]},
        {"svm.zip": zipped({"svm.ipynb": notebook({"predict": WRONG})}), "svm.ipynb": notebook()},
        {"other.zip": b"PK", "svm.ipynb": notebook()},
        {"a/svm.ipynb": using("import sys\nsys.path.append('..')\nfrom up import AXIS"), "up.py": "AXIS = 1"},
        {"svm.ipynb": using(r"AXIS = int(np.load('data\\k.npy'))"), "data/k.npy": npy(1)},
        {"a/svm.ipynb": using(r"AXIS = int(np.load(r'.\Data\k.npy'))"), "a/data/k.npy": npy(1)},
        {"svm.ipynb": using("AXIS = int(np.load('./Axis.NPY'))"), "axis.npy": npy(1)},
        {"svm.ipynb": using("n = 0\nAXIS = int(np.load(f'part{n}.npy'))"), "part0.npy": npy(1)},
        {
            "svm.ipynb": using("from mine import AXIS"),
            "mine.py": "# coding: gbk\nAXIS = len('轴')".encode("gbk"),
        },
        {"svm.ipynb": using("AXIS = int(len(lesson.CLASSES) > 0)"), "lesson.py": "CLASSES = ()"},
        {"svm.ipynb": using("import random\nAXIS = random.choice([1])"), "random.py": "choice = len"},
        {"losses.py": script(NAMES[:2]), "training.py": script(NAMES[2:])},
        {
            "svm.ipynb": notebook({"predict": reference("predict")}, solved=False),
            "mine.py": script(set(NAMES) - {"predict"}),
        },
        {"svm.ipynb": notebook(dict.fromkeys(NAMES, "from mine import *")), "mine.py": script(NAMES)},
        {
            "pkg/models/svm.py": f"{script(NAMES)}\nfrom ..axes import AXIS\n{WITH_AXIS}",
            "pkg/axes.py": "AXIS = 1",
        },
        {
            "a.py": script(set(NAMES) - {"predict"}),
            "b.py": "def predict(w, x):\n    return (x @ w).argmax(1)",
        },
        {"mine.py": script(NAMES), "old.ipynb": {"nbformat": 3, "worksheets": [{"cells": []}]}},
        {"svm.ipynb": notebook(), "softmax.ipynb": {"cells": [code(WRONG)]}},
    ],
)
def test_right_work_in_several_files_earns_full_marks(grade, files):
    result = grade(files)
    assert result.score == 20, [result.error, *(check.message for check in result.checks)]


def test_a_zip_is_a_submission(grade):
    assert grade({"svm.zip": zipped(WITH_DATA)}, "svm.zip").score == 20


def test_a_zip_that_unpacks_to_too_much_is_refused(grade):
    result = grade({"svm.zip": zipped({"svm.ipynb": bytes(101 << 20)})}, "svm.zip")
    assert result.status == "unreadable" and "limit of 100 MB" in result.error


def test_no_name_leads_out_of_the_scratch_folder(grade, tmp_path):
    nb = notebook()
    nb["cells"][2:2] = [
        code(f"%%writefile {tmp_path}/a.py\n"),
        code(f"%%writefile ../../..{tmp_path}/b.py\n"),
    ]
    nb["cells"].insert(4, code("import a, b, c"))
    assert grade({"s.zip": zipped({"svm.ipynb": nb, f"../../..{tmp_path}/c.py": ""})}).score == 20
    assert [path.name for path in tmp_path.iterdir()] == ["s"]


def test_one_file_is_the_whole_submission(grade):
    result = grade(WITH_DATA, "svm.ipynb")
    assert result.score == 19
    assert "No module named 'tools'" in " ".join(check.message for check in result.checks)


@pytest.mark.parametrize("name", ["checks/axes.py", "solutions/axes.py", "autograder/axes.py", "conftest.py"])
def test_files_named_like_the_graders_are_not_there(grade, name):
    nb = using(f"AXIS = int(open({name!r}).read())")
    assert grade({"svm.ipynb": nb, name: "1"}).score == 19


def test_a_loop_in_a_module_is_the_students_own(grade):
    looping = reference("svm_loss_naive").replace("svm_loss_naive", "svm_loss_vectorized")
    nb = notebook({"svm_loss_vectorized": "from mine import svm_loss_vectorized"})
    result = grade({"svm.ipynb": nb, "mine.py": looping})
    assert result.mistakes == ["python-loop"]
    assert "mine.py, line" in " ".join(check.message for check in result.checks)


@pytest.mark.parametrize("solved", [True, False])
@pytest.mark.parametrize("kind", OTHER_WORK)
def test_other_work_changes_nothing(grade, kind, solved):
    alone = grade(
        {"svm.ipynb": notebook({"train": "def train(*args):\n    return 0"} if solved else {}, solved=solved)}
    )
    assert alone.status == "graded"
    assert grade({"lab.ipynb": OTHER_WORK[kind], "lab.py": "x = 1", "lab.csv": "1"}) == alone


@pytest.mark.parametrize("kind", OTHER_WORK)
def test_other_work_alone_is_unreadable(grade, kind):
    assert grade({"lab.ipynb": OTHER_WORK[kind]}).status == "unreadable"


@pytest.mark.parametrize(
    ("name", "sources", "score"),
    [
        ("mine.ipynb", [reference("predict")], 1),
        ("mine.ipynb", [reference("predict"), "def accuracy(W, X, y): return 1"], 1),
        ("mine.ipynb", [reference("predict"), "def svm_loss(W, X, y, reg): return 1"], 1),
        ("mine.ipynb", [WRONG, "check(predict)"], 0),
        ("mine.ipynb", [WRONG, "def l1_penalty(W, reg): return 1"], 0),
        (
            "mine.py",
            ["def svm_loss_naive(W, X, y, reg): return 1", "def softmax_loss(W, X, y, reg): pass"],
            0,
        ),
        ("linear_svm.py", [WRONG], 0),
    ],
)
def test_a_part_of_the_assignment_is_graded(grade, name, sources, score):
    content = "\n".join(sources) if name.endswith(".py") else {"cells": [*map(code, sources)]}
    result = grade({name: content})
    assert (result.status, result.score) == ("graded", score)


HELPERS = {
    "cells": [code("%matplotlib inline\nprint(X_train)"), code("%run axes.ipynb\ndef axis(): return AXIS")]
}


def test_a_notebook_may_run_others(grade):
    files = {
        "svm.ipynb": notebook({"predict": "%run helpers.ipynb\n" + WITH_AXIS.replace("AXIS", "axis()")}),
        "helpers.ipynb": HELPERS,
        "axes.ipynb": {"cells": [code("from tools import AXIS")]},
        "tools.py": "AXIS = 1",
    }
    assert grade(files).score == 20


def test_only_the_notebooks_that_are_run_are_packed(tmp_path):
    write(tmp_path / "svm.ipynb", using("%run helpers.ipynb"))
    for name in ("helpers", "axes", "other"):
        write(tmp_path / f"{name}.ipynb", HELPERS)
    files = choose(tmp_path, builtin().template).files
    assert files == {
        name: (tmp_path / name).read_bytes() for name in ("svm.ipynb", "axes.ipynb", "helpers.ipynb")
    }


def test_the_user_has_a_name(grade):
    assert grade({"svm.ipynb": using("import getpass\nAXIS = getpass.getuser() and 1")}).score == 20


@pytest.mark.parametrize(
    "block",
    [
        "if True:\n    print(X_train.shape)\n    def axis(): return 1",
        "with np.errstate():\n    print(X_train.shape)\n    axis = lambda: 1",
        "axis = (lambda shape: lambda: 1)(X_train.shape)",
        "axis = open('X_train.shape')",
    ],
)
def test_the_line_that_cost_a_helper_is_named(grade, block):
    result = grade({"svm.ipynb": notebook({"predict": f"{block}\n{WITH_AXIS.replace('AXIS', 'axis()')}"})})
    (message,) = [check.message for check in result.checks if check.status == "failed"]
    assert "`axis` was never defined" in message and "X_train.shape" in message
    assert "notebook-variable" not in result.mistakes


def test_other_work_that_would_earn_a_point_is_still_unreadable(grade):
    cells = [cell | {"source": reference("predict")} for cell in OTHER_WORK["another assignment"]["cells"]]
    assert grade({"lab.ipynb": {"cells": cells}}).status == "unreadable"


@pytest.mark.parametrize(
    "line", ["from mine import {0}", "from mine import *", "import mine\n{0} = mine.{0}", "%run mine.py"]
)
def test_functions_from_a_missing_file_are_unreadable(grade, line):
    result = grade({"svm.ipynb": notebook({name: line.format(name) for name in NAMES})})
    assert result.status == "unreadable" and "mine" in result.error


def test_a_missing_package_does_not_make_stubs_unreadable(grade):
    nb = notebook(solved=False)
    nb["cells"].insert(2, code("import nothing_like_it"))
    assert grade({"svm.ipynb": nb}).score == 0


@pytest.mark.parametrize("unconfined", [False, True])
def test_the_handouts_modules_and_data_are_there(grade, tmp_path, unconfined):
    write(tmp_path / "utils.py", "import json\nAXIS = json.load(open('settings.json'))")
    write(tmp_path / "settings.json", "1")
    assignment = Assignment.load(KIT, "assignment1")
    assignment.template.read_files(tmp_path, ["utils.py", "settings.json"])
    assignment = with_speedup(assignment, 0)
    files = {"svm.ipynb": using("from utils import AXIS"), "utils.py": "AXIS = 0", "settings.json": "0"}
    with closing(Grader(assignment, unconfined)) as grader:
        assert grade(files, grader=grader).score == 20


def test_the_next_submission_finds_no_file_of_the_last(grade, grader, tmp_path):
    assert grade(WITH_DATA).score == 20
    write(tmp_path / "next" / "svm.ipynb", using("import os\nAXIS = 1 + len(os.listdir())"))
    assert grader.grade(read_upload(tmp_path / "next"))[0].score == 20


def test_a_reference_with_a_byte_order_mark_loads(tmp_path):
    shutil.copytree(KIT / "assignment1", tmp_path / "assignment1")
    for name in "svm.py", "svm.md":
        write(tmp_path / "solutions" / name, b"\xef\xbb\xbf" + (KIT / "solutions" / name).read_bytes())
    assignment = Assignment.load(tmp_path, "assignment1")
    assert solved_notebook(assignment) == notebook()
    verify(with_speedup(assignment, 0))
