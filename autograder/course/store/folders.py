"""Writes the autograded folders, so that each is in its place only while the gradebook agrees with it."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from nbgrader.utils import rmtree

from autograder.course.layout import RESULT_FILE, Course
from autograder.course.store.records import Record, read_record
from autograder.files import DRAFT_SUFFIX, make_folder, write_whole

T = TypeVar("T")


class AutogradedFolders:
    """Stages students' autograded folders out of sight, and swaps them in around the gradebook's commit."""

    def __init__(self, course: Course, mode: int = 0o444) -> None:
        self._course, self._mode = course, mode
        self._shared = course.directory.groupshared
        self._work = (
            course.root / course.directory.autograded_directory / f".{course.assignment}{DRAFT_SUFFIX}"
        )
        # What a killed run left in `old` stays until that student is graded: it says what was marked.
        self._new, self._old = self._work / "new", self._work / "old"
        self._forced = self._work / "owed"

    def force(self, student: str) -> None:
        """Remember a forced regrade, which the next run could not otherwise tell was interrupted."""
        if self._course.autograded(student).exists():
            make_folder(self._forced / student, self._shared)

    def is_forced(self, student: str) -> bool:
        """Whether a forced regrade of this student has yet to be done."""
        return (self._forced / student).exists()

    def marked_record(self, student: str) -> Record | None:
        """The record of the work that markers last saw, even if a killed run has moved it aside."""
        current = read_record(self._course.autograded(student) / RESULT_FILE)
        return current or read_record(self._old / student / RESULT_FILE)

    def marked_submission(self, student: str) -> str:
        """The digest of the submission that markers last saw."""
        record = self.marked_record(student)
        return record.submission if record else ""

    def stage(self, student: str, record: Record, files: Mapping[str, bytes | Path]) -> None:
        """Write a student's next folder, with the record and these other files."""
        _remove(self._new / student)
        make_folder(self._new / student, self._shared)
        for name, data in {**files, RESULT_FILE: record.to_bytes()}.items():
            file = self._new / student / name
            make_folder(file.parent, self._shared)
            shutil.copyfile(data, file) if isinstance(data, Path) else file.write_bytes(data)
            file.chmod(self._mode)

    def publish(self, students: Sequence[str], commit: Callable[[], T]) -> T:
        """Move the old folders aside, call `commit`, and move the staged ones in.

        If `commit` raises, the old folders are put back. A kill leaves these students to be graded again.
        """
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
            _remove(self._forced / student)
        return outcome

    def refuse(self, student: str, record: Record) -> None:
        """Store why a submission has no score. Its older folder and marks stay."""
        file = self._course.ungraded(student)
        make_folder(file.parent, self._shared)
        write_whole(file, record.to_bytes(), self._mode)
        _remove(self._forced / student)

    def close(self) -> None:
        """Remove what was staged and never published."""
        _remove(self._new)
        for folder in self._old, self._forced, self._work:
            with suppress(OSError):
                folder.rmdir()


def _remove(folder: Path) -> None:
    if folder.exists():
        rmtree(str(folder))
