"""Checks the files that a command is asked to write, so that none replaces an input or a submission."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from pathlib import Path

from autograder.errors import UsageError
from autograder.intake.files import is_notebook, is_script

# What a course holds, under nbgrader's usual names, that no output belongs in.
_COURSE_FILES = "gradebook.db", "nbgrader_config.json"
_COURSE_PATHS = "submitted", "autograded", "ungraded", "source", "solutions", "datasets", *_COURSE_FILES
# `zipfile` dates a member so when it is given no time, as in a handout.
_UNDATED = (1980, 1, 1, 0, 0, 0)
_RESULTS = b'{"format": ', b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites'


def check_target(file: Path, inputs: Iterable[Path] = (), suffix: str = "", tables: bool = False) -> None:
    """Refuse an output file unless its folder exists, and writing it destroys nothing."""
    if file.is_dir() or not file.parent.is_dir() or not file.name.lower().endswith(suffix):
        raise UsageError(f"{file} must name a {suffix + ' ' if suffix else ''}file in a folder that exists")
    check_harmless(file, inputs, tables)


def check_harmless(file: Path, inputs: Iterable[Path] = (), tables: bool = False) -> None:
    """Refuse an output file that is one of `inputs`, somebody's work, or a part of a course.

    Only a command that writes `tables` may replace a CSV file, which is likely to be a roster.
    """
    cause = _objection(file.resolve(), inputs)
    if not tables and file.suffix.lower() == ".csv" and file.exists():
        cause = cause or "is a table"
    if cause:
        raise UsageError(f"{file} was not written, since it {cause}: name another file for the output")


def _objection(file: Path, inputs: Iterable[Path]) -> str | None:
    """Why the file must not be written, worded to follow "it", or None."""
    if file.is_dir():
        return "is a folder"
    if is_notebook(file.name) or is_script(file.name):
        return "has the name of a notebook or a script"
    for course in (folder for folder in file.parents if (folder / "nbgrader_config.py").is_file()):
        part = course / file.relative_to(course).parts[0]
        if part.name in _COURSE_PATHS or (part / "rubric.toml").is_file():
            return f"belongs to the course's {part.name}"
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        head = stream.read(4096)
    for path in filter(Path.exists, inputs):
        # CI grades its working directory, and writes the results there each time.
        if file.samefile(path) or (file.is_relative_to(path.resolve()) and not head.startswith(_RESULTS)):
            return "is one of this command's inputs"
    if head.startswith(b"SQLite format 3"):
        return "is a database"
    if (b'"cell_type"' in head and not head.startswith(_RESULTS)) or _is_zip_of_work(file):
        return "holds somebody's work"
    return None


def _is_zip_of_work(file: Path) -> bool:
    """Whether it is an LMS's download or a student's zip, and not an earlier handout or feedback zip."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        return False
    return not all(m.date_time == _UNDATED or m.filename.endswith("_feedback.html") for m in members)
