"""`autograder export`: the grades into the LMS's roster, and the feedback into a zip."""

import argparse
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.feedback import current_pages
from autograder.course.layout import Course
from autograder.course.standings import Class, read_class
from autograder.errors import UsageError
from autograder.files import replacing
from autograder.lms.export import fill, match, read_roster
from autograder.lms.feedback import write_zip
from autograder.lms.listing import plain, show
from autograder.lms.receipts import read_receipts
from autograder.targets import check_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roster", type=Path, metavar="ROSTER.csv", help="the LMS's gradebook or worksheet")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="the filled copy")
    parser.add_argument("--column", metavar="NAME", help="the column to fill, if it is not found by itself")
    parser.add_argument("--no-feedback", action="store_true", help="do not write FILE-feedback.zip")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    if not args.roster.is_file():
        raise UsageError(f"{args.roster} is not a file")
    course = Course.here(args.assignment)
    check_target(args.out, [args.roster, *course.private_paths])
    if not args.no_feedback:
        check_target(_feedback_zip(args.out), [args.roster, *course.private_paths])
    with course.locked():
        return _export(course, args)


def _export(course: Course, args: argparse.Namespace) -> int:
    try:
        system, table, roster = read_roster(args.roster.read_bytes(), course.assignment, args.column)
    except UsageError as error:
        raise UsageError(plain(f"{args.roster}: {error}")) from error
    group = read_class(course)
    receipts = read_receipts(course, group.standings, {id: p.lms_user_id for id, p in group.people.items()})
    done = fill(roster, group, match(system, roster, group, receipts))
    with replacing(args.out) as file:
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
    out = _feedback_zip(args.out)
    return _write_feedback(course, group, {student: name for student, name in names.items() if name}, out)


def _feedback_zip(out: Path) -> Path:
    return out.with_name(f"{out.stem}-feedback.zip")


def _write_feedback(course: Course, group: Class, names: dict[str, str], out: Path) -> int:
    pages = current_pages(course, names, group)
    with replacing(out) as file:
        write_zip(file, {names[student]: page for student, page in pages.items()})
    print(f"\nWrote {out}: {len(pages)} of {len(names)} feedback pages.")
    failed = [student for student in names if student not in pages]
    show("No feedback page could be made", failed)
    return 3 if failed else 0
