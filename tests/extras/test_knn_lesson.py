"""The nearest-neighbour notebook as students meet it, and what its prose claims."""

import re
import runpy
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from autograder.course.shipping.notebooks import solved_notebook, student_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

KNN = Assignment.load(KIT, "knn")
lesson = SimpleNamespace(**runpy.run_path(str(KNN.folder / "lesson.py")))


def executed(notebook):
    """The outputs of each code cell, by its id."""
    notebook = nbformat.from_dict(notebook)
    for cell in notebook.cells:
        cell.source = "".join(cell.source)
    nbformat.validate(notebook)
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": KNN.folder}}).execute()
    return {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}


def errors(outputs):
    return [each.evalue for cell in outputs.values() for each in cell if each.output_type == "error"]


def test_the_untouched_notebook_fails_only_by_saying_what_to_do_next():
    assert {re.split("[,.]", error)[0] for error in errors(executed(student_notebook(KNN)))} == {
        "Write compute_distances_two_loops in section 2",
        "Write compute_distances_no_loops in section 4",
        "Write cross_validate in section 6",
        "There are no accuracies yet",
    }


def test_the_solved_notebook_shows_what_its_prose_and_questions_say():
    outputs = executed(solved_notebook(KNN))
    assert errors(outputs) == []
    printed = {id: "".join(each.get("text", "") for each in cell) for id, cell in outputs.items()}
    means = {int(k): float(mean) for k, mean in re.findall(r"k = +(\d+):.* (\S+)", printed["search_run"])}
    assert means[2] < means[1] - 0.02
    assert means[300] < means[100] < max(means.values())
    assert 0.25 < float(printed["test_run"].split()[-1]) < 0.3
    assert sum("image/png" in each.get("data", {}) for cell in outputs.values() for each in cell) == 6


def test_the_blank_square_is_nearest_to_the_photograph_that_is_shown(drawn):
    number = int(
        re.search(r"show_alterations\(distances, data.val_images\[(\d+)", KNN.notebook.read_text())[1]
    )
    lesson.show_alterations(all_differences, lesson.load_data().val_images[number])
    *copies, blank = [int(ax.get_title().split()[-1]) for ax in drawn[0].axes[1:]]
    assert 1.1 * blank < min(copies)


def all_differences(A, B):
    return np.sqrt(((A[:, None] - B) ** 2).sum(axis=2))


def three_terms_in_float64(A, B):
    A, B = A.astype(float), B.astype(float)
    return np.sqrt((A**2).sum(axis=1)[:, None] - 2 * A @ B.T + (B**2).sum(axis=1))


def test_the_race_stops_a_method_that_would_fill_the_memory_further_down(monkeypatch, capsys):
    monkeypatch.setitem(lesson.compare_ways.__globals__, "on_arrays", lambda function: function)
    X_train, X = np.split(np.random.default_rng(0).random((306, 3072), np.float32), [300])

    def race(no_loops):
        model = SimpleNamespace(
            X_train=X_train,
            compute_distances_two_loops=lambda X: all_differences(X, X_train),
            compute_distances_one_loop=lambda X: all_differences(X, X_train),
            compute_distances_no_loops=lambda X: no_loops(X, X_train),
        )
        lesson.compare_ways(model, X)

    race(three_terms_in_float64)
    assert "6 x 300 distances" in capsys.readouterr().out
    with pytest.raises(ValueError, match=r"shape \(M, N, D\).*Rewrite it"):
        race(all_differences)
