"""`autograder report`: the class page."""

import argparse
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.course.pages.report import write_report
from autograder.targets import check_target


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("--out", type=Path, metavar="FILE.html", help="report.html in the course by default")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    """Write the class page."""
    course = Course.here(args.assignment)
    out = args.out or course.root / "report.html"
    check_target(out, course.private_paths)
    write_report(course, out)
    print(f"Wrote {out}")
    return 0
