"""`nbgrader autograde`, through our grader: in parallel, confined, and with no kernel."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial

from nbgrader import converters
from nbgrader.preprocessors import Execute
from traitlets import Bool, Integer, TraitError, Unicode
from traitlets.config import Configurable

from autograder import __version__
from autograder.course.converter import Converter
from autograder.course.generate import update_gradebook
from autograder.course.gradebook import Change, Entry, Ledger
from autograder.course.inputs import submission_digest
from autograder.course.lateness import LatePolicy
from autograder.course.layout import CLOSE_CALLS, Course
from autograder.course.records import Record, read_arrival
from autograder.course.standings import Class, load_assignment, read_class
from autograder.course.store import Store
from autograder.errors import GraderError, Unreadable, UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.pool import Options, grade_all
from autograder.outputs import terminal
from autograder.outputs.notebook import rebuild
from autograder.outputs.text import printable
from autograder.results import CheckResult, Result

# A commit waits for the disk, so it serves several students; an interruption loses no more than these.
BATCH_STUDENTS = 50
BATCH_SECONDS = 1.0
HASHING_THREADS = 2


class Autograder(Configurable):
    """The settings `c.Autograder.*` of nbgrader_config.py."""

    jobs = Integer(None, allow_none=True, min=1, help="Submissions at once; one a core.").tag(config=True)
    scheduler = Unicode(None, allow_none=True, help="The address of a Dask scheduler.").tag(config=True)
    unconfined = Bool(False, help="Run students' code without confinement.").tag(config=True)


@dataclass(frozen=True)
class _Arrival:
    """A submission as it was just before grading: its digest, its ARRIVAL_FILES and its time."""

    digest: str
    files: dict[str, bytes]
    timestamp: datetime | None


class Autograde(Converter, converters.Autograde):
    def convert_ours(self, course: Course) -> None:
        if not Execute(parent=self).enabled:
            raise UsageError(
                f"--no-execute cannot grade {course.assignment}: its points come from running code"
            )
        options = self._options(course)
        assignment, digests = load_assignment(course)
        update_gradebook(course, assignment, digests, self.log)
        group = read_class(course, set(self.chosen(course)), (assignment, digests))
        results: dict[str, Result] = {}
        with course.gradebook() as gradebook, closing(Store(course, self.mode)) as store:
            policy = LatePolicy(course, gradebook)
            ledger = Ledger(gradebook, assignment, policy)
            arrivals = {}
            waiting = self._waiting(group, store)
            for student in waiting:
                self.run_hook("pre", course, student)
            with ThreadPoolExecutor(HASHING_THREADS) as threads:
                hashed = [threads.submit(submission_digest, course.submitted(student)) for student in waiting]
            for student, digest in zip(waiting, hashed, strict=True):
                try:
                    if student not in group.people and not self.create_student:
                        raise Unreadable("the gradebook has no such student, and create_student is off")
                    folder = course.submitted(student)
                    arrivals[student] = _Arrival(
                        digest.result(), read_arrival(folder), policy.timestamp(student)
                    )
                except (Unreadable, OSError) as error:
                    results[student] = Result(student, "unreadable", assignment.max_score, error=str(error))
            for batch in _grade(course, assignment, digests, options, store, arrivals, results):
                students = [entry.student for entry in batch]
                for change in store.publish(students, partial(ledger.record, batch)):
                    self._tell(change)
                    self.run_hook("post", course, change.student)
        self._summarise(assignment, results)

    def _waiting(self, group: Class, store: Store) -> list[str]:
        """The students to grade: those whose grade is not current, or with --force all."""
        if self.force:
            for student in group.standings:
                store.force(student)
            return list(group.standings)
        current = {student for student in group.current if not store.is_forced(student)}
        if current:
            self.log.info("%s: %d already graded", group.assignment.name, len(current))
        if older := sum(group.standings[student].engine != __version__ for student in current):
            self.log.info(
                "%d of those by another version of the autograder. They stand; --force would apply %s",
                older,
                __version__,
            )
        return [student for student in group.standings if student not in current]

    def _options(self, course: Course) -> Options:
        if unknown := set(self.config.get("Autograder", ())) - set(Autograder.class_trait_names(config=True)):
            raise UsageError(
                f"c.Autograder.{min(unknown)} is no setting: there are jobs, scheduler and unconfined"
            )
        try:
            settings = Autograder(parent=self)
        except TraitError as error:
            raise UsageError(str(error)) from None
        return Options(
            jobs=settings.jobs,
            scheduler=settings.scheduler,
            unconfined=settings.unconfined,
            private=course.private_paths,
            close_calls=course.root / CLOSE_CALLS,
        )

    def _tell(self, change: Change) -> None:
        student = printable(change.student)
        if change.seconds_late:
            self.log.warning("%s is %.0f seconds late", student, change.seconds_late)
        if change.before not in (None, change.after):
            self.log.warning("%s's score moved from %g to %g", student, change.before, change.after)
        if change.review:
            self.log.warning(
                "%s changed marked work; the mark is kept: %s", student, ", ".join(change.review)
            )

    def _summarise(self, assignment: Assignment, results: dict[str, Result]) -> None:
        ordered = [results[student] for student in sorted(results)]
        failed = [result for result in ordered if result.status != "graded"]
        if ordered and self.log.isEnabledFor(logging.INFO):
            terminal.show(ordered)
        self.log.info("%s: %d graded", assignment.name, len(ordered) - len(failed))
        for result in failed:
            self.log.error("%s", printable(f"{result.path} was not graded ({result.status}): {result.error}"))
        if failed:
            raise GraderError(f"{assignment.name}: {len(failed)} not graded; the next run tries them again")


def _grade(
    course: Course,
    assignment: Assignment,
    digests: Mapping[str, str],
    options: Options,
    store: Store,
    arrivals: Mapping[str, _Arrival],
    results: dict[str, Result],
) -> Iterator[list[Entry]]:
    """Grade the students, adding to `results`, and yield batches of those whose folders are staged."""
    students = list(arrivals)
    batch: list[Entry] = []
    since = time.monotonic()
    with closing(grade_all(assignment, list(map(course.submitted, students)), options, rebuild)) as graded:
        for index, result, autograded in terminal.progress(graded, len(students)):
            student = students[index]
            arrival, result = arrivals[student], replace(result, path=student)
            record = Record(result, digests, arrival.digest, dated=bool(arrival.files))
            if result.status == "graded":
                record = replace(record, work=autograded.work)
                store.stage(student, record, arrival.files | {assignment.notebook.name: autograded.notebook})
                batch.append(Entry(student, record, store.marked_record(student), arrival.timestamp))
            else:
                store.refuse(student, record)
            results[student] = result if len(students) == 1 else _brief(result)
            if len(batch) >= BATCH_STUDENTS or (batch and time.monotonic() > since + BATCH_SECONDS):
                yield batch
                batch, since = [], time.monotonic()
    if batch:
        yield batch


def _brief(result: Result) -> Result:
    """What the table needs. A large class shares a few dozen distinct verdicts."""
    checks = tuple(_shared(replace(check, message="", picture=None, suspects=())) for check in result.checks)
    return replace(result, checks=checks, notes=())


@cache
def _shared(check: CheckResult) -> CheckResult:
    return check
