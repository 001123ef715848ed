"""The notebook as a student first meets it, and the measurements behind it."""

import ast
import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from numpy.testing import assert_allclose, assert_array_equal
from support import reference

from autograder.lesson.linear import evaluate
from autograder.lesson.plots import accuracy_table
from autograder.lesson.slopes import measure_slopes

ROOT = Path(__file__).parents[2]
ASSIGNMENT = ROOT / "assignment1"
lesson = SimpleNamespace(**runpy.run_path(str(ASSIGNMENT / "lesson.py")))
svm = SimpleNamespace(**runpy.run_path(str(ROOT / "solutions" / "svm.py")))
FUNCTIONS = ["svm_loss_naive", "svm_loss_vectorized", "train", "predict", "l1_penalty", "grid_search"]

WITHOUT_PYTORCH = "import sys; sys.modules['torch'] = None"
UNTIMED = "from autograder.linear import speed; speed._double_loop = lambda *_: float('inf')"
PRINT_BEST_CELL = """
def show_grid(*grid, show=lesson.show_grid):
    show(*grid)
    from autograder.lesson.plots import accuracy_table
    table = accuracy_table(*grid)
    edge = max(table[[0, -1]].max(), table[:, [0, -1]].max())
    print("the best cell is inside:", table.max() > edge)
lesson.show_grid = show_grid
"""

X = np.array([[2.0, 0, 1], [1, 1, 1], [1, 2, 1]])
y = np.array([0, 0, 2])


def weights(margin):
    """The lesson's example, in which image 1 gives class 1 this margin."""
    return np.array([[2, 0, -1], [0, 1, 1], [0, margin, 0]], dtype=float)


def slopes_of(loss_function, W, X, y, reg, h):
    return measure_slopes(lambda W: evaluate(loss_function, W, X, y, reg), W, h)


def verdicts(loss_function, margin, reg, h=1e-5):
    slopes = slopes_of(loss_function, weights(margin), X, y, reg, h=h)
    return np.reshape([slope.verdict for slope in slopes], (3, 3))


def doubled_gradient(W, X, y, reg):
    loss, dW = svm.svm_loss_naive(W, X, y, reg)
    return loss, 2 * dW


@pytest.fixture(autouse=True)
def in_the_notebooks_folder(monkeypatch):
    monkeypatch.chdir(ASSIGNMENT)


@pytest.fixture
def notebook():
    return nbformat.read(ASSIGNMENT / "svm.ipynb", nbformat.NO_CONVERT)


@pytest.mark.parametrize("reg", [0, 5e3])
def test_a_right_gradient_agrees_away_from_kinks(reg):
    assert (verdicts(svm.svm_loss_naive, 0.5, reg) == "agrees").all()


@pytest.mark.parametrize("reg", [0, 2.0])
@pytest.mark.parametrize("margin", [-9e-6, -5e-6, 0, 1e-6, 1e-5 / 3, 4e-6, 9e-6])
def test_a_crossed_kink_is_noticed_in_just_the_columns_that_move_its_margin(margin, reg):
    assert_array_equal(verdicts(svm.svm_loss_naive, margin, reg), [["kink", "kink", "agrees"]] * 3)


@pytest.mark.parametrize("h", [10.0**-power for power in range(1, 31)])
def test_right_code_is_not_accused_at_any_h(h):
    rng = np.random.default_rng(0)
    pixels = rng.normal(scale=1e-4, size=(300, 10)), rng.normal(scale=60, size=(20, 300)), np.arange(20) % 10
    for problem in (weights(4e-6), X, y, 0), (weights(0.5), X, y, 2.0), (*pixels, 5e3):
        slopes = slopes_of(svm.svm_loss_naive, *problem, h=h)
        assert "differs" not in {slope.verdict for slope in slopes}


def test_the_h_of_question_2_is_called_too_small(capsys):
    lesson.gradient_check(svm.svm_loss_naive, weights(4e-6), X, y, reg=0, h=1e-20)
    printed = capsys.readouterr().out
    assert "too small" in printed and "kink" not in printed


def test_rounding_does_not_excuse_a_mistake_at_a_usable_h():
    assert (verdicts(doubled_gradient, 0.5, 0, h=1e-10)[:, 1:] == "differs").all()


def test_a_kink_does_not_excuse_a_larger_mistake():
    assert (verdicts(doubled_gradient, 9e-6, 0)[:, 1:] == "differs").all()


def test_a_gradient_of_nan_differs():
    assert (verdicts(lambda W, X, y, reg: (1.0, W * np.nan), 0.5, 0) == "differs").all()


@pytest.mark.parametrize(
    ("loss_function", "margin", "explanation"),
    [
        (svm.svm_loss_naive, 0.5, "at every entry tried"),
        (svm.svm_loss_naive, 4e-6, "a margin crosses zero"),
        (doubled_gradient, 0.5, "no kink explains"),
    ],
)
def test_the_gradient_check_explains_its_verdict(loss_function, margin, explanation, capsys):
    lesson.gradient_check(loss_function, weights(margin), X, y, reg=0, h=1e-5)
    assert explanation in capsys.readouterr().out


def test_a_gradient_of_the_wrong_shape_points_to_the_check_cell():
    with pytest.raises(ValueError, match="Run the check cell"):
        verdicts(lambda W, X, y, reg: (1.0, 0.0), 0.5, 0)


def test_the_slope_in_a_separate_bias_is_the_one_worked_by_hand():
    W = weights(0.5)
    slopes = lesson.bias_slopes(svm.svm_loss_naive, X[:, :-1] @ W[:-1], W[-1], y)
    assert_allclose(slopes, [0, 2 / 3, -2 / 3], atol=1e-4)


def test_the_heat_map_takes_a_dictionary_in_any_order_or_a_table():
    rates, regs, table = [1, 2], [10, 20, 30], [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]
    by_pair = {(rate, reg): table[i][j] for j, reg in enumerate(regs) for i, rate in enumerate(rates)}
    assert_array_equal(accuracy_table(by_pair, rates, regs), table)
    assert_array_equal(accuracy_table(np.array(table), rates, regs), table)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_stub_has_the_parameters_of_the_reference_and_its_check_follows(notebook, name):
    index = [cell.id for cell in notebook.cells].index(f"{name}_code")
    (stub,) = ast.parse(notebook.cells[index].source).body
    assert stub.name == name
    assert [argument.arg for argument in stub.args.args] == list(
        inspect.signature(vars(svm)[name]).parameters
    )
    assert notebook.cells[index + 1].source == f"check({name})"


def test_the_notebook_is_valid_and_has_no_saved_outputs(notebook):
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.slow
def test_the_untouched_notebook_fails_only_by_saying_what_to_write_next(notebook):
    notebook.cells.insert(0, nbformat.v4.new_code_cell(WITHOUT_PYTORCH))
    NotebookClient(notebook, allow_errors=True).execute()
    errors = [out for cell in notebook.cells for out in cell.get("outputs", []) if out.output_type == "error"]
    assert errors
    for error in errors:
        assert error.ename == "NotImplementedError", error.evalue
        assert any(error.evalue.startswith(f"Write {name} in section") for name in FUNCTIONS)


@pytest.mark.slow
def test_the_checkouts_notebook_runs_once_solved_and_its_best_cell_is_inside_the_grid(notebook):
    cells = {cell.id: cell for cell in notebook.cells}
    for name in FUNCTIONS:
        cells[f"{name}_code"].source = reference(name)
    cells["imports"].source = f"{WITHOUT_PYTORCH}\n{cells['imports'].source}\n{PRINT_BEST_CELL}\n{UNTIMED}"
    notebook.cells.remove(cells["check_saved"])  # it would read the unsolved file
    NotebookClient(notebook).execute()
    for name in FUNCTIONS:
        (shown,) = cells[name].outputs
        assert "passed" in shown.data["text/plain"] and "failed" not in shown.data["text/plain"]
    assert "the best cell is inside: True" in "".join(
        out.get("text", "") for out in cells["main_run"].outputs
    )
    assert "This course uses PyTorch" not in nbformat.writes(notebook)
