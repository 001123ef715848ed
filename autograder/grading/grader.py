"""The official grade: one submission, from its files to its result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from autograder.errors import GraderError, Unreadable
from autograder.grading.assignment import Assignment
from autograder.grading.checks import Task, shared_arrays
from autograder.grading.loading.authored import describe_fault, working_in
from autograder.grading.loading.kit import solution_folders
from autograder.grading.loading.packages import enforced, require_installed
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.speed.close_calls import CloseCalls
from autograder.grading.speed.confined_reference import ConfinedReference
from autograder.grading.speed.stopwatch import Stopwatch
from autograder.grading.trials.trial import Trial
from autograder.grading.versions import judge_submission
from autograder.intake.files import Upload
from autograder.intake.submission import Submission, read_submission
from autograder.results import Result
from autograder.runner.processes import Runner, Settings
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Session

MAX_FAILED_STARTS = 2


class Grader:
    """Grades one submission at a time. The runner starts with the first, and again after a fault."""

    def __init__(
        self,
        assignment: Assignment,
        unconfined: bool = False,
        private: Sequence[str] = (),
        close_calls: Path | None = None,
        search: bool = True,
    ) -> None:
        """Prepare to grade an assignment.

        `private` are further paths that students' code must not read. `close_calls` is a folder that keeps
        speed verdicts. Without `search`, failed checks get no suspects.
        """
        self._search = search
        self._close_calls = CloseCalls(close_calls)
        self._assignment, self._unconfined = assignment, unconfined
        self._private = (*map(str, solution_folders(assignment.root)), *private)
        if any(check.private for task in assignment.tasks for check in task.checks):
            # What those checks read may be as secret as they are.
            self._private += (str(assignment.folder), str(assignment.root / "datasets"))
        self._catalogue = Catalogue(assignment)
        self._runner: Runner | None = None
        self._failed_starts: list[str] = []

    def grade(self, upload: Upload) -> tuple[Result, Submission | None]:
        """The result of an upload, with the submission as it was graded, or None if it was not.

        It raises nothing: a failure becomes the result's status.
        """
        assignment = self._assignment
        try:
            submission = read_submission(upload, assignment.template)
            runner = self._runner or self._open()
            with Session(runner, assignment.rubric.limits) as session, working_in(assignment.folder):
                checks, submission = judge_submission(
                    submission,
                    tasks=assignment.tasks,
                    rubric=assignment.rubric,
                    session=session,
                    trial=partial(self._trial, session, {}),
                    search=self._search,
                )
            result = Result(
                path=upload.path,
                status="graded",
                max_score=assignment.max_score,
                checks=tuple(checks),
                notes=tuple(submission.notes),
                confinement=runner.confinement,
            )
            return result, submission
        except Unreadable as error:
            return Result(upload.path, "unreadable", assignment.max_score, error=str(error)), None
        except Exception as error:
            self.close()
            return grader_error(assignment, upload.path, error), None

    def close(self) -> None:
        """End the runner and its children. The next submission starts a new one."""
        runner, self._runner = self._runner, None
        if runner:
            self._threads.restore_original_limits()
            try:
                self._reference.close()
            except GraderError:
                pass  # the server is already gone, and its children with it
            finally:
                runner.close()

    def _open(self) -> Runner:
        """Start the runner that students' code runs in, and the stopwatch."""
        rubric = self._assignment.rubric
        require_installed(rubric)
        settings = Settings(
            arrays=rubric.arrays,
            memory_mb=rubric.limits.memory_mb,
            shared=shared_arrays(self._assignment.tasks, self._catalogue.data),
            private=self._private,
            packages=enforced(rubric, self._assignment.template),
        )
        # On a machine where starting hangs, each try costs the whole time limit.
        if len(self._failed_starts) == MAX_FAILED_STARTS:
            raise GraderError(self._failed_starts[-1])
        try:
            self._runner = open_runner(settings, self._unconfined)
        except GraderError as error:
            self._failed_starts.append(str(error))
            raise
        self._failed_starts.clear()
        self._threads = threadpool_limits(1)
        self._reference = ConfinedReference(self._assignment, self._runner)
        self._stopwatch = Stopwatch(self._assignment, self._reference, self._close_calls)
        return self._runner

    def _trial(self, session: Session, drawn: dict[Any, Any], task: Task, seed: int) -> Trial:
        key = self._catalogue.key(task, seed, drawn)
        return Trial(session, key, timer=self._stopwatch.speedup, make_stand_in=self._reference.make_stand_in)


def grader_error(assignment: Assignment, path: str, error: BaseException) -> Result:
    """The result of a submission that was not graded, through no fault of the student's."""
    authored = assignment.folder, assignment.reference_file.parent
    cause = str(error) if isinstance(error, GraderError) else describe_fault(error, *authored)
    return Result(path, "grader-error", assignment.max_score, error=cause)
