"""Works out the command that gives files the modes which confinement needs, for root without Landlock.

Students' code then runs as a user that owns nothing, so the permissions of "others" apply to it.
"""

from __future__ import annotations

import shlex
import stat
from collections.abc import Iterable
from pathlib import Path

from autograder.runner.sandbox.files import PACKAGE, library_files, package_copies, python_folders

MAX_NAMED = 10


def chmod_command(private: Iterable[str], can_import: bool, whole_disk: bool) -> str:
    """Return one shell command that opens Python to others and closes every secret, or "" if all is well.

    With `whole_disk`, students' code sees every path, and not only Python's and the system's libraries.
    """
    python = {Path(folder).resolve() for folder in python_folders()}
    above_python = {parent for folder in python for parent in folder.parents}
    unreadable, impassable = set(), set()
    if not can_import:
        unreadable = {folder for folder in python if not _others_may(stat.S_IROTH, folder)}
        # A package that was installed under a strict umask came with others like it.
        closed = [file for file in map(Path, library_files()) if not _others_may(stat.S_IROTH, file)]
        unreadable |= {file.resolve().parents[1] for file in closed}
        if whole_disk:
            impassable = {folder for folder in above_python if not _others_may(stat.S_IXOTH, folder)}
    secrets = _secrets(private)
    exposed = {path for path in secrets if not unreadable.isdisjoint(path.parents)}
    if whole_disk:
        exposed |= {path for path in secrets if _reachable(path, opened=impassable)}
    exposed = _enclosing(exposed, keep_open=python | above_python)
    steps = {
        "chmod -R o+rX": unreadable,
        "mkdir -p": {path for path in exposed if not path.exists()},
        "chmod o-rwx": exposed,
        "chmod o+x": impassable,
    }
    return " && ".join(
        f"{command} {shlex.join(map(str, sorted(paths)))}" for command, paths in steps.items() if paths
    )


def _secrets(private: Iterable[str]) -> set[Path]:
    secrets = {Path(path).resolve() for path in [*private, *package_copies()]}
    if (PACKAGE.parent / "solutions").is_dir():  # a checkout, whose tests and history hold answers too
        secrets |= {path for name in ("tests", ".git") if (path := PACKAGE.parent / name).exists()}
    return secrets


def _reachable(path: Path, opened: set[Path]) -> bool:
    """Whether others can reach it once those folders are opened. What is yet to be made counts as open."""
    parts = [part for part in (path, *path.parents) if part.exists() and part not in opened]
    return all(_others_may(stat.S_IXOTH if part.is_dir() else stat.S_IROTH, part) for part in parts)


def _enclosing(secrets: set[Path], keep_open: set[Path]) -> set[Path]:
    """Choose what to close: the folder around each secret if possible, so that later files are closed too."""

    def lift(path: Path) -> Path:
        folder = path.parent
        shared = len(folder.parts) < 3 or (folder.exists() and folder.stat().st_mode & stat.S_ISVTX)
        return path if shared or folder in keep_open else folder

    paths = set(map(lift, secrets))
    while len(paths) > MAX_NAMED and len(higher := set(map(lift, paths))) < len(paths):
        paths = higher
    return {path for path in paths if paths.isdisjoint(path.parents)}


def _others_may(permission: int, path: Path) -> bool:
    return bool(path.stat().st_mode & permission)
