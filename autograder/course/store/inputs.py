"""What a grade is made from, as digests: the assignment's files and the submission's.

They are taken from the files alone, so that a new version of the engine changes none of them.
"""

from __future__ import annotations

import hashlib
import json
import time
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from pathlib import Path

from autograder.errors import Unreadable
from autograder.files import visible_files
from autograder.grading.loading.helpers import with_helpers
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.loading.old_checks import Replacements
from autograder.grading.loading.packing import solution_owners
from autograder.intake.notebook import read_notebook

# A submission past either of these is never read further, so no grade depends on the rest.
MAX_FILE_BYTES = 100 << 20
MAX_FILES = 100_000

# A file's times move in ticks, so one that was written this recently could change again unseen.
_SETTLED_NS = 3_000_000_000


def assignment_digests(root: Path, name: str, replacements: Replacements | None = None) -> dict[str, str]:
    """A digest of each part of an assignment, as it is or as `replacements` will make it.

    Comments in the rubric and a notebook's outputs are no part.
    """
    folder, sources = root / name, replacements or {}

    def below(folder: Path) -> list[Path]:
        files = {*visible_files(folder), *(file for file in sources if file.is_relative_to(folder))}
        kept = (file for file in files if sources.get(file, file))
        return sorted(kept, key=lambda file: (len(file.parts), file.parts))

    def files_digest(files: Iterable[Path]) -> str:
        return digest(
            [(file.relative_to(root).as_posix(), file_digest(sources.get(file) or file)) for file in files]
        )

    notebooks = sorted(folder.glob("*.ipynb"))
    checks = below(folder / "checks")
    others = [file for file in below(folder) if file not in {folder / RUBRIC, *notebooks, *checks}]
    datasets = [file for file in below(root / "datasets") if _is_graded_data(file.relative_to(root))]
    solutions = _solution_files(folder, below(root / "solutions"), {file.stem for file in notebooks})
    return {
        "rubric": _rubric_digest(folder / RUBRIC),
        "notebook": digest([_notebook_digest(file) for file in notebooks]),
        "checks": files_digest(checks),
        "solutions": files_digest(solutions),
        "data": files_digest(others + datasets),
    }


def submission_digest(folder: Path, hidden: bool = False) -> str:
    """A digest of a submission's files. As in grading, links are not followed. `hidden` ones may count."""
    entries: list[tuple[str, str | int]] = []
    for file in islice(visible_files(folder, follow_links=False, hidden=hidden), MAX_FILES):
        size = file.lstat().st_size
        plain = not file.is_symlink() and file.is_file() and size <= MAX_FILE_BYTES
        entries.append((file.relative_to(folder).as_posix(), file_digest(file) if plain else size))
    return digest(entries)


def digest(value: object) -> str:
    """A short digest of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def file_digest(file: Path) -> str:
    """The SHA-256 of a file. It is kept while the file stays as it is, since the formgrader asks often."""
    status = file.stat()
    if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return _hash.__wrapped__(str(file))
    # Texts take far less memory than a Path and four numbers.
    return _hash(str(file), f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


@lru_cache(1 << 16)
def _hash(file: str, version: str = "") -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _rubric_digest(file: Path) -> str:
    try:
        return digest(tomllib.loads(file.read_text("utf-8-sig")))
    except (OSError, ValueError, RecursionError):
        return ""  # loading the assignment says what is wrong


def _notebook_digest(file: Path) -> str:
    try:
        cells = read_notebook(file.name, file.read_bytes())
    except Unreadable:
        return ""  # as above
    return digest([file.name, *((cell.kind, cell.source, cell.nbgrader.get("grade_id")) for cell in cells)])


def _solution_files(folder: Path, files: list[Path], own: set[str]) -> list[Path]:
    """These files, but for model answers and another assignment's that this one never imports."""
    owners = solution_owners(folder.parent, files)
    named = [file for file, stems in owners.items() if own.intersection(stems)]
    used = with_helpers((file for file in named if file.suffix == ".py" and file.exists()), folder)
    return [file for file, stems in owners.items() if not stems or file in named or file in used]


def _is_graded_data(path: Path) -> bool:
    """Whether a file of datasets/ can bear on a grade. A download of all of CIFAR-10 is for the lesson."""
    return path.name != "README.md" and not path.parts[1].startswith("cifar-10-")
