"""A course with the tiny assignment, and the things that an instructor does to it in a term."""

import csv
import io
import json
import shutil
import zipfile
from contextlib import chdir, suppress

import tiny
from nbgrader.converters import NbGraderException
from support import autograder, formgrader, gradebook, write

from autograder.cifar10.batch import SAMPLE
from autograder.course.layout import Course
from autograder.course.seam.autograde import Autograde
from autograder.grading.loading.kit import KIT

DUE = "2027-03-01 12:00:00 UTC"
IDS = {"ann_1": 1, "bo_2": 2, "cy_3": 3}
ROSTER = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Assignment 1 (7)\n    Points Possible,,,,,100\n"
    + "".join(f"{student.split('_')[0]},{id},,{student},A,\n" for student, id in IDS.items())
)
CONFIG = """
import autograder.course.plugin
from nbgrader.plugins import BasePlugin

class Tenth(BasePlugin):
    "A tenth of the score for each day begun."
    def late_submission_penalty(self, student, score, seconds):
        return score / 10 * (seconds // 86401 + 1)

c = get_config()
autograder.course.plugin.install(c)
c.Autograder.jobs = 1
c.AssignLatePenalties.plugin_class = Tenth
"""


class Term:
    """Eight points for `double`, and two for an `essay`, until they are changed."""

    def __init__(self, root, empty_gradebook):
        self.root = root
        write(root / "nbgrader_config.py", CONFIG)
        write(root / "roster.csv", ROSTER)
        (root / "datasets").mkdir()
        (root / "datasets" / SAMPLE).symlink_to(KIT / "datasets" / SAMPLE)
        shutil.copy(empty_gradebook, root / "gradebook.db")
        self.assign({"double": 8}, {"essay": 2})
        self.set_due(DUE)

    def assign(self, points, written, slack=0):
        tiny.write_assignment(self.root, points, written, slack)

    def set_due(self, due):
        with gradebook(self.root) as book:
            book.update_or_create_assignment("assignment1", duedate=due)

    def put(self, student, content, name="work.ipynb"):
        return write(self.root / "submitted" / student / "assignment1" / name, content)

    def collect(self, student, content, upload=10, late=False):
        name = student.replace("_", "_LATE_" if late else "_")
        with zipfile.ZipFile(self.root / "download.zip", "w") as archive:
            archive.writestr(
                f"{name}_{upload}_work.ipynb", content if isinstance(content, str) else json.dumps(content)
            )
        self.run("collect", "download.zip")

    def run(self, *args, status=0):
        return autograder(*args, cwd=self.root, status=status)

    def autograde(self, student="*"):
        """nbgrader's converter, in this process. It fails if somebody is unreadable, and grades the rest."""
        with chdir(self.root), suppress(NbGraderException):
            directory = Course.here("assignment1").directory
            directory.assignment_id, directory.student_id = "assignment1", student
            Autograde(coursedir=directory, parent=directory.parent).start()

    def mark(self, student, cell, share, comment=None):
        """As the formgrader stores a mark."""
        with gradebook(self.root) as book:
            grade = book.find_grade(cell, "work", "assignment1", student)
            grade.manual_score, grade.needs_manual_grade = share * grade.max_score, False
            if comment:
                answer = f"{cell}_code" if cell in tiny.RIGHT else cell
                book.find_comment(answer, "work", "assignment1", student).manual_comment = comment
            book.db.commit()

    def export(self):
        """The grades that are not blank. What the command said is left in `said`."""
        self.said = self.run("export", "roster.csv", "--out", "filled.csv", "--no-feedback")
        rows = list(csv.reader(io.StringIO((self.root / "filled.csv").read_text())))[2:]
        return {row[3]: float(row[5]) for row in rows if row[5]}

    def statuses(self):
        """What the formgrader's list of submissions shows for each student."""
        return {
            row["student"]: "needs autograding"
            if not row["autograded"]
            else "needs manual grading"
            if row["needs_manual_grade"]
            else row["score"]
            for row in formgrader(self.root).get_submissions("assignment1")
        }


def work(double=tiny.RIGHT["double"], negate=tiny.RIGHT["negate"], essay="My essay.", poem="My poem."):
    """A student's notebook, with a function and a question that the assignment may not have yet."""
    return tiny.notebook({"double": double, "negate": negate}, {"essay": essay, "poem": poem})
