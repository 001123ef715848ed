"""Fills an instructor's roster from the gradebook, and changes nothing else in it."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, field, replace
from decimal import Decimal

from autograder.course.store.standings import Class
from autograder.errors import UsageError
from autograder.lms import SYSTEMS
from autograder.lms.matching import Matching
from autograder.lms.records import Roster, Row, System
from autograder.lms.statuses import RosterStatuses
from autograder.lms.table import DELIMITERS, CsvTable
from autograder.outputs.standing import Standing
from autograder.results import rounded

COMMENT_LENGTH = 500
_NOT_UTF8 = 'The roster is not in UTF-8. If a group or a status is not recognised, save it as "CSV UTF-8".'
_OUR_COMMENT = re.compile(r"\[Autograder: .*?\.\] ?")


@dataclass
class FillReport:
    """The rows that got a grade (`filled`), and lines that tell the instructor about the others."""

    filled: list[Row] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    capped: list[str] = field(default_factory=list)
    awaiting: list[str] = field(default_factory=list)
    unscored: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    unsubmitted: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)


def read_roster(data: bytes, assignment: str, column: str | None = None) -> tuple[System, CsvTable, Roster]:
    """Parse a roster, trying each delimiter and each LMS. Raises UsageError if none fits."""
    if b"\0" in data:
        raise UsageError('it is not a CSV file in UTF-8; save it as "CSV UTF-8", or download it again')
    for delimiter in DELIMITERS:
        table = CsvTable(data, delimiter)
        for system in SYSTEMS:
            if roster := system.read_roster(table, assignment, column):
                if re.search("[\udc80-\udcff]", "".join(cell for line in table.lines for cell in line.cells)):
                    roster = replace(roster, notes=(*roster.notes, _NOT_UTF8))
                return system, table, roster
    known = " or ".join(system.NAME for system in SYSTEMS)
    raise UsageError(f"it is not a roster from {known} with its students and columns as downloaded")


def fill(roster: Roster, group: Class, matching: Matching, statuses: RosterStatuses) -> FillReport:
    """Write each final grade into its row of the roster, and report why any other row is left alone."""
    if not group.max_points:
        raise UsageError("the assignment is worth no points, so there is nothing to scale")
    report = FillReport()
    for row in roster.rows:
        line, old = row.line.number, row.line[roster.grade_column]
        owner = matching.owners.get(line)
        standing = group.standings.get(owner.student) if owner else None
        kept = f" (the roster's {old} stays)" if old else ""
        if row.locked:
            report.locked.append(f"{row}: {row.locked}")
        elif cause := matching.disputed.get(line) or statuses.doubtful.get(line):
            report.doubtful.append(f"{row}: {cause}{kept}")
        elif standing is None:
            report.absent.append(str(row))
        elif line in statuses.unsubmitted:
            report.unsubmitted.append(f"{row}: {statuses.unsubmitted[line]}{kept}")
        elif standing.problem:
            report.unscored.append(f"{row}: {standing.problem}{kept}")
        elif standing.awaiting:
            report.awaiting.append(f"{row}: {', '.join(standing.awaiting)}{kept}")
        elif standing.penalty and line in statuses.less_late:
            before = scale(standing.points + standing.penalty, group.max_points, roster.maximum)
            report.doubtful.append(
                f"{row}: less late than others in the group, whose work has one penalty. Give them all the "
                f"same extension, or enter this grade by hand: it is {before} before the penalty{kept}"
            )
        else:
            _write_grade(
                roster, row, standing, scale(standing.points, group.max_points, roster.maximum), report
            )
    return report


def _write_grade(roster: Roster, row: Row, standing: Standing, grade: Decimal, report: FillReport) -> None:
    """Put a grade and its comment into a row. A cell that already has that number keeps its spelling."""
    report.filled.append(row)
    if roster.capped and roster.maximum and grade > roster.maximum:
        report.capped.append(f"{row}: {grade}")
        grade = roster.maximum
    old, new = row.line[roster.grade_column], f"{grade:f}".replace(".", roster.decimal_mark)
    if not (re.fullmatch(r"[0-9]+([.,][0-9]+)?", old) and Decimal(old.replace(",", ".")) == grade):
        row.line.write(roster.grade_column, new)
        if old:
            report.changed.append(f"{row}: {old} to {new}")
    if roster.comment_column is not None:
        theirs = _OUR_COMMENT.sub("", row.line[roster.comment_column])
        row.line.write(roster.comment_column, f"{comment(standing)} {theirs}".strip())


def scale(points: float, max_points: float, maximum: Decimal | None) -> Decimal:
    """Convert points to a rounded grade out of the roster's `maximum`, if it has one."""
    grade = Decimal(str(points)) * maximum / Decimal(str(max_points)) if maximum else Decimal(str(points))
    return rounded(grade)


def comment(standing: Standing) -> str:
    """A short diagnosis as ASCII HTML, which is safe in a roster of any encoding.

    It begins its cell, so the cell is no formula. The brackets let the next export find and replace it.
    """
    assert standing.result
    sentences = [f"{standing.result.score:g} of {standing.result.max_score:g} on the automatic checks."]
    if standing.penalty:
        sentences.append(f"Late penalty: {standing.penalty:g}.")
    if skipped := [check.id for check in standing.result.checks if check.status == "not-attempted"]:
        sentences.append(f"Not attempted: {', '.join(skipped)}.")
    sentences += [f"{c.id}: {c.diagnosis}" for c in standing.result.checks if c.status == "failed"]
    text = "".join(c if c.isprintable() else " " for c in " ".join(sentences))
    if len(text) > COMMENT_LENGTH:
        text = text[:COMMENT_LENGTH].rsplit(" ", 1)[0] + "... See your feedback page."
    text = html.escape(text.replace(".]", ". ]"), quote=False).encode("ascii", "xmlcharrefreplace").decode()
    # A spreadsheet that guesses another delimiter would start a new cell after one of these.
    text = re.sub(r'([,;][ "]*)([-+=@])', r"\1<span>\2</span>", text)
    return f"[Autograder: {text.removesuffix('.')}.]"
