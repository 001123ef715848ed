"""Reminds a student, below a cell's exception, of the functions that have not passed their checks."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

from autograder.errors import UsageError
from autograder.practice.report import NotPassed
from autograder.practice.watch import kernel

_failing: dict[str, bool] = {}


def note_verdict(name: str, *, has_failed: bool) -> None:
    """Remember how a function's last check ended."""
    _failing[name] = has_failed
    if has_failed and (shell := kernel()):
        _listen(shell)


@cache
def _listen(shell: Any) -> None:
    """Have `_remind` called after each cell. The cache registers it only once."""
    shell.events.register("post_run_cell", _remind)


def _remind(result: Any) -> None:
    """After a cell raises, say which functions have failed their last check."""
    error = getattr(result, "error_in_exec", None)
    names = [name for name, has_failed in _failing.items() if has_failed]
    says_enough = isinstance(error, NotImplementedError | NotPassed | UsageError)
    if names and isinstance(error, Exception) and not says_enough:
        print(
            f"This error may come from {' or '.join(names)}, whose last check failed. "
            "Put that right, run its cell and its check, and then run this cell again.",
            file=sys.stderr,
        )
