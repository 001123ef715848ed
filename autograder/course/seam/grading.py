"""How `autograde` grades one kind of assignment, and that way for assignments with a rubric."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import orjson

from autograder import __version__
from autograder.course.layout import CLOSE_CALLS, RESULT_FILE
from autograder.course.store import inputs
from autograder.course.store.documents import find_documents
from autograder.course.store.records import read_record
from autograder.course.store.scheme import CheckedScheme, Scheme
from autograder.grading.workers.job import CheckJob, Job
from autograder.outputs.notebook import extend_digest, rebuild, with_verdicts
from autograder.results import CheckResult, Result


@dataclass(frozen=True)
class Graded:
    """A result, with the files of its autograded folder, and the rest of its `Record`."""

    result: Result
    work: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes | Path] = field(default_factory=dict)
    rules: str = ""
    documents: Mapping[str, str] = field(default_factory=dict)


class Grading(Protocol):
    """The steps of `autograde` that differ between assignments with a rubric and ordinary ones."""

    def job(self, students: Sequence[str]) -> Job:
        """The job that grades these students. Raises UsageError if no grade by it could be trusted."""

    def settle(self, student: str, result: Result, made: Any) -> Graded:
        """What to store of a submission that the job has graded."""

    def rescore(self, student: str, digest: str) -> Graded | None:
        """The stored verdicts with today's points, if only the points have changed since they were made.

        `digest` is that of the submission now.
        """


@dataclass(frozen=True)
class CheckedGrading:
    """Grades by the assignment's checks."""

    scheme: CheckedScheme

    def job(self, students: Sequence[str]) -> Job:
        assignment = self.scheme.assignment
        assert assignment.reference  # a fault in it is one error, not one for each student
        return CheckJob(assignment, render=rebuild, close_calls=self.scheme.course.root / CLOSE_CALLS)

    def settle(self, student: str, result: Result, made: Any) -> Graded:
        # The message of a mistake that has a cost says what it takes of the check's points.
        follows_points = made.weighed or any(check.costed for check in result.checks)
        files = {self.scheme.assignment.notebook.name: made.notebook}
        return Graded(result, made.work, files, rules="" if follows_points else self._rules)

    def rescore(self, student: str, digest: str) -> Graded | None:
        assignment, folder = self.scheme.assignment, self.scheme.course.autograded(student)
        record = read_record(folder / RESULT_FILE)
        if not record or (record.rules, record.submission) != (self._rules, digest):
            return None
        if record.assignment == self.scheme.digests:  # it awaits grading for another cause
            return None
        checks = tuple(
            _with_points(check, assignment.rubric.points[check.id]) for check in record.result.checks
        )
        result = replace(record.result, checks=checks, max_score=assignment.max_score)
        try:
            cells = orjson.loads((folder / assignment.notebook.name).read_bytes())["cells"]
            notebook = with_verdicts(cells, assignment, result)
        except (OSError, ValueError, LookupError, TypeError):  # grading makes the notebook anew
            return None
        return Graded(
            result, record.work, {assignment.notebook.name: notebook}, self._rules, record.documents
        )

    @cached_property
    def _rules(self) -> str:
        """A digest of all that verdicts follow from, beside the submission and the points."""
        rubric = self.scheme.assignment.rubric
        settings = vars(rubric) | {"points": list(rubric.points), "written": list(rubric.written)}
        return inputs.digest([__version__, {**self.scheme.digests, "rubric": settings}])


def with_documents(graded: Graded, scheme: Scheme, student: str) -> Graded:
    """Add the student's documents, and make a written answer's digest follow them."""
    notebooks = [
        data for name, data in graded.files.items() if name.endswith(".ipynb") and isinstance(data, bytes)
    ]
    documents = find_documents(scheme.course, student, notebooks) if scheme.written else {}
    work = {
        key: extend_digest(digest, sorted(documents.values())) if key in scheme.written else digest
        for key, digest in graded.work.items()
    }
    return replace(graded, work=work, documents=documents)


def _with_points(check: CheckResult, points: float) -> CheckResult:
    return replace(check, score=points if check.status == "passed" else 0, max_score=points)
