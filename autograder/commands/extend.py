"""`autograder extend`: a later deadline for one student."""

import argparse
from datetime import datetime, timedelta

from dateutil import tz

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.course.store.extension import extend
from autograder.course.store.lateness import time_zones
from autograder.course.store.standings import read_class
from autograder.course.store.times import EXAMPLE, TimeError, parse_time
from autograder.errors import UsageError
from autograder.outputs.text import printable

MAX_DAYS = 3650


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("student", metavar="STUDENT", help="the student's id, or else their name, email address or LMS id")
    add("--days", type=float, metavar="N", help="days after the due date; 0 takes an extension back")
    add("--hours", type=float, metavar="N", help="hours after the due date, alone or with --days")
    add("--until", metavar="TIME", help=f'the new deadline, such as "{EXAMPLE}"')
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    """Record the extension, and say whether the student's submission is still late."""
    course = Course.here(args.assignment)
    deadline = _deadline(args, course)
    with course.locked():
        student, until = extend(course, args.student, deadline)
        print(printable(f"{student} has until {until:%Y-%m-%d %H:%M:%S} UTC for {course.assignment}."))
        standing = read_class(course, [student]).standings.get(student)
    if standing and standing.problem:
        print(printable(standing.problem))
    elif standing and standing.late:
        print(f"Their submission is late, with a penalty of {standing.penalty:g}.")
    elif standing:
        print("Their submission counts as on time.")
    return 0


def _deadline(args: argparse.Namespace, course: Course) -> timedelta | datetime:
    """The extension that the options give: a length after the due date, or a time."""
    lengths = [length for length in (args.days, args.hours) if length is not None]
    if bool(lengths) == (args.until is not None):
        raise UsageError("give either --days and --hours, or --until")
    if args.until is not None:
        try:
            return parse_time(args.until, [*time_zones(course.config), tz.tzlocal()])
        except TimeError as error:
            raise UsageError(f"--until is {error}") from None
    days = (args.days or 0) + (args.hours or 0) / 24
    if min(lengths) < 0 or not days <= MAX_DAYS:
        raise UsageError(f"an extension lasts from 0 to {MAX_DAYS} days")
    return timedelta(days=args.days or 0, hours=args.hours or 0)
