"""What of a solution reaches the notebook."""

import pytest
from support import write

from autograder.grading.loading.authored import load_file
from autograder.scaffold.outline import read_outline

SOLUTION = '''"""Shapes.

SECRET: notes for the staff.
"""
import abc
import doctest
import functools
import math  # SECRET comment
from dataclasses import dataclass, field
from math import tau as _secret_turn

import public_tools
import secret_tools
from secret_tools import secret_type

UNIT = 2.0
SCALE = UNIT * 3
SECRET_MARGIN = 0.25
SQUARES = [secret * secret for secret in range(9)]
secret_weights = [1, 2]
_SECRET_EPS = 1e-9
_SECRET_MISSING = object()


def _secret_helper(x):
    return x + SECRET_MARGIN + secret_tools.ONE + public_tools.ONE + _secret_turn


class BadShape(ValueError):
    """Raised for a negative size."""


@dataclass(frozen=True)
class Point:
    x: float  # SECRET
    y: float = 0.0
    tags: list = field(default_factory=list)
    _secret_cache: dict = field(default_factory=dict)


class _SecretBase(abc.ABC):
    def describe(self) -> str:
        """Its name."""
        return "SECRET"

    def _secret_hook(self):
        return 1


class Disc(_SecretBase):
    """A disc with up to LIMIT rings."""

    LIMIT = 3
    SECRET_PI = 3.14

    def __init__(self, centre: Point, radius: float = SCALE, *, eps=_SECRET_EPS):
        self._secret_radius = radius  # SECRET

    @property
    def area(self) -> float:
        return grow(math.pi * self._secret_radius**2)

    @area.setter
    def area(self, value):
        self._secret_radius = value

    @staticmethod
    @functools.cache
    def unit() -> "Disc":
        return Disc(Point(0))


@functools.lru_cache(maxsize=None)
def grow(
    x: secret_type,  # SECRET
    /,
    by=_SECRET_MISSING,
    key=_secret_helper,
    _secret_memo=None,
    *more: "_SecretBase",
    **named,
) -> "_SecretBase":
    r"""Grows x by \\alpha. See SQUARES, and the weights.

    >>> 1
    1
    """
    import secret_tools as again
    return _secret_helper(x)


def main():
    print("SECRET")


if __name__ == "__main__":
    doctest.testmod()
'''


def outline_of(root, solution):
    write(root / "solutions/secret_tools.py", "ONE = 1\nsecret_type = int")
    write(root / "work/public_tools.py", "ONE = 1")
    file = write(root / "solutions/work.py", solution)
    return read_outline(file, root / "work", load_file(file, root / "work"))


@pytest.fixture
def outline(tmp_path):
    return outline_of(tmp_path, SOLUTION)


def test_nothing_private_is_shown_and_the_rest_runs(outline):
    statements = [statement for _, statement in outline.imports]
    text = "\n".join([*statements, *(part.source for part in outline.parts)])
    assert "secret" not in text.lower()
    assert "import public_tools" in statements and "import doctest" not in statements
    names = {}
    exec(text.replace("import public_tools", ""), names)
    with pytest.raises(NotImplementedError):
        names["Disc"](names["Point"](1))


def test_what_is_graded_comes_after_what_it_needs(outline):
    assert [part.name for part in outline.parts] == ["UNIT", "SCALE", "BadShape", "Point", "grow", "Disc"]
    assert outline.graded == ["grow", "Disc"]
    assert outline.withheld == ["SECRET_MARGIN", "SQUARES", "secret_weights", "main"]


def test_a_stub_keeps_its_interface(outline):
    sources = {part.name: part.source for part in outline.parts}
    assert sources["Point"] == (
        "@dataclass(frozen=True)\nclass Point:\n    x: float\n    y: float = 0.0\n"
        "    tags: list = field(default_factory=list)"
    )
    assert sources["grow"] == (
        "def grow(x, /, by=None, key=None, *more, **named):\n"
        '    r"""Grows x by \\alpha. See SQUARES, and the weights.\n\n    >>> 1\n    1\n    """\n'
        "    # TODO: write grow.\n    raise NotImplementedError"
    )
    lines = [line.strip() for line in sources["Disc"].split("\n")]
    assert [line for line in lines if line and not line.startswith(("#", "raise", '"'))] == [
        "class Disc(abc.ABC):",
        "LIMIT = 3",
        "def describe(self) -> str:",
        "def __init__(self, centre: Point, radius: float = SCALE, *, eps=1e-09):",
        "@property",
        "def area(self) -> float:",
        "@area.setter",
        "def area(self, value):",
        "@staticmethod",
        "def unit() -> 'Disc':",
    ]


def test_all_says_what_is_graded(tmp_path):
    solution = '__all__ = ["f"]\ndef f(): return g()\ndef g(): return 1'
    assert outline_of(tmp_path, solution).graded == ["f"]
