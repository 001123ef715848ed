"""A very small assignment, for tests of the course that need many gradings and no SVM."""

import json
from pathlib import Path

from support import edit, write

RIGHT = {"double": "return 2 * x", "negate": "return -x"}
CHECKS = """\
from pathlib import Path

from autograder.authoring import Mistake, Task, Wrong, check

PROBLEMS = {"one": lambda rng, images: (int(rng.integers(5, 99)),)}
SLACK = int((Path(__file__).parents[1] / "slack.txt").read_text())


def task(name):
    @check(name)
    def value(trial):
        "The value"
        if abs(trial.answer("one") - trial.expected("one")) > SLACK:
            raise Wrong(Mistake("", "It is wrong."))

    return Task(name, [value], PROBLEMS)


TASKS = [task(name) for name in %r]
"""


def cell(id, kind, source, **flags):
    cell = {"id": id, "cell_type": kind, "source": source, "metadata": {}}
    if flags:
        base = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
        cell["metadata"]["nbgrader"] = base | {"grade_id": id} | flags
    return cell | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def notebook(functions, answers):
    """`functions` gives each one's body and `answers` each question's text, or None for the stub."""
    cells = []
    for name, body in functions.items():
        source = f"def {name}(x):\n    {body or 'raise NotImplementedError'}"
        cells.append(cell(f"{name}_code", "code", source, solution=True))
        cells.append(cell(name, "code", f"check({name})", grade=True, locked=True, points=0))
    for id, text in answers.items():
        cells.append(cell(f"{id}_question", "markdown", f"**Question:** write your {id} below."))
        cells.append(cell(id, "markdown", text or "YOUR ANSWER HERE", grade=True, solution=True, points=0))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def make_fit_for_students(folder):
    """Add what only `release` insists on: the import of `check`, and the file that the checks read."""
    edit(folder / "work.ipynb", '"check(', '"from autograder.practice import check\\ncheck(')
    edit(folder / "rubric.toml", "[points]", 'handout = ["slack.txt"]\n[points]')


def write_assignment(course, points, written, slack=0, name="assignment1"):
    """Write or rewrite it, with these functions and questions. An answer may be off by `slack`."""
    folder = Path(course, name)
    tables = {"points": points, "written": written}
    rubric = "".join(
        f"[{title}]\n" + "".join(f"{id} = {value}\n" for id, value in table.items())
        for title, table in tables.items()
    )
    write(folder / "rubric.toml", rubric)
    write(folder / "slack.txt", str(slack))
    write(folder / "checks/__init__.py", CHECKS % list(points))
    write(folder / "work.ipynb", json.dumps(notebook(dict.fromkeys(points), dict.fromkeys(written))))
    write(
        Path(course, "solutions/work.py"), "".join(f"def {f}(x):\n    {body}\n" for f, body in RIGHT.items())
    )
