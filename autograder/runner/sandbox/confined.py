"""The grader's side of the sandbox for functions: a `Runner` whose children are confined."""

from __future__ import annotations

import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from autograder.runner import wire
from autograder.runner.processes import Process, Settings, Usage, await_ready, write_files
from autograder.runner.sandbox.client import ForkServerClient
from autograder.runner.sandbox.files import hidden_paths, readable_paths
from autograder.runner.sandbox.limits import cpu_seconds, status
from autograder.runner.sandbox.rules import LANDLOCK
from autograder.runner.sandbox.syscalls import compile_filter

MAX_SCRATCH_BYTES = 64 << 20
MAX_SCRATCH_FILES = 1000
MAX_THREADS = 100


class ConfinedRunner(ForkServerClient):
    """A `Runner` that has the fork server (server.py) start, time and end its children."""

    def __init__(self, settings: Settings, method: str) -> None:
        self.settings, self.confinement = settings, method
        sandbox = {
            "method": method,
            "readable": readable_paths(),
            "hidden": hidden_paths(settings.private),
            "program": compile_filter(may_write=method == LANDLOCK).hex(),
            "memory_mb": settings.memory_mb,
        }
        self._imported: set[str] = set()
        self.staged_files = self.staged_bytes = 0  # these do not count against the scratch folder's limits
        setup = settings.for_child() | {"sandbox": sandbox}
        super().__init__("autograder.runner.sandbox.server", lambda stream: wire.write(stream, setup))

    def start(self, libraries: Sequence[str] = ()) -> Process:
        # Only once a submission uses it, since each library makes every later fork slower.
        for name in libraries:
            if name not in self._imported:
                self.ask(f"import {name}", step=f"importing {name}")
                self._imported.add(name)
        pid, (requests, replies) = self.ask("fork 0", step="making a process for the student's code")
        process = _ConfinedProcess(self, int(pid), requests, replies)
        await_ready(process, int(pid))
        return process


class _ConfinedProcess:
    """A `Process` that the fork server has made."""

    def __init__(self, runner: ConfinedRunner, pid: int, requests: int, replies: int) -> None:
        self._runner, self._pid = runner, pid
        self.requests: IO[bytes] = os.fdopen(requests, "wb")
        self.replies: IO[bytes] = os.fdopen(replies, "rb")

    def clock(self) -> float:
        return float(self._runner.ask(f"clock {self._pid}", step="reading the student's clock")[0])

    def seconds(self) -> float:
        return cpu_seconds(self._pid)

    def stage(self, files: Mapping[str, bytes]) -> None:
        self._runner.staged_files, self._runner.staged_bytes = len(files), sum(map(len, files.values()))
        write_files(self._runner.scratch, files)

    def usage(self) -> Usage:
        state = status(self._pid)
        sizes = []
        for folder, _, names in os.walk(self._runner.scratch):
            for name in names:
                with suppress(FileNotFoundError):
                    sizes.append(os.stat(os.path.join(folder, name)).st_size)
        size, count = sum(sizes) - self._runner.staged_bytes, len(sizes) - self._runner.staged_files
        excess = f"started more than {MAX_THREADS} threads" if state.threads > MAX_THREADS else ""
        if size > MAX_SCRATCH_BYTES or count > MAX_SCRATCH_FILES:
            excess = "wrote more files or data than its scratch folder holds"
        return Usage(self.seconds(), alive=state.alive, runnable=state.runnable, excess=excess)

    def kill(self) -> None:
        # The server reaps a child only in `end`, so until then this id cannot be another process's.
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def end(self) -> int:
        try:
            return int(self._runner.ask(f"end {self._pid}", step="ending the student's process")[0])
        finally:
            self.replies.close()
            with suppress(OSError):
                self.requests.close()
