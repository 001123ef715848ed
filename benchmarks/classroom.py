"""A class of solved notebooks, each with code of its own and the lesson's real saved plots."""

from __future__ import annotations

import csv
import json
import random
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from autograder.course.notebooks import solved_functions, solved_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.kit import KIT

CASES = KIT / "tests" / "cases"
STYLES = {
    "svm_loss_naive": ["right_naive", "right_inclusive_hinge", "right_float32_accumulator"],
    "svm_loss_vectorized": [
        "right_vectorized",
        "right_uses_choose",
        "right_matrix_result",
        "right_warns_and_prints",
    ],
}
HANG = "def svm_loss_naive(W, X, y, reg):\n    while True:\n        pass"
_RENAMED = re.compile(r"(?<![.\w])(W|X|y|reg|dW|margins?|scores|losses|accuracies|model)\b(?!=)")


def run_lesson(course: Path) -> dict[str, Any]:
    """The solved notebook with its outputs, as a student would save it."""
    notebook = nbformat.reads(json.dumps(solved_notebook(Assignment.load(course, "assignment1"))), 4)
    folder = Path(shutil.copytree(course / "release" / "assignment1", course / "solved"))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return json.loads(nbformat.writes(notebook))


def functions(assignment: Assignment, student: int) -> dict[str, str]:
    """Right answers in a mix of styles. No two students share the text of any function."""
    rng, sources = random.Random(student), solved_functions(assignment)
    if assignment.rubric.arrays == "numpy":
        for name, files in STYLES.items():
            sources[name] = rng.choice(
                [sources[name], *((CASES / f"{file}.py").read_text("utf-8") for file in files)]
            )
    return {name: _RENAMED.sub(rf"\1_{student}", source) for name, source in sources.items()}


def mistaken(number: int) -> dict[str, str]:
    """A wrong loss function. They are those of tests/cases in turn, whether or not a line can be found."""
    with (CASES / "expected.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["fails"]]
    row = rows[number % len(rows)]
    source = (CASES / row["file"]).read_text("utf-8")
    return {f"svm_loss_{row['function']}": _RENAMED.sub(rf"\1_{number}", source)}


@dataclass(frozen=True)
class Classroom:
    course: Path
    notebook: dict[str, Any]
    assignment: Assignment

    def submit(self, count: int, hanging: int = 0, wrong: int = 0) -> list[Path]:
        """Replace the course's submissions by this many, of which some hang and some have a mistake."""
        shutil.rmtree(self.course / "submitted", ignore_errors=True)
        paths = []
        for student in range(count):
            sources = functions(self.assignment, student)
            if hanging and student % (count // hanging) == 0:
                sources["svm_loss_naive"] = HANG
            if student * wrong % count < wrong:
                sources |= mistaken(student * wrong // count)
            cells = [
                cell | {"source": sources[name].splitlines(keepends=True)}
                if cell["id"].endswith("_code") and (name := cell["id"].removesuffix("_code")) in sources
                else cell
                for cell in self.notebook["cells"]
            ]
            path = Path("submitted", f"s{student:05}", "assignment1", "svm.ipynb")
            (self.course / path).parent.mkdir(parents=True)
            (self.course / path).write_text(json.dumps(self.notebook | {"cells": cells}))
            paths.append(path)
        return paths
