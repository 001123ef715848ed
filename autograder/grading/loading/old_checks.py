"""Recognises a course's unedited copies of earlier built-in checks, and says what takes their place.

Those checks held answers. Loading reads today's in their place, and `autograder init` replaces them on disk.
"""

from __future__ import annotations

import codecs
import hashlib
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from autograder.grading.loading.helpers import with_helpers
from autograder.grading.loading.kit import builtin_assignments

# For a file of a course, the kit's file that takes its place, or None if it is to go.
Replacements = dict[Path, Path | None]


@cache
def old_digests(kit: Path) -> dict[str, dict[str, list[str]]]:
    """The digests of earlier checks, by assignment and file. A Gradescope zip has no kit, and so none."""
    file = kit / "solutions" / "earlier.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


def find_replacements(folder: Path, kit: Path) -> Replacements:
    """The replacements that update an assignment, ordered so that an interrupted upgrade can resume."""
    replacements: Replacements = {}
    for builtin, old in _old_checks(folder, kit):
        replacements |= _replacing(old, folder, builtin)
    return replacements


def edited_files(folder: Path, kit: Path) -> dict[Path, Path]:
    """The edited files of a folder with old built-in checks, each with the kit's version of it."""
    pairs: dict[Path, Path] = {}
    for builtin, old in _old_checks(folder, kit):
        pairs |= {folder / "checks" / file.name: file for file in sorted(builtin.glob("checks/*.py"))}
        pairs |= _solutions(folder, builtin)
        pairs = {file: ours for file, ours in pairs.items() if file not in old}
    return {file: ours for file, ours in pairs.items() if file.is_file() and _digest(file) != _digest(ours)}


def _old_checks(folder: Path, kit: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each built-in assignment of whose earlier checks the folder holds some, with those files."""
    for name, builtin in builtin_assignments(kit).items():
        if old := _old_files(folder, builtin, old_digests(kit).get(name, {})):
            yield builtin, old


def _old_files(folder: Path, builtin: Path, earlier: dict[str, list[str]]) -> list[Path]:
    """The folder's checks that have an earlier digest, and differ from today's."""
    old = []
    for name, digests in earlier.items():
        file, today = folder / "checks" / name, builtin / "checks" / name
        digest = _digest(file) if file.is_file() else None
        if digest in digests and not (today.is_file() and digest == _digest(today)):
            old.append(file)
    return old


def _replacing(old: list[Path], folder: Path, builtin: Path) -> Replacements:
    """The files to add, remove and replace for these old checks.

    The old files come last, since it is by them that an interrupted upgrade is recognised.
    """
    todays = {file: builtin / "checks" / file.name for file in old}
    replaced = {file: today for file, today in todays.items() if today.is_file()}
    # An old file that today's checks do without stays while another file imports it.
    imported = with_helpers((file for file in folder.glob("checks/*.py") if file not in old), folder)
    removed = [file for file in old if file not in replaced and file not in imported]
    if not replaced and not removed:
        return {}
    needed = {folder / file.relative_to(builtin): file for file in with_helpers(replaced.values(), builtin)}
    for solution, ours in _solutions(folder, builtin).items():
        # A PyTorch reference would disagree with a solution that the instructor has changed.
        endings = ["_mistakes.toml"]
        if _digest(solution) == _digest(ours):
            endings.append("_torch.py")
        needed |= {
            solution.with_name(solution.stem + end): ours.with_name(ours.stem + end) for end in endings
        }
    added = {file: ours for file, ours in needed.items() if ours.is_file() and not file.exists()}
    return {**added, **dict.fromkeys(removed), **replaced}


def _solutions(folder: Path, builtin: Path) -> dict[Path, Path]:
    """Pair the assignment's solution with the built-in one, if it has at least half of its functions."""
    (ours,) = (builtin.parent / "solutions" / f"{file.stem}.py" for file in builtin.glob("*.ipynb"))
    files = (folder.parent / "solutions" / f"{file.stem}.py" for file in folder.glob("*.ipynb"))
    functions = _functions(ours)
    return {
        file: ours
        for file in files
        if file.is_file() and 2 * len(_functions(file) & functions) >= len(functions)
    }


def _functions(file: Path) -> set[bytes]:
    return set(re.findall(rb"^def (\w+)", file.read_bytes(), re.M))


def _digest(file: Path) -> str:
    """A digest of a text, whatever its line endings and with or without a byte order mark."""
    lines = file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:24]
