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
from typing import Any

from autograder.errors import GraderError, UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Finish
from autograder.grading.workers.job import CheckJob, Job
from autograder.grading.workers.local import WorkerDied, core_count, local_workers
from autograder.results import Result

Submit = Callable[[Path], "Future[tuple[Result, Any]]"]
# Starts workers, and gives the way to hand them a submission and how many to keep under way just now.
Workers = Callable[[], AbstractContextManager[tuple[Submit, Callable[[], int]]]]


@dataclass(frozen=True)
class Options:
    """`private` are further paths that students' code must not be able to read.

    `close_calls` is a folder that keeps speed verdicts from one run to the next.
    """

    jobs: int | None = None
    scheduler: str | None = None
    unconfined: bool = False
    private: Sequence[str | Path] = ()
    close_calls: Path | None = None


def grade_paths(assignment: Assignment, paths: Sequence[Path], options: Options) -> list[Result]:
    results = {index: result for index, result, _ in grade_all(assignment, paths, options)}
    return [results[index] for index in range(len(paths))]


def grade_all(
    assignment: Assignment, paths: Sequence[Path], options: Options, finish: Finish | None = None
) -> Generator[tuple[int, Result, Any]]:
    """Yield (index, result, what `finish` made of it) as each submission is done."""
    assert assignment.reference  # a fault in it is one error, not one for each student
    with tempfile.TemporaryDirectory() as folder:
        yield from run_job(CheckJob(assignment, finish, options.close_calls or Path(folder)), paths, options)


def run_job(job: Job, paths: Sequence[Path], options: Options) -> Generator[tuple[int, Result, Any]]:
    """Yield (index, result, what else the job made) as each submission is done."""
    if options.jobs is not None and options.jobs < 1:
        raise UsageError(f"the number of jobs must be at least 1, not {options.jobs}")
    # A submission may read itself.
    private = [str(Path(path).resolve()) for path in (*options.private, *(paths if paths[1:] else ()))]
    count = min(options.jobs or core_count(), len(paths))
    if options.scheduler:
        from autograder.grading.workers.cluster import cluster

        yield from _distribute(job, paths, partial(cluster, options.scheduler, job, options.unconfined))
    elif count > 1 and sys.platform == "linux":
        worker = job.worker(options.unconfined, private)
        yield from _distribute(
            job, paths, partial(local_workers, count, lambda path: worker.grade(job.read(path)), worker.close)
        )
    else:
        with closing(job.worker(options.unconfined, private)) as worker:
            for index, path in enumerate(paths):
                yield index, *worker.grade(job.read(Path(path)))


def _distribute(job: Job, paths: Sequence[Path], workers: Workers) -> Iterator[tuple[int, Result, Any]]:
    waiting = deque(enumerate(paths))
    # What was under way when a worker died is tried again alone, so that only the cause is lost.
    suspects: deque[tuple[int, Path]] = deque()
    while waiting or suspects:
        running: dict[Future[tuple[Result, Any]], int] = {}
        queue = suspects or waiting
        alone = queue is suspects
        try:
            with workers() as (submit, window):
                while queue or running:
                    while queue and len(running) < (1 if alone else window()):
                        index, path = queue[0]
                        running[submit(Path(path))] = index
                        queue.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        error = future.exception()
                        if isinstance(error, WorkerDied):
                            raise error
                        index = running.pop(future)
                        if error:
                            yield index, job.failure(paths[index], error), None
                        else:
                            yield index, *future.result()
        except WorkerDied:
            for index in running.values():
                if alone:
                    died = GraderError("the process that graded it died twice")
                    yield index, job.failure(paths[index], died), None
                else:
                    suspects.append((index, paths[index]))
