"""The nearest-neighbour notebook as students meet it, and what its prose claims."""

import re

import nbformat
from nbclient import NotebookClient

from autograder.course.notebooks import solved_notebook, student_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.kit import KIT

KNN = Assignment.load(KIT, "knn")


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
