"""A fair course for stock nbgrader: the same six functions, tested as briefly as can be.

It has none of the lesson, so nothing is trained or plotted and Matplotlib is not imported. Expected
values are stored, and the speed test is the kit's: best of three against a loop, on 500 images.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
from nbformat.v4 import new_code_cell, new_notebook

from autograder.cifar10.batch import SAMPLE, first_batch
from autograder.course.shipping.notebooks import solved_functions
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

SETUP = """
import time
import numpy as np
{convert}
X, y, W, loss, dW = (convert(np.load("{data}/" + name + ".npy")) for name in "X y W loss dW".split())
def best(function):
    times = []
    for _ in range(3):
        start = time.process_time()
        function(W, X, y, 0.0)
        times.append(time.process_time() - start)
    return min(times)
"""
CONVERT = {
    "numpy": "convert = np.asarray",
    "torch": "import torch\ntorch.set_default_dtype(torch.float64)\nconvert = torch.from_numpy",
}
LOSS = """
got = {}(W, X[:6], y[:6], 5e3)
assert abs(got[0] - loss) < 1e-5 * loss and abs(got[1] - dW).max() < 1e-5 * abs(dW).max()
"""
TESTS = {
    "svm_loss_naive": LOSS.format("svm_loss_naive"),
    "svm_loss_vectorized": LOSS.format("svm_loss_vectorized")
    + "assert best(loop) > 2 * best(svm_loss_vectorized)",
    "l1_penalty": "got = l1_penalty(W, 2.0)\nassert abs(got[0] - 2 * abs(W).sum()) < 1e-9"
    " and (got[1] * W > 0).all()",
    "train": "got = train(lambda W, X, y: (1.0, W), W, X, y, 0.5, 3, 4, np.random.default_rng(0))\n"
    "assert abs(got[0] - W / 8).max() < 1e-12 and len(got[1]) == 3",
    "predict": "assert (predict(W, X[:40]) == (X[:40] @ W).argmax(1)).all()",
    "grid_search": "assert grid_search(lambda a, b: a * b, lambda m: -abs(m - 6), [1, 2], [3, 5])[0] == 6",
}


def make_course(folder: Path, assignment: Assignment) -> None:
    X, y = first_batch(KIT / "datasets" / SAMPLE)
    W = np.random.default_rng(0).normal(scale=1e-4, size=(3073, 10))
    loss, dW = assignment.reference["svm_loss_naive"](W, X[:6], y[:6], 5e3)
    (folder / "source" / "assignment1").mkdir(parents=True)
    for name, array in {"X": X, "y": y, "W": W, "loss": loss, "dW": dW}.items():
        np.save(folder / f"{name}.npy", array)
    sources = solved_functions(assignment)
    setup = SETUP.format(convert=CONVERT[assignment.rubric.arrays], data=folder)
    cells = [
        tracked_cell(
            "setup", setup + sources["svm_loss_naive"].replace("svm_loss_naive", "loop"), locked=True
        )
    ]
    for name, test in TESTS.items():
        cells.append(tracked_cell(f"{name}_code", sources[name], solution=True))
        cells.append(tracked_cell(name, test, locked=True, grade=True, points=assignment.points_of(name)))
    notebook = new_notebook(
        cells=cells, metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    )
    nbformat.write(notebook, folder / "source" / "assignment1" / "svm.ipynb")
    # Stock nbgrader gives no points to a cell that warns, and one of the right styles does.
    (folder / "nbgrader_config.py").write_text(
        "c = get_config()\nc.Execute.extra_arguments = ['--HistoryManager.hist_file=:memory:',"
        " '--IPKernelApp.exec_lines=import warnings; warnings.simplefilter(\"ignore\")']\n"
    )


def released(folder: Path, lesson: dict[str, Any]) -> dict[str, Any]:
    """The generated notebook, with one more cell that carries the same saved outputs as the lesson."""
    notebook = json.loads((folder / "release" / "assignment1" / "svm.ipynb").read_bytes())
    outputs = [output for cell in lesson["cells"] for output in cell.get("outputs", [])]
    notebook["cells"].append(new_code_cell("# plots") | {"outputs": outputs})
    return notebook


def tracked_cell(id: str, source: str, **nbgrader: object) -> Any:
    flags = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    return new_code_cell(source, id=id, metadata={"nbgrader": flags | nbgrader | {"grade_id": id}})
