"""What students receive, by allow-list: a file that is not named here is not handed out."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable
from pathlib import Path

from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.locate import find_datasets
from autograder.course.notebooks import student_notebook
from autograder.errors import UsageError
from autograder.grading.assignment import RUBRIC, Assignment
from autograder.practice import stored

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATES = PACKAGE / "course" / "templates"

# The part of this package that practice needs, by folder. It imports no library but NumPy and pytest.
PRACTICE = {
    ".": "__init__ errors results",
    "authoring": "*",
    "cifar10": "*",
    "grading": "__init__ assignment checks judge rubric speed trial",
    "intake": "*",
    "outputs": "__init__ github html pytest text",
    "practice": "*",
    "runner": "__init__ calling child limits lines processes session values wire",
}


def handout_files(assignment: Assignment) -> dict[str, bytes]:
    """The whole handout. The data lies beside the assignment's folder, so that submissions stay small."""
    packages = "numpy matplotlib future pytest" + " torch" * (assignment.rubric.arrays == "torch")
    workflow = (TEMPLATES / "practice.yml").read_text("utf-8")
    workflow = workflow.replace("@ASSIGNMENT@", shlex.quote(assignment.name)).replace("@PACKAGES@", packages)
    return {
        **under(assignment.name, assignment_files(assignment)),
        **dataset_files(assignment),
        f".github/workflows/practice-{assignment.name}.yml": workflow.encode(),
    }


def assignment_files(assignment: Assignment) -> dict[str, bytes]:
    """All that goes in a student's assignment folder."""
    notebook = json.dumps(student_notebook(assignment), indent=1, ensure_ascii=False) + "\n"
    return {
        **authored_files(assignment),
        assignment.notebook.name: notebook.encode(),
        **package_files(PRACTICE),
        stored.FILE: stored.build(assignment),
        "test_practice.py": (TEMPLATES / "test_practice.py").read_bytes(),
    }


def course_files() -> dict[str, bytes]:
    """What a course needs in order to grade through GitHub Actions and pytest."""
    names = ".github/workflows/grade.yml", "pytest.ini", "test_submission.py"
    return {name: (TEMPLATES / Path(name).name).read_bytes() for name in names}


def authored_files(assignment: Assignment) -> dict[str, bytes]:
    """The instructor's public files in the assignment's folder, but for the notebook."""
    folder = assignment.folder
    files = [folder / RUBRIC, *(folder / "checks").rglob("*.py")]
    files += [folder / name for name in assignment.rubric.handout]
    for file in files:
        if not file.is_file():
            raise UsageError(f"{file} is named by `handout` in {RUBRIC}, but is not a file")
        if file.resolve().is_relative_to((assignment.root / "solutions").resolve()):
            raise UsageError(f"{file} is a link into solutions/, which is never handed out")
    return read_files(folder, files)


def dataset_files(assignment: Assignment) -> dict[str, bytes]:
    """The sample and its credit, and never a download of the whole set."""
    folder = find_datasets(assignment.folder)
    return under("datasets", read_files(folder, [folder / SAMPLE, *folder.glob("README.md")]))


def package_files(modules: dict[str, str]) -> dict[str, bytes]:
    patterns = (f"{folder}/{name}.py" for folder, names in modules.items() for name in names.split())
    return read_files(PACKAGE.parent, (file for pattern in patterns for file in PACKAGE.glob(pattern)))


def read_files(root: Path, files: Iterable[Path]) -> dict[str, bytes]:
    # Jupyter keeps old copies in hidden folders.
    names = sorted(file.relative_to(root).as_posix() for file in files)
    return {name: (root / name).read_bytes() for name in names if ".ipynb_checkpoints/" not in name}


def under(folder: str, files: dict[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": data for name, data in files.items()}
