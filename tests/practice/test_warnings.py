"""What `check` warns of in a real kernel, beside what the last cell then says."""

import tempfile

import pytest
from practice import habits
from practice.test_differential import play
from support import write

from autograder.practice import check_saved

pytestmark = pytest.mark.slow

PREDICT = habits.FUNCTIONS["predict"].strip()


def checked(folder, cells, one):
    """What `check(predict)` shows after these cells, where predict needs the expression `one` to be 1."""
    session = habits.Session(habits.notebook(solved=False), steps=habits.draw(0).steps[:3])
    session.add(f"{cells}\n---\n{PREDICT.replace('ONE', one)}", before=habits.cell(session.saved, "predict"))
    session.steps.append(("check", "predict"))
    ((_, shown),) = play(session, folder)
    assert shown.startswith("passed"), shown
    return shown


def last_cell():
    report = check_saved()
    (predict,) = [check for check in report.checks if check.function == "predict"]
    return predict, report


@pytest.mark.parametrize(
    "cells",
    ["sys.path.append('{folder}/lib')", "BASE = '{folder}'\n---\nsys.path.insert(0, BASE + '/lib')"],
)
def test_an_absolute_search_path_is_warned_of_and_explained(folder, cells):
    write(folder / "lib/helpers.py", "one = 1")
    cells = f"import sys\n{cells.format(folder=folder.as_posix())}\nfrom helpers import one"
    assert "Give the path from the notebook's folder: `lib`" in checked(folder, cells, "one")
    predict, _ = last_cell()
    assert "lib/helpers.py was handed in, but is not on sys.path" in predict.message


def test_a_search_path_that_was_mended_is_not_warned_of(folder):
    write(folder / "lib/helpers.py", "one = 1")
    before = f"UNSAVED\nimport sys\nsys.path.append('{folder.as_posix()}/lib')"
    after = "import os, sys\nsys.path.append(os.getcwd() + '/lib')\nfrom helpers import one"
    assert "Warning" not in checked(folder, f"{before}\n---\n{after}", "one")
    assert last_cell()[0].status == "passed"


CONFIG = "FILE config.py\nM = 0\ndef set_margin(m):\n    global M\n    M = m\n---\nimport config"
TEMPORARY = """import tempfile
def stored(**place):
    with tempfile.NamedTemporaryFile(suffix='.npy', **place) as file, tempfile.TemporaryFile():
        np.save(file.name, 1)
        return int(np.load(file.name))"""


@pytest.mark.parametrize(
    ("cells", "one"),
    [
        (TEMPORARY, "stored()"),
        (f"{TEMPORARY}\none = stored()", "one"),
        (f"{CONFIG}\nconfig.set_margin(1)", "config.M"),
        ("FILE helpers.py\none = 1\n---\nexec(open('helpers.py').read())", "one"),
    ],
)
def test_work_that_keeps_its_points_gets_no_warning(folder, cells, one):
    assert "Warning" not in checked(folder, cells, one)
    assert last_cell()[0].status == "passed"


@pytest.mark.parametrize(
    ("cells", "one", "words"),
    [
        (TEMPORARY, f"stored(dir={tempfile.gettempdir()!r})", "outside the notebook's folder"),
        (TEMPORARY, "stored(dir=(kept := tempfile.TemporaryDirectory()).name)", "makes a folder"),
        (
            "FILE h.py\nimport yaml\none = yaml.safe_load('1')\n---\nexec(open('h.py').read())",
            "one",
            "`yaml`",
        ),
    ],
)
def test_the_like_of_it_that_loses_them_gets_one_warning(folder, cells, one, words):
    shown = checked(folder, cells, one)
    assert words in shown and shown.count("Warning") == 1
    assert last_cell()[0].status == "failed"


def test_a_file_that_the_notebook_writes_is_other_work_only_once_it_is_edited(folder):
    module = f"import numpy as np\n{PREDICT.replace('ONE', '1')}\n"
    saved = habits.notebook({"predict": "from mine import predict"})
    saved["cells"].insert(0, habits.code(f"%%writefile mine.py\n{module}"))
    write(folder / "svm.ipynb", saved)
    write(folder / "mine.py", module)
    predict, report = last_cell()
    assert predict.status == "passed" and not report.warnings
    write(folder / "mine.py", module.replace("argmax", "argmin"))
    assert "`mine.py` holds other work" in repr(check_saved())


def test_a_method_that_was_edited_since_its_import_is_warned_of(folder):
    module = (
        "import dataclasses\n@dataclasses.dataclass\nclass Unit:\n    x: int = 0\n    def one(self): return 1"
    )
    cells = f"FILE units.py\n{module}\n---\nfrom units import Unit"
    assert "Warning" not in checked(folder, cells, "Unit().one()")
    edited = f"{cells}\n---\nFILE units.py\n{module.replace('return 1', 'return 20')}"
    assert "`units.py` has changed since it was imported" in checked(folder, edited, "Unit().one()")
