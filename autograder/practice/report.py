"""What a practice check hands back to the notebook."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from autograder.outputs.html import checks_html
from autograder.outputs.text import checks_text, printable
from autograder.practice.watch import kernel
from autograder.results import CheckResult


class NotPassed(AssertionError):
    """Raised by a failed check under nbgrader, which knows a failed cell only by its exception."""


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of a practice check. It shows as HTML in Jupyter, and as text elsewhere.

    `search` gives the `verdicts` again, with their suspect lines.
    """

    verdicts: Sequence[CheckResult]
    remarks: Sequence[str] = ()
    summary: Sequence[str] = ()
    warnings: Sequence[str] = ()
    search: Callable[[], Sequence[CheckResult]] | None = None

    @cached_property
    def checks(self) -> Sequence[CheckResult]:
        """The results of the checks. After a failure, the first look waits for the search."""
        return self.search() if self.search else self.verdicts

    @property
    def passed(self) -> bool:
        """Whether every check that could be judged has passed."""
        return bool(self.verdicts) and all(check.status in ("passed", "undecided") for check in self.verdicts)

    def __repr__(self) -> str:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        lines = map(printable, [*self.summary, *warnings, *self.remarks])
        return "\n".join([checks_text(self.checks), *lines]).lstrip("\n")

    def _ipython_display_(self) -> None:
        """Show the verdicts at once, and add the suspects to the same output."""
        if not self.search or not hasattr(kernel(), "kernel"):
            raise NotImplementedError  # IPython then shows it as it does any value
        from IPython.display import display

        output = display(replace(self, search=None), display_id=True)
        with suppress(KeyboardInterrupt):
            output.update(replace(self, verdicts=self.checks, search=None))

    def _repr_html_(self) -> str:
        return checks_html(self.checks, self.remarks, summary=self.summary, warnings=self.warnings)


def private_remarks(points: float) -> list[str]:
    """A remark on how many points lie in private checks, if any do."""
    if not points:
        return []
    unit = "point" if points == 1 else "points"
    return [f"Not covered here: {points:g} {unit} in private checks, which run only in the grade."]


def nbgrader_step() -> str:
    """The nbgrader command that is running this notebook, if any. Its own grading is refused."""
    step = os.environ.get("NBGRADER_EXECUTION", "")
    if step == "autograde":
        raise NotPassed(
            "Practice checks award no points. Grade with the nbgrader_config.py of `autograder init`."
        )
    return step
