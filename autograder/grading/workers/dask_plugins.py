"""Grading on a Dask cluster: what runs on the workers and the scheduler, which lack the course's disk."""

from __future__ import annotations

import hashlib
import tempfile
import threading
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from autograder.errors import GraderError
from autograder.grading.workers.job import Job
from autograder.grading.workers.job import Worker as JobWorker
from autograder.results import Result


@cache
def code_digest() -> str:
    """A digest of the package's code, since two checkouts can differ under one version number.

    The kit is left out: a checkout has it elsewhere, and a job brings its own assignment.
    """
    package = Path(__file__).resolve().parents[2]
    files = [file for file in sorted(package.rglob("*.py")) if not file.is_relative_to(package / "kit")]
    code = "".join(file.read_text("utf-8") for file in files)
    return hashlib.sha256(code.encode()).hexdigest()[:8]


def grade(name: str, submission: Any) -> tuple[Result, Any]:
    """Grade a submission on this Dask worker, with the plugin that is called `name`."""
    worker = get_worker()
    plugin = worker.plugins.get(name)
    # Dask only logs a plugin's failure on a worker that joins late, and still sends it tasks.
    if plugin is None or not plugin.ready:
        raise GraderError(f"worker {worker.address} could not set the assignment up: its log says why")
    result, output = plugin.grade(submission)
    if result.status == "grader-error":
        result = replace(result, error=f"on worker {worker.address}: {result.error}")
    return result, output


class GradingPlugin(WorkerPlugin):
    """Carries a job's files to a Dask worker, and keeps a grader there for each busy thread."""

    ready = False

    def __init__(self, name: str, job: Job, unconfined: bool) -> None:
        self.name, self._unconfined, self._digest = name, unconfined, code_digest()
        self._job, self._files = job.pack()

    def setup(self, worker: Worker) -> None:
        """Write the job's files into a private folder. Dask calls this on each worker."""
        self._idle: list[JobWorker] = []
        self._lock, self._resources = threading.Lock(), ExitStack()
        if code_digest() != self._digest:
            raise GraderError(
                f"this worker has version {code_digest()} of the autograder, not {self._digest}"
            )
        # Only this user may open it, and Dask clears the folder of a worker that was killed.
        root = Path(self._resources.enter_context(tempfile.TemporaryDirectory(dir=worker.local_directory)))
        for name, data in self._files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        self._job, self._private = self._job.unpack(root), [str(root)]
        # Graders set and restore these for the whole process. Held here, no thread undoes another's.
        self._resources.enter_context(threadpool_limits(1))
        self._resources.enter_context(warnings.catch_warnings(action="ignore"))
        self.ready = True

    def grade(self, submission: Any) -> tuple[Result, Any]:
        """Grade a submission with an idle grader, or with a new one if all are busy."""
        with self._lock:
            grader = self._idle.pop() if self._idle else self._job.worker(self._unconfined, self._private)
        try:
            return grader.grade(submission)
        finally:
            with self._lock:
                if self.ready:
                    self._idle.append(grader)
                else:
                    grader.close()

    def teardown(self, worker: Worker) -> None:
        """Close the graders and delete the job's files."""
        with self._lock, self._resources:
            self.ready = False
            while self._idle:
                self._idle.pop().close()


class CleanupPlugin(SchedulerPlugin):
    """Takes the solutions off the cluster when their client goes, even if it was killed."""

    def __init__(self, client: str) -> None:
        self.name = client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        """Remove both plugins if it is our client that has left."""
        if client == self.name:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
