"""The record that `collect` leaves in a submission's folder, by which `export` finds its owner."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from autograder.course.layout import Course
from autograder.course.store.records import RECEIPT_FILE, read_receipt
from autograder.errors import Unreadable
from autograder.intake.archive import split_path
from autograder.lms.records import Label, System


@dataclass(frozen=True)
class Receipt:
    """Which upload a submission came from. Receipts for the same work are equal, whatever the download."""

    lms: str
    id: str
    anonymous: bool
    late: bool
    upload: int
    digest: str
    # These hold the student's name, and a change of name is no reason to collect again.
    files: list[str] = field(compare=False)
    # When the first download with this work was saved, and whether the work replaced an earlier one.
    downloaded: float = field(default=0.0, compare=False)
    resubmitted: bool = field(default=False, compare=False)

    def labels(self, system: System) -> list[Label]:
        """Each owner that all the files can be read to have, as the label of their newest upload."""
        readings = []
        with suppress(Unreadable, UnicodeError):
            readings = [system.read_labels(split_path(file)) for file in self.files]
        by_owner = defaultdict(list)
        for labels in readings:
            for label in labels:
                by_owner[label.name, label.id].append(label)
        if not any(id == self.id for _, id in by_owner):
            return []
        whole = [labels for labels in by_owner.values() if len(labels) == len(self.files)]
        return [max(labels, key=lambda label: label.upload) for labels in whole]

    def write(self, folder: Path) -> None:
        """Save the receipt in a submission's folder."""
        (folder / RECEIPT_FILE).write_text(json.dumps(asdict(self), indent=1) + "\n")


def read_receipts(
    course: Course, students: Iterable[str], ids: Mapping[str, str | None]
) -> dict[str, Receipt]:
    """Read the students' receipts that are well formed. `ids` gives each student's `lms_user_id`.

    `nbgrader submit` copies any file, so a receipt that claims somebody else's id is passed over.
    """
    receipts = {}
    for student in students:
        # Version 0.1.0 did not write these two.
        record: dict[str, Any] = {"downloaded": 0.0, "resubmitted": False}
        record |= read_receipt(course.submitted(student))
        kinds = {name: type(value).__name__ for name, value in record.items()}
        expected = Receipt.__annotations__ | {"files": "list"}
        if kinds == expected and all(isinstance(file, str) for file in record["files"]):
            receipt = Receipt(**record)
            if ids.get(student) == receipt.id or student.endswith(f"_{receipt.id}"):
                receipts[student] = receipt
    return receipts
