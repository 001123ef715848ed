"""Writes what an assignment lacks, and leaves all that it has."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.course.shipping.lint.needs import data_files, named_files
from autograder.course.shipping.lint.sources import Snippet, file_sources
from autograder.errors import Unreadable, UsageError
from autograder.files import write_whole
from autograder.grading.assignment import Assignment
from autograder.grading.loading.authored import is_installed
from autograder.grading.loading.helpers import read_imports, with_helpers
from autograder.grading.loading.kit import KIT, RUBRIC
from autograder.grading.loading.tasks import load_tasks
from autograder.grading.rubric import flatten, read_rubric
from autograder.intake.template import Template
from autograder.runner.child.imports import PROVIDED
from autograder.scaffold.checks import new_checks, with_checks
from autograder.scaffold.draft import DraftCheck
from autograder.scaffold.guess import draft_check
from autograder.scaffold.notebook import given_names, new_notebook, with_missing_cells
from autograder.scaffold.outline import Outline, read_outline
from autograder.scaffold.rubric import new_rubric, points_lines, with_points

_RESERVED = "solutions", "datasets", "source", "release", "submitted", "autograded", "feedback", "ungraded"


@dataclass
class Scaffolding:
    """What `start_assignment` did. `files` says it for each file; `steps` are left to the author."""

    is_new: bool
    outline: Outline
    drafts: list[DraftCheck]
    files: dict[Path, str] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)


def start_assignment(root: Path, name: str) -> Scaffolding:
    """Write or extend the notebook, checks and rubric of `name`, in the course at `root`."""
    assignment = _bare_assignment(root, name)
    folder, notebook = assignment.folder, assignment.notebook
    checks, rubric = folder / "checks" / "__init__.py", folder / RUBRIC
    outline = read_outline(assignment.reference_file, folder, assignment.reference)
    if not outline.graded:
        raise UsageError(
            f"{assignment.reference_file} has nothing to grade: no function or class with a method whose "
            "name is without a leading underscore"
        )
    if odd := [each for each in outline.graded if not each.isascii()]:
        raise UsageError(
            f"{assignment.reference_file}: nbgrader takes only ASCII in a name, so rename {odd[0]}"
        )
    assignment = replace(assignment, rubric=replace(assignment.rubric, arrays=_arrays(outline)))

    tasks = load_tasks(folder, assignment.private_checks_file) if checks.is_file() else []
    checked = [task.function for task in tasks]
    try:
        given = given_names(notebook, outline.graded) if notebook.is_file() else set()
    except Unreadable as error:
        raise UsageError(str(error)) from None
    lacking = [each for each in outline.graded if each not in checked and each not in given]
    drafts = _draft_checks(lacking, assignment, outline)
    result = Scaffolding(not rubric.is_file(), outline, drafts)

    def write(file: Path, content: str | bytes, added: Sequence[str] = ()) -> None:
        result.files[file] = f"added {', '.join(added)}" if file.exists() else "written"
        write_whole(file, content.encode() if isinstance(content, str) else content)

    if not notebook.is_file():
        write(notebook, new_notebook(name, outline))
    else:
        content, added = with_missing_cells(notebook, outline, [*checked, *lacking])
        if added:
            write(notebook, content, added)
    if not checks.is_file():
        write(checks, new_checks(drafts, outline))
    elif drafts:
        write(checks, with_checks(checks.read_text("utf-8-sig"), drafts, outline), lacking)

    ids = [*(check.id for task in tasks for check in task.checks), *(each.id for each in drafts)]
    if not rubric.is_file():
        write(rubric, _rubric(ids, assignment, outline))
    elif unpaid := _without_points(ids, rubric):
        if text := with_points(rubric.read_text("utf-8-sig"), unpaid):
            write(rubric, text, unpaid)
        else:
            result.steps.append(f"{rubric}: add under [points]\n{points_lines(unpaid).rstrip()}")
    return result


def _bare_assignment(root: Path, name: str) -> Assignment:
    """The assignment as far as its solution says, without tasks or cells."""
    if not re.fullmatch(r"\w[\w.-]*", name) or name.endswith(".py"):
        raise UsageError(f"give the assignment's name, as in `autograder new {Path(name).stem or 'NAME'}`")
    if name in _RESERVED:
        raise UsageError(f"a course keeps other things in {name}/, so give the assignment another name")
    folder = root / name
    if (root / "source" / name).exists() and not (folder / RUBRIC).is_file():
        raise UsageError(f"source/{name} is another assignment of this course, so give this one another name")
    notebooks = sorted(folder.glob("*.ipynb"))
    if len(notebooks) > 1 or (notebooks and notebooks[0].stem != name and not (folder / RUBRIC).is_file()):
        raise UsageError(f"{folder} must hold no notebook but {name}.ipynb, and holds {notebooks[-1].name}")
    notebook = notebooks[0] if notebooks else folder / f"{name}.ipynb"
    assignment = Assignment(
        root=root,
        name=name,
        notebook=notebook,
        tasks=[],
        rubric=read_rubric([], [], []),
        template=Template(notebook.name, [], []),
        dataset_folders=(root / "datasets", KIT / "datasets"),
        replacements={},
    )
    if not assignment.reference_file.is_file():
        raise UsageError(
            f"{assignment.reference_file} is missing. Write the solution there, with a docstring on each "
            "function and class, and run this again"
        )
    for other in root.glob(f"*/{notebook.name}"):
        if other != notebook and other.with_name(RUBRIC).is_file():
            raise UsageError(f"{assignment.reference_file} is already the solution of {other.parent.name}")
    folder.mkdir(exist_ok=True)
    return assignment


def _arrays(outline: Outline) -> str:
    """The graded code's array library. A solution may use PyTorch inside, and still take NumPy's arrays."""
    imports_torch = any(re.match(r"(import|from) torch\b", statement) for _, statement in outline.imports)
    takes_numpy = any("ndarray" in part.source for part in outline.parts)
    return "torch" if imports_torch and not takes_numpy else "numpy"


def _solution_sources(assignment: Assignment) -> list[Snippet]:
    return file_sources(with_helpers([assignment.reference_file], assignment.folder))


def _draft_checks(names: Sequence[str], assignment: Assignment, outline: Outline) -> list[DraftCheck]:
    """A first check for each name. One may need only a check that is written above it."""
    # Students get what a check reads, so it is only what the solution names, or the one file that there is.
    files = data_files(assignment.folder)
    text = "\n".join(
        source.file.read_text("utf-8-sig", "replace") for source in _solution_sources(assignment)
    )
    files = [file for file in files if Path(file).name in text or len(files) == 1]
    drafts = [draft_check(name, assignment, outline, files) for name in names]
    return [
        each if each.needs in names[:number] else replace(each, needs="")
        for number, each in enumerate(drafts)
    ]


def _rubric(ids: Sequence[str], assignment: Assignment, outline: Outline) -> str:
    """A new rubric, with the packages and files that the solution and the checks use."""
    folder = assignment.folder
    sources = file_sources(
        with_helpers([assignment.reference_file, folder / "checks" / "__init__.py"], folder)
    )
    imports = [each for source in sources for each in read_imports(source.code, folder)]
    libraries = {each.package for each in imports if not each.files and is_installed(each.package)}
    modules = [each.file.relative_to(folder) for each in sources if each.file.is_relative_to(folder)]
    files = data_files(folder)
    in_stubs = [file for file in files if any(Path(file).name in part.source for part in outline.parts)]
    return new_rubric(
        ids,
        arrays=assignment.rubric.arrays,
        packages=sorted({"numpy", *libraries} - PROVIDED),
        handout=sorted(
            {
                *(module.as_posix() for module in modules if module.parts[0] != "checks"),
                *(file for _, file in named_files(sources, files)),
                *in_stubs,
            }
        ),
        answers=f"solutions/{assignment.notebook.stem}.md",
    )


def _without_points(ids: Sequence[str], rubric: Path) -> list[str]:
    """Those of these checks that a rubric gives no points."""
    try:
        points = tomllib.loads(rubric.read_text("utf-8-sig")).get("points", {})
    except ValueError as error:
        raise UsageError(f"{rubric}: cannot be read as TOML in UTF-8: {error}") from None
    given = dict(flatten(points)) if isinstance(points, dict) else {}
    return [id for id in ids if id not in given]
