"""Makes the example course and grades it, by the commands that an instructor would use."""

from __future__ import annotations

import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from autograder.course.layout import Course
from autograder.course.making.create import DEFAULT, init_course
from autograder.course.pages.report import write_report
from autograder.course.seam.feedback import current_pages
from autograder.course.store.standings import read_class
from autograder.demo.students import submissions
from autograder.errors import GraderError, UsageError
from autograder.files import write_whole
from autograder.grading.assignment import Assignment
from autograder.runner.sandbox.verify import can_confine

MARKER = ".demo"


def run_demo(folder: Path) -> None:
    """Make a course in `folder`, grade the example class, and write its feedback and its report."""
    if folder.exists() and not (folder / MARKER).is_file() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(
            f"{folder} exists and is not a demo: name another folder, as in `autograder demo DIR`"
        )
    folder = folder.resolve()
    write_whole(folder / MARKER, b"`autograder demo` made this course, and may run in it again.\n")
    _say(f"Making a course in {folder}")
    root, _ = init_course(folder)
    assignment = Assignment.load(root, DEFAULT)
    with chdir(folder):
        course = Course.here(DEFAULT)
        examples = submissions(assignment)
        for student, (name, data) in examples.items():
            write_whole(course.submitted(student) / name, data)

        _say(
            f"Grading {len(examples)} example students with `nbgrader autograde {DEFAULT}`.\n"
            "One loops until its time limit. One upload is cut off, which is reported as an error.\n"
        )
        _autograde()

        group = read_class(course)
        # The cut-off upload makes nbgrader exit with 1, so success is told by what it stored.
        if len(set(group.current) & examples.keys()) < len(examples) - 1:
            raise GraderError("nbgrader did not grade the class: see its messages above")
        pages = current_pages(course, list(examples), group)
        _say(f"\nEach student has a feedback page, for example:\n  {pages['wrong-true-class'][0]}")
        write_report(course, root / "report.html")
        _say(f"Open the class report in a browser:\n  {root / 'report.html'}")


def _autograde() -> None:
    command = [sys.executable, "-m", "nbgrader", "autograde", DEFAULT, "--force"]
    if not can_confine():
        command.append("--Autograder.unconfined=True")  # the examples are our own code
    subprocess.run(command, check=False)


def _say(text: str) -> None:
    print(text, flush=True)
