"""The two courses that are timed, and their commands. A wrong score ends the benchmark."""

from __future__ import annotations

import csv
import shutil
import sqlite3
import sys
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograder.course.shipping.notebooks import solved_notebook
from autograder.grading.assignment import Assignment
from benchmarks import stock
from benchmarks.classroom import Notebook, Student, hand_in, run_lesson
from benchmarks.commands import BIN, Run, run

_LOSSES = """
    select s.student_id, b.name, g.auto_score < c.max_score from grade g
    join grade_cells c on c.id = g.cell_id join base_cell b on b.id = g.cell_id
    join submitted_notebook n on n.id = g.notebook_id join submitted_assignment s on s.id = n.assignment_id
"""
_MARK_ALL = """
    update grade set needs_manual_grade = 0,
    manual_score = (select max_score from grade_cells where id = cell_id) where auto_score is null
"""


class Course:
    """A course that `empty` puts back to how it was before any grading."""

    def __init__(self, root: Path, solved: Notebook, assignment: Assignment, bin: Path = BIN) -> None:
        self.root, self.solved, self.assignment, self._bin = root, solved, assignment, bin
        self.students: Sequence[Student] = []
        self._gradebook = (root / "gradebook.db").read_bytes()

    def run(self, *command: Any, may_fail: bool = False) -> Run:
        return run(self.root, *command, bin=self._bin, may_fail=may_fail)

    def empty(self, *more: str) -> None:
        (self.root / "gradebook.db").write_bytes(self._gradebook)
        for folder in "autograded", "feedback", *more:
            shutil.rmtree(self.root / folder, ignore_errors=True)

    def submit(self, students: Sequence[Student]) -> list[Path]:
        """Put this class in submitted/, in place of any other."""
        self.empty("submitted")
        self.students, name = students, self.assignment.notebook.name
        paths = [Path("submitted", student.id, self.assignment.name, name) for student in students]
        for student, path in zip(students, paths, strict=True):
            (self.root / path).parent.mkdir(parents=True)
            (self.root / path).write_text(hand_in(student, self.solved, self.assignment))
        return paths

    def autograde(self) -> Run:
        done = self.run("nbgrader", "autograde", self.assignment.name)
        self.require({student.id: set(student.wrong) for student in self.students})
        return done

    def require(self, deserved: dict[str, set[str]], unchecked: str = "") -> None:
        """End the benchmark unless each of these students has lost points on exactly these functions."""
        lost: dict[str, set[str]] = defaultdict(set)
        with closing(sqlite3.connect(self.root / "gradebook.db")) as gradebook:
            for student, cell, has_lost in gradebook.execute(_LOSSES):
                lost[student] |= {cell} if has_lost and cell != unchecked else set()
        for student, functions in deserved.items():
            if lost.get(student) != functions:
                sys.exit(
                    f"{self.root.name}: {student} lost points on {lost.get(student)}, not on {functions}"
                )


class KitCourse(Course):
    """A course from `autograder init`. `bin` may hold the commands of another version."""

    def __init__(
        self,
        folder: Path,
        name: str = "assignment1",
        arrays: str = "numpy",
        bin: Path = BIN,
        like: Course | None = None,
    ) -> None:
        root = folder / "kit"
        folder.mkdir(exist_ok=True)
        run(folder, "autograder", "init", root, "--assignment", name, bin=bin)
        if arrays != "numpy":
            rubric = root / name / "rubric.toml"
            rubric.write_text(rubric.read_text().replace('arrays = "numpy"', f'arrays = "{arrays}"'))
            run(folder, "autograder", "init", root, "--assignment", name, bin=bin)
        assignment = like.assignment if like else Assignment.load(root, name)
        if like:
            solved = like.solved
        else:
            solved = run_lesson(root) if name == "assignment1" else solved_notebook(assignment)
        super().__init__(root, solved, assignment, bin)

    def download(self, students: Sequence[Student]) -> None:
        """Write this class's zip and roster as Canvas gives them."""
        self.students = students
        with zipfile.ZipFile(self.root / "canvas.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for student in students:
                name = f"{student.id}_{student.number}_{self.assignment.notebook.name}"
                archive.writestr(name, hand_in(student, self.solved, self.assignment))
        rows = [f'"Student, {student.number}",{student.number},A,\n' for student in students]
        header = f"Student,ID,Section,{self.assignment.name} (1)\nPoints Possible,,,100\n"
        (self.root / "roster.csv").write_text(header + "".join(rows))

    def whole_path(self) -> dict[str, Run]:
        """From the download to the filled roster and the feedback zip. Marking in between is not timed."""
        self.empty("submitted")
        runs = {"collect": self.run("autograder", "collect", "canvas.zip"), "autograde": self.autograde()}
        with closing(sqlite3.connect(self.root / "gradebook.db")) as gradebook, gradebook:
            gradebook.execute(_MARK_ALL)
        runs["export"] = self.run("autograder", "export", "roster.csv", "--out", "grades.csv")
        with (self.root / "grades.csv").open() as table:
            full = [float(row[3] or "nan") == 100 for row in list(csv.reader(table))[2:]]
        with zipfile.ZipFile(self.root / "grades-feedback.zip") as pages:
            if full != [not each.wrong for each in self.students] or len(pages.namelist()) != len(full):
                sys.exit("the roster has a wrong grade, or a feedback page is missing")
        return runs


class StockCourse(Course):
    """The same functions and saved plots under nbgrader alone."""

    def __init__(self, folder: Path, like: Course) -> None:
        root = folder / "stock"
        stock.make_course(root, like.assignment)
        run(root, "nbgrader", "generate_assignment", "assignment1")
        super().__init__(root, stock.released(root, like.solved), like.assignment)

    def submit(self, students: Sequence[Student]) -> list[Path]:
        """Submit the class without its copied cells, since the first would stop stock's whole run."""
        return super().submit(
            [replace(each, damage="") if each.damage == "copied" else each for each in students]
        )

    def autograde(self) -> Run:
        """Grade the class, and check the right, undamaged work, but for the one cell that is timed.

        These short tests miss some mistakes, damage costs points, and a busy machine fails the timing.
        """
        done = self.run("nbgrader", "autograde", "assignment1", may_fail=True)
        sound = [each for each in self.students if not (each.wrong or each.damage)]
        self.require({each.id: set() for each in sound}, unchecked="svm_loss_vectorized")
        return done

    def whole_path(self) -> dict[str, Run]:
        self.empty()
        return {
            "autograde": self.autograde(),
            "generate_feedback": self.run("nbgrader", "generate_feedback", "assignment1"),
            "export": self.run("nbgrader", "export"),
        }
