"""Reads the files of a submission, from a file, a folder or a zip."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from autograder.errors import Unreadable
from autograder.intake import archive

MAX_BYTES = 100 << 20
MAX_ENTRIES = 20_000
MAX_DEPTH = 20
MAX_DATA_BYTES = 16 << 20
MAX_DATA_FILES = 500
MAX_ZIPS = 10
# `collect` unpacks NAME.zip into NAME-unzipped.
UNZIPPED = "-unzipped"

_SKIPPED = {"__MACOSX", "__pycache__", "node_modules", "site-packages"}
# But for notebooks, the files in these are a handout's or a course's, never the student's own.
_OURS = {"autograder", "checks", "solutions"}
_RECORDS = {"timestamp.txt", "collected.json", "submission_secret.txt"}


@dataclass(frozen=True)
class Upload:
    """A submission's bytes, so that it can be graded on a machine that lacks its files.

    `files` are its notebooks and scripts. `others` names the rest, of which `data` holds as many as
    the limits allow, the smallest first. `zips` are the zip files in its folder, each read like this one.
    `error` says why it could not be read.
    """

    path: str
    files: dict[str, bytes] = field(default_factory=dict)
    others: tuple[str, ...] = ()
    error: str = ""
    data: dict[str, bytes] = field(default_factory=dict)
    zips: tuple[Upload, ...] = ()


class _Entry(NamedTuple):
    """A file that has not been read yet. A link has no `read`."""

    name: str
    size: int
    read: Callable[[], bytes] | None


def is_notebook(name: str) -> bool:
    """Whether a file is a notebook. Browsers and mail programs append .json or .txt to its name."""
    return name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def is_script(name: str) -> bool:
    """Whether a file is a Python script or module."""
    return name.lower().endswith(".py")


def is_passed_over(parts: Sequence[str]) -> bool:
    """Whether the file with this path, in a submission, is never read."""
    *folders, name = parts
    if any(part.startswith(".") or part in _SKIPPED for part in parts) or name == "conftest.py":
        return True
    return "/".join(parts) in _RECORDS or (not is_notebook(name) and not _OURS.isdisjoint(folders))


def data_within_limits(sizes: Sequence[int]) -> list[int]:
    """The indices of the data files that are read, given their sizes: the smallest that fit."""
    chosen, total = [], 0
    for index in sorted(range(len(sizes)), key=sizes.__getitem__)[:MAX_DATA_FILES]:
        total += sizes[index]
        if total <= MAX_DATA_BYTES:
            chosen.append(index)
    return sorted(chosen)


def read_upload(path: Path, with_data: bool = True) -> Upload:
    """Read a file, a folder or a zip. Without `with_data`, only its notebooks and scripts are opened."""
    try:
        if path.is_dir():
            return _read_folder(path, with_data)
        if path.suffix.lower() == ".zip":
            return _read_zip(path, MAX_BYTES, with_data)
        size = path.stat().st_size
        _check_size(size, MAX_BYTES)
        return Upload(str(path), {path.name: path.read_bytes()})
    except (Unreadable, OSError) as error:
        return Upload(str(path), error=str(error))


def _read_folder(root: Path, with_data: bool) -> Upload:
    """Read a folder, and the zips in it that have not been unpacked."""
    entries = list(_walk(root))
    upload = _read(root, entries, MAX_BYTES, with_data)
    packed = [entry.name for entry in entries if entry.read and entry.name.lower().endswith(".zip")]
    packed = [name for name in packed if not (root / (name[:-4] + UNZIPPED)).is_dir()]
    zips: list[Upload] = []
    for name in packed[:MAX_ZIPS]:
        spent = sum(len(data) for each in [upload, *zips] for data in each.files.values())
        try:
            zips.append(replace(_read_zip(root / name, MAX_BYTES - spent, with_data), path=name))
        except (Unreadable, OSError) as error:
            zips.append(Upload(name, error=str(error)))
    return replace(upload, zips=tuple(zips))


def _read_zip(path: Path, room: int, with_data: bool) -> Upload:
    """Read a zip as a submission. A member with an unsafe name is listed, but not read."""
    entries = []
    with archive.open_archive(path, archive.Allowance(members=MAX_ENTRIES, megabytes=0)) as opened:
        for member in archive.files(opened):
            try:
                parts = archive.member_parts(member)
            except Unreadable:
                entries.append(_Entry(member.filename, 0, None))
                continue
            if not is_passed_over(parts):
                entries.append(
                    _Entry("/".join(parts), member.file_size, partial(archive.read, opened, member))
                )
        return _read(path, sorted(entries, key=lambda entry: entry.name), room, with_data)


def _read(path: Path, entries: Sequence[_Entry], room: int, with_data: bool) -> Upload:
    """Read these entries. Their notebooks and scripts may have `room` bytes in all."""
    code = {entry.name: entry for entry in entries if is_notebook(entry.name) or is_script(entry.name)}
    _check_size(sum(entry.size for entry in code.values()), room)
    files = {name: entry.read() for name, entry in code.items() if entry.read}
    others = [entry for entry in entries if entry.name not in files]
    data = {}
    chosen = data_within_limits([entry.size for entry in others]) if with_data else []
    for index in chosen:
        name, _, read = others[index]
        try:
            if read:
                data[name] = read()
        except (Unreadable, OSError):  # most data is never used, and code that does use it says so
            continue
    names = [
        entry.name if entry.read else f"{entry.name} (a link, which is not followed)" for entry in others
    ]
    return Upload(str(path), files, others=tuple(names), data=data)


def _check_size(size: int, room: int) -> None:
    if size > room:
        raise Unreadable(f"its notebooks and scripts are larger than the limit of {MAX_BYTES >> 20} MB")


def _walk(root: Path) -> Iterator[_Entry]:
    """The files below a folder, level by level. No link is followed."""
    count = 0
    folders: list[tuple[str, tuple[str, ...]]] = [(str(root), ())]
    for folder, above in folders:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            count += 1
            if count > MAX_ENTRIES or len(above) > MAX_DEPTH:
                raise Unreadable(f"it has more than {MAX_ENTRIES} files, or folders nested {MAX_DEPTH} deep")
            parts = (*above, entry.name)
            if entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith(".") and entry.name not in _SKIPPED:
                    folders.append((entry.path, parts))
            elif is_passed_over(parts):
                continue
            elif entry.is_file(follow_symlinks=False):
                yield _Entry("/".join(parts), entry.stat().st_size, Path(entry.path).read_bytes)
            else:
                yield _Entry("/".join(parts), 0, None)
