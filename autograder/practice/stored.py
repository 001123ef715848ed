"""An assignment as a student has it: the public checks, with their stored answer key."""

from __future__ import annotations

import gzip
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Task, Undecided, method_owners
from autograder.grading.loading.authored import working_in
from autograder.grading.loading.data import Data
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.loading.packages import promised
from autograder.grading.loading.tasks import load_tasks
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.rubric import Rubric, read_rubric
from autograder.grading.trials.trial import Key
from autograder.intake.files import is_script
from autograder.intake.notebook import read_notebook
from autograder.intake.template import Template
from autograder.practice.key import StoredKey, store_keys
from autograder.results import total
from autograder.runner import wire

FILE, TESTS, REQUIREMENTS = "practice.bin", "test_practice.py", "requirements.txt"


def build(assignment: Assignment, catalogue: Catalogue | None = None) -> bytes:
    """The contents of practice.bin."""
    with working_in(assignment.folder):
        keys = store_keys(assignment, catalogue or Catalogue(assignment))
    stored = {
        "name": assignment.notebook.name,
        "notebook": json.dumps(
            {"cells": [cell.saved | {"outputs": []} for cell in assignment.template.cells]}
        ),
        # The grader uses the modules as they were handed out, whatever a student does to their copies.
        "modules": {name: code for name, code in assignment.template.files.items() if is_script(name)},
        "reveal": assignment.rubric.reveal,
        "private": _private_checks(assignment.tasks),
        "keys": keys,
    }
    try:
        return gzip.compress(wire.dumps(stored), 6, mtime=0)
    except wire.WireError:
        raise UsageError(
            f"the checks of {assignment.name} yield or draw too much to hand out: give them smaller inputs"
        ) from None


@dataclass(frozen=True)
class Practice:
    """An assignment as practice needs it: without the solution, and whatever has become of its notebook."""

    folder: Path
    tasks: dict[str, Task]
    rubric: Rubric
    template: Template
    keys: dict[str, Key]
    data: Data

    @property
    def packages(self) -> list[str]:
        """The packages that students may import."""
        return promised(self.rubric, self.template)

    def private_points(self, functions: Sequence[str]) -> float:
        """The points of these functions that only the grade can award."""
        checks = [check for name in functions for check in self.tasks[name].checks]
        return total(self.rubric.points[check.id] for check in checks if check.private)


def home() -> Path:
    """The folder that this copy of the package was handed out in, or else the working one."""
    beside = Path(__file__).resolve().parents[2]
    return beside if (beside / RUBRIC).is_file() else Path.cwd().resolve()


def load(folder: Path | None = None) -> Practice:
    """The assignment in a folder, by default in `home()`."""
    folder = (folder or home()).resolve()
    if not (folder / RUBRIC).is_file():
        raise UsageError(
            f"{folder} is not the assignment's folder: open the notebook where it was handed out"
        )
    return _load(folder)


@cache
def _load(folder: Path) -> Practice:
    """Load an assignment's practice from its handout, or from the course in an instructor's copy."""
    if not (folder / FILE).is_file():
        return _instructors_own(Assignment.load(folder.parent, folder.name))
    stored = wire.read(io.BytesIO(gzip.decompress((folder / FILE).read_bytes())), callback=wire.Callback)
    tasks = _with_placeholders(load_tasks(folder), stored["private"])
    name = stored["name"]
    template = Template(
        name, read_notebook(name, stored["notebook"].encode()), list(tasks), method_owners(tasks.values())
    )
    rubric = read_rubric([folder / RUBRIC], list(tasks.values()), list(template.questions))
    rubric = replace(rubric, reveal=stored["reveal"])
    template.read_files(folder, rubric.handout)
    template.files |= stored["modules"]
    data = Data(folder)
    keys: dict[str, Key] = {
        name: StoredKey(task, rubric, data, stored["keys"]) for name, task in tasks.items()
    }
    return Practice(folder, tasks, rubric, template, keys, data)


def _instructors_own(assignment: Assignment) -> Practice:
    """Practice in the instructor's folder, which has no stored file but lies beside the solutions."""
    public = [replace(task, checks=[c for c in task.checks if not c.private]) for task in assignment.tasks]
    tasks = _with_placeholders(public, _private_checks(assignment.tasks))
    catalogue = Catalogue(replace(assignment, tasks=list(tasks.values())))
    keys: dict[str, Key] = {name: catalogue.public_key(task) for name, task in tasks.items()}
    return Practice(assignment.folder, tasks, assignment.rubric, assignment.template, keys, catalogue.data)


def _private_checks(tasks: Sequence[Task]) -> list[tuple[str, str]]:
    return [(task.function, check.id) for task in tasks for check in task.checks if check.private]


def _with_placeholders(public: Sequence[Task], private: Sequence[tuple[str, str]]) -> dict[str, Task]:
    """The tasks by their functions, with a check that stays undecided in the place of each private one."""
    tasks = {task.function: task for task in public}
    for function, id in private:
        task = tasks.get(function, Task(function, []))
        tasks[function] = replace(
            task, checks=[*task.checks, Check(id, "A private check", _stay_undecided, private=True)]
        )
    return tasks


def _stay_undecided(trial: Any) -> None:
    raise Undecided("This runs only in the grade.")
