"""`autograder init`: a course that is ready for nbgrader."""

import argparse
from contextlib import suppress
from pathlib import Path

from autograder.commands import print_commands
from autograder.course.layout import our_assignments
from autograder.course.making.create import DEFAULT, init_course
from autograder.course.shipping.lint import release_errors, remarks
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import builtin_assignments


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder, or a course")
    parser.add_argument(
        "--assignment",
        metavar="NAME",
        help=f"add a built-in assignment: {', '.join(builtin_assignments())}. "
        f"Any other name gives a copy of {DEFAULT}",
    )


def run(args: argparse.Namespace) -> int:
    """Make or refresh the course, and print what to mend and what to do next."""
    builtin = builtin_assignments()
    renamed = args.assignment not in (None, *builtin, *our_assignments(args.folder))
    try:
        root, names = init_course(args.folder, args.assignment)
    except UsageError:
        for each in our_assignments(args.folder):  # a remark may explain the failure
            with suppress(UsageError):
                _print_lint(Assignment.load(args.folder.resolve(), each))
        raise
    if renamed:
        print(f"{args.assignment} is a copy of {DEFAULT}. The built-in assignments are {', '.join(builtin)}.")
    for each in names:
        _print_lint(Assignment.load(root, each))
    if not names:
        print(f"{root} is ready: `nbgrader autograde` now grades its assignments confined.")
        print(f"Your {DEFAULT} is kept. `autograder init . --assignment NAME` adds ours under another name.")
        return 0
    name = args.assignment or names[0]
    option = "" if name == "assignment1" else f" --assignment {name}"
    steps = {
        f"autograder release --out handout.zip{option}": "what students get",
        f"autograder collect download.zip{option}": "or fill the students' folders yourself",
        f"nbgrader autograde {name}": "grade the class",
    }
    print(f"{root} is ready, with {', '.join(names)} in its gradebook. In that folder:\n")
    print_commands(steps)
    return 0


def _print_lint(assignment: Assignment) -> None:
    for error in dict.fromkeys(release_errors(assignment)):
        print(f"Mend this before you release {assignment.name}: {error}")
    for remark in remarks(assignment):
        print(remark)
