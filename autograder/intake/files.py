"""Finds the files of a submission that could hold answers."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from autograder.errors import Unreadable

MAX_BYTES = 100 << 20
MAX_ENTRIES = 20_000
MAX_DEPTH = 20

_SKIPPED = {"__MACOSX", "__pycache__", "node_modules", "site-packages"}
# The scripts in these are a handout's or a course's, never the student's own answers.
_OURS = {"autograder", "checks", "solutions"}
_RECORDS = {"timestamp.txt", "collected.json"}


@dataclass(frozen=True)
class Upload:
    """A submission's bytes, so that it can be graded on a machine that lacks its files.

    `others` names the files that were passed over. `error` says why the rest could not be read.
    """

    path: str
    files: dict[str, bytes] = field(default_factory=dict)
    others: tuple[str, ...] = ()
    error: str = ""


def is_notebook(name: str) -> bool:
    """Browsers and mail programs append .json or .txt."""
    return name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def is_script(name: str) -> bool:
    return name.lower().endswith(".py")


def read_upload(path: Path) -> Upload:
    try:
        found, others = _walk(path) if path.is_dir() else ({path.name: path}, [])
        if sum(file.stat().st_size for file in found.values()) > MAX_BYTES:
            raise Unreadable(f"its notebooks and scripts are larger than the limit of {MAX_BYTES >> 20} MB")
        return Upload(
            str(path), {name: file.read_bytes() for name, file in found.items()}, tuple(others[:100])
        )
    except (Unreadable, OSError) as error:
        return Upload(str(path), error=str(error))


def _walk(root: Path) -> tuple[dict[str, Path], list[str]]:
    found, others, entries = {}, [], 0
    folders = [(str(root), "")]
    for folder, prefix in folders:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            entries += 1
            if entries > MAX_ENTRIES or prefix.count("/") > MAX_DEPTH:
                raise Unreadable(f"it has more than {MAX_ENTRIES} files, or folders nested {MAX_DEPTH} deep")
            name = prefix + entry.name
            if entry.name.startswith(".") or entry.name in _SKIPPED or name in _RECORDS:
                continue
            if is_script(name) and _OURS.intersection(prefix.split("/")):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append((entry.path, name + "/"))
            elif entry.is_file(follow_symlinks=False) and (is_notebook(name) or is_script(name)):
                found[name] = Path(entry.path)
            else:
                others.append(f"{name} (a link, which is not followed)" if entry.is_symlink() else name)
    return found, others
