"""Grades many submissions at once: in this process, in workers of this machine, or on a cluster."""

from __future__ import annotations

import sys
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from autograder.errors import GraderError, UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.workers.job import CheckJob, Job
from autograder.grading.workers.local import WorkerDied, core_count, local_workers
from autograder.results import Result


class Workers(Protocol):
    """Running workers, on this machine or on a cluster."""

    def submit(self, path: Path, /) -> Future[tuple[Result, Any]]:
        """Hand a submission to the next free worker."""

    def window(self) -> int:
        """How many submissions to keep under way just now."""


class Completed(NamedTuple):
    """One submission's result, with its position among the paths and the job's further output, if any."""

    position: int
    result: Result
    output: Any = None


@dataclass(frozen=True)
class Options:
    """Where and how submissions are graded.

    `private` are further paths that students' code must not be able to read. `close_calls` is a folder that
    keeps speed verdicts from one run to the next.
    """

    jobs: int | None = None
    scheduler: str | None = None
    unconfined: bool = False
    private: Sequence[str | Path] = ()
    close_calls: Path | None = None


def grade_paths(assignment: Assignment, paths: Sequence[Path], options: Options) -> list[Result]:
    """Grade submissions by an assignment's checks, and return their results in the order of `paths`."""
    return [each.result for each in sorted(grade_all(assignment, paths, options))]


def grade_all(assignment: Assignment, paths: Sequence[Path], options: Options) -> Generator[Completed]:
    """Grade submissions by an assignment's checks, and yield each as soon as it is done."""
    assert assignment.reference  # a fault in it is one error, not one for each student
    with tempfile.TemporaryDirectory() as folder:
        job = CheckJob(assignment, close_calls=options.close_calls or Path(folder))
        yield from run_job(job, paths, options)


def run_job(job: Job, paths: Sequence[Path], options: Options) -> Generator[Completed]:
    """Grade submissions with any job, and yield each as soon as it is done."""
    if options.jobs is not None and options.jobs < 1:
        raise UsageError(f"the number of jobs must be at least 1, not {options.jobs}")
    if options.scheduler:
        from autograder.grading.workers.cluster import cluster

        yield from _distribute(job, paths, partial(cluster, options.scheduler, job, options.unconfined))
        return

    private = list(options.private)
    if len(paths) > 1:  # a lone submission may read itself
        private += paths
    worker = job.worker(options.unconfined, [str(Path(path).resolve()) for path in private])

    def grade(path: Path) -> tuple[Result, Any]:
        return worker.grade(job.read(path))

    count = min(options.jobs or core_count(), len(paths))
    if count > 1 and sys.platform == "linux":
        yield from _distribute(job, paths, partial(local_workers, count, grade, worker.close))
    else:
        with closing(worker):
            for position, path in enumerate(paths):
                yield Completed(position, *grade(Path(path)))


def _distribute(
    job: Job, paths: Sequence[Path], start_workers: Callable[[], AbstractContextManager[Workers]]
) -> Iterator[Completed]:
    """Keep the workers busy until all paths are graded, and start new workers whenever one dies.

    What was under way at a death is tried again alone, so that only the submission that caused it is lost.
    """
    waiting = deque(range(len(paths)))
    retries: deque[int] = deque()
    while waiting or retries:
        running: dict[Future[tuple[Result, Any]], int] = {}
        queue = retries or waiting
        is_retry = queue is retries
        try:
            with start_workers() as workers:
                while queue or running:
                    while queue and len(running) < (1 if is_retry else workers.window()):
                        future = workers.submit(Path(paths[queue[0]]))
                        running[future] = queue.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        error = future.exception()
                        if isinstance(error, WorkerDied):
                            raise error
                        position = running.pop(future)
                        if error:
                            yield Completed(position, job.failure(paths[position], error))
                        else:
                            yield Completed(position, *future.result())
        except WorkerDied:
            if is_retry:
                died = GraderError("the process that graded it died twice")
                for position in running.values():
                    yield Completed(position, job.failure(paths[position], died))
            else:
                retries.extend(running.values())
