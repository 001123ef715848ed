"""Sorts an LMS's download by student, and unpacks one student's files into an empty folder."""

from __future__ import annotations

import hashlib
import math
import os
import re
import shutil
import statistics
import time
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Unreadable
from autograder.intake.archive import Allowance, extract, files, member_parts, open_archive, split_path
from autograder.intake.files import UNZIPPED, data_within_limits, is_notebook, is_passed_over, is_script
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
    """`students` holds each one's files, newest first. `unplaced` says why the others have no owner.

    `disputed` names the uploads that have the same id under different names. `time` is when it was saved.
    """

    archive: zipfile.ZipFile
    system: System
    students: list[list[Labelled]]
    unplaced: list[str]
    disputed: list[str]
    time: float


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    allowance = Allowance(**DOWNLOAD_LIMITS)
    with open_archive(path, allowance, names="utf-8") as archive:
        allowance.spend(size=sum(member.file_size for member in archive.infolist()))
        yield _sort(archive, saved=min(path.stat().st_mtime, time.time()))


def _sort(archive: zipfile.ZipFile, saved: float) -> Download:
    members, unplaced = [], []
    for member in files(archive):
        try:
            members.append((member_parts(member), member))
        except Unreadable as error:
            unplaced.append(f"{member.filename}: {error}")
    readings = {system: [system.read_labels(parts) for parts, _ in members] for system in SYSTEMS}
    system = max(SYSTEMS, key=lambda system: sum(map(bool, readings[system])))
    labels = _choose_labels(readings[system])
    if not any(labels):
        known = " or ".join(system.NAME for system in SYSTEMS)
        raise Unreadable("; ".join([f"no file in it is named as {known} names a submission", *unplaced[:3]]))

    by_id = defaultdict(list)
    for label, (_, member) in zip(labels, members, strict=True):
        if label:
            by_id[label.id].append((label, member))
        else:
            unplaced.append(f"{member.filename}: {system.NAME} does not name a submission so")
    students, disputed = [], []
    for id, uploads in by_id.items():
        # A name that ends in a number can pass for another student's id.
        if len({label.name for label, _ in uploads}) > 1:
            disputed += [f"{member.filename}: two names have the id {id}" for _, member in uploads]
        else:
            students.append(sorted(uploads, key=lambda upload: upload[0].upload)[::-1])
    return Download(archive, system, students, unplaced=unplaced, disputed=disputed, time=saved)


def _choose_labels(readings: list[list[Label]]) -> list[Label | None]:
    """Picks each file's likeliest reading, by the files that have only one.

    The reading with the owner of such a file wins. Otherwise the nearest upload number does, since one
    assignment's uploads are numbered at about the same time. `export` tries every reading again.
    """
    certain = [labels[0] for labels in readings if len(labels) == 1]
    owners = {(label.name, label.id) for label in certain}
    numbers = [label.upload for label in certain if label.upload]
    typical = statistics.median(numbers) if numbers else None

    def doubt(label: Label) -> tuple[bool, float]:
        distance = abs(math.log(label.upload / typical)) if label.upload and typical else 0
        return (label.name, label.id) not in owners, distance

    return [min(labels, key=doubt, default=None) for labels in readings]


def unpack(archive: zipfile.ZipFile, uploads: list[Labelled], folder: Path) -> tuple[str, list[str]]:
    """Returns a digest of the uploads, and notes. If one is damaged, the whole is `Unreadable`."""
    allowance = Allowance(**STUDENT_LIMITS)
    allowance.spend(len(uploads), sum(member.file_size for _, member in uploads))
    digests, notes, written = [], [], {}
    for (label, member), path in zip(uploads, _paths([label for label, _ in uploads]), strict=True):
        parts = split_path(path)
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


def _paths(labels: list[Label]) -> list[str]:
    """Where each of a student's files goes. Of those with one path, all but the newest are set aside.

    A suffix such as -1 is dropped unless it tells two files apart, as in part-1.py and part-2.py.
    But lab-1.ipynb, uploaded after lab.ipynb and handed in with it, is that notebook again.
    """
    counts = Counter(label.path for label in labels)
    oldest = {label.path: label for label in labels}
    paths = []
    for label in labels:
        again = is_notebook(label.path) and not oldest[label.path].full_path
        paths.append(label.path if counts[label.path] == 1 or again else label.full_path or label.path)
    return paths


def _expand(file: Path, allowance: Allowance) -> list[str]:
    """Takes out of a student's own zip what grading reads. Large data and environments stay in it."""
    folder = _vacancy(file.parent, (file.stem.lstrip(".") + UNZIPPED,))
    notes = []
    wanted: list[tuple[tuple[str, ...], zipfile.ZipInfo]] = []
    data: list[tuple[tuple[str, ...], zipfile.ZipInfo]] = []
    try:
        with open_archive(file, Allowance(**OWN_ZIP_LIMITS)) as archive:
            for member in files(archive):
                try:
                    parts = member_parts(member)
                except Unreadable as error:
                    notes.append(f"{member.filename} was left out: {error}")
                    continue
                if not is_passed_over(parts):
                    is_code = is_notebook(parts[-1]) or is_script(parts[-1])
                    (wanted if is_code else data).append((parts, member))
            wanted += [data[index] for index in data_within_limits([member.file_size for _, member in data])]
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
