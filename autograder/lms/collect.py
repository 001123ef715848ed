"""Puts a download's submissions in submitted/, each whole or not at all."""

from __future__ import annotations

import errno
import itertools
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.api import Student

from autograder.course.layout import Course
from autograder.errors import Unreadable
from autograder.lms.download import Download, Labelled, unpack
from autograder.lms.receipts import Receipt, read_receipts
from autograder.lms.records import Label


@dataclass
class Collection:
    """What became of each student, as lines to show the instructor."""

    new: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def collect(course: Course, download: Download, force: bool = False) -> Collection:
    done = Collection()
    for (student, earlier), uploads in zip(_enrol(course, download).items(), download.students, strict=True):
        try:
            with _staging(course, student) as staged:
                receipt, notes = _stage(download, uploads, staged)
                if receipt == earlier:
                    done.unchanged.append(student)
                elif earlier and 0 < receipt.upload < earlier.upload and not force:
                    done.older.append(student)
                    continue
                else:
                    if kept := _swap(staged, course.submitted(student)):
                        done.replaced.append(f"{student}: the earlier one is in {os.path.relpath(kept)}")
                    else:
                        done.new.append(student)
                    done.notes += [f"{student}: {note}" for note in notes]
        except (Unreadable, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
                raise
            done.refused.append(f"{student}: {error}")
        else:
            done.late += [student] if receipt.late else []
    return done


@contextmanager
def _staging(course: Course, student: str) -> Iterator[Path]:
    """A hidden place beside the submission: nobody grades it, and a rename finishes the job."""
    target = course.submitted(student)
    if any(path.is_symlink() for path in (target, *target.parents) if path.name in (student, target.name)):
        raise Unreadable("their folder in submitted/ is a link, which is not followed")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".collecting-", dir=target.parent) as scratch:
        yield Path(scratch, "new")


def _stage(download: Download, uploads: list[Labelled], folder: Path) -> tuple[Receipt, list[str]]:
    digest, notes = unpack(download.archive, uploads, folder)
    label, names = uploads[0][0], sorted(member.filename for _, member in uploads)
    receipt = Receipt(
        download.system.NAME, label.id, label.anonymous, label.late, label.upload, digest, names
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


def _enrol(course: Course, download: Download) -> dict[str, Receipt | None]:
    """Each sender's id in nbgrader, with their last receipt.

    The id outlasts a change of name, and the end of anonymous marking, so their marks do too.
    """
    students: dict[str, Receipt | None] = {}
    with course.gradebook() as gradebook:
        people = {person.id: person for person in gradebook.students}
        ids = {student: person.lms_user_id for student, person in people.items()}
        receipts = read_receipts(course, course.students(), ids)
        receipts = {student: r for student, r in receipts.items() if r.lms == download.system.NAME}
        by_id = {id: student for student, id in ids.items() if download.system.LASTING_IDS}
        by_id |= {receipt.id: student for student, receipt in receipts.items()}
        by_upload = {r.upload: student for student, r in receipts.items() if r.anonymous and r.upload}
        for (label, _), *_ in download.students:
            choices = by_upload.get(label.upload), by_id.get(label.id), _new_id(label)
            student = next(choice for choice in choices if choice and choice not in students)
            students[student] = receipts.get(student)
            if student not in people:
                gradebook.db.add(people.setdefault(student, Student(id=student)))
            if not label.anonymous:
                _describe(people[student], label)
        gradebook.db.commit()
    return students


def _new_id(label: Label) -> str:
    """Letters and digits only: an id is used in paths, glob patterns, addresses and unquoted CSV."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", label.name).lower())
    return f"{'_'.join(words)[:40] or 'student'}_{label.id}"


def _describe(person: Student, label: Label) -> None:
    """Fills what the instructor has left blank. nbgrader's CSV export quotes nothing, so names are plain."""
    person.lms_user_id = person.lms_user_id or label.id
    if not (person.first_name or person.last_name):
        kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "'’.-·" else " " for c in label.name)
        first, _, last = " ".join(filter(None, (word.lstrip("-") for word in kept.split()))).rpartition(" ")
        person.first_name, person.last_name = first[:128] or None, last[:128] or None
