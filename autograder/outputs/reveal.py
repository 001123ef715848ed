"""Cuts results down to what the rubric's `reveal` lets students see before the deadline."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from autograder.results import CheckResult

_PARTLY = "This is not right, but the mistake costs only some of the function's points."


def revealed(checks: Iterable[CheckResult], reveal: str) -> list[CheckResult]:
    """Cut each failed check: with "mistake" to its diagnosis, and with "verdict" to its points."""
    return [_cut(check, reveal) if check.status == "failed" else check for check in checks]


def _cut(check: CheckResult, reveal: str) -> CheckResult:
    if reveal == "example":
        return check
    check = replace(check, message=check.diagnosis, picture=None, suspects=())
    if reveal == "mistake":
        return check
    return replace(check, message=_PARTLY if check.score else "", mistakes=())
