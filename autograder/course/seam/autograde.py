"""`nbgrader autograde`, through our grader: in parallel and confined."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nbgrader import converters
from nbgrader.preprocessors import Execute

from autograder import __version__
from autograder.course.layout import Course, our_assignments
from autograder.course.seam.converter import Converter
from autograder.course.seam.generate import update_gradebook
from autograder.course.seam.grading import CheckedGrading, Graded, Grading, with_documents
from autograder.course.seam.guard import require_config
from autograder.course.seam.ordinary.grading import OrdinaryGrading
from autograder.course.seam.settings import Autograder
from autograder.course.store.folders import AutogradedFolders
from autograder.course.store.gradebook import GradeWriter, NewGrade, ScoreChange
from autograder.course.store.lateness import BARELY_LATE, Arrival, LatePolicy
from autograder.course.store.records import STOCK, Record
from autograder.course.store.scheme import CheckedScheme, OrdinaryScheme, Scheme, load_assignment
from autograder.course.store.standings import Class, read_class
from autograder.errors import GraderError, Unreadable, UsageError
from autograder.grading.pool import Options, run_job
from autograder.outputs import terminal
from autograder.outputs.text import printable
from autograder.results import FORGEABLE, Result

# A commit waits for the disk, so it serves several students; an interruption loses no more than these.
BATCH_STUDENTS = 50
BATCH_SECONDS = 1.0
HASHING_THREADS = 2


@dataclass(frozen=True)
class _Submitted:
    """A submission as it was just before grading."""

    digest: str
    arrival: Arrival


class Autograde(Converter, converters.Autograde):
    """Stands in for nbgrader's converter of that name."""

    def start(self) -> None:
        require_config(self)
        super().start()

    def handled_assignments(self) -> list[str]:
        """The assignments that we grade. With --no-execute nothing runs, so ordinary ones are nbgrader's."""
        if Execute(parent=self).enabled:
            return super().handled_assignments()
        return our_assignments(Path(self.coursedir.root), self.coursedir.assignment_id)

    def convert_ours(self, course: Course) -> None:
        """Grade whoever has no current grade, and store the results in batches."""
        scheme, grading, options = self._prepare(course)
        group = read_class(course, set(self.chosen(course)), scheme)
        results: dict[str, Result] = {}
        with course.gradebook() as gradebook, closing(AutogradedFolders(course, self.mode)) as folders:
            policy = LatePolicy(course, gradebook)
            writer = GradeWriter(gradebook, scheme, policy)
            submitted = self._read(self._waiting(group, folders), group, policy, results)
            with closing(_grade(scheme, grading, options, folders, submitted)) as outcomes:
                for batch in _stage(scheme, outcomes, folders, submitted, results):
                    students = [grade.student for grade in batch]
                    for change in folders.publish(students, partial(writer.record, batch)):
                        self._log_change(change)
                        self.run_hook("post", course, change.student)
        self._summarise(scheme, results)

    def _read(
        self, students: list[str], group: Class, policy: LatePolicy, results: dict[str, Result]
    ) -> dict[str, _Submitted]:
        """Note the state of these students' submissions. Those that cannot be read go into `results`."""
        scheme, submitted = group.scheme, {}
        for student in students:
            self.run_hook("pre", scheme.course, student)
        with ThreadPoolExecutor(HASHING_THREADS) as threads:
            digests = [threads.submit(scheme.submission_digest, student) for student in students]
        for student, digest in zip(students, digests, strict=True):
            try:
                if student not in group.people and not self.create_student:
                    raise Unreadable("the gradebook has no such student, and create_student is off")
                submitted[student] = _Submitted(digest.result(), policy.arrival(student))
            except (Unreadable, OSError) as error:
                results[student] = Result(student, "unreadable", scheme.max_score, error=str(error))
        return submitted

    def _waiting(self, group: Class, folders: AutogradedFolders) -> list[str]:
        """The students to grade: those whose grade is not current, or with --force all."""
        if self.force:
            for student in group.standings:
                folders.force(student)
            return list(group.standings)
        current = {student for student in group.current if not folders.is_forced(student)}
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
        """Load the assignment, and bring the gradebook's cells up to date."""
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

    def _log_change(self, change: ScoreChange) -> None:
        """Warn of late work, of a score that has moved, and of marked work that has changed."""
        student = printable(change.student)
        if change.seconds_late == BARELY_LATE:
            self.log.warning("%s is late", student)
        elif change.seconds_late:
            self.log.warning("%s is %.0f seconds late", student, change.seconds_late)
        if change.before not in (None, change.after):
            self.log.warning("%s's score moved from %g to %g", student, change.before, change.after)
        if change.review:
            self.log.warning(
                "%s changed marked work; the mark is kept: %s", student, ", ".join(change.review)
            )

    def _summarise(self, scheme: Scheme, results: dict[str, Result]) -> None:
        """Print the scores, and raise GraderError if anybody was not graded."""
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
    folders: AutogradedFolders,
    submitted: Mapping[str, _Submitted],
) -> Generator[tuple[str, Graded]]:
    """Each student's outcome. Code runs only where the stored verdicts cannot be used again."""
    students = []
    for student, submission in submitted.items():
        if not folders.is_forced(student) and (graded := grading.rescore(student, submission.digest)):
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
    folders: AutogradedFolders,
    submitted: Mapping[str, _Submitted],
    results: dict[str, Result],
) -> Iterator[list[NewGrade]]:
    """Write the outcomes out of sight, adding to `results`, and yield batches for the gradebook."""
    batch: list[NewGrade] = []
    since = time.monotonic()
    for student, graded in terminal.progress(outcomes, len(submitted)):
        arrival, result = submitted[student].arrival, graded.result
        record = Record(
            result=result,
            assignment=scheme.digests,
            submission=submitted[student].digest,
            work=graded.work,
            documents=graded.documents,
            dated=bool(arrival.files),
            rules=graded.rules,
        )
        if result.status == "graded":
            folders.stage(student, record, {**graded.files, **arrival.files})
            batch.append(NewGrade(student, record, folders.marked_record(student), arrival.timestamp))
        else:
            folders.refuse(student, record)
        results[student] = result if len(submitted) == 1 else result.brief()
        if len(batch) >= BATCH_STUDENTS or (batch and time.monotonic() > since + BATCH_SECONDS):
            yield batch
            batch, since = [], time.monotonic()
    if batch:
        yield batch
