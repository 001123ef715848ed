"""Sorts an LMS's download by student, and unpacks one student's files into an empty folder."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Unreadable
from autograder.intake.archive import Allowance, extract, files, member_parts, open_archive, split_path
from autograder.intake.files import is_notebook, is_script
from autograder.lms import SYSTEMS
from autograder.lms.records import Label, System

DOWNLOAD_LIMITS = {"members": 200_000, "megabytes": 50_000}
STUDENT_LIMITS = {"members": 2_000, "megabytes": 1_000}
# A student's zip may hold a whole Python environment, which is listed but not unpacked.
OWN_ZIP_LIMITS = {"members": 100_000, "megabytes": 0}
MAX_OWN_ZIPS = 10
MAX_NAMESAKES = 50

# Intake passes over hidden folders.
SUPERSEDED = ".superseded"
# The grader's own records, which no upload may stand in for.
_RESERVED = {"collected.json", "timestamp.txt", "result.json"}

Labelled = tuple[Label, zipfile.ZipInfo]


@dataclass(frozen=True)
class Download:
    """`students` holds each one's files, newest first. `unplaced` says why the others have no owner."""

    archive: zipfile.ZipFile
    system: System
    students: list[list[Labelled]]
    unplaced: list[str]


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    allowance = Allowance(**DOWNLOAD_LIMITS)
    with open_archive(path, allowance, names="utf-8") as archive:
        allowance.spend(size=sum(member.file_size for member in archive.infolist()))
        yield _sort(archive)


def _sort(archive: zipfile.ZipFile) -> Download:
    members, unplaced = [], []
    for member in files(archive):
        try:
            members.append((member_parts(member), member))
        except Unreadable as error:
            unplaced.append(f"{member.filename}: {error}")
    readings = [(system, [system.read_label(parts) for parts, _ in members]) for system in SYSTEMS]
    system, labels = max(readings, key=lambda reading: sum(map(bool, reading[1])))
    if not any(labels):
        known = " or ".join(system.NAME for system in SYSTEMS)
        raise Unreadable("; ".join([f"no file in it is named as {known} names a submission", *unplaced[:3]]))

    by_id = defaultdict(list)
    for label, (_, member) in zip(labels, members, strict=True):
        if label:
            by_id[label.id].append((label, member))
        else:
            unplaced.append(f"{member.filename}: {system.NAME} does not name a submission so")
    students = []
    for id, uploads in by_id.items():
        # A name that ends in a number can pass for another student's id.
        if len({label.name for label, _ in uploads}) > 1:
            unplaced += [f"{member.filename}: two names have the id {id}" for _, member in uploads]
        else:
            students.append(sorted(uploads, key=lambda upload: upload[0].upload)[::-1])
    return Download(archive, system, students, unplaced)


def unpack(archive: zipfile.ZipFile, uploads: list[Labelled], folder: Path) -> tuple[str, list[str]]:
    """Returns a digest of the uploads, and notes. If one is damaged, the whole is `Unreadable`."""
    allowance = Allowance(**STUDENT_LIMITS)
    allowance.spend(len(uploads), sum(member.file_size for _, member in uploads))
    digests, notes, written = [], [], {}
    for label, member in uploads:
        parts = split_path(label.path)
        if parts in written:
            notes.append(f"{member.filename} is set aside in {SUPERSEDED}/ for a later upload of that name")
            parts = (SUPERSEDED, *parts)
        written[parts] = _vacancy(folder, parts)
        digests.append(f"{extract(archive, member, written[parts])} {label.path}")
    zips = [
        file for parts, file in written.items() if file.suffix.lower() == ".zip" and parts[0] != SUPERSEDED
    ]
    if len(zips) > MAX_OWN_ZIPS:
        raise Unreadable(f"it holds more than the limit of {MAX_OWN_ZIPS} zip files")
    notes += [f"{file.name}: {note}" for file in zips for note in _expand(file, allowance)]
    return hashlib.sha256("\n".join(sorted(digests)).encode()).hexdigest(), notes


def _expand(file: Path, allowance: Allowance) -> list[str]:
    """Takes the notebooks and scripts out of a student's own zip. Data and environments stay in it."""
    folder = _vacancy(file.parent, (file.stem.lstrip(".") + "-unzipped",))
    notes, wanted = [], []
    try:
        with open_archive(file, Allowance(**OWN_ZIP_LIMITS)) as archive:
            for member in files(archive):
                try:
                    parts = member_parts(member)
                except Unreadable as error:
                    notes.append(f"{member.filename} was left out: {error}")
                    continue
                hidden = any(part.startswith(".") or part == "site-packages" for part in parts)
                if not hidden and (is_notebook(parts[-1]) or is_script(parts[-1])):
                    wanted.append((parts, member))
            allowance.spend(len(wanted), sum(member.file_size for _, member in wanted))
            for parts, member in wanted:
                extract(archive, member, _vacancy(folder, parts))
    except Unreadable as error:
        # Half of it could be graded as if it were the whole.
        shutil.rmtree(folder, ignore_errors=True)
        return [f"not unzipped: {error}"]
    return notes[:5]


def _vacancy(folder: Path, parts: tuple[str, ...]) -> Path:
    """A free path for a new file, in folders that exist. Names can clash by case, or file with folder."""
    *parents, name = map(_tame, parts)
    folder.mkdir(exist_ok=True)
    for parent in parents:
        folder = next(path for path in _spellings(folder, parent) if not os.path.isfile(path))
        folder.mkdir(exist_ok=True)
    return next(path for path in _spellings(folder, name) if not os.path.lexists(path))


def _spellings(folder: Path, name: str) -> Iterator[Path]:
    yield folder / name
    for number in range(2, MAX_NAMESAKES + 1):
        yield folder / f"{number}-{name}"
    raise Unreadable(f"more than {MAX_NAMESAKES} files are named {name}")


def _tame(name: str) -> str:
    """A name that every file system takes, with its extension."""
    name = "".join(c if c.isprintable() else "_" for c in re.sub(r'[<>:"|?*]', "_", name))
    name = name.encode()[-200:].decode(errors="ignore").rstrip(". ") or "_"
    return f"uploaded-{name}" if name.casefold() in _RESERVED else name
