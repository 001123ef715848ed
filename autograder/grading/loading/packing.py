"""Gathers the files that an assignment needs elsewhere: on a student's machine, or on another grader's.

Each function gives the files' contents by their paths in a course.
"""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Iterable
from pathlib import Path

from autograder.errors import UsageError
from autograder.files import visible_files
from autograder.grading.assignment import Assignment
from autograder.grading.loading.helpers import read_imports, with_helpers
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.loading.old_checks import Replacements
from autograder.grading.review.usage import find_usage
from autograder.intake.files import is_script

CREDIT = "README.md"  # beside the datasets


def grading_files(assignment: Assignment, *, unnamed: bool = False) -> dict[str, bytes]:
    """All that a grade is made with: the assignment's folder, its private files and its datasets.

    With `unnamed`, also the files in solutions/ that are named for no assignment.
    """
    root, folder = assignment.root, assignment.folder
    owners = solution_owners(root, visible_files(root / "solutions"))
    own = [*visible_files(folder), *(folder / name for name in assignment.template.files)]
    own += [file for file, stems in owners.items() if stems[:1] == [assignment.notebook.stem]]
    own += with_helpers((file for file in own if file.suffix == ".py"), folder)
    if unnamed:
        own += [file for file, stems in owners.items() if not stems]
    files = assignment.read_files([*own, *assignment.replacements])
    names = find_usage(assignment, private=True).datasets_read
    names |= _imported_datasets([code for name, code in files.items() if is_script(name)], folder)
    return files | _dataset_files(assignment, names)


def student_datasets(assignment: Assignment) -> dict[str, bytes]:
    """The datasets that students get. Raises UsageError if practice would lack a file that it reads."""
    usage, template = find_usage(assignment, private=False), assignment.template
    handed_out = {RUBRIC, *template.files}
    if lacking := sorted(usage.files_read - handed_out):
        raise UsageError(
            f"the public checks read {', '.join(lacking)}, which students would not get. List that under "
            f"`handout` in {assignment.folder / RUBRIC}, or move the check to "
            f"solutions/{assignment.notebook.stem}_checks.py, where it is private"
        )
    return _dataset_files(assignment, usage.datasets_read | _lesson_datasets(assignment))


def missing_datasets(assignment: Assignment) -> Replacements:
    """The datasets that the assignment takes from the kit, and their credit, where its course has no copy."""
    names = find_usage(assignment, private=True).datasets_read | _lesson_datasets(assignment)
    course, kit = assignment.dataset_folders
    files = [file for file in _dataset_paths(assignment, names).values() if file.is_relative_to(kit)]
    if files:
        files.append(kit / CREDIT)
    copies = {course / file.relative_to(kit): file for file in files}
    return {copy: file for copy, file in copies.items() if not copy.exists()}


def solution_owners(root: Path, files: Iterable[Path]) -> dict[Path, list[str]]:
    """The notebooks that each file of solutions/ is named for, best first. Model answers are left out."""
    stems = {file.stem for rubric in root.glob(f"*/{RUBRIC}") for file in rubric.parent.glob("*.ipynb")}
    owners = {}
    for file in files:
        name = Path(file.relative_to(root).parts[1]).stem
        if file.suffix != ".md":
            matching = (stem for stem in stems if name == stem or name.startswith(f"{stem}_"))
            owners[file] = sorted(matching, key=len, reverse=True)
    return owners


def _lesson_datasets(assignment: Assignment) -> set[str]:
    """The datasets that the notebook, the handout's modules or the checks load through this package."""
    template = assignment.template
    sources: list[str | bytes] = [each.source for cell in template.statements.values() for each in cell]
    sources += [code for name, code in template.files.items() if is_script(name)]
    sources += map(Path.read_bytes, (assignment.folder / "checks").rglob("*.py"))
    return _imported_datasets(sources, assignment.folder)


def _imported_datasets(sources: Iterable[str | bytes], folder: Path) -> set[str]:
    """The datasets of the subpackages of ours that this code imports. Each lists its own as DATASETS."""
    imports = [each for source in sources for each in read_imports(source, folder)]
    packages = {".".join(each.name.split(".")[:2]) for each in imports if each.package == "autograder"}
    modules = map(importlib.import_module, filter(importlib.util.find_spec, packages))
    return {name for module in modules for name in getattr(module, "DATASETS", ())}


def _dataset_paths(assignment: Assignment, names: set[str]) -> dict[str, Path]:
    """The files of these datasets and of those that the rubric lists, by their paths in datasets/."""
    data, files = assignment.open_data(), {}
    for name in sorted({*names, *assignment.rubric.datasets}):
        path = data.dataset(name)
        for file in visible_files(path) if path.is_dir() else [path]:
            if file.resolve().is_relative_to((assignment.root / "solutions").resolve()):
                raise UsageError(f"{file} is a link into solutions/, which is never handed out")
            files[Path(name, file.relative_to(path)).as_posix()] = file
    return files


def _dataset_files(assignment: Assignment, names: set[str]) -> dict[str, bytes]:
    """The contents of these datasets' files, with the credit of each folder that holds one of them."""
    paths = _dataset_paths(assignment, names)
    files = {f"datasets/{name}": path.read_bytes() for name, path in paths.items()}
    credit = b""
    for folder in assignment.dataset_folders:
        if (folder / CREDIT).is_file() and any((folder / name).exists() for name in paths):
            text = (folder / CREDIT).read_bytes()
            if not set(text.splitlines()) <= set(credit.splitlines()):
                credit += b"\n" + text if credit else text
    if credit:
        files[f"datasets/{CREDIT}"] = credit
    return files
