"""Loads an assignment by path: its notebook, checks, rubric and reference."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from autograder.errors import Unreadable, UsageError
from autograder.grading.checks import Task, method_owners
from autograder.grading.loading.authored import load_file
from autograder.grading.loading.data import Data
from autograder.grading.loading.helpers import with_helpers
from autograder.grading.loading.kit import KIT, RUBRIC, builtin_assignments
from autograder.grading.loading.old_checks import Replacements, find_replacements
from autograder.grading.loading.tasks import load_tasks, require_known_costs
from autograder.grading.rubric import Rubric, read_rubric
from autograder.intake.notebook import read_notebook
from autograder.intake.template import Template
from autograder.results import total
from autograder.runner.child.methods import with_methods


def find_course(course: Path | None, name: str) -> Path:
    """The course to grade with: the given one, or else the built-in kit.

    In CI the working directory is a student's, so its checks are never loaded unasked.
    """
    if course is not None:
        return course
    here = Path.cwd().resolve()
    if here != KIT and (here / name / RUBRIC).is_file() and (here / "nbgrader_config.py").is_file():
        raise UsageError(
            "this folder looks like a course. Pass `--course .` to grade with its checks and rubric, "
            f"or `--course {KIT}` for the built-in ones"
        )
    return KIT


@dataclass(frozen=True)
class Assignment:
    """An assignment's tasks, rubric and notebook, and the paths of its files in the course at `root`."""

    root: Path
    name: str
    notebook: Path
    tasks: Sequence[Task]
    rubric: Rubric
    template: Template
    dataset_folders: tuple[Path, ...]
    replacements: Replacements  # of old built-in checks, until `autograder init` has made them

    @classmethod
    def load(
        cls,
        root: Path,
        name: str,
        rubric_file: Path | None = None,
        notebook: str = "",
        tasks: Sequence[Task] = (),
    ) -> Assignment:
        """Read the assignment `name` of the course at `root`. Raises UsageError if it is faulty.

        `rubric_file` overrides keys of its rubric. `notebook` is needed only where the folder holds several.
        Given `tasks`, no checks are loaded.
        """
        root = root.resolve()
        if root == KIT and not (root / name / RUBRIC).is_file() and name in builtin_assignments():
            root = builtin_assignments()[name].parent
        folder = root / name
        if not (folder / RUBRIC).is_file():
            raise UsageError(f"there is no assignment {name!r} in {root}: {name}/{RUBRIC} is missing")
        notebooks = [folder / notebook] if notebook else sorted(folder.glob("*.ipynb"))
        if len(notebooks) != 1:
            raise UsageError(f"{folder} must hold one notebook, and holds {len(notebooks)}")
        replacements = find_replacements(folder, KIT)
        tasks = tasks or load_tasks(
            folder, root / "solutions" / f"{notebooks[0].stem}_checks.py", replacements
        )
        try:
            cells = read_notebook(notebooks[0].name, notebooks[0].read_bytes())
        except Unreadable as error:
            raise UsageError(str(error)) from None
        template = Template(notebooks[0].name, cells, [task.function for task in tasks], method_owners(tasks))
        files = [folder / RUBRIC, *([rubric_file] if rubric_file else [])]
        rubric = read_rubric(files, tasks, list(template.questions))
        template.read_files(folder, rubric.handout)
        assignment = cls(
            root=root,
            name=name,
            notebook=notebooks[0],
            tasks=tasks,
            rubric=rubric,
            template=template,
            dataset_folders=(root / "datasets", KIT / "datasets"),
            replacements=replacements,
        )
        authored = [
            *(folder / "checks").rglob("*.py"),
            assignment.private_checks_file,
            assignment.mistakes_file,
        ]
        require_known_costs(rubric, files, tasks, authored)
        return assignment

    @property
    def folder(self) -> Path:
        """The folder of the notebook, the checks and the rubric."""
        return self.root / self.name

    def open_data(self) -> Data:
        """The assignment's files and datasets, with nothing loaded or recorded yet."""
        return Data(self.folder, self.dataset_folders)

    def read_files(self, files: Iterable[Path]) -> dict[str, bytes]:
        """The contents of files by their paths in the course, with today's checks in place of old ones."""
        sources = {
            file.relative_to(self.root).as_posix(): self.replacements.get(file, file) for file in files
        }
        return {name: source.read_bytes() for name, source in sorted(sources.items()) if source}

    @property
    def max_score(self) -> float:
        """The points of all checks, without those of written answers."""
        return total(self.rubric.points.values())

    def points_of(self, function: str) -> float:
        """The points of one function's checks."""
        checks = (check for task in self.tasks if task.function == function for check in task.checks)
        return total(self.rubric.points[check.id] for check in checks)

    @property
    def reference_file(self) -> Path:
        """The NumPy reference, which gives the expected values for every array library."""
        return self.root / "solutions" / f"{self.notebook.stem}.py"

    @property
    def private_checks_file(self) -> Path:
        """The checks that run only in the grade, if there is such a file."""
        return self.reference_file.with_stem(f"{self.notebook.stem}_checks")

    @property
    def mistakes_file(self) -> Path:
        """The known mistakes, if there is such a file."""
        file = self.reference_file.with_name(f"{self.notebook.stem}_mistakes.toml")
        return self.replacements.get(file) or file

    @property
    def solution(self) -> Path:
        """The reference as a student would write it: what is timed, and what solves the notebook."""
        special = self.reference_file.with_stem(f"{self.notebook.stem}_{self.rubric.arrays}")
        return special if special.is_file() else self.reference_file

    @property
    def private_helpers(self) -> dict[str, bytes]:
        """The modules in solutions/ that the solution imports, by their paths in that folder."""
        solutions, own = self.reference_file.parent, [self.reference_file, self.solution]
        return {
            file.relative_to(solutions).as_posix(): file.read_bytes()
            for file in with_helpers(own, self.folder)
            if file.is_relative_to(solutions) and file not in own
        }

    @cached_property
    def reference(self) -> dict[str, Callable[..., Any]]:
        """The solution's names. Call them inside `working_in(self.folder)`, since they may read files."""
        if not self.reference_file.is_file():
            raise UsageError(
                f"{self.reference_file} is missing: it has the name of {self.notebook.name}, and holds "
                f"the right {', '.join(task.function for task in self.tasks)}"
            )
        names = with_methods(load_file(self.reference_file, self.folder), self.template.owners)
        stand_ins = [name for task in self.tasks for check in task.checks for name in check.stand_ins]
        wanted = dict.fromkeys([*self.template.functions, *stand_ins])
        if missing := [name for name in wanted if names.get(name) is None]:
            raise UsageError(f"{self.reference_file} does not define {', '.join(missing)}")
        return names
