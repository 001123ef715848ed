"""What an LMS's module must offer, and the records in which it answers."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from autograder.lms.table import CsvLine, CsvTable


@dataclass(frozen=True)
class Label:
    """What a file's name in the download says about it.

    `path` is the file's name without a suffix that the LMS may have added. If that differs from the
    name as uploaded, `full_path` has the latter. A later upload has a higher `upload` number. Among equal
    numbers, the last in the zip counts as the latest.
    """

    id: str
    name: str
    path: str
    late: bool = False
    upload: int = 0
    anonymous: bool = False
    full_path: str = ""


@dataclass(frozen=True)
class UploadStatus:
    """What a roster says of the work that the LMS holds."""

    submitted: bool
    seconds_late: float = 0


@dataclass(frozen=True)
class Row:
    """A student's line in a roster.

    `logins` may be their id or address in nbgrader's gradebook. `aliases` are other names that the
    download may give them. `groups` and `statuses` each hold one cell, none if the roster has no such
    column, or all the cells that could be it if the roster's language is unknown.
    """

    line: CsvLine
    id: str
    name: str
    logins: tuple[str, ...] = ()
    locked: str = ""
    aliases: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


@dataclass(frozen=True)
class Roster:
    """An LMS's list of students, and where their grades go.

    With no `maximum`, grades are not scaled. `capped` says that the LMS accepts none above it, and `grouped`
    that the roster has groups.
    """

    header: CsvLine
    rows: list[Row]
    grade_column: int
    maximum: Decimal | None
    decimal_mark: str
    comment_column: int | None = None
    capped: bool = False
    grouped: bool = False
    notes: tuple[str, ...] = ()


class System(Protocol):
    """What the module of an LMS defines."""

    NAME: str
    # Whether the id in a download is a student's, in every assignment. A group then has a member's id.
    LASTING_IDS: bool
    # What to do about an upload that fits no row.
    UNMATCHED_ADVICE: str

    def read_labels(self, parts: tuple[str, ...]) -> list[Label]:
        """Each way to read this path in the download, likeliest first; none if it is not in this form."""

    def read_roster(self, table: CsvTable, assignment: str, column: str | None) -> Roster | None:
        """The roster, if the table is in this LMS's form."""

    def read_status(self, row: Row) -> UploadStatus | None:
        """What the row's `statuses` say, if they can be understood."""

    def is_named(self, row: Row, name: str) -> bool:
        """Whether the download would give this row's student this name."""

    def group_key(self, name: str) -> str:
        """A group's name without what the download changes in it."""

    def feedback_name(self, row: Row, label: Label | None, grouped: bool) -> str | None:
        """The name under which the bulk upload returns a page to this student, if it can."""

    def upload_steps(self, grades: str, feedback: str | None, grouped: bool) -> list[str]:
        """How to upload the two files, in order."""
