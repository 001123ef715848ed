"""Fills an instructor's roster from the gradebook, and changes nothing else in it."""

from __future__ import annotations

import html
import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from autograder.course.standings import Class
from autograder.errors import UsageError
from autograder.lms import SYSTEMS
from autograder.lms.receipts import Receipt
from autograder.lms.records import Roster, Row, System
from autograder.lms.table import DELIMITERS, Table
from autograder.outputs.report_records import Standing

COMMENT_LENGTH = 500
_OUR_COMMENT = re.compile(r"\[Autograder: .*?\.\] ?")


@dataclass
class Filling:
    """`filled` maps nbgrader's ids to their rows. The rest are lines to show the instructor."""

    filled: dict[str, Row] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    capped: list[str] = field(default_factory=list)
    awaiting: list[str] = field(default_factory=list)
    unscored: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)


def read_roster(data: bytes, assignment: str, column: str | None = None) -> tuple[System, Table, Roster]:
    if b"\0" in data:
        raise UsageError('it is not a CSV file in UTF-8; save it as "CSV UTF-8", or download it again')
    for delimiter in DELIMITERS:
        table = Table(data, delimiter)
        for system in SYSTEMS:
            if roster := system.read_roster(table, assignment, column):
                return system, table, roster
    known = " or ".join(system.NAME for system in SYSTEMS)
    raise UsageError(f"it is not a roster from {known} with its students and columns as downloaded")


def match(system: System, roster: Roster, group: Class, receipts: dict[str, Receipt]) -> dict[int, str]:
    """The student on each line, by the LMS's id or else by a login. Names are never compared."""
    by_id: dict[str, list[str]] = {}
    by_login: dict[str, list[str]] = {}
    for student in group.standings:
        receipt, person = receipts.get(student), group.people.get(student)
        if receipt:
            if receipt.lms == system.NAME and not receipt.anonymous:
                by_id.setdefault(receipt.id.lstrip("0"), []).append(student)
            continue
        if person and person.lms_user_id and system.LASTING_IDS:
            by_id.setdefault(person.lms_user_id.lstrip("0"), []).append(student)
        for login in {student.casefold(), ((person and person.email) or student).casefold()}:
            by_login.setdefault(login, []).append(student)
    # A value on several lines, such as a group's name, is nobody's login.
    uses = Counter(login for row in roster.rows for login in set(map(str.casefold, row.logins)))
    students = {}
    for row in roster.rows:
        logins = [login for login in map(str.casefold, row.logins) if uses[login] == 1]
        found = set(by_id.get(row.id.lstrip("0")) or (s for login in logins for s in by_login.get(login, [])))
        if len(found) == 1:
            students[row.line.number] = found.pop()
    return students


def fill(roster: Roster, group: Class, students: dict[int, str]) -> Filling:
    if not group.max_points:
        raise UsageError("the assignment is worth no points, so there is nothing to scale")
    filling = Filling()
    for row in roster.rows:
        standing = group.standings.get(students.get(row.line.number, ""))
        who = f"{row.name} ({row.id})"
        if row.locked:
            filling.locked.append(f"{who}: {row.locked}")
        elif standing is None:
            filling.absent.append(who)
        elif standing.problem:
            filling.unscored.append(f"{who}: {standing.problem}")
        elif standing.awaiting:
            filling.awaiting.append(f"{who}: {', '.join(standing.awaiting)}")
        else:
            filling.filled[standing.student] = row
            grade = scale(standing.points, group.max_points, roster.maximum)
            if roster.capped and roster.maximum and grade > roster.maximum:
                filling.capped.append(f"{who}: {grade}")
                grade = roster.maximum
            old, new = row.line[roster.grade_column], f"{grade:f}".replace(".", roster.decimal_mark)
            if not (re.fullmatch(r"[0-9]+([.,][0-9]+)?", old) and Decimal(old.replace(",", ".")) == grade):
                row.line.write(roster.grade_column, new)
                filling.changed += [f"{who}: {old} to {new}"] if old else []
            if roster.comment_column is not None:
                theirs = _OUR_COMMENT.sub("", row.line[roster.comment_column])
                row.line.write(roster.comment_column, f"{comment(standing)} {theirs}".strip())
    filling.unlisted = sorted(group.standings.keys() - students.values())
    return filling


def scale(points: float, max_points: float, maximum: Decimal | None) -> Decimal:
    grade = Decimal(str(points)) * maximum / Decimal(str(max_points)) if maximum else Decimal(str(points))
    return grade.quantize(Decimal("0.01"), ROUND_HALF_UP)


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
