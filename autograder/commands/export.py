"""`autograder export`: the grades into the LMS's roster, and the feedback into a zip."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.course.seam.feedback import current_pages, students_with_pages
from autograder.course.store.lateness import record_lateness
from autograder.course.store.standings import Class, read_class
from autograder.errors import UsageError
from autograder.files import replacing, write_whole
from autograder.lms import canvas
from autograder.lms.export import FillReport, fill, read_roster
from autograder.lms.feedback import name_with_notebook, page_names, write_feedback_zip
from autograder.lms.listing import print_list, single_spaced
from autograder.lms.matching import Matching, match
from autograder.lms.receipts import read_receipts
from autograder.lms.records import Roster, System
from autograder.lms.statuses import RosterStatuses, read_statuses
from autograder.targets import check_target

_AWAITING = "Mark them with `autograder mark`, where k keeps an earlier mark."
_UNSUBMITTED = (
    "If they have submitted since, download the submissions and the worksheet again. "
    'To grade the work as it is, give --status "TEXT=HOURS", with the hours that it is late.'
)
_UNKNOWN_STATUS = (
    "Such work may be a draft, or late. Download and upload the worksheet with your language set "
    'to English, or give --status "TEXT=HOURS" for each status of submitted work; 0 is on time.'
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("roster", type=Path, metavar="ROSTER.csv", help="the LMS's gradebook or worksheet")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="the filled copy")
    parser.add_argument("--column", metavar="NAME", help="the column to fill, if it is not found by itself")
    parser.add_argument("--no-feedback", action="store_true", help="do not write FILE-feedback.zip")
    parser.add_argument("--groups", type=Path, metavar="GROUPS.csv", help="a Canvas group set's members")
    parser.add_argument(
        "--match",
        type=_student_and_ids,
        action="append",
        default=[],
        metavar="STUDENT=ID[,ID...]",
        help="give this folder's grade to these rows, whatever their names",
    )
    parser.add_argument(
        "--status",
        type=_status_and_hours,
        action="append",
        default=[],
        metavar="TEXT=HOURS",
        help="read this Moodle status as submitted, so many hours late",
    )
    add_assignment_option(parser)


def _student_and_ids(text: str) -> tuple[str, list[str]]:
    student, _, ids = text.rpartition("=")
    if not (student and ids):
        raise argparse.ArgumentTypeError("write it like ann_lee_7=7, or team_1_7=12,13")
    return student, [id.strip() for id in ids.split(",")]


def _status_and_hours(text: str) -> tuple[str, float]:
    status, _, hours = text.rpartition("=")
    if not (status and re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", hours)):
        raise argparse.ArgumentTypeError('write it like "Handed in=0", or "Handed in - 2 d late=48"')
    return status, float(hours)


def run(args: argparse.Namespace) -> int:
    """Check that the outputs destroy nothing, and export while the course is locked."""
    if not args.roster.is_file():
        raise UsageError(f"{args.roster} is not a file")
    course = Course.here(args.assignment)
    inputs = [args.roster, *filter(None, [args.groups]), *course.private_paths]
    check_target(args.out, inputs, tables=True)
    if not args.no_feedback:
        check_target(_feedback_zip(args.out), inputs)
    with course.locked():
        return _export(course, args)


def _export(course: Course, args: argparse.Namespace) -> int:
    """Match the roster to the class, write the grades and the feedback zip, and return the exit code."""
    with _naming(args.roster):
        system, table, roster = read_roster(args.roster.read_bytes(), course.assignment, args.column)
    if args.groups:
        roster = _add_groups(system, roster, args.groups)
    group = read_class(course)
    receipts = read_receipts(course, group.standings, {id: p.lms_user_id for id, p in group.people.items()})
    matching = match(system, roster, group, receipts, chosen=dict(args.match))
    statuses = read_statuses(
        system, roster, matching, receipts, saved=args.roster.stat().st_mtime, hours_late=dict(args.status)
    )
    if statuses.seconds:
        record_lateness(course, statuses.seconds)
        group = read_class(course)
    done = fill(roster, group, matching, statuses)
    write_whole(args.out, table.to_bytes())

    print(
        f"Wrote {args.out}: {len(done.filled)} of {len(roster.rows)} grades in {system.NAME}'s column "
        f"{roster.header[roster.grade_column]!r}, out of {float(roster.maximum or group.max_points):g}."
    )
    print_list("Notes", roster.notes)
    _print_report(system, matching, statuses, done)
    code, pages = 0, None
    if not args.no_feedback:
        names, nameless = page_names(system, matching, done.filled)
        title = f"No feedback page: {system.NAME} has no upload of theirs to attach it to"
        print_list(title, [str(row) for row in nameless])
        code = _write_feedback(course, group, names, _feedback_zip(args.out))
        pages = str(_feedback_zip(args.out)) if names else None
    if not done.filled:
        print("\nNo grade was filled in, so there is nothing to upload.")
        return code
    print(f"\nUpload to {system.NAME}, in this order:")
    for number, step in enumerate(system.upload_steps(str(args.out), pages, matching.grouped), 1):
        print(f"  {number}. {step}")
    return code


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """Put the file's name in front of any UsageError."""
    try:
        yield
    except UsageError as error:
        raise UsageError(single_spaced(f"{file}: {error}")) from error


def _add_groups(system: System, roster: Roster, file: Path) -> Roster:
    if system is not canvas:
        raise UsageError(f"--groups is for Canvas: {system.NAME}'s roster names the groups itself")
    if not file.is_file():
        raise UsageError(f"{file} is not a file")
    with _naming(file):
        return canvas.add_groups(roster, file.read_bytes())


def _print_report(system: System, matching: Matching, statuses: RosterStatuses, done: FillReport) -> None:
    """List the rows that were changed, lowered or left alone, each under its cause."""
    print_list("Grades that the roster already had, now changed", done.changed)
    print_list(f"Lowered to the maximum, which is all that {system.NAME} accepts", done.capped)
    print_list("Left alone: awaiting marking", done.awaiting, _AWAITING)
    print_list("Left alone: no score", done.unscored)
    print_list(f"Left alone: closed in {system.NAME}", done.locked)
    print_list(f"Left alone: a draft, or not submitted in {system.NAME}", done.unsubmitted, _UNSUBMITTED)
    print_list("Left alone: in doubt", done.doubtful, _UNKNOWN_STATUS if statuses.unknown else "")
    print_list("Left alone: in the roster, with no submission", done.absent)
    advice = f"{system.UNMATCHED_ADVICE} Or name the rows yourself, with --match STUDENT=ID[,ID...]."
    print_list("Submitted, but not found in the roster", matching.unmatched, advice)


def _feedback_zip(out: Path) -> Path:
    return out.with_name(f"{out.stem}-feedback.zip")


def _write_feedback(course: Course, group: Class, names: dict[str, str], out: Path) -> int:
    """Zip the students' current pages, and return the exit code. No outdated page stays in feedback/."""
    students = sorted(set(names.values()))
    pages = current_pages(course, sorted(students_with_pages(group).union(students)), group)
    served = {name: pages[student] for name, student in names.items() if student in pages}
    found = {
        name_with_notebook(name, page) if len(group.scheme.notebooks) > 1 else name: page
        for name, own in served.items()
        for page in own
    }
    with replacing(out) as file:
        write_feedback_zip(file, found)
    print(f"\nWrote {out}: {len(served)} of {len(names)} feedback pages.")
    failed = [student for student in students if student not in pages]
    print_list("No feedback page could be made", failed)
    return 3 if failed else 0
