"""`autograder collect`: an LMS's download into submitted/."""

import argparse
import os
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.course.plugin import settings_only
from autograder.errors import GraderError, Unreadable, UsageError
from autograder.lms.collect import collect
from autograder.lms.download import open_download
from autograder.lms.listing import print_list, single_spaced


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("download", type=Path, metavar="FILE.zip", help="all submissions, as downloaded")
    parser.add_argument("--force", action="store_true", help="also take older uploads, or misnamed ones")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    """Collect the download and say what became of it. The exit code is 1 if a student was refused."""
    if not args.download.is_file():
        raise UsageError(f"{args.download} is not a file: give the zip as it was downloaded")
    with settings_only():
        course = Course.here(args.assignment)
    if course.directory.groupshared:
        os.umask(0o002)
    try:
        with open_download(args.download) as download, course.locked():
            done = collect(course, download, args.force)
    except Unreadable as error:
        raise UsageError(single_spaced(f"{args.download}: {error}")) from error
    except OSError as error:
        if error.filename in (None, args.download):
            raise
        raise GraderError(
            f"cannot write to this course: {error}. "
            "What was collected is kept; mend the cause and run the command again."
        ) from error
    print(
        f"{download.system.NAME} submissions: "
        f"{len(done.new)} new, {len(done.replaced)} replaced, {len(done.unchanged)} unchanged."
    )
    print_list("Late", done.late)
    print_list("Unchanged, under a new name", done.renamed)
    print_list("Replaced", done.replaced)
    print_list("Passed over, since a later upload is already collected (--force takes these)", done.older)
    print_list("Notes", done.notes)
    print_list("Files that could not be placed", download.unplaced)
    print_list("Students who could not be collected", done.refused)
    if done.new or done.replaced or done.renamed:
        print(f"\nNext: nbgrader autograde {course.assignment}")
    return 1 if done.refused else 0
