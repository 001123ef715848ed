"""The two_layer_net notebook as students meet it, and what its prose claims."""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from scaffold.author import practise
from support import autograder, edit

from autograder.course.making.create import init_course
from autograder.course.shipping.notebooks import solved_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

FOLDER = KIT / "extras/two_layer_net"


def percentages(table):
    rows = (re.fullmatch(r" *(.+?)((?: +[\d.]+%)+)", line) for line in table.splitlines())
    return {row[1]: [float(each[:-1]) for each in row[2].split()] for row in rows if row}


def test_the_untouched_notebook_fails_only_by_saying_what_to_do_next():
    notebook = nbformat.read(FOLDER / "two_layer_net.ipynb", nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("import sys; sys.modules['torch'] = None"))
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": FOLDER}}).execute()
    errors = [out for cell in notebook.cells for out in cell.get("outputs", []) if out.output_type == "error"]
    assert {re.split(r", |\. ", error.evalue)[0] for error in errors} == {
        "Write affine_forward in section 2",
        "Write relu_forward in section 3",
        "Write softmax_loss in section 4",
        "Write TwoLayerNet.__init__ in section 5",
        "Write sgd_momentum in section 6",
        "No model is trained yet",
    }


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_the_solved_handout_earns_everything_and_shows_what_the_prose_says(arrays, tmp_path):
    pytest.importorskip(arrays)
    course, _ = init_course(tmp_path / "course", "two_layer_net")
    edit(course / "two_layer_net/rubric.toml", "handout =", f'arrays = "{arrays}"\nhandout =')
    autograder("release", "--assignment", "two_layer_net", "--out", tmp_path / "out.zip", cwd=course)
    notebook = solved_notebook(Assignment.load(course, "two_layer_net"))
    shown = practise(tmp_path / "out.zip", "two_layer_net", notebook, tmp_path)
    assert "25 of 25" in shown["check_saved"]

    gradient_checks = "layer_check_run", "xor_run", "network_check_run"
    assert [shown[id].count("agrees") for id in gradient_checks] == [3, 1, 4]
    assert shown["softmax_run"].count("loss 2.303") == 2
    assert "before training: 2.30" in shown["network_check_run"]
    training, validation = percentages(shown["overfit_run"].partition("<Figure")[2].partition(">")[2])[
        "50 images"
    ]
    assert training == 100 and validation < 30

    trained, tested = percentages(shown["training_run"]), percentages(shown["test_run"])
    assert trained["linear"][0] < 50 and trained["plain network"][0] > 90
    assert trained["regularised network"][1] > trained["linear"][1] + 4
    assert tested["regularised network"][0] > tested["linear"][0] + 4
