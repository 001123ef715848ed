"""Classes of students, each with code and answers of their own, and the lesson's real saved plots."""

from __future__ import annotations

import csv
import json
import random
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from autograder.course.shipping.notebooks import solved_functions, solved_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

Notebook = dict[str, Any]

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
DAMAGE = "split", "copied", "turned into text", "check deleted"
EXPERIMENTS = [
    "print(svm_loss_vectorized(W_best, X_dev, y_dev, 1e3)[0])",
    "%timeit -n 3 -r 1 np.ones(1000).sum()",
    "import matplotlib.pyplot as plt\nplt.plot(np.arange(10) ** 2)",
    "A = np.random.randn(500, 300)\nfor step in range(20):\n    print(step, np.abs(A @ A.T).max())",
]
_RENAMED = re.compile(r"(?<![.\w])(W|X|y|reg|dW|margins?|scores|losses|accuracies|model)\b(?!=)")


def run_lesson(course: Path) -> Notebook:
    """The solved notebook with its outputs, as a student would save it."""
    notebook = nbformat.reads(json.dumps(solved_notebook(Assignment.load(course, "assignment1"))), 4)
    folder = Path(shutil.copytree(course / "release" / "assignment1", course / "solved"))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return json.loads(nbformat.writes(notebook))


def functions(assignment: Assignment, student: int) -> dict[str, str]:
    """Right answers in a mix of styles. No two students share the text of any function."""
    rng, sources = random.Random(student), solved_functions(assignment)
    if assignment.rubric.arrays == "numpy" and STYLES.keys() <= sources.keys():
        for name, files in STYLES.items():
            sources[name] = rng.choice(
                [sources[name], *((CASES / f"{file}.py").read_text("utf-8") for file in files)]
            )
    return {
        # A class is made with keywords, so it keeps its names.
        name: source if name[0].isupper() else _RENAMED.sub(rf"\1_{student}", source)
        for name, source in sources.items()
    }


def mistaken(number: int) -> dict[str, str]:
    """A wrong loss function. They are those of tests/cases in turn, whether or not a line can be found."""
    with (CASES / "expected.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["fails"]]
    row = rows[number % len(rows)]
    source = (CASES / row["file"]).read_text("utf-8")
    return {f"svm_loss_{row['function']}": _RENAMED.sub(rf"\1_{number}", source)}


@dataclass(frozen=True)
class Student:
    """`wrong` has the sources of the functions that must lose points. `damage` must cost none."""

    number: int
    wrong: dict[str, str] = field(default_factory=dict)
    damage: str = ""
    experiment: str = ""

    @property
    def id(self) -> str:
        return f"student_{self.number}"


def right_class(count: int) -> list[Student]:
    return [Student(number) for number in range(1, count + 1)]


def realistic_class(count: int) -> list[Student]:
    """A third have a mistake, a tenth a damaged notebook, and half an experiment left in."""
    return [
        Student(
            number=number,
            wrong=mistaken(number // 3) if number % 3 == 0 else {},
            damage=DAMAGE[number // 10 % len(DAMAGE)] if number % 10 == 0 else "",
            experiment=EXPERIMENTS[number // 2 % len(EXPERIMENTS)] if number % 2 else "",
        )
        for number in range(1, count + 1)
    ]


def hanging_class(count: int, hanging: int) -> list[Student]:
    students = right_class(count)
    step = count // hanging
    students[::step] = [replace(each, wrong={"svm_loss_naive": HANG}) for each in students[::step]]
    return students


def hand_in(student: Student, solved: Notebook, assignment: Assignment) -> str:
    """The text of the student's notebook."""
    return json.dumps(solved | {"cells": list(_cells(student, solved, assignment))})


def with_fewer_plots(solved: Notebook, characters: int) -> Notebook:
    """The notebook without the outputs of each cell that has more than so many characters of them."""
    cells = [
        cell | {"outputs": []} if len(json.dumps(cell.get("outputs"))) > characters else cell
        for cell in solved["cells"]
    ]
    return solved | {"cells": cells}


def _cells(student: Student, solved: Notebook, assignment: Assignment) -> Iterator[dict[str, Any]]:
    sources = functions(assignment, student.number) | student.wrong
    for cell in solved["cells"]:
        name = cell["id"].removesuffix("_code")
        if cell["id"] in assignment.rubric.written:
            text = "".join(cell["source"])
            words = random.Random(student.number).choices(re.findall("[a-z]{3,}", text), k=12)
            yield cell | {"source": f"{' '.join(words)}.\n\n{text}"}
        elif cell["id"].endswith("_code") and name in sources:
            own = cell | {"source": sources[name].splitlines(keepends=True)}
            yield from _damaged(own, student.damage) if name == "train" else [own]
            if student.experiment and name == "svm_loss_vectorized":
                yield _code("experiment", [student.experiment])
        elif (cell["id"], student.damage) != ("train", "check deleted"):
            yield cell


def _damaged(cell: dict[str, Any], damage: str) -> list[dict[str, Any]]:
    lines = cell["source"]
    match damage:
        case "split":
            return [cell | {"source": lines[:-1]}, _code("second-half", lines[-1:])]
        case "copied":
            return [cell, cell | {"id": "copy"}]
        case "turned into text":
            return [{name: cell[name] for name in ("id", "metadata", "source")} | {"cell_type": "markdown"}]
    return [cell]


def _code(id: str, lines: list[str]) -> dict[str, Any]:
    return {
        "id": id,
        "cell_type": "code",
        "metadata": {},
        "source": lines,
        "outputs": [],
        "execution_count": None,
    }
