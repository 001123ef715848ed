"""What an author has written for the grade, and the grade never uses."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from autograder.course.shipping.lint.sources import file_sources, public_sources
from autograder.grading.assignment import Assignment
from autograder.grading.loading.helpers import with_helpers
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.loading.tasks import place_of

_ENDINGS = "_mistakes.toml", "_checks.py", ".md"
_OTHER_ENDINGS = ".py", "_torch.py", ".audit.md"
_LIKE_ANSWERS = re.compile(r"([_.-](answers?|solutions?|written))?\.(md|markdown|txt)(\.txt|\.md)?")


def unlisted_checks(assignment: Assignment) -> Iterator[str]:
    """A message for each `@check` that is in no task, and so never runs."""
    listed = {check.id: place_of(check) for task in assignment.tasks for check in task.checks}
    folder = assignment.folder / "checks"
    public = [source for source in public_sources(assignment) if source.file.is_relative_to(folder)]
    written = []
    for source in [*public, *file_sources([assignment.private_checks_file])]:
        for decorator in (each for node in source.nodes for each in getattr(node, "decorator_list", ())):
            match decorator:
                case ast.Call(
                    func=ast.Name("check") | ast.Attribute(attr="check"), args=[ast.Constant(str(id)), *_]
                ):
                    written.append((id, source.where(decorator.lineno)))
    counts = Counter(id for id, _ in written)
    for id, place in written:
        if id not in listed or (counts[id] > 1 and listed[id] != place):
            yield f"{place}: the check {id} is in no task of TASKS, so it never runs. List it, or delete it"


def misnamed_files(assignment: Assignment) -> Iterator[str]:
    """The files in solutions/ that belong to no assignment, and are named almost as one of this one's."""
    folder, name = assignment.reference_file.parent, assignment.notebook.stem
    others = {
        file.stem for rubric in assignment.root.glob(f"*/{RUBRIC}") for file in rubric.parent.glob("*.ipynb")
    }
    known = {stem + ending for stem in others for ending in (*_ENDINGS, *_OTHER_ENDINGS)}
    known |= {file.stem + ending for file in folder.glob("*.py") for ending in _ENDINGS}
    code = filter(Path.is_file, [assignment.solution, assignment.private_checks_file])
    known |= {file.name for file in with_helpers([assignment.reference_file, *code], assignment.folder)}
    for file in sorted(folder.iterdir()):
        if file.is_file() and file.name not in known and (ending := _meant_ending(file.name, name)):
            yield f"{file} is never read. Did you mean to call it {name}{ending}?"


def _meant_ending(file: str, name: str) -> str:
    """The ending that a file was meant to have, if its name is nearly one of the assignment's, or ""."""
    file, name = file.lower(), name.lower()
    if name in file:
        rest = file.replace(name, "", 1)
        if _LIKE_ANSWERS.fullmatch(rest):
            return ".md"
        if near := get_close_matches(rest, _ENDINGS[:2], 1, cutoff=0.62):
            return near[0]
    for ending in _ENDINGS:
        is_near = file.endswith(ending) and get_close_matches(file.removesuffix(ending), [name], cutoff=0.75)
        if is_near or file == ending.lstrip("_"):
            return ending
    return ""
