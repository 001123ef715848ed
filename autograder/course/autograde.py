"""`nbgrader autograde`, through our grader: in parallel, confined, and with no kernel."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from nbgrader import converters
from nbgrader.preprocessors import AssignLatePenalties, Execute
from sqlalchemy.engine import make_url
from traitlets import Bool, Integer, TraitError, Unicode
from traitlets.config import Configurable

from autograder.course.converter import Converter
from autograder.course.gradebook import Change, Entry, Ledger
from autograder.course.layout import Course
from autograder.course.store import Arrival, Store, read_arrival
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


class Autograder(Configurable):
    """The settings `c.Autograder.*` of nbgrader_config.py."""

    jobs = Integer(None, allow_none=True, min=1, help="Submissions at once; one a core.").tag(config=True)
    scheduler = Unicode(None, allow_none=True, help="The address of a Dask scheduler.").tag(config=True)
    unconfined = Bool(False, help="Run students' code without confinement.").tag(config=True)


class Autograde(Converter, converters.Autograde):
    def convert_ours(self, course: Course, assignment: Assignment) -> None:
        if not Execute(parent=self).enabled:
            raise UsageError(
                f"--no-execute cannot grade {assignment.name}: its points come from running code"
            )
        options = self._options(course)
        store = Store(course, assignment, int(str(self.permissions), 8))
        late = AssignLatePenalties(parent=self)
        late.init_plugin()
        penalty = late.plugin_inst.late_submission_penalty if late.enabled else lambda *_: None
        results: dict[str, Result] = {}
        with course.gradebook() as gradebook, closing(store):
            ledger = Ledger(gradebook, assignment, penalty)
            waiting = dict(self._waiting(course, assignment, store, ledger, results))
            for batch in self._grade(course, assignment, options, store, waiting, results):
                for change in store.publish(
                    [entry.student for entry in batch], partial(ledger.record, batch)
                ):
                    self._tell(change)
                    self.run_hook("post", course, change.student)
        self._summarise(assignment, results)

    def _waiting(
        self, course: Course, assignment: Assignment, store: Store, ledger: Ledger, results: dict[str, Result]
    ) -> Iterator[tuple[str, Arrival]]:
        current = 0
        for student in self.chosen(course.students(self.coursedir.student_id)):
            try:
                if student not in ledger.enrolled and not self.create_student:
                    raise Unreadable("the gradebook has no such student, and create_student is off")
                arrival = read_arrival(course, student, ledger.due)
            except (Unreadable, OSError) as error:
                results[student] = Result(student, "unreadable", assignment.max_score, error=str(error))
                store.refuse(student, results[student])
                continue
            if not self.force and student in ledger.submitted and store.is_current(student, arrival):
                current += 1
                continue
            if self.force:
                store.owe(student)
            self.run_hook("pre", course, student)
            yield student, arrival
        if current:
            self.log.info("%s: %d already graded; --force grades them again", assignment.name, current)

    def _grade(
        self,
        course: Course,
        assignment: Assignment,
        options: Options,
        store: Store,
        waiting: dict[str, Arrival],
        results: dict[str, Result],
    ) -> Iterator[list[Entry]]:
        """Batches of students whose folders are staged."""
        students = list(waiting)
        batch: list[Entry] = []
        since = time.monotonic()
        with closing(
            grade_all(assignment, list(map(course.submitted, students)), options, rebuild)
        ) as graded:
            for index, result, autograded in terminal.progress(graded, len(students)):
                student = students[index]
                arrival, result = waiting[student], replace(result, path=student)
                if result.status == "graded":
                    store.stage(student, arrival, result, autograded)
                    earlier, dated = store.earlier_work(student), bool(arrival.records)
                    batch.append(Entry(student, result, autograded.work, earlier, arrival.timestamp, dated))
                else:
                    store.refuse(student, result)
                results[student] = result if len(students) == 1 else _brief(result)
                if len(batch) >= BATCH_STUDENTS or (batch and time.monotonic() > since + BATCH_SECONDS):
                    yield batch
                    batch, since = [], time.monotonic()
        if batch:
            yield batch

    def _options(self, course: Course) -> Options:
        if unknown := set(self.config.get("Autograder", ())) - set(Autograder.class_trait_names(config=True)):
            raise UsageError(
                f"c.Autograder.{min(unknown)} is no setting: there are jobs, scheduler and unconfined"
            )
        try:
            settings = Autograder(parent=self)
        except TraitError as error:
            raise UsageError(str(error)) from None
        directory = self.coursedir
        steps = directory.submitted_directory, directory.autograded_directory, directory.feedback_directory
        private = [course.root / step for step in (*steps, "ungraded")]
        if (url := make_url(directory.db_url)).get_backend_name() == "sqlite" and url.database:
            private.append(Path(url.database))
        return Options(settings.jobs, settings.scheduler, settings.unconfined, private)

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


def _brief(result: Result) -> Result:
    """What the table needs. A large class shares a few dozen distinct verdicts."""
    checks = tuple(_shared(replace(check, message="", picture=None)) for check in result.checks)
    return replace(result, checks=checks, notes=())


@cache
def _shared(check: CheckResult) -> CheckResult:
    return check
