"""`autograder report`: the class page."""

import argparse
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.course.standings import write_report
from autograder.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE.html", help="report.html in the course by default")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.out and (args.out.is_dir() or not args.out.parent.is_dir()):
        raise UsageError(f"--out {args.out} must name a file in a folder that exists")
    print(f"Wrote {write_report(Course.here(args.assignment), args.out)}")
    return 0
