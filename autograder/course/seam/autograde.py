"""`nbgrader autograde`, through our grader: in parallel and confined."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from nbgrader import converters
from nbgrader.preprocessors import Execute

from autograder import __version__
from autograder.course.layout import Course, our_assignments
from autograder.course.seam.converter import Converter
from autograder.course.seam.generate import update_gradebook
from autograder.course.seam.grading import CheckedGrading, Graded, Grading, with_documents
from autograder.course.seam.guard import require_config
from autograder.course.seam.ordinary import OrdinaryGrading
from autograder.course.seam.settings import Autograder
from autograder.course.store.folders import AutogradedFolders
from autograder.course.store.gradebook import GradeWriter, NewGrade, ScoreChange
from autograder.course.store.lateness import LatePolicy
from autograder.course.store.records import STOCK, Record, read_arrival
from autograder.course.store.scheme import CheckedScheme, OrdinaryScheme, Scheme, load_assignment
from autograder.course.store.standings import Class, read_class
from autograder.errors import GraderError, Unreadable, UsageError
from autograder.grading.pool import Options, run_job
from autograder.outputs import terminal
from autograder.outputs.text import printable
from autograder.results import FORGEABLE, CheckResult, Result

# A commit waits for the disk, so it serves several students; an interruption loses no more than these.
BATCH_STUDENTS = 50
BATCH_SECONDS = 1.0
HASHING_THREADS = 2


@dataclass(frozen=True)
class _Arrival:
    """A submission as it was just before grading: its digest, its ARRIVAL_FILES and its time."""

    digest: str
    files: dict[str, bytes]
    timestamp: datetime | None


class Autograde(Converter, converters.Autograde):
    def start(self) -> None:
        require_config(self)
        super().start()

    def served(self) -> list[str]:
        """With --no-execute nothing runs, so nbgrader itself can score an ordinary assignment."""
        if Execute(parent=self).enabled:
            return super().served()
        return our_assignments(Path(self.coursedir.root), self.coursedir.assignment_id)

    def convert_ours(self, course: Course) -> None:
        scheme, grading, options = self._prepare(course)
        group = read_class(course, set(self.chosen(course)), scheme)
        results: dict[str, Result] = {}
        with course.gradebook() as gradebook, closing(AutogradedFolders(course, self.mode)) as store:
            policy = LatePolicy(course, gradebook)
            writer = GradeWriter(gradebook, scheme, policy)
            arrivals = {}
            waiting = self._waiting(group, store)
            for student in waiting:
                self.run_hook("pre", course, student)
            with ThreadPoolExecutor(HASHING_THREADS) as threads:
                hashed = [threads.submit(scheme.submission_digest, student) for student in waiting]
            for student, digest in zip(waiting, hashed, strict=True):
                try:
                    if student not in group.people and not self.create_student:
                        raise Unreadable("the gradebook has no such student, and create_student is off")
                    folder = course.submitted(student)
                    arrivals[student] = _Arrival(
                        digest.result(), read_arrival(folder), policy.timestamp(student)
                    )
                except (Unreadable, OSError) as error:
                    results[student] = Result(student, "unreadable", scheme.max_score, error=str(error))
            with closing(_grade(scheme, grading, options, store, arrivals)) as outcomes:
                for batch in _stage(scheme, outcomes, store, arrivals, results):
                    students = [entry.student for entry in batch]
                    for change in store.publish(students, partial(writer.record, batch)):
                        self._tell(change)
                        self.run_hook("post", course, change.student)
        self._summarise(scheme, results)

    def _waiting(self, group: Class, store: AutogradedFolders) -> list[str]:
        """The students to grade: those whose grade is not current, or with --force all."""
        if self.force:
            for student in group.standings:
                store.force(student)
            return list(group.standings)
        current = {student for student in group.current if not store.is_forced(student)}
        current -= {student for student in current if group.standings[student].held}  # a setting may be new
        if current:
            self.log.info("%s: %d already graded", group.scheme.name, len(current))
        engines = [group.standings[student].engine for student in current]
        if older := [engine for engine in engines if engine != __version__]:
            self.log.info(
                "%d of those by %s. They stand; --force would apply %s",
                len(older),
                "nbgrader itself" if {*older} == {STOCK} else "another version of the autograder",
                __version__,
            )
        return [student for student in group.standings if student not in current]

    def _prepare(self, course: Course) -> tuple[Scheme, Grading, Options]:
        settings = Autograder.read(self)
        if not course.has_rubric:
            with course.gradebook() as gradebook:
                ordinary = OrdinaryScheme.of(course, gradebook)
            ordinary.stock.store_all()
            options = settings.options(course.secret_paths)
            return ordinary, OrdinaryGrading(ordinary, self, options, settings.access(course)), options
        if not Execute(parent=self).enabled:
            raise UsageError(
                f"--no-execute cannot grade {course.assignment}: its points come from running code"
            )
        assignment, digests = load_assignment(course)
        update_gradebook(course, assignment, digests, self.log)
        scheme = CheckedScheme.of(course, assignment, digests)
        source = course.root / course.directory.source_directory
        return scheme, CheckedGrading(scheme), settings.options([*course.private_paths, source])

    def _tell(self, change: ScoreChange) -> None:
        student = printable(change.student)
        if change.seconds_late:
            self.log.warning("%s is %.0f seconds late", student, change.seconds_late)
        if change.before not in (None, change.after):
            self.log.warning("%s's score moved from %g to %g", student, change.before, change.after)
        if change.review:
            self.log.warning(
                "%s changed marked work; the mark is kept: %s", student, ", ".join(change.review)
            )

    def _summarise(self, scheme: Scheme, results: dict[str, Result]) -> None:
        ordered = [results[student] for student in sorted(results)]
        failed = [result for result in ordered if result.status != "graded"]
        if ordered and self.log.isEnabledFor(logging.INFO):
            terminal.show(ordered)
        self.log.info("%s: %d graded", scheme.name, len(ordered) - len(failed))
        if isinstance(scheme, OrdinaryScheme) and len(ordered) > 1:  # one student's notes were shown
            self.log.info("%s", FORGEABLE)
        for result in failed:
            self.log.error("%s", printable(f"{result.path} was not graded ({result.status}): {result.error}"))
        if failed:
            raise GraderError(f"{scheme.name}: {len(failed)} not graded; the next run tries them again")


def _grade(
    scheme: Scheme,
    grading: Grading,
    options: Options,
    store: AutogradedFolders,
    arrivals: Mapping[str, _Arrival],
) -> Generator[tuple[str, Graded]]:
    """Each student's outcome. Code runs only where the stored verdicts cannot be used again."""
    students = []
    for student, arrival in arrivals.items():
        if not store.is_forced(student) and (graded := grading.rescore(student, arrival.digest)):
            yield student, graded
        else:
            students.append(student)
    if not students:
        return
    job, paths = grading.job(students), list(map(scheme.course.submitted, students))
    with closing(run_job(job, paths, options)) as outcomes:
        for index, result, made in outcomes:
            student = students[index]
            graded = Graded(replace(result, path=student))
            if result.status == "graded":
                graded = with_documents(grading.settle(student, graded.result, made), scheme, student)
            yield student, graded


def _stage(
    scheme: Scheme,
    outcomes: Iterable[tuple[str, Graded]],
    store: AutogradedFolders,
    arrivals: Mapping[str, _Arrival],
    results: dict[str, Result],
) -> Iterator[list[NewGrade]]:
    """Write the outcomes out of sight, adding to `results`, and yield batches for the gradebook."""
    batch: list[NewGrade] = []
    since = time.monotonic()
    for student, graded in terminal.progress(outcomes, len(arrivals)):
        arrival, result = arrivals[student], graded.result
        record = Record(
            result=result,
            assignment=scheme.digests,
            submission=arrival.digest,
            work=graded.work,
            documents=graded.documents,
            dated=bool(arrival.files),
            rules=graded.rules,
        )
        if result.status == "graded":
            store.stage(student, record, {**graded.files, **arrival.files})
            batch.append(NewGrade(student, record, store.marked_record(student), arrival.timestamp))
        else:
            store.refuse(student, record)
        results[student] = result if len(arrivals) == 1 else _brief(result)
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
