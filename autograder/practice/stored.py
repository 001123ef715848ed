"""The practice problems and their expected values, stored when the handout is built.

The problems are stored too, since NumPy's random streams differ between versions.
"""

from __future__ import annotations

import gzip
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from autograder.errors import UsageError
from autograder.grading.assignment import RUBRIC, Assignment, load_tasks
from autograder.grading.authored import working_in
from autograder.grading.checks import Task
from autograder.grading.data import Data
from autograder.grading.packages import promised
from autograder.grading.rubric import Rubric, read_rubric
from autograder.grading.trial import Args, DrawnKey
from autograder.intake.files import is_script
from autograder.intake.notebook import read_notebook
from autograder.intake.template import Template
from autograder.runner import wire

FILE, TESTS, REQUIREMENTS = "practice.bin", "test_practice.py", "requirements.txt"
PUBLIC_SEED = 0


def build(assignment: Assignment) -> bytes:
    data = assignment.open_data()
    keys = {}
    for task in assignment.tasks:
        key = DrawnKey(task, assignment.reference[task.function], data, PUBLIC_SEED)
        with working_in(assignment.folder):
            keys[task.function] = {
                name: (key.problem(name), key.expected(name) if task.compared else None)
                for name in task.problems
            }
    stream = io.BytesIO()
    # The grader uses the modules as they were handed out, whatever a student does to their copies.
    files = assignment.template.files
    modules = {name: np.frombuffer(code, np.uint8) for name, code in files.items() if is_script(name)}
    wire.write(stream, (assignment.notebook.name, assignment.notebook.read_text("utf-8-sig"), modules, keys))
    return gzip.compress(stream.getvalue(), 1, mtime=0)


@dataclass(frozen=True)
class StoredKey:
    stored: dict[str, tuple[Args, Any]]

    def problem(self, name: str) -> Args:
        return self.stored[name][0]

    def expected(self, name: str) -> Any:
        return self.stored[name][1]


@dataclass(frozen=True)
class Practice:
    """An assignment as a student has it: without the reference, and with a notebook that changes."""

    folder: Path
    tasks: dict[str, Task]
    rubric: Rubric
    template: Template
    keys: dict[str, StoredKey]
    data: Data

    @property
    def packages(self) -> list[str]:
        return promised(self.rubric, self.template)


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
    # The instructor's own folder has no stored file, but lies beside the solutions.
    file = folder / FILE
    data = file.read_bytes() if file.is_file() else build(Assignment.load(folder.parent, folder.name))
    name, notebook, modules, keys = wire.read(io.BytesIO(gzip.decompress(data)), callback=wire.Callback)
    tasks = {task.function: task for task in load_tasks(folder)}
    template = Template(name, read_notebook(name, notebook.encode()), list(tasks))
    checks = [check.id for task in tasks.values() for check in task.checks]
    rubric = read_rubric([folder / RUBRIC], checks, list(template.questions))
    template.read_files(folder, rubric.handout)
    template.files |= {name: module.tobytes() for name, module in modules.items()}
    stored = {name: StoredKey(key) for name, key in keys.items()}
    return Practice(folder, tasks, rubric, template, stored, Data(folder))
