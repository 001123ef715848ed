"""Reads and writes Canvas's files, as a `records.System`.

They are "Download Submissions", the gradebook's CSV, a group set's CSV, and "Re-Upload Submissions".
"""

from __future__ import annotations

import re
from dataclasses import replace

from autograder.errors import UsageError
from autograder.lms.records import Label, Roster, Row, UploadStatus
from autograder.lms.table import DELIMITERS, NUMBER, CsvLine, CsvTable, decimal_mark, fold, same_name

NAME = "Canvas"
LASTING_IDS = True
UNMATCHED_ADVICE = (
    "For groups, give --groups with the group set's CSV (People, the set's tab, Import, Download Course "
    "Roster CSV). After a change of name, download the submissions and collect them again."
)

_ID = r"(?P<id>[0-9]{1,20})"
_FILE = r"(?:(?P<upload>[0-9]{1,20})_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{{5}})_{_FILE}")
_NAMED = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_{_ID}_{_FILE}")
# Canvas takes the underscores from around a number within a name, but not from before one that ends it.
_NUMBERED = re.compile(rf"(?P<name>(?:(?!_[0-9]+_).)*_[0-9]{{1,3}})(?P<late>_LATE)?_{_ID}_{_FILE}")
_QUIZ = re.compile(
    rf"(?P<name>(?:(?!_[0-9]+_[0-9]).)*?){_ID}_question_(?P<question>[0-9]{{1,20}})"
    r"_(?P<upload>[0-9]{1,20})_(?P<file>.+)"
)
_RESUBMITTED = re.compile(r"(?:-[0-9]{1,2}|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=\.\w+$)")
_ASSIGNMENT_ID = re.compile(r"\s*\([0-9]+\)$")
_TOTAL = re.compile(r"(Current|Final|Override) (Score|Points|Grade)")


def read_labels(parts: tuple[str, ...]) -> list[Label]:
    """Each way to read a file's name in the download, likeliest first.

    There may be several: `team_1_503_9005_lab.py` is user 503's lab.py, or user 1's 9005_lab.py.
    """
    file = parts[-1]
    if found := _ANONYMOUS.fullmatch(file):
        labels = [_label(found)]
    else:
        labels = [_label(found) for form in (_NAMED, _NUMBERED) if (found := form.fullmatch(file))]
        labels = list(dict.fromkeys(labels))  # after a number, LATE leaves one reading
        if len(labels) == 2 and _is_group_number(*labels):
            labels.reverse()
        labels = _quiz_labels(file) + labels
    # A student's own file in one of Moodle's folders can have two numbers in its name too.
    return [
        label for label in labels if "_assignsubmission_" not in "/".join((*parts[:-1], f"{label.name}_"))
    ]


def _label(found: re.Match[str]) -> Label:
    file = found["entry"] or found["file"]
    path = _RESUBMITTED.sub("", file)
    return Label(
        id=found["id"],
        name=found["name"],
        path=path,
        late=bool(found["late"]),
        upload=int(found["upload"] or 0),
        anonymous=found.re is _ANONYMOUS,
        full_path=file if file != path else "",
    )


def _is_group_number(short: Label, long: Label) -> bool:
    """Whether the first number likelier ends a name: few ids are so low, and files outnumber users."""
    return int(short.id) < 100 and (long.upload == 0 or long.upload > short.upload)


def _quiz_labels(file: str) -> list[Label]:
    """Each way to read a quiz's file name, in which nothing separates the name from the id."""
    if not (found := _QUIZ.fullmatch(file)):
        return []
    return [
        Label(
            id=found["id"][cut:],
            name=found["name"] + found["id"][:cut],
            path=_RESUBMITTED.sub("", found["file"]),
            upload=int(found["upload"]),
            full_path=f"question-{found['question']}/{found['file']}",
        )
        for cut, digit in enumerate(found["id"])
        if digit != "0"
    ]


def read_roster(table: CsvTable, assignment: str, column: str | None) -> Roster | None:
    """Read the table as Canvas's gradebook, or return None if it is not one."""
    for header in table.lines:
        titles = [fold(title) for title in header.values]
        if "id" in titles and {"student", "lastname"} & set(titles):
            break
    else:
        return None
    lines = table.below(header)
    key = titles.index("id")
    names = [n for n, title in enumerate(titles) if title in ("student", "lastname", "firstname")]
    logins = [n for n, title in enumerate(titles) if title in ("sisuserid", "sisloginid")]
    points = next(
        (line for line in lines if not line[key] and "pointspossible" in fold(line[names[0]])), None
    )
    grade = _choose_column(header, points, lines, assignment, column)
    rows = [
        Row(
            line,
            id=line[key].removesuffix(".0"),  # as pandas saves a column with blanks
            name=", ".join(line[n] for n in names),
            logins=tuple(line[n] for n in logins),
            locked={"EX": "excused", "N/A": "not open for a grade"}.get(line[grade].upper(), ""),
        )
        for line in lines
        if line is not points and any(line[n] for n in (key, *logins))
    ]
    maximum = (points.amount(grade) or None) if points and points[grade] else None
    notes = () if maximum else ("The column has no points possible, so the grades are not scaled.",)
    return Roster(header, rows, grade, maximum, decimal_mark(line[grade] for line in lines), notes=notes)


def add_groups(roster: Roster, data: bytes) -> Roster:
    """Give each row its group, from a group set's CSV: the gradebook's has none."""
    for delimiter in DELIMITERS:
        table = CsvTable(data, delimiter)
        for header in table.lines:
            titles = {fold(title): n for n, title in enumerate(header.values)}
            if {"canvasuserid", "groupname"} <= titles.keys():
                groups = _read_groups(table.below(header), titles["canvasuserid"], titles["groupname"])
                rows = [replace(row, groups=groups.get(row.id.lstrip("0"), ())) for row in roster.rows]
                return replace(roster, rows=rows, grouped=True)
    raise UsageError("it is not a group set's CSV in UTF-8, with the columns canvas_user_id and group_name")


def _read_groups(lines: list[CsvLine], id_column: int, name_column: int) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = {}
    for line in lines:
        id, name = line[id_column].removesuffix(".0").lstrip("0"), line[name_column]
        if name and not id.isdecimal():
            raise UsageError(f"line {line.number}: {line[id_column]!r} is not a canvas_user_id")
        if name and groups.setdefault(id, (name,)) != (name,):
            raise UsageError(f"line {line.number}: the user {id} is in a second group")
    return groups


def read_status(row: Row) -> UploadStatus | None:
    """None, since Canvas's gradebook has no column of statuses."""
    return None


def is_named(row: Row, name: str) -> bool:
    """Whether the download would give this row's student this name."""
    # A quiz's download drops every letter that is not ASCII.
    if same_name(name, row.name) or same_name(name, row.name.encode("ascii", "ignore").decode()):
        return True
    # Whoever is in no group of a group assignment goes by their full name, which may lack a middle name.
    rest = fold(name)
    for word in sorted(map(fold, re.split(r"[\s,]+", row.name)), key=len, reverse=True):
        rest = rest.replace(word, "", 1)
    return bool(fold(name)) and not rest


def group_key(name: str) -> str:
    """A group's name as the download spells it: without case, spaces or punctuation."""
    return fold(name)


def feedback_name(row: Row, label: Label | None, grouped: bool) -> str | None:
    """The name under which "Re-Upload Submissions" returns a page, if the student uploaded a file."""
    # Canvas wants the number of a file that the student uploaded, and no number before the ids.
    # It copies the page to everyone in their group, so all of them get the same name here.
    if label is None or not label.upload:
        return None
    name = re.sub(r"[\W\d_]", "", label.name).lower()[:40] or "student"
    return f"{name}_{label.id}_{label.upload}_feedback.html"


def upload_steps(grades: str, feedback: str | None, grouped: bool) -> list[str]:
    """How to upload the two files, in order."""
    steps = [f"{grades}: Import, in the gradebook."]
    if feedback:
        steps.append(f"{feedback}: Re-Upload Submissions, on the assignment's page.")
    return steps


def _choose_column(
    header: CsvLine, points: CsvLine | None, lines: list[CsvLine], assignment: str, wanted: str | None
) -> int:
    """Find the assignment's column. It must exist: Canvas takes any other for a new assignment."""
    titles = {
        n: title
        for n, title in enumerate(header.values)
        if _ASSIGNMENT_ID.search(title) or (points and NUMBER.fullmatch(points[n])) or title == wanted
        if _ASSIGNMENT_ID.search(title) or not _TOTAL.search(title)
        if not re.fullmatch(r"student|(last|first)name|(sis\w+|integration)?id|section", fold(title))
    }
    name = fold(wanted or assignment)
    found = [n for n, title in titles.items() if title == wanted]
    found = found or [n for n, t in titles.items() if name in (fold(t), fold(_ASSIGNMENT_ID.sub("", t)))]
    if not found and not wanted and len(titles) == 1:
        # The only assignment is ours, unless it has grades: they may be another's.
        found = [n for n in titles if not any(NUMBER.match(line[n]) for line in lines if line is not points)]
    if len(found) != 1:
        raise UsageError(
            f"no single column is named {wanted or assignment!r}; choose with --column from: "
            + (", ".join(map(repr, titles.values())) or "none (create the assignment in Canvas, then export)")
        )
    return found[0]
