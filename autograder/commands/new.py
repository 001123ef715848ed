"""`autograder new`: an assignment's notebook, checks and rubric, started from its solution."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from autograder.commands import print_commands
from autograder.course.layout import CONFIG_FILE
from autograder.course.making.create import init_course
from autograder.course.shipping.lint import fatal_errors, release_errors, remarks
from autograder.grading.assignment import Assignment
from autograder.scaffold.start import Scaffolding, start_assignment


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("name", metavar="NAME", help="the assignment, whose solution is solutions/NAME.py")


def run(args: argparse.Namespace) -> int:
    """Write what the assignment lacks, enter it in the gradebook if it is whole, and say what is left."""
    root, name = Path.cwd().resolve(), args.name
    started = start_assignment(root, name)
    for file, done in started.files.items():
        print(f"{file.relative_to(root)}: {done}")
    if not started.files:
        print(f"{name} lacks nothing that its solution has.")
    for remark in _remarks(started):
        print(remark)

    todo = started.steps
    if not todo:
        assignment = Assignment.load(root, name)
        todo = list(dict.fromkeys([*fatal_errors(assignment), *release_errors(assignment)]))
        for remark in remarks(assignment):
            print(remark)
    is_entered = started.is_new and not todo
    if is_entered or not (root / CONFIG_FILE).is_file():
        init_course(root, only=[name] if is_entered else [])
    if todo:
        print("\nLeft to do:")
        for step in todo:
            print(f"  {step.replace(f'{root}{os.sep}', '')}")

    steps = {
        f"jupyter lab {name}": "write the lesson, and make the checks your own",
        "autograder init .": "enter any change in the gradebook",
        f"autograder release --assignment {name} --out {name}.zip": "what students get",
        f"nbgrader autograde {name}": "grade the class",
    }
    print("\nNext:")
    print_commands(steps)
    return 0


def _remarks(started: Scaffolding) -> Iterator[str]:
    """Tell the author what was guessed or left out for them."""
    usable = [each for each in started.drafts if each.lines]
    if names := [each.name for each in usable if each.from_examples]:
        yield f"Checked on the docstrings' examples, which students see, so add more: {', '.join(names)}."
    if names := [each.name for each in usable if not each.from_examples]:
        yield f"Checked on guessed inputs, so see that they are fair: {', '.join(names)}."
    for draft in started.drafts:
        for example in draft.passed_over:
            yield f"Passed over in {draft.name}, as it fails or gives nothing to compare: >>> {example}"
    if started.is_new and started.outline.withheld:
        yield f"Not in the notebook: {', '.join(started.outline.withheld)}."
