"""`autograder gradescope`: the zip to upload as a Gradescope autograder."""

import argparse
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.shipping.gradescope import bundle_files
from autograder.course.shipping.release import assignment_here, verify, write_zip
from autograder.targets import check_target


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.zip", help="the zip to write")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    """Verify the assignment, and write its zip."""
    check_target(args.out, suffix=".zip")
    assignment = assignment_here(args.assignment)
    verify(assignment)
    write_zip(args.out, bundle_files(assignment))
    print(f"Wrote {args.out}, for {assignment.max_score:g} points. It holds the solutions: keep it private.")
    return 0
