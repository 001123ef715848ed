"""The grader's handle on the warm server and its confined children."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from autograder.errors import GraderError
from autograder.runner import wire
from autograder.runner.limits import cpu_seconds
from autograder.runner.processes import Process, Settings, Usage, launch

MAX_SCRATCH_BYTES = 64 << 20
MAX_SCRATCH_FILES = 1000
MAX_THREADS = 100


class Confined:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scratch = tempfile.mkdtemp(prefix="autograder-")
        self._control, theirs = socket.socketpair()
        with theirs:
            self._server = launch(
                "autograder.runner.server", self.scratch, stdin=theirs, stdout=subprocess.DEVNULL
            )
        with suppress(ConnectionError), self._control.makefile("wb") as setup:
            wire.write(setup, vars(settings))
        self.confinement = self.ask("")[0]

    def start(self) -> Process:
        pid, (requests, replies) = self.ask("fork 0")
        return _Forked(self, int(pid), requests, replies)

    def ask(self, request: str) -> tuple[str, list[int]]:
        with suppress(ConnectionError):
            self._control.sendall(request.encode())
            reply, descriptors, _, _ = socket.recv_fds(self._control, 100, 2)
            if reply:
                return reply.decode().strip(), descriptors
        raise GraderError(f"the process that starts students' code ended with code {self._server.wait()}")

    def close(self) -> None:
        self._control.close()
        self._server.wait()


class _Forked:
    def __init__(self, runner: Confined, pid: int, requests: int, replies: int) -> None:
        self._runner, self._pid = runner, pid
        self.requests: IO[bytes] = os.fdopen(requests, "wb")
        self.replies: IO[bytes] = os.fdopen(replies, "rb")

    def clock(self) -> float:
        return float(self._runner.ask(f"clock {self._pid}")[0])

    def usage(self) -> Usage:
        status = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
        state, threads = status[0], int(status[17])
        sizes = []
        for entry in os.scandir(self._runner.scratch):
            with suppress(FileNotFoundError):
                sizes.append(entry.stat().st_size)
        excess = f"started more than {MAX_THREADS} threads" if threads > MAX_THREADS else ""
        if sum(sizes) > MAX_SCRATCH_BYTES or len(sizes) > MAX_SCRATCH_FILES:
            excess = "wrote more files or data than its scratch folder holds"
        return Usage(cpu_seconds(self._pid), state != b"Z", state in b"RD", excess)

    def kill(self) -> None:
        # The server reaps a child only in `end`, so until then this id cannot be another process's.
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def end(self) -> int:
        try:
            return int(self._runner.ask(f"end {self._pid}")[0])
        finally:
            self.replies.close()
            with suppress(OSError):
                self.requests.close()
