"""`autograder release`: the students' handout."""

import argparse
from pathlib import Path

from autograder.audit.report import release_remark
from autograder.commands import add_assignment_option
from autograder.course.shipping.handout import handout_files
from autograder.course.shipping.release import assignment_here, verify, write_zip
from autograder.targets import check_target


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.zip", help="the zip to write")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    """Verify the assignment, write its handout, and say how its audit stands."""
    check_target(args.out, suffix=".zip")
    assignment = assignment_here(args.assignment)
    verify(assignment)
    write_zip(args.out, handout_files(assignment))
    print(f"Wrote {args.out}. The reference earns all {assignment.max_score:g} points, and the stubs none.")
    if remark := release_remark(assignment):
        print(remark)
    return 0
