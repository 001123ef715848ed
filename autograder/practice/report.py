"""What a practice check hands back to the notebook."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.outputs.html import checks_html
from autograder.outputs.text import checks_text
from autograder.results import CheckResult


class NotPassed(AssertionError):
    """nbgrader knows a failed cell only by its exception."""


@dataclass(frozen=True, repr=False)
class Report:
    """Shows as HTML in Jupyter, and as text elsewhere."""

    checks: Sequence[CheckResult]
    remarks: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.status == "passed" for check in self.checks)

    def __repr__(self) -> str:
        return "\n".join([checks_text(self.checks), *self.remarks])

    def _repr_html_(self) -> str:
        return checks_html(self.checks, self.remarks)


def nbgrader_step() -> str:
    """The nbgrader command that is running this notebook, if any. Its own grading is refused."""
    step = os.environ.get("NBGRADER_EXECUTION", "")
    if step == "autograde":
        raise NotPassed(
            "Practice checks award no points. Grade with the nbgrader_config.py of `autograder init`."
        )
    return step
