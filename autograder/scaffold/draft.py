"""The text of a check that `autograder new` writes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from autograder.course.shipping.lint import FILL_IN
from autograder.scaffold.outline import Outline

AUTHORING = "from autograder.authoring import Task, check"

_LIBRARIES = [("np", "import numpy as np"), ("pd", "import pandas as pd")]


@dataclass(frozen=True)
class DraftCheck:
    """A first check of the graded `name`, for the author to improve.

    `lines` are its body, and `gaps` the calls that the author has to fill in. `needs` is the graded name that
    it depends on. `why` says what was wrong with the guesses, and `passed_over` are the docstring's examples
    that it lacks.
    """

    name: str
    lines: Sequence[str] = ()
    gaps: Sequence[str] = ()
    needs: str = ""
    from_examples: bool = False
    why: str = ""
    passed_over: Sequence[str] = ()

    @property
    def id(self) -> str:
        """Its id in the rubric."""
        return f"{self.name}.values"

    @property
    def function(self) -> str:
        """The name of its `def`."""
        return f"{snake_case(self.name)}_values"

    @property
    def source(self) -> str:
        """Its code, with the decorator."""
        needs = f', needs="{DraftCheck(self.needs).id}"' if self.needs else ""
        why = f": {self.why}" if self.why else ""
        gaps = [f"{gap}  # {FILL_IN}, then delete this comment{why}" for gap in self.gaps]
        body = "\n".join([f'"""The results of {self.name}"""', *self.lines, *gaps])
        return f'@check("{self.id}"{needs})\ndef {self.function}(trial):\n{indent(body, "    ")}\n'

    def imports(self, outline: Outline) -> list[str]:
        """The statements that import the names that it uses."""
        words = set(re.findall(r"(?<![\w.\"])\w+", "\n".join(self.lines)))
        own = [(name, statement) for name, statement in outline.imports if name in words]
        usual = [pair for pair in _LIBRARIES if pair[0] in words and pair[0] not in dict(own)]
        return [statement for _, statement in [*usual, *own]]


def snake_case(name: str) -> str:
    """A name such as `ReadCSV` as `read_csv`."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
