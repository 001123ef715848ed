"""Puts a download's submissions in submitted/, each whole or not at all."""

from __future__ import annotations

import errno
import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.course.layout import Course
from autograder.course.store.records import RECEIPT_FILE
from autograder.errors import Unreadable
from autograder.lms.download import SUPERSEDED, Download, Labelled, unpack
from autograder.lms.enrolment import enrol
from autograder.lms.receipts import Receipt


@dataclass
class CollectReport:
    """What became of each student, as lines to show the instructor."""

    new: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def collect(course: Course, download: Download, force: bool = False) -> CollectReport:
    done = CollectReport(refused=list(download.disputed))
    excluded = course.directory.student_id_exclude.split(",")
    for (student, earlier), uploads in zip(enrol(course, download).items(), download.students, strict=True):
        target = course.submitted(student)
        try:
            with _staging(course, student) as staged:
                receipt, notes = _stage(download, uploads, staged, resubmitted=earlier is not None)
                # Version 0.1.0 set part-1.py aside for part-2.py.
                missing = _set_aside(target) - _set_aside(staged)
                if earlier and _is_same_work(receipt, earlier) and not (force and missing):
                    done.unchanged.append(student)
                    if missing:
                        done.notes.append(
                            f"{student}: an earlier version set part of their work aside in {SUPERSEDED}/, "
                            "where it is not graded; --force collects it whole"
                        )
                    if _owners(download, receipt).isdisjoint(_owners(download, earlier)):
                        _rename(replace(earlier, files=receipt.files), staged, target)
                        done.renamed.append(student)
                elif earlier and 0 < receipt.upload < earlier.upload and not force:
                    done.older.append(student)
                    continue
                else:
                    if kept := _swap(staged, target):
                        done.replaced.append(f"{student}: the earlier one is in {os.path.relpath(kept)}")
                    else:
                        done.new.append(student)
                    done.notes += [f"{student}: {note}" for note in notes]
        except (Unreadable, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
                raise
            done.refused.append(f"{student}: {error}")
            continue
        if receipt.late:
            done.late.append(student)
        if student in excluded:
            done.notes.append(f"{student}: will not be graded while student_id_exclude names them")
    return done


def _is_same_work(receipt: Receipt, earlier: Receipt) -> bool:
    # Names such as team_1_503_9005_lab.py may have been read the other way, which gives another digest.
    return receipt == earlier or (receipt.id != earlier.id and receipt.files == earlier.files)


def _owners(download: Download, receipt: Receipt) -> set[tuple[str, str]]:
    return {(label.name, label.id) for label in receipt.labels(download.system)}


def _set_aside(folder: Path) -> set[Path]:
    return {file.relative_to(folder) for file in (folder / SUPERSEDED).rglob("*")}


def _rename(receipt: Receipt, staged: Path, target: Path) -> None:
    """Replaces only the receipt, so that `export` compares the roster with the owner's present name."""
    receipt.write(staged)
    (staged / RECEIPT_FILE).replace(target / RECEIPT_FILE)


@contextmanager
def _staging(course: Course, student: str) -> Iterator[Path]:
    """A hidden place beside the submission: nobody grades it, and a rename finishes the job."""
    target = course.submitted(student)
    if any(path.is_symlink() for path in (target, *target.parents) if path.name in (student, target.name)):
        raise Unreadable("their folder in submitted/ is a link, which is not followed")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".collecting-", dir=target.parent) as scratch:
        yield Path(scratch, "new")


def _stage(
    download: Download, uploads: list[Labelled], folder: Path, resubmitted: bool
) -> tuple[Receipt, list[str]]:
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
    return receipt, notes


def _swap(staged: Path, target: Path) -> Path | None:
    """Moves a folder into place, and returns where its forerunner is kept."""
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
