"""Reads and writes Moodle's files, as a `records.System`.

They are "Download all submissions", the grading worksheet, and the upload of feedback files. A worksheet's
titles are in the instructor's language, so unless that is English its columns are known by their order.
"""

from __future__ import annotations

import html
import itertools
import re
import unicodedata
from dataclasses import dataclass

from autograder.errors import UsageError
from autograder.lms import moodle_status
from autograder.lms.moodle_status import LANGUAGES
from autograder.lms.records import Label, Roster, Row, UploadStatus
from autograder.lms.table import NUMBER, CsvLine, CsvTable, decimal_mark, fold, same_name

NAME = "Moodle"
LASTING_IDS = False
UNMATCHED_ADVICE = (
    "After a student or a group has changed its name, download the submissions and collect them again. "
    "In a group assignment, the number of an upload is the group's, not a participant's."
)
# The students who are in no group share one submission, which has no number.
DEFAULT_GROUP = "0"

_PLUGIN = r"_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?"
_PART = re.compile(rf"(?P<name>.*?)_(?P<id>[0-9]{{1,20}}){_PLUGIN}")
_DEFAULT_GROUP_PART = re.compile(rf"(?P<name>[^_]+){_PLUGIN}")
_PARTICIPANT = re.compile(r"(?P<word>[^\W\d_][^0-9]*)(?P<id>[0-9]{1,20})")
_TIME = re.compile(r"-|.{0,60}[0-9]{4}.{0,30}[0-9]:[0-9]{2}.{0,8}")
_BLIND_NAMES = {fold(word) for language in LANGUAGES for word in language.participant}
_GROUP_TITLES = {fold(word) for language in LANGUAGES for word in language.group}
_NO = {fold(word) for language in LANGUAGES for word in language.no}


def read_labels(parts: tuple[str, ...]) -> list[Label]:
    """Read the owner from a path in the download. Moodle's names have one reading at most."""
    for depth, part in enumerate(parts):
        if found := _DEFAULT_GROUP_PART.fullmatch(part) or _PART.fullmatch(part):
            path = "/".join(filter(None, (found["file"], *parts[depth + 1 :])))
            return [Label(found.groupdict().get("id", DEFAULT_GROUP), found["name"], path)] if path else []
    return []


def read_roster(table: CsvTable, assignment: str, column: str | None) -> Roster | None:
    """Read the table as a grading worksheet, or return None if it is not one."""
    filled = [line for line in table.lines if sum(map(bool, line.values)) > 2]
    for header, first in itertools.pairwise(filled):
        titles = {fold(title): n for n, title in enumerate(header.values)}
        key = titles.get("identifier", 0)
        if _PARTICIPANT.fullmatch(first[key]):
            break
    else:
        return None
    ids = [(line, found) for line in table.below(header) if (found := _PARTICIPANT.fullmatch(line[key]))]
    lines = [line for line, _ in ids]
    grade = _grade_column(header, lines, column)
    limit = titles.get("maximumgrade", grade + 1)
    # Moodle writes up to five decimals, and never groups thousands.
    maximums = {
        line.amount(limit, thousands=False)
        for line in lines
        if line[limit][:1].isdigit() and "\n" not in line[limit]
    }
    if len(maximums) != 1 or not all(maximums):
        raise UsageError(
            f"the column {header[limit]!r} must hold one maximum grade for everyone; "
            "an assignment graded on a scale cannot be filled"
        )
    columns = _find_columns(titles, lines, key, grade)
    rows = [_row(line, identifier, columns) for line, identifier in ids]
    comments = titles.get("feedbackcomments", _comment_column(header, lines, grade))
    notes = ("The worksheet has no column for feedback comments.",) if comments is None else ()
    mark = decimal_mark(line[n] for line in lines for n in (limit, grade))
    # Moodle skips a grade above the maximum without a word.
    return Roster(
        header,
        rows,
        grade_column=grade,
        maximum=maximums.pop(),
        decimal_mark=mark,
        comment_column=comments,
        capped=True,
        grouped=bool(_GROUP_TITLES & titles.keys()),
        notes=notes,
    )


def read_status(row: Row) -> UploadStatus | None:
    """The first of the row's statuses that can be understood."""
    return next(filter(None, map(moodle_status.read_status, row.statuses)), None)


def is_named(row: Row, name: str) -> bool:
    """Whether the download would give this row's student this name. Under blind marking, any row fits."""
    return fold(name) in _BLIND_NAMES or any(same_name(name, known) for known in (row.name, *row.aliases))


def group_key(name: str) -> str:
    """A group's name without what the download changes in it."""
    # The download escapes a group's name as HTML, and then drops what no file's name may hold.
    name = re.sub(r"""(?:amp|lt|gt|quot);|[&<>"`|':\\/]""", "", unicodedata.normalize("NFC", name))
    return " ".join(re.sub(r"[_*?]", " ", name).split()).casefold()


def feedback_name(row: Row, label: Label | None, grouped: bool) -> str | None:
    """The name under which Moodle returns a page to a student or their group, if it can."""
    # In a group assignment the upload reads the number as the download wrote it, which is the group's.
    if not grouped:
        name, id = row.name, row.id
    elif label and label.id != DEFAULT_GROUP:
        name, id = label.name, label.id
    else:
        return None
    # Moodle splits the name at underscores, and ignores one that begins with a dot or a tilde.
    name = " ".join(re.findall(r"[^\W_]+", name))[:40] or "Participant"
    return f"{name}_{id}_assignsubmission_file_feedback.html"


def upload_steps(grades: str, feedback: str | None, grouped: bool) -> list[str]:
    """How to upload the two files, in order."""
    steps = [
        f"{grades}: Upload grading worksheet. Moodle skips each student whose grade or feedback has "
        "changed since the worksheet was downloaded, so upload this first, and export from a new worksheet "
        "next time."
    ]
    if feedback:
        steps.append(f"{feedback}: Upload multiple feedback files in a zip.")
    if feedback and grouped:
        steps[-1] += " Confirm only if Moodle's preview names each group's members."
    return steps


@dataclass(frozen=True)
class _Columns:
    """The numbers of a worksheet's columns. A list of several holds the candidates."""

    name: int
    logins: list[int]
    statuses: list[int]
    groups: list[int]
    changeable: list[int]


def _find_columns(titles: dict[str, int], lines: list[CsvLine], key: int, grade: int) -> _Columns:
    """Find the columns by their titles, or else by their order.

    Moodle's order is: identifier, [name, logins], status, [three dates], [group], [marker], grade.
    """
    before_grade = range(key + 1, grade)
    understood = [n for n in before_grade if any(moodle_status.read_status(line[n]) for line in lines)]
    # Many languages have the title "Status"; only the cells show that the language is one of ours.
    statuses = [titles["status"]] if "status" in titles else understood[:1]
    groups = [n for title, n in titles.items() if title in _GROUP_TITLES]
    if not groups and not understood:
        groups = [n for n in before_grade[1:][-2:] if n not in statuses]
    # Under blind marking the status follows the identifier.
    blind = statuses == [key + 1] or len(before_grade) < 2
    name = titles.get("fullname", key if blind else key + 1)
    # The state of a marking workflow may stand between the maximum and "Grade can be changed".
    changeable = [titles["gradecanbechanged"]] if "gradecanbechanged" in titles else [grade + 2, grade + 3]
    return _Columns(
        name=name,
        logins=list(range(2, min(statuses, default=grade - 1))),
        statuses=statuses or [n for n in before_grade if n != name] or [key],
        groups=groups,
        changeable=changeable,
    )


def _row(line: CsvLine, identifier: re.Match[str], columns: _Columns) -> Row:
    """Read one participant's line of the worksheet."""
    name = line[columns.name]
    groups = tuple(html.unescape(line[n]) for n in columns.groups if line[n])
    # Before Moodle 4.1, each member had a copy of the group's work, named "Group-Member".
    members = [f"{group}-{member}" for group in groups for member in (name, identifier["word"])]
    return Row(
        line,
        id=identifier["id"],
        name=name,
        logins=tuple(line[n] for n in columns.logins),
        locked="locked" if any(fold(line[n]) in _NO for n in columns.changeable) else "",
        aliases=(identifier["word"], *members),
        groups=groups,
        statuses=tuple(line[n] for n in columns.statuses),
    )


def _grade_column(header: CsvLine, lines: list[CsvLine], wanted: str | None) -> int:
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


def _comment_column(header: CsvLine, lines: list[CsvLine], grade: int) -> int | None:
    """The column after "Last modified (grade)", which is the last that holds times."""
    times = [
        n
        for n in range(grade + 3, len(header.cells))
        if re.search("[(（]", header[n]) or all(_TIME.fullmatch(line[n]) for line in lines)
    ]
    return times[-1] + 1 if times and header[times[-1] + 1] and fold(header[grade]) != "grade" else None
