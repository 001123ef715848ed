"""Moodle: "Download all submissions", the grading worksheet, and the upload of feedback files.

A worksheet's titles are in the instructor's language, so unless that is English its columns are known
by their order.
"""

from __future__ import annotations

import itertools
import re

from autograder.errors import UsageError
from autograder.lms.records import Label, Roster, Row
from autograder.lms.table import NUMBER, Line, Table, decimal_mark, fold

NAME = "Moodle"
LASTING_IDS = False

_PART = re.compile(r"(?P<name>.*?)_(?P<id>[0-9]{1,20})_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?")
_PARTICIPANT = re.compile(r"[^\W\d_][^0-9]*(?P<id>[0-9]{1,20})")
_TIME = re.compile(r"-|.{0,60}[0-9]{4}.{0,30}[0-9]:[0-9]{2}.{0,8}")


def read_label(parts: tuple[str, ...]) -> Label | None:
    for depth, part in enumerate(parts):
        if found := _PART.fullmatch(part):
            path = "/".join(filter(None, (found["file"], *parts[depth + 1 :])))
            return Label(found["id"], found["name"], path) if path else None
    return None


def read_roster(table: Table, assignment: str, column: str | None) -> Roster | None:
    filled = [line for line in table.lines if sum(map(bool, line.values)) > 2]
    for header, first in itertools.pairwise(filled):
        titles = {fold(title): n for n, title in enumerate(header.values)}
        key = titles.get("identifier", 0)
        if _PARTICIPANT.fullmatch(first[key]):
            break
    else:
        return None
    ids = [
        (line, found["id"]) for line in table.below(header) if (found := _PARTICIPANT.fullmatch(line[key]))
    ]
    lines = [line for line, _ in ids]
    if "group" in titles:
        # Its download is numbered by group, so a number would match somebody else's row.
        raise UsageError("it is the worksheet of a group assignment, which cannot be filled")
    grade = _grade_column(header, lines, column)
    limit = titles.get("maximumgrade", grade + 1)
    maximums = {line.amount(limit) for line in lines if line[limit][:1].isdigit() and "\n" not in line[limit]}
    if len(maximums) != 1 or not all(maximums):
        raise UsageError(
            f"the column {header[limit]!r} must hold one maximum grade for everyone; "
            "an assignment graded on a scale cannot be filled"
        )
    # Under blind marking only the status stands between the identifier and the grade.
    name = titles.get("fullname", 1 if grade > 2 else key)
    changeable = titles.get("gradecanbechanged")
    rows = [
        Row(
            line,
            id,
            line[name],
            logins=tuple(line[n] for n in range(2, grade - 1)),
            locked="locked" if changeable is not None and fold(line[changeable]) == "no" else "",
        )
        for line, id in ids
    ]
    comments = titles.get("feedbackcomments", _comment_column(header, lines, grade))
    notes = ("The worksheet has no column for feedback comments.",) if comments is None else ()
    mark = decimal_mark(line[n] for line in lines for n in (limit, grade))
    # Moodle skips a grade above the maximum without a word.
    return Roster(header, rows, grade, maximums.pop(), mark, comments, capped=True, notes=notes)


def feedback_name(row: Row, upload: int) -> str | None:
    # Moodle splits the name at underscores, and ignores one that begins with a dot or a tilde.
    name = " ".join(re.findall(r"[^\W_]+", row.name))[:40] or "Participant"
    return f"{name}_{row.id}_assignsubmission_file_feedback.html"


def _grade_column(header: Line, lines: list[Line], wanted: str | None) -> int:
    """The column of numbers or blanks that is followed by the same number on every line."""
    found = [n for n, title in enumerate(header.values) if fold(title) == fold(wanted or "Grade")]
    if not found and not wanted:
        found = [
            n
            for n in range(2, len(header.cells) - 1)
            if all(NUMBER.fullmatch(line[n + 1]) and line[n + 1] == lines[0][n + 1] for line in lines)
            if all(NUMBER.fullmatch(line[n] or "0") for line in lines)
        ]
        # If everyone has the same grade, an empty column before it fits too.
        found = [n for n in found if n + 1 not in found]
    if len(found) != 1:
        raise UsageError(
            "cannot tell which column holds the grades; choose with --column from: "
            + ", ".join(map(repr, header.values))
        )
    return found[0]


def _comment_column(header: Line, lines: list[Line], grade: int) -> int | None:
    """The column after "Last modified (grade)", which is the last that holds times."""
    times = [
        n
        for n in range(grade + 3, len(header.cells))
        if re.search("[(（]", header[n]) or all(_TIME.fullmatch(line[n]) for line in lines)
    ]
    return times[-1] + 1 if times and header[times[-1] + 1] and fold(header[grade]) != "grade" else None
