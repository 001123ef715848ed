"""Moodle: "Download all submissions", the grading worksheet, and the upload of feedback files.

A worksheet's titles are in the instructor's language, so its columns are known by their order.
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
_TIME = re.compile(r"-|.*[0-9][:.][0-9]{2}\b.*")


def read_label(parts: tuple[str, ...]) -> Label | None:
    for depth, part in enumerate(parts):
        if found := _PART.fullmatch(part):
            path = "/".join(filter(None, (found["file"], *parts[depth + 1 :])))
            return Label(found["id"], found["name"], path) if path else None
    return None


def read_roster(table: Table, assignment: str, column: str | None) -> Roster | None:
    filled = [line for line in table.lines if sum(map(bool, line.values)) > 2]
    header = next((above for above, line in itertools.pairwise(filled) if _participant(line)), None)
    if header is None:
        return None
    titles = [fold(title) for title in header.values]
    lines = [line for line in table.below(header) if _participant(line)]
    grade = _grade_column(header, lines, column)
    maximums = {line.amount(grade + 1) for line in lines if NUMBER.fullmatch(line[grade + 1])}
    if len(maximums) != 1 or not all(maximums):
        raise UsageError(
            f"the column after {header[grade]!r} must hold one maximum grade for everyone; "
            "an assignment graded on a scale cannot be filled"
        )
    changeable = titles.index("gradecanbechanged") if "gradecanbechanged" in titles else None
    rows = [
        Row(
            line,
            id=_participant(line),
            # Under blind marking only the status stands between the identifier and the grade.
            name=line[1] if grade > 2 else line[0],
            logins=tuple(line[n] for n in range(2, grade - 1)),
            locked="locked" if changeable and fold(line[changeable]) == "no" else "",
        )
        for line in lines
    ]
    comments = _comment_column(header, lines, grade)
    notes = () if comments else ("The worksheet has no column for feedback comments.",)
    mark = decimal_mark(line[n] for line in lines for n in (grade + 1, grade))
    # Moodle skips a grade above the maximum without a word.
    return Roster(header, rows, grade, maximums.pop(), mark, comments, capped=True, notes=notes)


def feedback_name(row: Row, upload: int) -> str | None:
    # Moodle splits the name at underscores, and ignores one that begins with a dot or a tilde.
    name = " ".join(re.findall(r"[^\W_]+", row.name))[:40] or "Participant"
    return f"{name}_{row.id}_assignsubmission_file_feedback.html"


def _participant(line: Line) -> str:
    found = _PARTICIPANT.fullmatch(line[0])
    return found["id"] if found else ""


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
    """The last column, if it follows "Last modified (grade)" and is not that column itself."""
    titles = [fold(title) for title in header.values]
    if "feedbackcomments" in titles:
        return titles.index("feedbackcomments")
    last = max(n for n, title in enumerate(header.values) if title)
    is_time = re.search("[(（]", header[last]) or all(_TIME.fullmatch(line[last]) for line in lines)
    follows_time = all(_TIME.fullmatch(line[last - 1] or "-") for line in lines)
    return last if last > grade + 3 and follows_time and not is_time else None
