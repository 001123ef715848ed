"""The result record: all that grading hands to the outputs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any, Literal

FORMAT = 1
HELD = "held-for-review"  # the mistake of a check that the grader's machine may have failed
# The note on each result of an ordinary assignment.
FORGEABLE = (
    "These tests ran in the student's own process, where code written for the purpose can make them pass. "
    "docs/ordinary.md says how to move an exercise to checks that cannot be forged."
)

Grid = list[list[float]]


@dataclass(frozen=True)
class Picture:
    """A small table of the student's beside the right one. `labels` mark one column in each row."""

    returned: Grid
    expected: Grid
    labels: list[int]
    caption: str = ""


@dataclass(frozen=True)
class Suspect:
    """A line of the student's code that a small change would put right.

    `place` is a cell, as "cell 14", or a file's name, and `line` counts from 1 there.
    `source` is the student's own line, so outputs must escape it.
    """

    place: str
    line: int
    source: str


@dataclass(frozen=True)
class CheckResult:
    """One check's verdict. The message may quote a student's text, so outputs must escape it."""

    id: str
    title: str
    function: str
    status: Literal["passed", "failed", "not-attempted", "blocked", "undecided"]  # the last only in practice
    score: float
    max_score: float
    mistakes: tuple[str, ...] = ()
    message: str = ""
    picture: Picture | None = None
    suspects: tuple[Suspect, ...] = ()
    costed: bool = False  # it failed only by mistakes that have a cost in the rubric, and blocks nothing

    @property
    def diagnosis(self) -> str:
        """The message's first paragraph, which is prose."""
        return self.message.partition("\n\n")[0]

    @property
    def evidence(self) -> str:
        """The rest of the message, in fixed columns: a failing input or a traceback."""
        return self.message.partition("\n\n")[2]

    def to_dict(self) -> dict[str, Any]:
        """The check as it stands in JSON, where a suspect is only a place and a line, with its text apart."""
        return vars(self) | {
            "picture": self.picture and vars(self.picture),
            "suspects": [{"place": suspect.place, "line": suspect.line} for suspect in self.suspects],
            "suspect_sources": [suspect.source for suspect in self.suspects],
        }

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> CheckResult:
        fields = dict(record)
        # Files written by 0.1.0 have neither key.
        suspects = zip(fields.get("suspects", ()), fields.pop("suspect_sources", ()), strict=True)
        fields["suspects"] = tuple(Suspect(**where, source=source) for where, source in suspects)
        fields["mistakes"] = tuple(record["mistakes"])
        fields["picture"] = record["picture"] and Picture(**record["picture"])
        return cls(**fields)


@dataclass(frozen=True)
class Result:
    """The outcome of grading one submission. Unless it is `graded` it has no checks, and `error` says why."""

    path: str
    status: Literal["graded", "unreadable", "grader-error"]
    max_score: float
    checks: tuple[CheckResult, ...] = ()
    notes: tuple[str, ...] = ()
    error: str = ""
    confinement: str = ""

    @property
    def score(self) -> float | None:
        """The points, or None if there is no score."""
        return total(check.score for check in self.checks) if self.status == "graded" else None

    @property
    def mistakes(self) -> list[str]:
        """The ids of the named mistakes, each once."""
        return list(dict.fromkeys(mistake for check in self.checks for mistake in check.mistakes))

    def brief(self) -> Result:
        """The result without tracebacks, pictures and remarks on passed checks, to hold a class in memory."""
        return replace(self, checks=tuple(map(_brief, self.checks)))

    def to_dict(self) -> dict[str, Any]:
        checks = [check.to_dict() for check in self.checks]
        return (
            {"path": self.path, "status": self.status, "score": self.score} | vars(self) | {"checks": checks}
        )

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Result:
        checks = tuple(map(CheckResult.from_dict, record["checks"]))
        record = record | {"checks": checks, "notes": tuple(record["notes"])}
        return cls(**{name: record[name] for name in cls.__dataclass_fields__})


def _brief(check: CheckResult) -> CheckResult:
    message = "" if check.status == "passed" else check.diagnosis
    return _shared(replace(check, message=message, picture=None))


@lru_cache(10_000)
def _shared(check: CheckResult) -> CheckResult:
    """The first of all equal results. A large class has few distinct ones."""
    return check


def total(points: Iterable[float]) -> float:
    """A sum of points without binary dust: 0.1 and 0.2 make 0.3."""
    return round(sum(points), 9)


def rounded(points: float | Decimal) -> Decimal:
    """Points as every page and roster shows them: two decimals, with a half rounded up."""
    return Decimal(str(points)).quantize(Decimal("0.01"), ROUND_HALF_UP)


def to_json(results: Iterable[Result]) -> Iterator[str]:
    """The documented JSON file, in pieces, with a line for each submission."""
    yield f'{{"format": {FORMAT}, "submissions": ['
    for number, result in enumerate(results):
        yield ("," if number else "") + "\n" + json.dumps(result.to_dict())
    yield "\n]}\n"
