"""Makes course-0.1.0.tar.xz: a course that version 0.1.0 collected, graded, marked and exported.

Run it with the Python of a checkout of that version (commit cdefb8d), and give it the archive to write.
The images are left out, since the kit has the same ones. The students are invented.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from contextlib import chdir
from datetime import timedelta
from pathlib import Path

from nbgrader.api import Gradebook

from autograder.course.notebooks import filled_notebook, solved_functions
from autograder.demo.students import submissions
from autograder.grading.assignment import Assignment

WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 31,Example One,one@example.org,Submitted for grading,,100.00,Yes,\
"Monday, 1 March 2027, 9:00 AM",-,
"""


def run(command, *args):
    subprocess.run([Path(sys.executable).with_name(command), *args], check=False)


def collect(members, *options):
    with zipfile.ZipFile("../download.zip", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    run("autograder", "collect", "../download.zip", *options)


def mark(name, notebook):
    """Give every answer a mark and a comment, but leave one student's unmarked."""
    with Gradebook("sqlite:///gradebook.db") as book:
        for number, submission in enumerate(sorted(book.assignment_submissions(name), key=str)):
            for grade in submission.notebooks[0].grades:
                if grade.needs_manual_grade and not submission.student_id.startswith("crashing"):
                    grade.manual_score, grade.needs_manual_grade = (
                        grade.max_score * (number % 4 + 1) / 4,
                        False,
                    )
                    comment = book.find_comment(grade.name, notebook, name, submission.student_id)
                    comment.manual_comment = f"Remark {number} on *{grade.name}*: größer."
        book.db.commit()


def svm():
    assignment = Assignment.load(Path(), "assignment1")
    right = solved_functions(assignment)
    examples = submissions(assignment) | {"script": ("linear_svm.py", "\n\n".join(right.values()))}
    examples |= dict.fromkeys(["late", "extended", "resubmitted"], examples["right"])
    members, rows = {}, []
    for id, (student, (file, data)) in enumerate(examples.items(), 101):
        late = "_LATE" * (student in ("late", "extended"))
        members[f"{student.replace('-', '')}{late}_{id}_{id + 500}_{file}"] = data
        rows.append(f'"Example, {student}",{id},,,A,\n')
    collect(members)
    exchange = Path("submitted/ex42/assignment1")
    exchange.mkdir(parents=True)
    (exchange / "svm.ipynb").write_bytes(examples["wrong-penalty"][1])
    (exchange / "timestamp.txt").write_text("2027-03-01 11:00:00.123456 UTC")
    run("nbgrader", "db", "assignment", "add", "assignment1", "--duedate", "2027-03-01 12:00:00 UTC")
    run("nbgrader", "autograde", "assignment1")
    mark("assignment1", "svm")
    with Gradebook("sqlite:///gradebook.db") as book:
        book.find_submission("assignment1", "extended_115").extension = timedelta(days=1)
        override = book.find_grade("train", "svm", "assignment1", "wronguphill_106")
        override.manual_score, override.extra_credit = 1, 0.5
        book.find_submission_notebook("svm", "assignment1", "slow_107").flagged = True
        book.db.commit()
    again = filled_notebook(assignment, right, {"kinks": "On second thoughts."})
    collect({"resubmitted_116_999_svm-1.ipynb": json.dumps(again)})
    run("nbgrader", "autograde", "assignment1", "--force")
    header = "Student,ID,SIS User ID,SIS Login ID,Section,Assignment 1 (77)\n    Points Possible,,,,,100.00\n"
    Path("canvas.csv").write_text(header + "".join(rows) + '"Example, exchange",142,,ex42,A,\n')
    run("autograder", "export", "canvas.csv", "--out", "canvas-filled.csv")


def softmax():
    run("autograder", "init", ".", "--assignment", "softmax")
    assignment = Assignment.load(Path(), "softmax")
    work = filled_notebook(assignment, solved_functions(assignment), {"shift": "It cancels."})
    collect(
        {"Example One_31_assignsubmission_file/softmax.ipynb": json.dumps(work)}, "--assignment", "softmax"
    )
    run("nbgrader", "autograde", "softmax")
    mark("softmax", "softmax")
    Path("moodle.csv").write_text(WORKSHEET)
    run("autograder", "export", "moodle.csv", "--out", "moodle-filled.csv", "--assignment", "softmax")


def kept(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if member.name.endswith(("__pycache__", ".npz", ".zip")) else member


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run("autograder", "init", "course")
        with chdir("course"):
            with open("nbgrader_config.py", "a") as config:
                config.write('\nc.LateSubmissionPlugin.penalty_method = "zero"\n')
            svm()
            softmax()
        with tarfile.open(out, "w:xz", preset=9) as archive:
            archive.add("course", filter=kept)
