"""Checks the saved notebook the way the grader reads it: from the file, in another process."""

from __future__ import annotations

from pathlib import Path

from autograder.errors import Unreadable
from autograder.grading.checks import Task
from autograder.grading.trial import Speedup, Trial
from autograder.grading.versions import judge_submission
from autograder.intake.files import read_upload
from autograder.intake.submission import Submission, read_submission
from autograder.practice import stored
from autograder.practice.report import Report, nbgrader_step
from autograder.results import Result, total
from autograder.runner.processes import Settings, Unconfined
from autograder.runner.session import Session


def grade_saved(folder: Path | None = None) -> Result:
    return _grade(stored.load(folder))[0]


def check_saved(file: str | Path | None = None) -> Report:
    """Judge the assignment's folder as it would be handed in, or one notebook file."""
    nbgrader_step()
    practice = stored.load()
    result, submission = _grade(practice, Path(file) if file else None)
    if submission is None:
        return Report((), [f"The grader could not read your submission: {result.error}."])
    written = practice.rubric.written
    remarks = [
        f"`{submission.name}` as last saved: {result.score:g} of {result.max_score:g} automatic points. "
        "If that is less than the checks above gave, save the notebook and run this cell again.",
        "Not covered here: the measured speed-up, which is timed on the grader's machine"
        + (
            f", and {total(written.values()):g} points for written answers, marked by hand."
            if written
            else "."
        ),
        *submission.notes,
    ]
    if blank := [id for id in written if not submission.layout.answers.get(id)]:
        remarks.append(f"No written answer was found for: {', '.join(blank)}.")
    return Report(result.checks, remarks)


def _grade(practice: stored.Practice, file: Path | None = None) -> tuple[Result, Submission | None]:
    rubric, path = practice.rubric, file or practice.folder
    max_score = total(rubric.points.values())
    try:
        submission = read_submission(read_upload(path), practice.template)
        with Session(Unconfined(Settings(rubric.arrays, rubric.limits.memory_mb)), rubric.limits) as session:

            def trial(task: Task, seed: int) -> Trial:
                key = practice.keys[task.function]
                return Trial(session, key, rubric, lambda race: Speedup(None, advisory=True))

            checks, submission = judge_submission(
                submission, tasks=list(practice.tasks.values()), rubric=rubric, session=session, trial=trial
            )
    except Unreadable as error:
        return Result(str(path), "unreadable", max_score, error=str(error)), None
    notes = tuple(submission.notes)
    return Result(str(path), "graded", max_score, tuple(checks), notes=notes, confinement="none"), submission
