"""What students receive, by allow-list: a file that is not named here is not handed out."""

from __future__ import annotations

import ast
import json
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from autograder.course.shipping.notebooks import student_notebook
from autograder.errors import UsageError
from autograder.files import visible_files
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.loading.packages import requirements
from autograder.grading.loading.packing import student_datasets
from autograder.practice import stored

PACKAGE = Path(__file__).resolve().parents[2]
TEMPLATES = Path(__file__).with_name("templates")

# Where an assignment's checks and lesson enter this package, and what is started by name.
AUTHORING = "authoring/*.py", "cifar10/*.py", "lesson/*.py", "runner/child/main.py", "runner/search/*.py"
_PRACTICE = *AUTHORING, "practice/*.py", "outputs/pytest.py"


def handout_files(assignment: Assignment) -> dict[str, bytes]:
    """The whole handout. The data lies beside the assignment's folder, so that submissions stay small."""
    packages = shlex.join(_requirements(assignment))
    workflow = (TEMPLATES / "practice.yml").read_text("utf-8")
    workflow = workflow.replace("@ASSIGNMENT@", shlex.quote(assignment.name)).replace("@PACKAGES@", packages)
    return {
        **{f"{assignment.name}/{name}": data for name, data in assignment_files(assignment).items()},
        **student_datasets(assignment),
        f".github/workflows/practice-{assignment.name}.yml": workflow.encode(),
    }


def assignment_files(assignment: Assignment) -> dict[str, bytes]:
    """All that goes in a student's assignment folder."""
    notebook = json.dumps(student_notebook(assignment), indent=1, ensure_ascii=False) + "\n"
    return {
        stored.REQUIREMENTS: "".join(f"{name}\n" for name in _requirements(assignment)).encode(),
        **authored_files(assignment),
        assignment.notebook.name: notebook.encode(),
        **package_files(*_PRACTICE),
        stored.FILE: stored.build(assignment),
        stored.TESTS: (TEMPLATES / stored.TESTS).read_bytes(),
    }


def _requirements(assignment: Assignment) -> list[str]:
    """What pip has to install for the practice checks, beside Jupyter."""
    return sorted({*requirements(assignment.rubric, assignment.template), "pytest"})


def course_files() -> dict[str, bytes]:
    """What a course needs in order to grade through GitHub Actions and pytest."""
    names = ".github/workflows/grade.yml", "pytest.ini", "test_submission.py"
    return {name: (TEMPLATES / Path(name).name).read_bytes() for name in names}


def authored_files(assignment: Assignment) -> dict[str, bytes]:
    """The instructor's public files in the assignment's folder, but for the notebook."""
    folder = assignment.folder
    files = [folder / RUBRIC, *(file for file in visible_files(folder / "checks") if file.suffix == ".py")]
    files += [folder / name for name in assignment.rubric.handout]
    for file in files:
        if not file.is_file():
            raise UsageError(f"{file} is named by `handout` in {RUBRIC}, but is not a file")
        if file.resolve().is_relative_to((assignment.root / "solutions").resolve()):
            raise UsageError(f"{file} is a link into solutions/, which is never handed out")
    files += [file for file in assignment.replacements if file.is_relative_to(folder)]
    return {name.partition("/")[2]: data for name, data in assignment.read_files(files).items()}


def package_files(*patterns: str) -> dict[str, bytes]:
    """This package's modules that match the patterns, and those that they import."""
    files = [file for pattern in patterns for file in PACKAGE.glob(pattern)]
    for file in files:  # the list grows as it is read
        files += {*_imported(file)} - {*files}
    return read_files(PACKAGE.parent, files)


def _imported(file: Path) -> Iterator[Path]:
    """The files of this package that a module imports, which it does by `from autograder... import`."""
    paths = [*file.relative_to(PACKAGE.parent).parents[:-1]]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.split(".")[0] == PACKAGE.name:
            module = Path(*node.module.split("."))
            paths += [module, *(module / alias.name for alias in node.names if alias.name.islower())]
    for path in paths:
        options = PACKAGE.parent / f"{path}.py", PACKAGE.parent / path / "__init__.py"
        yield from filter(Path.is_file, options)


def read_files(root: Path, files: Iterable[Path]) -> dict[str, bytes]:
    """The files' contents, by their paths below `root`."""
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in sorted(files)}
