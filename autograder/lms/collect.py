"""Puts a download's submissions in submitted/, each whole or not at all."""

from __future__ import annotations

import errno
import itertools
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from autograder.course.layout import Course, all_assignments
from autograder.course.store.records import RECEIPT_FILE
from autograder.errors import Unreadable, UsageError
from autograder.lms.download import SUPERSEDED, Download, Labelled, unpack
from autograder.lms.enrolment import enrol
from autograder.lms.receipts import Receipt
from autograder.lms.records import System

THREADS = 2  # inflating, hashing and writing all let another thread run


@dataclass
class CollectReport:
    """What became of each student's upload, as lines to show the instructor."""

    new: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def extend(self, other: CollectReport) -> None:
        """Add another report's lines after these."""
        for name, lines in vars(other).items():
            getattr(self, name).extend(lines)


@dataclass(frozen=True)
class _Staged:
    """A student's unpacked files, in a folder from which one rename puts them in place."""

    student: str
    folder: Path
    receipt: Receipt
    notes: list[str]


def collect(course: Course, download: Download, force: bool = False) -> CollectReport:
    """Unpack each student's files into submitted/.

    `force` also takes an upload that is older than the collected one, or is named for another assignment.
    """
    if not force and (other := _other_assignment(course, download)):
        raise UsageError(
            f"most of these uploads are named as {other}'s notebook, so nothing was collected. "
            f"Give --assignment {other}, or --force if they are work for {course.assignment}"
        )

    def collect_one(enrolled: tuple[str, Receipt | None], uploads: list[Labelled]) -> CollectReport:
        student, earlier = enrolled
        try:
            with _stage(course, download, student, uploads, resubmitted=earlier is not None) as staged:
                return _place(course, download.system, staged, earlier, force=force)
        except (Unreadable, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
                raise
            return CollectReport(refused=[f"{student}: {error}"])

    report = CollectReport(refused=list(download.disputed))
    with ThreadPoolExecutor(THREADS) as threads:
        for each in threads.map(collect_one, enrol(course, download).items(), download.students):
            report.extend(each)
    return report


def _other_assignment(course: Course, download: Download) -> str | None:
    """The assignment whose notebook most students have uploaded in place of this one's, if there is one."""

    def notebooks(assignment: str) -> set[str]:
        source = replace(course, assignment=assignment).folder(course.directory.source_directory)
        return {file.name.casefold() for file in source.glob("*.ipynb")}

    own = notebooks(course.assignment)
    others = {assignment: notebooks(assignment) for assignment in all_assignments(course.directory)}
    votes: Counter[str] = Counter()
    for uploads in download.students:
        names = {PurePosixPath(label.path).name.casefold() for label, _ in uploads}
        if names.isdisjoint(own):
            votes.update(assignment for assignment, theirs in others.items() if names & theirs)
    return next((other for other, count in votes.items() if 2 * count > len(download.students)), None)


@contextmanager
def _stage(
    course: Course, download: Download, student: str, uploads: list[Labelled], resubmitted: bool
) -> Iterator[_Staged]:
    """Unpack a student's files into a temporary folder, hidden beside their submission."""
    target = course.submitted(student)
    if any(path.is_symlink() for path in (target, *target.parents) if path.name in (student, target.name)):
        raise Unreadable("their folder in submitted/ is a link, which is not followed")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".collecting-", dir=target.parent) as scratch:
        folder = Path(scratch, "new")
        digest, notes = unpack(download.archive, uploads, folder)
        label = uploads[0][0]
        receipt = Receipt(
            lms=download.system.NAME,
            id=label.id,
            anonymous=label.anonymous,
            late=label.late,
            upload=label.upload,
            digest=digest,
            files=sorted(member.filename for _, member in uploads),
            downloaded=download.time,
            resubmitted=resubmitted,
        )
        receipt.write(folder)
        yield _Staged(student, folder, receipt, notes)


def _place(
    course: Course, system: System, staged: _Staged, earlier: Receipt | None, force: bool
) -> CollectReport:
    """Move a staged submission into submitted/, unless the same work or a later upload is there."""
    report = CollectReport()
    student, receipt, target = staged.student, staged.receipt, course.submitted(staged.student)
    # Version 0.1.0 set part-1.py aside for part-2.py.
    missing = _superseded_files(target) - _superseded_files(staged.folder)
    if earlier and _is_same_work(receipt, earlier) and not (force and missing):
        report.unchanged.append(student)
        if missing:
            report.notes.append(
                f"{student}: an earlier version set part of their work aside in {SUPERSEDED}/, "
                "where it is not graded; --force collects it whole"
            )
        if _owners(system, receipt).isdisjoint(_owners(system, earlier)):
            # Only the receipt is replaced, so that `export` looks for the owner's present name.
            replace(earlier, files=receipt.files).write(staged.folder)
            (staged.folder / RECEIPT_FILE).replace(target / RECEIPT_FILE)
            report.renamed.append(student)
    elif earlier and 0 < receipt.upload < earlier.upload and not force:
        return CollectReport(older=[student])
    else:
        if kept := _swap(staged.folder, target):
            report.replaced.append(f"{student}: the earlier one is in {os.path.relpath(kept)}")
        else:
            report.new.append(student)
        report.notes += [f"{student}: {note}" for note in staged.notes]
    if receipt.late:
        report.late.append(student)
    if student in course.directory.student_id_exclude.split(","):
        report.notes.append(f"{student}: will not be graded while student_id_exclude names them")
    return report


def _is_same_work(receipt: Receipt, earlier: Receipt) -> bool:
    # Names such as team_1_503_9005_lab.py may have been read the other way, which gives another digest.
    return receipt == earlier or (receipt.id != earlier.id and receipt.files == earlier.files)


def _owners(system: System, receipt: Receipt) -> set[tuple[str, str]]:
    return {(label.name, label.id) for label in receipt.labels(system)}


def _superseded_files(folder: Path) -> set[Path]:
    return {file.relative_to(folder) for file in (folder / SUPERSEDED).rglob("*")}


def _swap(staged: Path, target: Path) -> Path | None:
    """Move a folder into place. Return where the folder that it replaces is kept, if there was one."""
    if not target.exists():
        staged.rename(target)
        return None
    places = (target.parent / ".replaced" / f"{target.name}-{number}" for number in itertools.count(1))
    kept = next(place for place in places if not place.exists())
    kept.parent.mkdir(exist_ok=True)
    try:
        target.rename(kept)
        staged.rename(target)
    finally:
        if not target.exists():
            kept.rename(target)
    return kept
