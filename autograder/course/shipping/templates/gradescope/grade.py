"""Grades /autograder/submission for the assignment that is named, and prints results.json."""

import json
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.intake.files import read_upload
from autograder.outputs.gradescope import to_gradescope

source = Path(__file__).resolve().parent
# An instructor's checks may print.
with redirect_stdout(sys.stderr):
    assignment = Assignment.load(source, sys.argv[1], source / "limits.toml")
    with closing(Grader(assignment)) as grader:
        result, _ = grader.grade(read_upload(source.parent / "submission"))
private = [check.id for task in assignment.tasks for check in task.checks if check.private]
print(json.dumps(to_gradescope(result, assignment.rubric.reveal, private)))
