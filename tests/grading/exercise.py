"""A whole assignment from a solution and some checks, judged both in the grade and from its handout."""

import ast
import linecache
import re
import runpy
import textwrap
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import write
from tiny import cell

from autograder.course.shipping.handout import authored_files
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.tasks import load_tasks
from autograder.grading.review.assignment import review
from autograder.intake.files import Upload
from autograder.practice import stored

HEAD = "import numpy as np\nfrom autograder.authoring import *\n"


def write_exercise(root, solution, checks, *, rubric="", mistakes="", private="", files=None):
    """Each check has 2 points. Gives the assignment."""
    solution = textwrap.dedent(solution)
    write(root / "solutions/work.py", solution)
    write(root / "work/checks/__init__.py", HEAD + textwrap.dedent(checks))
    if mistakes:
        write(root / "solutions/work_mistakes.toml", textwrap.dedent(mistakes))
    if private:
        write(root / "solutions/work_checks.py", HEAD + textwrap.dedent(private))
    for name, text in (files or {}).items():
        write(root / "work" / name, text)
    tasks = load_tasks(root / "work", root / "solutions/work_checks.py")
    defined = {getattr(node, "name", ""): node for node in ast.parse(solution).body}
    # A lesson tells students which attributes to provide.
    cells = [cell("told", "markdown", " ".join(re.findall(r"self\.([a-z]\w*)", solution)))]
    for name in (task.function for task in tasks):
        for node in ast.walk(defined[name]):
            if isinstance(node, ast.FunctionDef):
                node.body = ast.parse("raise NotImplementedError").body
        cells.append(cell(f"{name}_code", "code", ast.unparse(defined[name]), solution=True))
        cells.append(cell(name, "code", f"check({name})", grade=True, locked=True, points=0))
    write(root / "work/work.ipynb", {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    points = "".join(f'"{check.id}" = 2\n' for task in tasks for check in task.checks)
    write(
        root / "work/rubric.toml",
        f"handout = {list(files or ())}\n{textwrap.dedent(rubric)}\n[points]\n{points}",
    )
    return Assignment.load(root, "work")


@contextmanager
def exercise(root, solution, checks, search=False, **more):
    assignment = write_exercise(root / "course", solution, checks, **more)
    review(assignment)
    for name, data in (authored_files(assignment) | {stored.FILE: stored.build(assignment)}).items():
        write(root / "student/work" / name, data)
    with closing(Grader(assignment, search=search)) as grader:
        yield Exercise(root / "student/work", textwrap.dedent(solution), grader, search)


@dataclass
class Exercise:
    """Each method takes edits of the solution, as "old => new", and gives the results by their ids."""

    handout: Path
    solution: str
    grader: Grader
    search: bool

    def source(self, *edits):
        source = self.solution
        for old, new in (edit.split(" => ") for edit in edits):
            assert old in source, old
            source = source.replace(old, new)
        return source

    def grade(self, *edits):
        result, _ = self.grader.grade(Upload("work.py", {"work.py": self.source(*edits).encode()}))
        assert result.status == "graded", result.error
        return {check.id: check for check in result.checks}

    def reports(self, *edits):
        names = ", ".join(stored.load(self.handout).tasks)
        calls = f"\nfrom autograder.practice import check\nreports = [check(f) for f in [{names}]]"
        file = write(self.handout / "work.py", self.source(*edits) + calls)
        linecache.clearcache()
        with chdir(self.handout):
            return runpy.run_path(str(file), run_name="__main__")["reports"]

    def practice(self, *edits):
        results = [report.checks if self.search else report.verdicts for report in self.reports(*edits)]
        return {check.id: check for checks in results for check in checks}

    def both(self, *edits):
        """The grade's results, whose statuses, scores and mistakes practice has to agree with."""
        graded, practised = self.grade(*edits), self.practice(*edits)
        assert verdicts(graded) == verdicts(practised), [
            check.message for check in (*graded.values(), *practised.values())
        ]
        return graded


def verdicts(checks):
    """{id: (status, score, mistakes)} for the checks that did not pass."""
    return {id: (c.status, c.score, set(c.mistakes)) for id, c in checks.items() if c.status != "passed"}
