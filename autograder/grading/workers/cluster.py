"""Grading on a Dask cluster: the side that hands out submissions. `dask_plugins.py` is the other."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from autograder.errors import GraderError, UsageError

try:
    import dask
    from distributed import Client, Security
    from distributed.comm import get_address_host_port
except ImportError:
    raise UsageError(
        "a scheduler needs Dask: install this package with its `cluster` extra (see docs/cluster.md)"
    ) from None

from autograder.grading.workers.dask_plugins import CleanupPlugin, GradingPlugin, code_digest, grade
from autograder.grading.workers.job import Job

PATIENCE = "distributed.scheduler.no-workers-timeout"
# Submissions under way for each thread: enough to hide the round trip through the scheduler.
DEPTH = 4
POLL_SECONDS = 0.5


@contextmanager
def cluster(address: str, job: Job, unconfined: bool) -> Iterator[ClusterWorkers]:
    """Connect to a scheduler, wait for a worker, and install the job on all of them for the block."""
    with _connect(address) as client:
        workers = ClusterWorkers(client, address, job)
        while not workers.count_threads():
            if workers.failure:
                raise workers.failure
            time.sleep(POLL_SECONDS)
        _require_same_code(client)
        # The scheduler gives a plugin to each worker that joins or restarts, before any task.
        client.register_plugin(CleanupPlugin(client.id))
        client.register_plugin(GradingPlugin(client.id, job, unconfined))
        threading.Thread(target=workers.watch, daemon=True).start()
        try:
            yield workers
        finally:
            workers.finished.set()
        if not workers.failure:
            client.unregister_worker_plugin(client.id)  # unlike CleanupPlugin, this waits for the removal


def _connect(address: str) -> Client:
    """Connect to a scheduler. The address and TLS settings are checked first: Dask gives only tracebacks."""
    try:
        get_address_host_port(address, strict=False)
    except (ValueError, NotImplementedError):
        raise UsageError(f"a scheduler's address looks like tls://HOST:PORT, not {address!r}") from None
    try:
        settings = Security().get_connection_args("client")
    except OSError as error:
        raise UsageError(f"Dask's TLS key or certificate cannot be loaded: {error}") from None
    if address.startswith("tls://") and not settings["ssl_context"]:
        raise UsageError(f"{address} needs a TLS key in Dask's settings (see docs/cluster.md)")
    if settings["require_encryption"] and not address.startswith("tls://"):
        raise UsageError(f"Dask's settings require TLS, and {address} does not begin with tls://")
    try:
        return Client(address, set_as_default=False)
    except OSError as error:
        raise GraderError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _require_same_code(client: Client) -> None:
    """Raise GraderError unless the scheduler and all workers have this version of the autograder."""
    ours = code_digest()
    advice = f"Install the same version as here ({ours}) on the scheduler and every worker, and restart them"
    try:
        digests = {"the scheduler": client.run_on_scheduler(code_digest), **client.run(code_digest)}
    except Exception as error:
        raise GraderError(f"the cluster cannot load the autograder ({error}). {advice}") from None
    for place, theirs in digests.items():
        if theirs != ours:
            raise GraderError(f"{place} has version {theirs} of the autograder. {advice}")


class ClusterWorkers:
    """Hands submissions to a cluster, follows its size, and gives up where Dask would wait for ever."""

    def __init__(self, client: Client, address: str, job: Job) -> None:
        self._client, self._address, self._job = client, address, job
        self._executor = client.get_executor(pure=False)
        self._patience = dask.utils.parse_timedelta(dask.config.get(PATIENCE, None) or "2 minutes")
        self._empty_since: float | None = None
        self._pending: set[Future[Any]] = set()
        self.threads = 0
        self.failure: GraderError | None = None
        self.finished = threading.Event()

    def submit(self, path: Path) -> Future[Any]:
        """Read a submission here and send it to the cluster. Any failure goes into the future."""
        future: Future[Any] = Future()
        self._pending.add(future)
        try:
            if self.failure:
                raise self.failure
            remote = self._executor.submit(grade, self._client.id, self._job.read(path))
            remote.add_done_callback(partial(self._relay, future))
        except Exception as error:
            self._settle(future, error=error)
        return future

    def window(self) -> int:
        """How many submissions to keep under way, for the cluster's size just now."""
        return DEPTH * max(self.threads, 1)

    def count_threads(self) -> int:
        """Ask the scheduler how many threads it has. Sets `failure` if it is lost, or empty too long."""
        try:
            self.threads = sum(self._client.nthreads().values())
        except Exception:
            self.threads, self.failure = 0, self._lost()
            return 0
        if self.threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            print(f"Waiting up to {self._patience:g} s for a worker at {self._address}", file=sys.stderr)
        elif time.monotonic() - self._empty_since > self._patience:
            self.failure = GraderError(f"the scheduler at {self._address} has no workers")
        return self.threads

    def watch(self) -> None:
        """Poll the cluster until the run finishes or fails, and then fail whatever is still pending."""
        while not self.failure and not self.finished.wait(POLL_SECONDS):
            self.count_threads()
        for future in self._pending.copy():
            self._settle(future, error=self.failure or self._lost())

    def _relay(self, future: Future[Any], remote: Future[Any]) -> None:
        """Pass the outcome of Dask's future on to ours."""
        if remote.cancelled():
            self.failure = self.failure or self._lost()
            self._settle(future, error=self.failure)
        elif error := remote.exception():
            self._settle(future, error=error)
        else:
            self._settle(future, remote.result())

    def _settle(self, future: Future[Any], value: Any = None, error: BaseException | None = None) -> None:
        with suppress(KeyError):  # of two threads with an answer, the first to get here gives it
            self._pending.remove(future)
            if error:
                future.set_exception(error)
            else:
                future.set_result(value)

    def _lost(self) -> GraderError:
        return GraderError(f"the connection to the scheduler at {self._address} was lost")
