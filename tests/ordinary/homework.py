"""Ordinary nbgrader assignments, in a course that can be graded by us and by stock nbgrader."""

import copy
import json
import shutil

import nbformat
from support import gradebook, nbgrader, write

STOCK = "c = get_config()\nc.Execute.timeout = 20\n"
OURS = "import autograder.course.plugin\nautograder.course.plugin.install(c)\nc.Autograder.jobs = 1\n"


def _cell(kind, source, id=None, **flags):
    cell = getattr(nbformat.v4, f"new_{kind}_cell")(source)
    if id:
        plain = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
        cell.metadata.nbgrader = plain | {"grade_id": id} | flags
    return cell


def plain(source):
    return _cell("code", source)


def prose(source):
    return _cell("markdown", source)


def given(id, source):
    return _cell("code", source, id, locked=True)


def solution(id, head, body):
    return _cell(
        "code", f"{head}\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION", id, solution=True
    )


def asserts(id, points, source, hidden=""):
    source += f"\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS" * bool(hidden)
    return _cell("code", source, id, grade=True, locked=True, points=points)


def essay(id, points):
    return _cell("markdown", "The model answer.", id, grade=True, solution=True, points=points)


def task(id, points):
    return _cell("markdown", "Keep your code tidy.", id, task=True, locked=True, points=points)


def small():
    """Two points for `double`, three for `square`, and one for `why`."""
    return [
        prose("# Arithmetic"),
        given("setup", "TWO = 2"),
        solution("double", "def double(x):", "return TWO * x"),
        asserts("double_test", 2, "assert double(2) == 4", "assert double(3) == 6"),
        prose("Now the square."),
        solution("square", "def square(x):", "return x**TWO"),
        asserts("square_test", 3, "assert square(3) == 9"),
        prose("Why?"),
        essay("why", 1),
    ]


def find(notebook, id):
    return next(cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade_id") == id)


class Homework:
    def __init__(self, root, name="ps1"):
        self.root, self.name = root, name

    @classmethod
    def make(cls, root, notebooks, files=None, config="", kernel="python3"):
        """A stock course with one assignment. `notebooks` has the cells of each, by name."""
        write(root / "nbgrader_config.py", STOCK + config)
        for name, cells in notebooks.items():
            spec = {"name": kernel, "display_name": kernel, "language": "python"}
            notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec})
            write(root / "source/ps1" / f"{name}.ipynb", json.dumps(notebook))
        for name, content in (files or {}).items():
            write(root / name, content)
        nbgrader("generate_assignment", "ps1", cwd=root)
        return cls(root)

    def copy(self, to, config=OURS):
        homework = Homework(shutil.copytree(self.root, to, symlinks=True))
        homework.configure(config)
        return homework

    def configure(self, text):
        with (self.root / "nbgrader_config.py").open("a") as file:
            file.write(f"\n{text}\n")

    def work(self, name="p1", solve=slice(None), **sources):
        """The released notebook, with some of the source's solutions, and these other texts by cell."""
        released = nbformat.read(self.root / f"release/ps1/{name}.ipynb", 4)
        source = nbformat.read(self.root / f"source/ps1/{name}.ipynb", 4)
        solved = [cell for cell in source.cells if cell.metadata.get("nbgrader", {}).get("solution")]
        for cell in solved[solve]:
            find(released, cell.metadata.nbgrader.grade_id).source = cell.source
        for id, text in sources.items():
            find(released, id).source = text
        return copy.deepcopy(released)

    def submit(self, student, content, name="p1.ipynb"):
        return write(self.root / "submitted" / student / "ps1" / name, content)

    def autograde(self, *options, status=0):
        return nbgrader("autograde", "ps1", *options, cwd=self.root, status=status)

    def cells(self):
        """What the gradebook has for each cell of each student."""
        with gradebook(self.root) as book:
            return {
                (submission.student_id, notebook.name, row.name, type(row).__name__): (
                    (row.auto_score, row.needs_manual_grade) if row in notebook.grades else row.auto_comment
                )
                for submission in book.assignment_submissions("ps1")
                for notebook in submission.notebooks
                for row in [*notebook.grades, *notebook.comments]
            }

    def scores(self, student):
        return {key[2]: row[0] for key, row in self.cells().items() if (key[0], key[3]) == (student, "Grade")}

    def result(self, student):
        file = self.root / "autograded" / student / "ps1/result.json"
        return json.loads(file.read_text())["submissions"][0]

    def autograded(self, student, name="p1"):
        return nbformat.read(self.root / "autograded" / student / f"ps1/{name}.ipynb", 4)
