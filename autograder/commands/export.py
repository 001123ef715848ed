"""`autograder export`: the grades into the LMS's roster, and the feedback into a zip."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.course.standings import Class, read_class
from autograder.errors import UsageError
from autograder.lms.export import fill, match, read_roster
from autograder.lms.feedback import Pages, write_zip
from autograder.lms.listing import plain, show
from autograder.lms.receipts import read_receipts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roster", type=Path, metavar="ROSTER.csv", help="the LMS's gradebook or worksheet")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="the filled copy")
    parser.add_argument("--column", metavar="NAME", help="the column to fill, if it is not found by itself")
    parser.add_argument("--no-feedback", action="store_true", help="do not write FILE-feedback.zip")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    if not args.roster.is_file():
        raise UsageError(f"{args.roster} is not a file")
    if args.out.is_dir() or not args.out.parent.is_dir():
        raise UsageError(f"--out {args.out} must name a file in a folder that exists")
    course = Course.here(args.assignment)
    try:
        system, table, roster = read_roster(args.roster.read_bytes(), course.assignment, args.column)
    except UsageError as error:
        raise UsageError(plain(f"{args.roster}: {error}")) from error
    group = read_class(course)
    receipts = read_receipts(course, group.standings, {id: p.lms_user_id for id, p in group.people.items()})
    done = fill(roster, group, match(system, roster, group, receipts))
    with _replacing(args.out) as file:
        file.write_bytes(table.to_bytes())

    print(
        f"Wrote {args.out}: {len(done.filled)} of {len(roster.rows)} grades in {system.NAME}'s column "
        f"{roster.header[roster.grade_column]!r}, out of {float(roster.maximum or group.max_points):g}."
    )
    show("Notes", roster.notes)
    show("Grades that the roster already had, now changed", done.changed)
    show(f"Lowered to the maximum, which is all that {system.NAME} accepts", done.capped)
    show("Left alone: awaiting marking in the formgrader", done.awaiting)
    show("Left alone: no score", done.unscored)
    show(f"Left alone: closed in {system.NAME}", done.locked)
    show("Left alone: in the roster, with no submission", done.absent)
    show("Submitted, but not found in the roster", done.unlisted)
    if args.no_feedback:
        return 0
    uploads = {student: receipt.upload for student, receipt in receipts.items()}
    names = {s: system.feedback_name(row, uploads.get(s, 0)) for s, row in done.filled.items()}
    show(f"No feedback page: nothing was uploaded to {system.NAME}", [s for s in names if not names[s]])
    out = args.out.with_name(f"{args.out.stem}-feedback.zip")
    return _write_feedback(course, group, {student: name for student, name in names.items() if name}, out)


def _write_feedback(course: Course, group: Class, names: dict[str, str], out: Path) -> int:
    pages = Pages(course, group)
    if stale := [student for student in names if not pages.current(student)]:
        print(f"\nMaking the feedback pages that are missing or out of date ({len(stale)})...", flush=True)
        pages.generate(stale)
    found = {name: page for student, name in names.items() if (page := pages.current(student))}
    with _replacing(out) as file:
        write_zip(file, found)
    print(f"\nWrote {out}: {len(found)} of {len(names)} feedback pages.")
    failed = [student for student, name in names.items() if name not in found]
    show(f"No feedback page; `nbgrader generate_feedback {course.assignment} --force` shows why", failed)
    return 3 if failed else 0


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """Half a roster must never be there to upload."""
    draft = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
