"""A graded name that is a class is read as a function is."""

import json

import pytest
from support import code, markdown

from autograder.errors import Unreadable
from autograder.intake.files import Upload
from autograder.intake.notebook import read_notebook
from autograder.intake.submission import read_submission
from autograder.intake.template import Template

STUB = '''class Tally:
    """Adds numbers up."""

    def __init__(self):
        self.items = []

    def add(self, x):
        raise NotImplementedError

    def total(self):
        raise NotImplementedError'''
HALF = STUB.replace("raise NotImplementedError", "self.items.append(x)", 1)
RIGHT = HALF.replace("raise NotImplementedError", "result = sum(self.items)\n        return result")
OTHER = code("def scale(x, factor):\n    raise NotImplementedError")
ADD = "def add(self, x):\n    self.items.append(x)\n"
TOTAL = "def total(self):\n    return sum(self.items)\n"


def saved(*cells):
    cells = [code(cell) if isinstance(cell, str) else cell for cell in cells]
    return json.dumps({"cells": [*cells, code("check(Tally)"), OTHER, code("check(scale)")]}).encode()


TEMPLATE = Template("tally.ipynb", read_notebook("tally.ipynb", saved(STUB)), ["Tally", "scale"])


def read(*cells, **files):
    files = {f"{name}.py": text.encode() for name, text in files.items()}
    return read_submission(Upload("", files | ({"tally.ipynb": saved(*cells)} if cells else {})), TEMPLATE)


def total(submission):
    """What the submission's class makes of 2 and 3, once its sound statements have run."""
    names = {}
    for step in submission.programs[0].steps:
        if not step.statement.error:
            exec(step.statement.source, names)
    tally = names["Tally"]()
    tally.add(2)
    tally.add(3)
    return tally.total()


@pytest.mark.parametrize(
    ("source", "attempted"),
    [
        (STUB, False),
        (STUB.replace("    ", "\t").replace("Adds", "It adds").replace("[]", "[ ]  # mine"), False),
        (HALF, True),
        (STUB.replace("[]", "[0]"), True),
        (STUB + "\n\n    def _helper(self):\n        return 1", True),
        (RIGHT, True),
    ],
)
def test_a_class_is_a_stub_until_it_is_touched(source, attempted):
    assert TEMPLATE.stubs == {"Tally": 0, "scale": 2}
    assert list(read(source).work) == ["Tally"] * attempted


def cuts():
    """Every way to split the right class at the start of a line, or after its indentation."""
    lines = RIGHT.split("\n")
    for number, line in enumerate(lines[1:], 1):
        head, tail = "\n".join(lines[:number]), "\n".join(lines[number:])
        yield head, tail
        if line:
            yield f"{head}\n{line.removesuffix(line.lstrip())}", tail.lstrip()


@pytest.mark.parametrize("halves", list(cuts()))
def test_a_split_class_is_joined(halves):
    submission = read(*halves)
    assert total(submission) == 5
    assert "A class was split over cell 1 + cell 2; they were joined." in submission.notes


@pytest.mark.parametrize(
    "cells",
    [
        [RIGHT, STUB],
        [STUB, RIGHT],
        [RIGHT, RIGHT],
        [RIGHT, RIGHT.partition("\n\n    def total")[0]],
        [markdown(RIGHT)],
        [STUB, markdown(f"```python\n{RIGHT}\n```\nThat is my answer, I hope.")],
        [
            RIGHT.replace("return result", "return result\n\n    def clear(self):\n        pass"),
            "    t = Tally()",
        ],
        [RIGHT, RIGHT + "\n\n    def clear(self)"],
    ],
)
def test_a_duplicated_or_retyped_class_keeps_the_answer(cells):
    submission = read(*cells)
    assert (total(submission), list(submission.work)) == (5, ["Tally"])


@pytest.mark.parametrize(
    "additions",
    [
        [ADD + "Tally.add = add", TOTAL + "setattr(Tally, 'total', total)"],
        [
            "def to(c):\n    return lambda f: setattr(c, f.__name__, f)",
            f"@to(Tally)\n{ADD}@to(Tally)\n{TOTAL}",
        ],
        ["class Tally(Tally):\n" + RIGHT.partition("[]\n")[2]],
    ],
)
def test_methods_may_be_added_from_outside(additions):
    submission = read(STUB, *additions)
    assert total(submission) == 5
    assert not any(step.statement.stub for step in submission.programs[0].steps[:1])
    assert "Tally" in submission.work


def test_a_class_that_does_not_parse_is_attempted_and_located():
    found = read(HALF.replace("append(x)", "append(x")).definitions["Tally"]
    assert found.statement.error.startswith("line 8: self.items.append(x\nSyntaxError")


def test_a_bare_module_is_read_as_it_is():
    module = "from builtins import object, range\n" + RIGHT.replace("Tally:", "Tally(object):")
    for submission in read(tally=module), read(STUB, mine=module):
        assert submission.name.endswith(".py")
        assert total(submission) == 5


def test_the_file_is_chosen_by_its_class():
    unrelated = "class Tally:\n    def count_votes(self):\n        return 1"
    assert read(HALF, untouched=STUB, election=unrelated).name == "tally.ipynb"
    assert read(mine=RIGHT, election=unrelated).name == "mine.py"
    with pytest.raises(Unreadable, match=r"hold different answers \(Tally\)"):
        read(one=RIGHT, two=HALF)
