"""The record that `collect` leaves in a submission's folder, by which `export` finds its owner."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from autograder.course.layout import Course
from autograder.course.records import RECEIPT_FILE, read_receipt


@dataclass(frozen=True)
class Receipt:
    """It holds nothing that changes from one download of the same work to the next."""

    lms: str
    id: str
    anonymous: bool
    late: bool
    upload: int
    digest: str
    # These hold the student's name, and a change of name is no reason to collect again.
    files: list[str] = field(compare=False)

    def write(self, folder: Path) -> None:
        (folder / RECEIPT_FILE).write_text(json.dumps(asdict(self), indent=1) + "\n")


def read_receipts(
    course: Course, students: Iterable[str], ids: Mapping[str, str | None]
) -> dict[str, Receipt]:
    """The receipts that are ours. `ids` gives each student's `lms_user_id`.

    `nbgrader submit` copies any file, so a receipt that claims somebody else's id is passed over.
    """
    receipts = {}
    for student in students:
        record: dict[str, Any] = read_receipt(course.submitted(student))
        kinds = {name: type(value).__name__ for name, value in record.items()}
        if kinds == Receipt.__annotations__ | {"files": "list"}:
            receipt = Receipt(**record)
            if ids.get(student) == receipt.id or student.endswith(f"_{receipt.id}"):
                receipts[student] = receipt
    return receipts
