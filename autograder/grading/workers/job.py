"""Jobs, which the pool spreads over workers: each says how to read and grade one kind of submission."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader, grader_error
from autograder.grading.loading.packing import grading_files
from autograder.grading.loading.tasks import load_tasks
from autograder.intake.files import Upload, read_upload
from autograder.intake.submission import Submission
from autograder.results import Result


class Worker(Protocol):
    """Grades a job's submissions, one at a time."""

    def grade(self, submission: Any, /) -> tuple[Result, Any]:
        """The result, and the job's further output, such as an autograded notebook. It raises nothing."""

    def close(self) -> None:
        """End any processes that it has started."""


class Job(Protocol):
    """How to grade one assignment's submissions, on this machine or on another."""

    def read(self, path: Path) -> Any:
        """A submission as plain data, which a machine without the course can grade."""

    def worker(self, unconfined: bool, private: Sequence[str]) -> Worker:
        """Make a worker. It starts no process until it is given work, so it can be forked."""

    def failure(self, path: Path, error: BaseException) -> Result:
        """The result of a submission that was lost on its way."""

    def pack(self) -> tuple[Job, dict[str, bytes]]:
        """The job as it travels to another machine, and the files that it needs there."""

    def unpack(self, root: Path) -> Job:
        """The job on a machine that has those files in `root`."""


@dataclass(frozen=True)
class CheckJob:
    """The job of grading by an assignment's checks.

    `render` makes the further output of a graded submission, in the worker. `close_calls` is a folder in
    which workers share speed verdicts.
    """

    assignment: Assignment
    render: Callable[[Assignment, Submission, Result], Any] | None = None
    close_calls: Path | None = None

    def read(self, path: Path) -> Upload:
        return read_upload(path)

    def worker(self, unconfined: bool, private: Sequence[str]) -> Worker:
        return _CheckWorker(self, Grader(self.assignment, unconfined, private, close_calls=self.close_calls))

    def failure(self, path: Path, error: BaseException) -> Result:
        return grader_error(self.assignment, str(path), error)

    def pack(self) -> tuple[Job, dict[str, bytes]]:
        """The job without its tasks, and the assignment's files."""
        # Checks hold functions, so a worker loads its own. The rubric travels as it is in force.
        light = CheckJob(replace(self.assignment, tasks=()), render=self.render)
        return light, grading_files(self.assignment, unnamed=True)

    def unpack(self, root: Path) -> Job:
        """The job with its assignment moved to `root`, and its tasks loaded from there."""
        folder = root / self.assignment.name
        assignment = replace(
            self.assignment,
            root=root,
            notebook=folder / self.assignment.notebook.name,
            replacements={},
            tasks=load_tasks(folder, root / "solutions" / self.assignment.private_checks_file.name),
            dataset_folders=(root / "datasets",),  # never this worker's kit, whose copy may differ
        )
        return replace(self, assignment=assignment)


class _CheckWorker:
    """Grades a submission, and renders the job's output from it."""

    def __init__(self, job: CheckJob, grader: Grader) -> None:
        self._job, self._grader = job, grader

    def grade(self, upload: Upload) -> tuple[Result, Any]:
        result, submission = self._grader.grade(upload)
        if submission is None or self._job.render is None:
            return result, None
        try:
            return result, self._job.render(self._job.assignment, submission, result)
        except Exception as error:
            return grader_error(self._job.assignment, upload.path, error), None

    def close(self) -> None:
        self._grader.close()
