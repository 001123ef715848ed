"""Finds an author's errors by reading the assignment's files. Each message has its file, and line or cell."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from autograder.course.shipping.lint.cells import cell_errors
from autograder.course.shipping.lint.encodings import files_in_regional_formats, files_with_bom
from autograder.course.shipping.lint.leaks import leaks
from autograder.course.shipping.lint.needs import unmet_needs
from autograder.course.shipping.lint.unused import misnamed_files, unlisted_checks
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment

# Marks a line of a check that `autograder new` could not write.
FILL_IN = "FILL IN"


def fatal_errors(assignment: Assignment) -> Iterator[str]:
    """The errors with which nothing may be written for students: a leaked answer, or half a check."""
    for file in sorted((assignment.folder / "checks").glob("*.py")):
        for number, line in enumerate(file.read_bytes().splitlines(), 1):
            if f"# {FILL_IN},".encode() in line:
                why = line.partition(b"delete this comment")[2].decode(errors="replace")
                yield f"{file}, line {number}: fill in this call, and delete its `# {FILL_IN}` comment{why}"
    yield from leaks(assignment)


def release_errors(assignment: Assignment) -> Iterator[str]:
    """The errors that would trouble students. They stop a release, but not a course that is under way."""
    yield from cell_errors(assignment)
    yield from unmet_needs(assignment)
    yield from files_with_bom(assignment)


def remarks(assignment: Assignment) -> Iterator[str]:
    """What looks like an error, and may be meant. It stops nothing, and may explain why a solution fails."""
    for find in files_in_regional_formats, unlisted_checks, misnamed_files:
        yield from (f"Note: {each}" for each in find(assignment))


def refuse(errors: Iterable[str]) -> None:
    """Raise UsageError with all of these messages, if there are any."""
    if found := list(dict.fromkeys(errors)):
        raise UsageError("\n".join(found))
