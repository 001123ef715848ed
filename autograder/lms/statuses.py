"""Works out from a roster's statuses which uploads are submitted, and how late."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from autograder.lms.matching import Matching
from autograder.lms.receipts import Receipt
from autograder.lms.records import Roster, Row, System, UploadStatus
from autograder.lms.table import fold

# A worksheet saved so shortly before the submissions counts as downloaded with them.
SAME_VISIT_SECONDS = 3600


@dataclass
class RosterStatuses:
    """What a roster's column of statuses means for the grades.

    `seconds` is how late each student is, and for a group its latest member. The rest go by line number:
    `less_late` has the group's other members, and `unsubmitted` and `doubtful` say why a row must get no
    grade.
    """

    seconds: dict[str, float] = field(default_factory=dict)
    less_late: set[int] = field(default_factory=set)
    unsubmitted: dict[int, str] = field(default_factory=dict)
    doubtful: dict[int, str] = field(default_factory=dict)
    # Whether a status was not understood.
    unknown: bool = False


def read_statuses(
    system: System,
    roster: Roster,
    matching: Matching,
    receipts: Mapping[str, Receipt],
    saved: float,
    hours_late: Mapping[str, float],
) -> RosterStatuses:
    """Read the status of each row that has an upload.

    `saved` is the time of the roster's file. `hours_late` is what the instructor says a status means.
    """
    statuses = RosterStatuses()
    meanings = {fold(text): UploadStatus(True, hours * 3600) for text, hours in hours_late.items()}
    members: dict[str, dict[int, float]] = defaultdict(dict)
    for row in roster.rows:
        line = row.line.number
        owner = matching.owners.get(line)
        # A status says nothing of work that came through nbgrader's exchange.
        if not (row.statuses and owner and owner.label):
            continue
        given = (meanings[fold(cell)] for cell in row.statuses if fold(cell) in meanings)
        status = next(given, None) or system.read_status(row)
        if _is_outdated(saved, receipts[owner.student]):
            statuses.doubtful[line] = (
                "the worksheet is older than the download with this work, so its status may be another "
                "upload's; download the worksheet again"
            )
        elif status is None:
            statuses.doubtful[line] = f"the status is not understood: {_quote(row)}"
            statuses.unknown = True
        elif not status.submitted:
            statuses.unsubmitted[line] = _quote(row)
        else:
            members[owner.student][line] = status.seconds_late
    for student, seconds in members.items():
        statuses.seconds[student] = latest = max(seconds.values())
        statuses.less_late |= {line for line in seconds if seconds[line] < latest}
    return statuses


def _is_outdated(saved: float, receipt: Receipt) -> bool:
    """Whether the roster was saved before this work was downloaded."""
    return saved < receipt.downloaded - (0 if receipt.resubmitted else SAME_VISIT_SECONDS)


def _quote(row: Row) -> str:
    return " or ".join(f'"{cell.rstrip(" -")}"' for cell in row.statuses if "@" not in cell)
