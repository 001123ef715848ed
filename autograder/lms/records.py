"""What an LMS's module must offer, and the records in which it answers."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from autograder.lms.table import Line, Table


@dataclass(frozen=True)
class Label:
    """What a file's name in the download says about it.

    Of a student's files with one `path`, that with the highest `upload` number counts.
    """

    id: str
    name: str
    path: str
    late: bool = False
    upload: int = 0
    anonymous: bool = False


@dataclass(frozen=True)
class Row:
    """A student's line in a roster. `logins` may be their id or address in nbgrader's gradebook."""

    line: Line
    id: str
    name: str
    logins: tuple[str, ...] = ()
    locked: str = ""


@dataclass(frozen=True)
class Roster:
    """Where the grades go. With no `maximum`, they are not scaled."""

    header: Line
    rows: list[Row]
    grade_column: int
    maximum: Decimal | None
    decimal_mark: str
    comment_column: int | None = None
    capped: bool = False
    notes: tuple[str, ...] = ()


class System(Protocol):
    NAME: str
    # Whether the id in a download is the student's in every assignment.
    LASTING_IDS: bool

    def read_label(self, parts: tuple[str, ...]) -> Label | None:
        """Whose file has this path in the download, if the path is in this LMS's form."""

    def read_roster(self, table: Table, assignment: str, column: str | None) -> Roster | None:
        """The roster, if the table is in this LMS's form."""

    def feedback_name(self, row: Row, upload: int) -> str | None:
        """The name under which the bulk upload returns a page to this student, if it can."""
