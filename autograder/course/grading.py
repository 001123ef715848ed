"""What one run of `autograde` needs from an assignment's kind: a job, and what to store of each outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from autograder.course.layout import CLOSE_CALLS
from autograder.course.scheme import CheckedScheme
from autograder.grading.job import CheckJob, Job
from autograder.outputs.notebook import rebuild
from autograder.results import Result


@dataclass(frozen=True)
class Graded:
    """A result, with the digest of each answer and the files of the autograded folder."""

    result: Result
    work: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes | Path] = field(default_factory=dict)


class Grading(Protocol):
    def job(self, students: Sequence[str]) -> Job:
        """The job that grades these students. Raises UsageError if no grade by it could be trusted."""

    def settle(self, student: str, result: Result, made: Any) -> Graded:
        """What to store of a submission that the job has graded."""


@dataclass(frozen=True)
class CheckedGrading:
    scheme: CheckedScheme

    def job(self, students: Sequence[str]) -> Job:
        assignment = self.scheme.assignment
        assert assignment.reference  # a fault in it is one error, not one for each student
        return CheckJob(assignment, rebuild, self.scheme.course.root / CLOSE_CALLS)

    def settle(self, student: str, result: Result, made: Any) -> Graded:
        return Graded(result, made.work, {self.scheme.assignment.notebook.name: made.notebook})
