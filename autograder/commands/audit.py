"""`autograder audit`: wrong versions of the solution that the checks let through."""

import argparse
import time
from pathlib import Path

from autograder.audit.report import AuditReport
from autograder.audit.run import audit, can_audit
from autograder.commands import add_assignment_option
from autograder.errors import GraderError
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT, RUBRIC
from autograder.outputs.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_assignment_option(parser)
    parser.add_argument(
        "--course",
        type=Path,
        metavar="DIR",
        help="the course (this folder if it is one, else the built-in one)",
    )
    parser.add_argument("--all", action="store_true", help="show every survivor, and all that is set aside")
    parser.add_argument("--accept", action="store_true", help="note all findings as fine, in solutions/")


def run(args: argparse.Namespace) -> int:
    """Audit the assignment and print the findings. The exit code is 1 while one is not accepted."""
    if not can_audit():
        raise GraderError("an audit needs Linux")
    start = time.monotonic()
    is_course = Path(args.assignment, RUBRIC).is_file() or Path("nbgrader_config.py").is_file()
    assignment = Assignment.load(args.course or (Path.cwd() if is_course else KIT), args.assignment)
    report = AuditReport.of(assignment, audit(assignment))
    for paragraph in report.paragraphs(everything=args.all):
        print(printable(paragraph), end="\n\n")
    print(f"{report.counts()}\n\nThe audit of {assignment.folder} took {time.monotonic() - start:.0f} s.")
    if not report.has_holes:
        return 0
    if args.accept:
        report.accept()
        print(f"All findings are now accepted in {report.file}. Say there why they are fine.")
        return 0
    print(f"Give a check such an input, or copy the `id` of a finding that is fine into {report.file}.")
    return 1
