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
    """An open zip of submissions, sorted by student.

    `students` holds each one's files, newest first. `unplaced` says why the other files have no owner.
    `disputed` names the uploads that have the same id under different names. `time` is when the zip was
    saved.
    """

    archive: zipfile.ZipFile
    system: System
    students: list[list[Labelled]]
    unplaced: list[str]
    disputed: list[str]
    time: float


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    """Open the zip within `DOWNLOAD_LIMITS`, and work out which LMS wrote it and whose each file is."""
    allowance = Allowance(**DOWNLOAD_LIMITS)
    with open_archive(path, allowance, names="utf-8") as archive:
        allowance.spend(size=sum(member.file_size for member in archive.infolist()))
        yield _sort_by_student(archive, saved=min(path.stat().st_mtime, time.time()))


def _sort_by_student(archive: zipfile.ZipFile, saved: float) -> Download:
    """Group the zip's files by owner, as read by the LMS that recognises most of their names."""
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
    """Pick each file's likeliest reading, by the files that have only one.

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
    """Write a student's uploads into `folder`, and return their digest and notes for the instructor.

    Raises Unreadable if any of them is damaged, or they pass `STUDENT_LIMITS`.
    """
    allowance = Allowance(**STUDENT_LIMITS)
    allowance.spend(len(uploads), sum(member.file_size for _, member in uploads))
    digests, notes, written = [], [], {}
    for (label, member), path in zip(uploads, _paths([label for label, _ in uploads]), strict=True):
        parts = split_path(path)
        if parts in written:
            notes.append(f"{member.filename} is set aside in {SUPERSEDED}/ for a later upload of that name")
            parts = (SUPERSEDED, *parts)
        written[parts] = _free_path(folder, parts)
        digests.append(f"{extract(archive, member, written[parts])} {label.path}")
    zips = [
        file for parts, file in written.items() if file.suffix.lower() == ".zip" and parts[0] != SUPERSEDED
    ]
    if len(zips) > MAX_OWN_ZIPS:
        raise Unreadable(f"it holds more than the limit of {MAX_OWN_ZIPS} zip files")
    notes += [f"{file.name}: {note}" for file in zips for note in _unzip(file, allowance)]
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


def _unzip(file: Path, allowance: Allowance) -> list[str]:
    """Unzip what grading reads of a student's own zip, and return notes. Large data stays in it."""
    folder = _free_path(file.parent, (file.stem.lstrip(".") + UNZIPPED,))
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
                extract(archive, member, _free_path(folder, parts))
    except Unreadable as error:
        # Half of it could be graded as if it were the whole.
        shutil.rmtree(folder, ignore_errors=True)
        return [f"not unzipped: {error}"]
    return notes[:5]


def _free_path(folder: Path, parts: tuple[str, ...]) -> Path:
    """A free path for a new file, in folders that exist. Names can clash by case, or file with folder."""
    *parents, name = map(_safe_name, parts)
    folder.mkdir(exist_ok=True)
    for parent in parents:
        folder = next(path for path in _numbered_paths(folder, parent) if not os.path.isfile(path))
        folder.mkdir(exist_ok=True)
    return next(path for path in _numbered_paths(folder, name) if not os.path.lexists(path))


def _numbered_paths(folder: Path, name: str) -> Iterator[Path]:
    yield folder / name
    for number in range(2, MAX_NAMESAKES + 1):
        yield folder / f"{number}-{name}"
    raise Unreadable(f"more than {MAX_NAMESAKES} files are named {name}")


def _safe_name(name: str) -> str:
    """A name that every file system takes, with its extension."""
    name = "".join(c if c.isprintable() else "_" for c in re.sub(r'[<>:"|?*]', "_", name))
    name = name.encode()[-200:].decode(errors="ignore").rstrip(". ") or "_"
    return f"uploaded-{name}" if name.casefold() in _RESERVED else name
