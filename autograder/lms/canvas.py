"""Canvas: "Download Submissions", the gradebook's CSV, and "Re-Upload Submissions"."""

from __future__ import annotations

import re

from autograder.errors import UsageError
from autograder.lms.records import Label, Roster, Row
from autograder.lms.table import NUMBER, Line, Table, decimal_mark, fold

NAME = "Canvas"
LASTING_IDS = True

# The student chooses the file's name, so the ids are the first numbers, as in Canvas's own reading.
_FILE = r"(?:(?P<upload>[0-9]{1,20})_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{{5}})_{_FILE}")
_NAMED = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>[0-9]{{1,20}})_{_FILE}")
_RESUBMITTED = re.compile(r"(?:-[0-9]{1,2}|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=\.\w+$)")
_ASSIGNMENT_ID = re.compile(r"\s*\([0-9]+\)$")
_TOTAL = re.compile(r"(Current|Final|Override) (Score|Points|Grade)")


def read_label(parts: tuple[str, ...]) -> Label | None:
    found = _ANONYMOUS.fullmatch(parts[-1]) or _NAMED.fullmatch(parts[-1])
    # A student's own file in one of Moodle's folders can have two numbers in its name too.
    if not found or "_assignsubmission_" in "/".join((*parts[:-1], found["name"] + "_")):
        return None
    return Label(
        id=found["id"],
        name=found["name"],
        path=found["entry"] or _RESUBMITTED.sub("", found["file"]),
        late=bool(found["late"]),
        upload=int(found["upload"] or 0),
        anonymous=found.re is _ANONYMOUS,
    )


def read_roster(table: Table, assignment: str, column: str | None) -> Roster | None:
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


def feedback_name(row: Row, upload: int) -> str | None:
    # Canvas wants the number of a file that the student uploaded, and no number before the ids.
    name = re.sub(r"[\W\d_]", "", row.name).lower()[:40] or "student"
    return f"{name}_{row.id}_{upload}_feedback.html" if upload else None


def _choose_column(
    header: Line, points: Line | None, lines: list[Line], assignment: str, wanted: str | None
) -> int:
    """Only a column that exists will do: Canvas would take any other for a new assignment."""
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
