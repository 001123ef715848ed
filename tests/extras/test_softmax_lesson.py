"""The softmax notebook as students meet it, today's and that of 0.1.0, and what its prose claims."""

import json
import re
import runpy
import tarfile
from contextlib import closing
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from extras.stored_svm import trained_svm
from nbclient import NotebookClient
from numpy.testing import assert_allclose
from scaffold.author import practise
from support import autograder, edit, write

from autograder.course.making.create import init_course
from autograder.course.shipping.notebooks import filled_notebook, solved_functions, solved_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.intake.files import Upload
from autograder.intake.submission import read_submission

pytestmark = pytest.mark.slow

FOLDER = KIT / "extras/softmax"
lesson = SimpleNamespace(**runpy.run_path(str(FOLDER / "lesson.py")))


@pytest.fixture(scope="module")
def softmax():
    return Assignment.load(KIT, "softmax")


def upload(notebook):
    return Upload("softmax.ipynb", {"softmax.ipynb": json.dumps(notebook).encode()})


def grade(assignment, notebook):
    with closing(Grader(assignment, search=False)) as grader:
        return grader.grade(upload(notebook))[0]


def figures(printed):
    """The decimals on each line, by the label before its colon."""
    lines = (line.partition(":") for line in printed.splitlines() if ":" in line)
    return {label.strip(): list(map(float, re.findall(r"-?\d\.\d+", rest))) for label, _, rest in lines}


def test_the_stored_svm_is_what_the_reference_trains():
    W = trained_svm()
    assert_allclose(lesson.svm_weights(), W, atol=1e-6 * np.abs(W).max(), rtol=0)


def test_calibration_groups_images_by_confidence_and_leaves_out_small_groups():
    probabilities = np.array([[0.55, 0.45]] * 20 + [[0.25, 0.75]] * 19 + [[1.0, 0.0]] * 40)
    y = np.array([0] * 5 + [1] * 15 + [1] * 19 + [0] * 30 + [1] * 10)
    assert_allclose(lesson.calibration(probabilities, y), [(0.55, 0.25), (1.0, 0.75)])


def test_one_legend_names_the_models_in_both_plots_of_confidence(drawn):
    lesson.show_confidence({"sure": np.array([[0.9, 0.1]] * 20)}, np.zeros(20, int))
    (legend,) = drawn[0].legends
    assert [text.get_text() for text in legend.texts] == ["calibrated", "sure"]


def test_the_untouched_notebook_fails_only_by_saying_what_to_write_next():
    notebook = nbformat.read(FOLDER / "softmax.ipynb", nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("import sys; sys.modules['torch'] = None"))
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": FOLDER}}).execute()
    errors = [out for cell in notebook.cells for out in cell.get("outputs", []) if out.output_type == "error"]
    assert {error.evalue.partition(",")[0] for error in errors} == {
        "Write softmax_loss_naive in section 5",
        "Write softmax_loss_vectorized in section 6",
    }


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_the_solved_handout_earns_everything_and_shows_what_the_prose_says(arrays, tmp_path):
    pytest.importorskip(arrays)
    course, _ = init_course(tmp_path / "course", "softmax")
    settings = f'arrays = "{arrays}"\nspeed.min_speedup = 0\n'
    edit(course / "softmax/rubric.toml", "handout =", f"{settings}handout =")
    autograder("release", "--assignment", "softmax", "--out", tmp_path / "out.zip", cwd=course)
    assignment = Assignment.load(course, "softmax")
    assert grade(assignment, solved_notebook(assignment)).score == 14
    shown = practise(tmp_path / "out.zip", "softmax", solved_notebook(assignment), tmp_path)
    assert "14 of 14" in shown["check_saved"]

    assert shown["overflow_run"].count("[nan nan nan]") == 2
    assert shown["real_overflow_run"].count("nan") == 5
    assert figures(shown["nudge_run"])["image 2"] == [0.331, 0.547, -0.878]
    assert list(figures(shown["sanity_run"]).values()) == [[0.897], [0.897], [2.303]]
    assert shown["gradient_check_run"].count("agrees") == 9

    first, training, validation = np.transpose(list(figures(shown["training_run"]).values()))
    assert_allclose(first, np.log(10), atol=0.002)
    assert (np.diff(training - validation) < 0).all() and validation.argmax() == 1
    versus = figures(shown["versus_run"])
    assert_allclose(versus["softmax"], versus["SVM"], atol=0.015)
    excess = {name: sure - right for name, (right, sure) in figures(shown["confidence_run"]).items()}
    assert excess["reg 30000"] < -0.08 and abs(excess["reg 1000"]) < 0.04 and excess["reg 0, long run"] > 0.15


def test_a_function_may_use_the_lessons_formula_on_shifted_scores(softmax):
    naive = solved_functions(softmax)["softmax_loss_naive"]
    changed = naive.replace("np.exp(log_p[j])", "by_the_formula(s)[j]")
    assert changed != naive
    assert grade(softmax, filled_notebook(softmax, {"softmax_loss_naive": changed}, {})).score == 6


@pytest.mark.parametrize(("shift", "score"), [("s.max(axis=1, keepdims=True)", 14), ("s.max()", 13)])
def test_a_notebook_of_the_first_release_is_graded_whole_outside_a_course(softmax, shift, score, tmp_path):
    with tarfile.open(KIT / "tests/released/course-0.1.0.tar.xz") as archive:
        notebook = json.load(archive.extractfile("course/release/softmax/softmax.ipynb"))
    work = {f"{name}_code": source for name, source in solved_functions(softmax).items()}
    work = {id: source.replace("s.max(axis=1, keepdims=True)", shift) for id, source in work.items()}
    for cell in notebook["cells"]:
        cell["source"] = (work | {"shift": "It cancels."}).get(cell["id"], cell["source"])
    file, rubric = write(tmp_path / "softmax.ipynb", notebook), tmp_path / "changes.toml"
    write(rubric, "speed.min_speedup = 0")
    said = autograder("grade", "--assignment", "softmax", "--rubric", rubric, file, cwd=tmp_path, status=None)
    assert f" {score}/14" in said and "not in its place" not in said
    assert "lacks the questions first_loss, derivation, already_right, confidence_meaning" in " ".join(
        said.split()
    )
    assert read_submission(upload(notebook), softmax.template).layout.texts["shift"] == "Itcancels."
