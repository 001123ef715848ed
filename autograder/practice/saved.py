"""Grades what the student would hand in, as the grader will: from the files, in another process."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from autograder.errors import GraderError, Unreadable
from autograder.grading.checks import Task, shared_arrays
from autograder.grading.trials.trial import Trial
from autograder.grading.versions import judge_submission
from autograder.intake.files import Upload, is_script, read_upload
from autograder.intake.submission import Submission, read_submission
from autograder.intake.template import Template
from autograder.outputs.reveal import revealed
from autograder.practice import hand_in, stored
from autograder.practice.report import Report, nbgrader_step, private_remarks
from autograder.practice.speed import estimate_speedup, is_busy
from autograder.results import CheckResult, Result, total
from autograder.runner.processes import Settings, UnconfinedRunner
from autograder.runner.session import Session

# Only there does waiting for a busy processor not count against a time limit.
HAS_CPU_CLOCK = sys.platform == "linux"

_IMPORT = re.compile(r"\b(?:from|import)[ \t]+([\w.]+)")
_TITLE = re.compile(r"\*\*(.+?)\*\*|^#+ +(.+)", re.M)


def check_saved(file: str | Path | None = None) -> Report:
    """Judge the saved notebook, or another `file`, with the files that it needs, and say what to hand in."""
    nbgrader_step()
    practice = stored.load()
    path = Path(file).resolve() if file else practice.folder
    try:
        chosen = None if path.suffix.lower() == ".zip" else hand_in.choose(path, practice.template)
        checks, submission = _judge(_upload(chosen) if chosen else read_upload(path), practice)
    except Unreadable as error:
        return Report((), warnings=[f"The grader could not read your submission: {error}."])
    except GraderError as error:
        return Report((), warnings=[f"Nothing was judged, through no fault of your code: {error}."])

    summary = [f"`{chosen.main.name if chosen else path.name}` as last saved: {_points(checks)}"]
    warnings = [*_package_warnings(checks, practice), *_blank_answer_warnings(submission, practice.template)]
    if chosen:
        warnings += _other_work(chosen, practice.template)
        try:
            contents = f", which holds {', '.join(chosen.files)}" if chosen.is_packed else ""
            summary.append(f"Hand in `{chosen.deliver().name}`{contents}.")
        except OSError as error:
            warnings.append(f"No zip could be written ({error}). Hand in all of {', '.join(chosen.files)}.")
    remarks = list(submission.notes)
    if any(check.status not in ("passed", "undecided") for check in checks):
        remarks.append("If the checks above gave more, save the notebook and run this cell again.")
    remarks += private_remarks(practice.private_points(list(practice.tasks)))
    if written := total(practice.rubric.written.values()):
        remarks.append(f"Not covered here: {written:g} points for written answers, marked by hand.")
    return Report(checks, remarks=remarks, summary=summary, warnings=warnings)


def grade_saved(folder: Path | None = None) -> Result:
    """As `check_saved`, for pytest. It writes no file."""
    practice = stored.load(folder)
    path, max_score = str(practice.folder), total(practice.rubric.points.values())
    try:
        chosen = hand_in.choose(practice.folder, practice.template)
        checks, submission = _judge(_upload(chosen), practice)
    except Unreadable as error:
        return Result(path, "unreadable", max_score, error=str(error))
    notes = (*_other_work(chosen, practice.template), *submission.notes)
    judged = total(check.max_score for check in checks if check.status != "undecided")
    return Result(path, "graded", judged, checks=tuple(checks), notes=notes, confinement="none")


def _upload(chosen: hand_in.HandIn) -> Upload:
    """What the grader reads of the one file that is handed in."""
    if not chosen.is_packed:
        return Upload(str(chosen.main), {chosen.main.name: next(iter(chosen.files.values()))})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "hand-in.zip")
        file.write_bytes(chosen.packed())
        return read_upload(file)


def _judge(upload: Upload, practice: stored.Practice) -> tuple[list[CheckResult], Submission]:
    """Grade an upload in a child process. The submission comes back with only the notes on how it ran."""
    rubric = practice.rubric
    submission = replace(read_submission(upload, practice.template), notes=[])  # those are for the marker
    settings = Settings(
        arrays=rubric.arrays,
        memory_mb=rubric.limits.memory_mb,
        shared=shared_arrays(practice.tasks.values(), practice.data),
        packages=tuple(practice.packages),
        preload=_imported_packages(submission, practice.packages),
        emulate_sandbox=True,
    )
    with Session(UnconfinedRunner(settings), rubric.limits) as session:

        def trial(task: Task, seed: int) -> Trial:
            return Trial(session, practice.keys[task.function], timer=estimate_speedup)

        checks, submission = judge_submission(
            submission,
            tasks=list(practice.tasks.values()),
            rubric=rubric,
            session=session,
            trial=trial,
            search=rubric.reveal == "example",
        )
    return revealed(checks if HAS_CPU_CLOCK else _excuse_if_busy(checks), rubric.reveal), submission


def _imported_packages(submission: Submission, packages: Sequence[str]) -> tuple[str, ...]:
    """The promised modules that the code imports. A first import from a cold disk can take any time."""
    program = submission.programs[0]
    sources = [step.statement.source for step in program.steps]
    sources += [data.decode("latin-1") for name, data in program.workspace.own.items() if is_script(name)]
    names = {name for source in sources for name in _IMPORT.findall(source)}
    return tuple(sorted(name for name in names if name.partition(".")[0] in packages and name != "IPython"))


def _excuse_if_busy(checks: list[CheckResult]) -> list[CheckResult]:
    """Make the checks that ran out of time undecided, if this machine is busy.

    By a clock on the wall, a time limit says nothing of code that had to share its processor.
    """
    late = {check.function for check in checks if "time-limit" in check.mistakes}
    if not late or not is_busy():
        return checks
    text = "Undecided: it ran out of time while this machine was busy. Close other programs, and try again."
    return [
        replace(check, status="undecided", mistakes=(), message=text)
        if check.function in late and (check.status == "blocked" or "time-limit" in check.mistakes)
        else check
        for check in checks
    ]


def _points(checks: Sequence[CheckResult]) -> str:
    """The score, as the end of a sentence."""
    score = total(check.score for check in checks)
    judged = total(check.max_score for check in checks if check.status != "undecided")
    if undecided := total(check.max_score for check in checks if check.status == "undecided"):
        return (
            f"{score:g} of the {judged:g} automatic points that were judged. Undecided: {undecided:g} more."
        )
    return f"{score:g} of {judged:g} automatic points."


def _package_warnings(checks: Sequence[CheckResult], practice: stored.Practice) -> Iterator[str]:
    for package in practice.packages:
        if any(f"No module named {package!r}" in check.message for check in checks):
            command = f"%pip install -r {stored.REQUIREMENTS}"
            yield f"The grader has `{package}`, but this Python lacks it. Run `{command}` in a cell."


def _blank_answer_warnings(submission: Submission, template: Template) -> Iterator[str]:
    answers = submission.layout.found
    blank = [id for id in template.questions if not answers.get(id)]
    if blank:
        yield f"No written answer was found for {'; '.join(_title(id, template) for id in blank)}."


def _other_work(chosen: hand_in.HandIn, template: Template) -> Iterator[str]:
    """Warn if the scored file is not the usual one, or if another file holds other work."""
    if chosen.main.name != template.name:
        yield f"This scores `{chosen.main.name}`, not `{template.name}`."
    for name, work in chosen.rivals.items():
        titles = "; ".join(_title(each, template) if each in template.questions else each for each in work)
        yield (
            f"`{name}` holds other work ({titles}), which was not scored. If that is the one to hand in, run "
            f"`check_saved({name!r})`. Before you hand in the whole folder, move one of them out."
        )


def _title(id: str, template: Template) -> str:
    """What a question is called in the cell above its answer: its heading, or else its first words."""
    prompt = template.cells[max(template.questions[id] - 1, 0)].source
    if heading := _TITLE.search(prompt):
        return (heading[1] or heading[2]).rstrip(".: ")
    return f'"{" ".join(prompt.split()[:8])} ..."'
