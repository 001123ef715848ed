"""Ordinary nbgrader assignments, graded by stock nbgrader and by the kit in one run.

python -m benchmarks.ordinary [light] [compute] [--students N]
"""

from __future__ import annotations

import argparse
import json
import shutil
import sqlite3
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import nbformat

from benchmarks.commands import HEADER, row, run
from benchmarks.stock import tracked_cell

# For each exercise: its stub's first line, a right body, a wrong one, and its test.
LIGHT = {
    "centre": ("def centre(X):", "X - X.mean(0)", "X - X.mean()", "np.allclose(centre(X).mean(0), 0)"),
    "norms": (
        "def norms(X):",
        "np.sqrt((X**2).sum(1))",
        "X.sum(1)",
        "np.allclose(norms(X), norm(X, axis=1))",
    ),
    "gram": ("def gram(X):", "X.T @ X", "X @ X.T", "gram(X).shape == (20, 20)"),
    "ranks": ("def ranks(x):", "x.argsort().argsort()", "x.argsort()", "ranks(X[0])[X[0].argmin()] == 0"),
    "clip": ("def clip(X):", "np.maximum(X, 0)", "abs(X)", "clip(X).sum() == np.where(X > 0, X, 0).sum()"),
}
COMPUTE = LIGHT | {
    "walk": (
        "def walk(n):",
        "sum(i * i % 7 for i in range(n))",
        "sum(i * i % 5 for i in range(n))",
        "walk(56_000_000) == 112_000_000",
    )
}
KINDS = {"light": LIGHT, "compute": COMPUTE}
SETUP = (
    "import numpy as np\nfrom numpy.linalg import norm\nX = np.random.default_rng(0).normal(size=(200, 20))"
)


def make_course(folder: Path, exercises: dict[str, tuple[str, str, str, str]], students: int) -> None:
    """A stock course, in which every third student has one wrong answer."""
    cells = [tracked_cell("setup", SETUP, locked=True)]
    for name, (head, right, _, test) in exercises.items():
        body = f"{head}\n    ### BEGIN SOLUTION\n    return {right}\n    ### END SOLUTION"
        cells.append(nbformat.v4.new_markdown_cell(f"Write `{name}`."))
        cells.append(tracked_cell(name, body, solution=True))
        cells.append(tracked_cell(f"{name}_test", f"assert {test}", locked=True, grade=True, points=1))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    (folder / "source/ps1").mkdir(parents=True)
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "source/ps1/p.ipynb"
    )
    (folder / "nbgrader_config.py").write_text("c = get_config()\n")
    run(folder, "nbgrader", "generate_assignment", "ps1")
    notebook = json.loads((folder / "release/ps1/p.ipynb").read_bytes())
    for student in range(students):
        for number, (head, right, wrong, _) in enumerate(exercises.values()):
            is_wrong = student % 3 == 2 and student % len(exercises) == number
            notebook["cells"][2 + 3 * number]["source"] = f"{head}\n    return {wrong if is_wrong else right}"
        (own := folder / f"submitted/s{student}/ps1").mkdir(parents=True)
        (own / "p.ipynb").write_text(json.dumps(notebook))


def autograde(template: Path) -> tuple[float, list[Any]]:
    """The seconds that a copy of the course takes, and each student's score in each cell."""
    with tempfile.TemporaryDirectory() as folder:
        course = shutil.copytree(template, Path(folder, "course"))
        seconds = run(course, "nbgrader", "autograde", "ps1").seconds
        with closing(sqlite3.connect(course / "gradebook.db")) as gradebook:
            scores = gradebook.execute(
                "select s.student_id, g.cell_id, g.auto_score from grade g "
                "join submitted_notebook n on n.id = g.notebook_id "
                "join submitted_assignment s on s.id = n.assignment_id order by 1, 2"
            )
            return seconds, scores.fetchall()


def compare(folder: Path, kind: str, students: int) -> None:
    exercises = KINDS[kind]
    make_course(folder, exercises, students)
    theirs, expected = autograde(folder)
    row(f"Stock, {students}, {kind}", theirs)
    run(folder, "autograder", "init", ".")
    runs = [autograde(folder) for _ in range(3 if kind == "light" else 1)]
    if len(expected) != students * len(exercises) or any(scores != expected for _, scores in runs):
        sys.exit("the scores differ from stock nbgrader's")
    ours = statistics.median(seconds for seconds, _ in runs)
    row(f"The kit, {students}, {kind}", ours, f"{theirs / ours:.2f}× stock")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)} (default: both)")
    parser.add_argument("--students", type=int, default=100)
    args = parser.parse_args()
    print(HEADER)
    for kind in args.kinds or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), kind, args.students)


if __name__ == "__main__":
    main()
