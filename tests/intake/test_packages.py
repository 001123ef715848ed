"""A package's modules find each other, though its folder was not handed in."""

import pytest
from support import notebook, write

from autograder.intake.files import read_upload

PREDICT = "def predict(W, X):\n    return (X @ W).argmax(axis())"
AXES = "def axis():\n    return 1"


@pytest.fixture
def status(grader, tmp_path):
    def status(imports, files):
        for name, content in ({"svm.ipynb": notebook({"predict": f"{imports}\n{PREDICT}"})} | files).items():
            write(tmp_path / name, content)
        result, _ = grader.grade(read_upload(tmp_path))
        return next(check.status for check in result.checks if check.id == "predict")

    return status


@pytest.mark.parametrize(
    ("imports", "files"),
    [
        ("from course.axes import *", {"axes.py": AXES}),
        ("from course.tools.axes import axis", {"lib/axes.py": AXES}),
        ("from course import axes\naxis = axes.axis", {"axes.py": AXES}),
        ("import course.axes\naxis = course.axes.axis", {"axes.py": AXES}),
        ("from tools import *", {"tools.py": "from ..axes import *", "axes.py": AXES}),
        ("from course.tools import *", {"course/tools.py": f"from .absent import *\n{AXES}"}),
        ("from tools import *", {"tools.py": f"from absent.utils import mix\n{AXES}", "utils.py": "1 / 0"}),
    ],
)
def test_a_module_is_found_and_a_missing_one_costs_nothing(status, imports, files):
    assert status(imports, files) == "passed"


@pytest.mark.parametrize(
    ("imports", "files"),
    [
        ("from course.axes import *", {"a/axes.py": AXES, "b/axes.py": AXES}),
        ("from numpy.axes import *", {"axes.py": AXES}),
        ("from course.tools import *", {"course/tools.py": "from .absent import axis"}),
    ],
)
def test_nothing_is_guessed(status, imports, files):
    assert status(imports, files) == "failed"
