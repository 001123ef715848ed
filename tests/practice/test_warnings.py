"""What `check` warns of in a real kernel, beside what the last cell then says."""

import pytest
from practice import habits
from practice.test_differential import play
from support import write

from autograder.practice import check_saved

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
