"""The autograded folders. A folder is in its place only while the gradebook agrees with it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from nbgrader.utils import parse_utc, rmtree

from autograder.course.files import make_folder, write_whole
from autograder.course.layout import RECEIPT_FILE, RESULT_FILE, Course
from autograder.course.standings import read_receipt
from autograder.errors import Unreadable
from autograder.grading.assignment import Assignment
from autograder.outputs.notebook import Autograded
from autograder.results import FORMAT, Result, to_json

TIMESTAMP_FILE = "timestamp.txt"
# By the secret, nbgrader's exchange returns feedback to whoever submitted.
RECORD_FILES = TIMESTAMP_FILE, "submission_secret.txt", RECEIPT_FILE
MAX_RECORD_BYTES = 1 << 20

T = TypeVar("T")


@dataclass(frozen=True)
class Arrival:
    """When and how a submission came: the files that record it, and the time that they give."""

    records: dict[str, bytes]
    timestamp: datetime | None


def read_arrival(course: Course, student: str, due: datetime | None) -> Arrival:
    records = read_records(course.submitted(student))
    if text := records.get(TIMESTAMP_FILE, b"").decode("utf-8-sig", "replace").strip():
        try:
            return Arrival(records, parse_utc(text))
        except (ValueError, OverflowError):
            raise Unreadable(
                f"{TIMESTAMP_FILE} holds {text[:40]!r}, which is no time: mend or delete it"
            ) from None
    # Canvas says that work is late, but not by how much.
    late = due and RECEIPT_FILE in records and read_receipt(course, student).get("late")
    return Arrival(records, due + timedelta(seconds=1) if due and late else None)


def read_records(folder: Path) -> dict[str, bytes]:
    records = {}
    for file in map(folder.joinpath, RECORD_FILES):
        if file.is_symlink() or file.exists():
            if file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_RECORD_BYTES:
                raise Unreadable(f"{file.name} is not a small, plain file")
            records[file.name] = file.read_bytes()
    return records


class Store:
    """Folders are written out of sight, and swapped in around the gradebook's commit."""

    def __init__(self, course: Course, assignment: Assignment, mode: int) -> None:
        self._course, self._assignment, self._mode = course, assignment, mode
        self._shared = course.directory.groupshared
        self._work = course.root / course.directory.autograded_directory / f".{assignment.name}.partial"
        # What a killed run left in `old` stays until that student is graded: it says what was marked.
        self._new, self._old = self._work / "new", self._work / "old"
        self._owed = self._work / "owed"

    def is_current(self, student: str, arrival: Arrival) -> bool:
        folder = self._course.autograded(student)
        return (
            _stored(folder).items() >= self._stamp(arrival).items()
            and (folder / self._assignment.notebook.name).is_file()
            and read_records(folder) == arrival.records
            and not self._course.ungraded(student).exists()
            and not (self._owed / student).exists()
        )

    def owe(self, student: str) -> None:
        """Remember a forced regrade, which the next run could not otherwise tell was interrupted."""
        if self._course.autograded(student).exists():
            make_folder(self._owed / student, self._shared)

    def earlier_work(self, student: str) -> dict[str, str] | None:
        return (_stored(self._course.autograded(student)) or _stored(self._old / student)).get("work")

    def stage(self, student: str, arrival: Arrival, result: Result, autograded: Autograded) -> None:
        record = {"format": FORMAT, **self._stamp(arrival), "work": autograded.work}
        files = {
            **arrival.records,
            self._assignment.notebook.name: autograded.notebook,
            RESULT_FILE: json.dumps(record | {"submissions": [result.to_dict()]}).encode(),
        }
        _remove(self._new / student)
        make_folder(self._new / student, self._shared)
        for name, data in files.items():
            file = self._new / student / name
            file.write_bytes(data)
            file.chmod(self._mode)

    def publish(self, students: Sequence[str], commit: Callable[[], T]) -> T:
        """A kill in here leaves these students without a folder, so the next run grades them again."""
        folders = {student: self._course.autograded(student) for student in students}
        # Whatever needs room on the disk comes first.
        for folder in self._old, *(folder.parent for folder in folders.values()):
            make_folder(folder, self._shared)
        moved = []
        try:
            for student, folder in folders.items():
                if folder.exists():
                    _remove(self._old / student)
                    folder.rename(self._old / student)
                    moved.append(student)
            outcome = commit()
        except Exception:
            for student in moved:
                (self._old / student).rename(folders[student])
            raise
        for student, folder in folders.items():
            (self._new / student).rename(folder)
        for student in students:
            self._course.ungraded(student).unlink(missing_ok=True)
            _remove(self._old / student)
            _remove(self._owed / student)
        return outcome

    def refuse(self, student: str, result: Result) -> None:
        file = self._course.ungraded(student)
        make_folder(file.parent, self._shared)
        write_whole(file, "".join(to_json([result])).encode(), self._mode)
        _remove(self._owed / student)

    def close(self) -> None:
        _remove(self._new)
        for folder in self._old, self._owed, self._work:
            with suppress(OSError):
                folder.rmdir()

    def _stamp(self, arrival: Arrival) -> dict[str, Any]:
        timestamp = arrival.timestamp and arrival.timestamp.isoformat()
        return {"fingerprint": self._assignment.fingerprint, "timestamp": timestamp}


def _stored(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RESULT_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def _remove(folder: Path) -> None:
    if folder.exists():
        rmtree(str(folder))
