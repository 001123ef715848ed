"""Starts and talks to a fork server: a process that loads libraries once, and forks confined children."""

from __future__ import annotations

import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from autograder.errors import GraderError
from autograder.runner.deadline import answers_soon, time_limit
from autograder.runner.processes import launch, reap


class ForkServerClient:
    """Runs a module's `main` as a fork server, in a scratch folder of its own, and sends it requests.

    Each request has a time limit. `sees_whole_disk` says that the children get no private file tree, where
    they would need one.
    """

    def __init__(self, module: str, send_setup: Callable[[IO[bytes]], object]) -> None:
        self.scratch = tempfile.mkdtemp(prefix="autograder-")
        self._control, theirs = socket.socketpair()
        with theirs:
            self._server = launch(module, self.scratch, stdin=theirs, stdout=subprocess.DEVNULL)
        try:
            with time_limit("starting Python for students' code", self._server.pid, self._abort):
                with suppress(ConnectionError), self._control.makefile("wb") as setup:
                    send_setup(setup)
                self.sees_whole_disk = self._reply()[0] == "whole-disk"
        except BaseException:
            self._abort()
            self.close()
            raise

    def ask(self, request: str, step: str) -> tuple[str, list[int]]:
        """Send a request, and return the reply with any file descriptors. `step` names it in an error."""
        with suppress(ConnectionError):  # reading the reply says so
            self._control.sendall(request.encode())
        if answers_soon(self._control.fileno()):
            return self._reply()
        with time_limit(step, self._server.pid, self._abort):
            return self._reply()

    def close(self) -> None:
        """End the server. One that has to be killed changes no grade, so that is no error."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        with suppress(GraderError, OSError), time_limit("closing", self._server.pid, self._abort):
            while self._control.recv(100):
                pass
        self._control.close()
        reap(self._server)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _reply(self) -> tuple[str, list[int]]:
        with suppress(ConnectionError):
            reply, descriptors, _, _ = socket.recv_fds(self._control, 1000, 2)
            if reply:
                return reply.decode().strip(), descriptors
        raise GraderError(
            f"the process that starts students' code ended with code {reap(self._server)}: "
            "run `autograder doctor`, and grade again"
        )

    def _abort(self) -> None:
        self._server.kill()
        with suppress(OSError):  # ends the wait even for a server that the kernel cannot kill yet
            self._control.shutdown(socket.SHUT_RDWR)
