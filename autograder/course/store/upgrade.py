"""Reads the records of earlier versions, and finds out whether their grades still hold.

One of 0.1.0 has only a fingerprint of the rubric, the checks and the reference. The other inputs are compared
with the copies that were made of them: the autograded notebook, and the files derived into source/.
"""

from __future__ import annotations

import hashlib
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from autograder.course.layout import RESULT_FILE, Course, our_assignments
from autograder.course.store.inputs import assignment_digests, file_digest, submission_digest
from autograder.course.store.records import Record, read_arrival, read_record
from autograder.errors import GraderError, Unreadable, UsageError
from autograder.files import write_whole
from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check, Task
from autograder.grading.loading.kit import KIT, RUBRIC
from autograder.grading.loading.old_checks import Replacements, find_replacements
from autograder.intake.files import read_upload
from autograder.intake.notebook import Cell, read_notebook, without_whitespace
from autograder.intake.submission import read_submission
from autograder.outputs.notebook import work_digests

# Stands for the digest of an input that is known to have changed.
CHANGED = "changed"
# The keys that any rubric of 0.1.0 could have, and that now only some checks declare.
_SETTINGS = {"accept_half_penalty": False, "tolerance.loss": 1e-5, "tolerance.gradient": 1e-5}


def course_replacements(root: Path) -> Replacements:
    """The files that bring every assignment's built-in checks up to date."""
    found = (find_replacements(root / name, KIT) for name in our_assignments(root))
    return {file: ours for replacements in found for file, ours in replacements.items()}


def with_digests(record: Record, old: Mapping[str, str], new: Mapping[str, str]) -> Record:
    """The record with the `new` digest of each part for which it has the `old` one."""
    parts = {part: new[part] if each == old.get(part) else each for part, each in record.assignment.items()}
    return replace(record, assignment=parts)


def load_as_graded(course: Course, digests: Mapping[str, str]) -> Assignment | None:
    """An assignment with the checks that a current grade lists, in place of its own. They cannot run."""
    upgrades: dict[tuple[tuple[str, str], ...], tuple[Assignment, RecordUpgrade]] = {}
    for student in course.students(step=course.directory.autograded_directory):
        record = read_record(course.autograded(student) / RESULT_FILE)
        if not record or not record.result.checks:
            continue
        ids = tuple((check.function, check.id) for check in record.result.checks)
        with suppress(UsageError):  # the rubric has other checks by now
            if ids not in upgrades:
                assignment = Assignment.load(course.root, course.assignment, tasks=_listed_tasks(record))
                upgrades[ids] = assignment, RecordUpgrade(course, assignment, digests)
            assignment, upgrade = upgrades[ids]
            if (record := upgrade.read(student)) and record.assignment == digests:
                return assignment
    return None


def _listed_tasks(record: Record) -> list[Task]:
    def refuse(trial: object) -> None:
        raise GraderError("the checks could not be loaded")

    checks: dict[str, list[Check]] = {}
    for check in record.result.checks:
        checks.setdefault(check.function, []).append(Check(check.id, check.title, refuse))
    return [Task(function, own, settings=_SETTINGS) for function, own in checks.items()]


class RecordUpgrade:
    """Reads records of version 0.1.0, and gives them the digests of the inputs that have not changed."""

    def __init__(self, course: Course, assignment: Assignment, digests: Mapping[str, str]) -> None:
        self._course, self._assignment, self._digests = course, assignment, digests

    def read(self, student: str) -> Record | None:
        """The record of a student's last grading, in today's form."""
        record = read_record(self._course.autograded(student) / RESULT_FILE)
        if record and record.fingerprint:
            return self._upgrade(student, record)
        if record and record.assignment != self._digests:
            # `init` may have been interrupted after it rewrote the record, and before it replaced the checks.
            return with_digests(record, self._digests_after_init, self._digests)
        return record

    def rewrite_all(self) -> None:
        """Store every old record in today's form, before the copies that vouch for it are replaced."""
        for student in self._course.students(step=self._course.directory.autograded_directory):
            file = self._course.autograded(student) / RESULT_FILE
            if (record := read_record(file)) and record.fingerprint:
                write_whole(file, self._upgrade(student, record).to_bytes(), file.stat().st_mode)

    def _upgrade(self, student: str, record: Record) -> Record:
        """A record of 0.1.0 with today's digests, but CHANGED for whatever has changed since it was made."""
        digests = dict(self._digests)
        if record.fingerprint != self._fingerprint:
            digests |= dict.fromkeys(("rubric", "checks", "solutions"), CHANGED)
        if self._data_changed:
            digests["data"] = CHANGED
        try:
            submission = submission_digest(self._course.submitted(student))
            if not self._same_submission(student, record):
                submission = CHANGED
        except (Unreadable, OSError):
            submission = CHANGED
        return replace(record, assignment=digests, submission=submission, fingerprint="")

    @cached_property
    def _digests_after_init(self) -> Mapping[str, str]:
        root, name = self._course.root, self._course.assignment
        replacements = course_replacements(root)
        return assignment_digests(root, name, replacements) if replacements else self._digests

    @cached_property
    def _fingerprint(self) -> str:
        """The fingerprint as 0.1.0 took it, from the `repr` of its rubric and with its defaults."""
        assignment = self._assignment
        given = tomllib.loads((assignment.folder / RUBRIC).read_text("utf-8-sig"))
        tolerance = {"loss": 1e-5, "gradient": 1e-5} | given.get("tolerance", {})
        limits = {"cpu_seconds": 5, "wall_seconds": 15, "memory_mb": 1024} | given.get("limits", {})
        rubric = (
            f"Rubric(arrays={given.get('arrays', 'numpy')!r}, "
            f"accept_half_penalty={given.get('accept_half_penalty', False)}, "
            f"handout={given.get('handout', [])}, "
            f"points={assignment.rubric.points}, written={assignment.rubric.written}, "
            f"tolerance={tolerance}, min_speedup={given.get('speed', {}).get('min_speedup', 2.0)}, "
            f"limits=Limits({', '.join(f'{name}={value}' for name, value in limits.items())}))"
        )
        code = {*(assignment.folder / "checks").rglob("*.py"), assignment.reference_file, assignment.solution}
        parts = [rubric.encode(), *(file.read_bytes() for file in sorted(code) if file.is_file())]
        return hashlib.sha256(b"\0".join(parts)).hexdigest()

    @cached_property
    def _data_changed(self) -> bool:
        derived = self._course.derived_files()
        files = {name: self._assignment.folder / name for name in self._assignment.rubric.handout}
        return any(
            name in derived and file.is_file() and file_digest(file) != derived[name]
            for name, file in files.items()
        )

    def _same_submission(self, student: str, record: Record) -> bool:
        """Whether the submission is still the one that the autograded notebook shows."""
        submitted, autograded = self._course.submitted(student), self._course.autograded(student)
        if read_arrival(submitted) != read_arrival(autograded):
            return False
        upload, template = read_upload(submitted), self._assignment.template
        submission = read_submission(upload, template)
        work = work_digests(submission)
        if any(work.get(id) != record.work.get(id) for id in template.questions):
            return False
        shown = read_notebook(template.name, (autograded / template.name).read_bytes())
        return _same_code(list(submission.cells), shown, {f"{name}_code" for name in record.work})


def _same_code(theirs: list[Cell], shown: list[Cell], attempted: set[str]) -> bool:
    """Whether the autograded notebook shows all of the student's code, and none that they no longer have.

    A function that was split over cells, or turned into Markdown, is shown in one piece.
    """
    all_shown = "\n".join(cell.source for cell in shown)
    if any(cell.source.strip() not in all_shown for cell in theirs if cell.kind == "code"):
        return False
    all_theirs = without_whitespace("".join(cell.source for cell in theirs))
    for cell in shown:
        own = cell.kind == "code" and cell.saved.get("id", "").startswith("student-cell-")
        if own or cell.nbgrader.get("grade_id") in attempted:
            labelled = own or cell.source.startswith("# From ")
            if (
                without_whitespace(cell.source.partition("\n")[2] if labelled else cell.source)
                not in all_theirs
            ):
                return False
    return True
