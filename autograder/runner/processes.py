"""Defines the interface for starting child processes, and the unconfined runner that works everywhere."""

from __future__ import annotations

import errno
import os
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import numpy as np

from autograder.errors import GraderError
from autograder.runner import deadline, wire

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# What Python and its libraries need on some machines in order to start at all.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_BAD_NAME = (errno.EEXIST, errno.EINVAL, errno.EISDIR, errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ)


@dataclass(frozen=True)
class Settings:
    """The settings that are the same for all the children of one runner."""

    arrays: str  # the array library: "numpy" or "torch"
    memory_mb: int
    shared: tuple[np.ndarray, ...] = ()  # large arrays that are sent once, and not with each call
    private: tuple[str, ...] = ()  # paths that a child must not be able to read
    packages: tuple[str, ...] | None = None  # all that a student may import; None for whatever is installed
    preload: tuple[str, ...] = ()  # modules that a child imports before its time counts
    emulate_sandbox: bool = False  # whether an unconfined child refuses what a confined one cannot do

    def for_child(self) -> dict[str, Any]:
        """Return the settings to send to a child: all but `private`, which names classmates."""
        return {name: value for name, value in vars(self).items() if name != "private"}


class Usage(NamedTuple):
    """One reading of a child's state. `excess` names a passed limit, and completes "Your function ..."."""

    seconds: float
    alive: bool
    runnable: bool = True
    excess: str = ""


class Process(Protocol):
    """A running child, with the pipes to it and from it."""

    requests: IO[bytes]
    replies: IO[bytes]

    def clock(self) -> float:
        """Read exactly how many seconds it has worked. Call this between requests."""

    def seconds(self) -> float:
        """Return `usage().seconds`, at much less cost."""

    def usage(self) -> Usage:
        """Read its time, its state and its use of resources."""

    def stage(self, files: Mapping[str, bytes]) -> None:
        """Put files in its scratch folder, by their paths in it."""

    def kill(self) -> None:
        """Kill it, without waiting or cleaning up."""

    def end(self) -> int:
        """Kill it if need be, clean up, and return its exit code."""


class Runner(Protocol):
    """Starts children that all have the same settings. `confinement` is "landlock", "user" or "none"."""

    @property
    def settings(self) -> Settings: ...

    @property
    def confinement(self) -> str: ...

    def start(self, libraries: Sequence[str] = ()) -> Process:
        """Start a child that is going to import `libraries`, and wait until it is ready for a request."""

    def close(self) -> None:
        """Release what the runner holds."""


def launch(module: str, scratch: str, **streams: Any) -> subprocess.Popen[bytes]:
    """Start `module.main()` in a new interpreter that inherits nothing of this one."""
    paths = [str(Path(np.__file__).parents[1]), str(Path(__file__).resolve().parents[2])]
    if site.ENABLE_USER_SITE:
        paths.insert(0, site.getusersitepackages())
    environment = {
        **ONE_THREAD,
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "MPLCONFIGDIR"), scratch),
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(("USER", "USERNAME"), "student"),  # `getpass.getuser` has no other source
        "VECLIB_MAXIMUM_THREADS": "1",
        "MPLBACKEND": "Agg",
        "PYTHONHASHSEED": "0",
        "PYTHONIOENCODING": "utf-8:replace",
        # Otherwise each large temporary is mapped and faulted in anew, which halves honest speed-ups.
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
        "MALLOC_ARENA_MAX": "1",
    }
    # This package comes from the last path, whatever else is installed under its name.
    code = (
        "import sys; sys.path.insert(0, sys.argv[-1]); import autograder; del sys.path[0]; "
        f"sys.path += sys.argv[1:]; import {module} as module; module.main()"
    )
    command = [sys.executable, "-sP", "-c", code, *paths]
    return subprocess.Popen(command, cwd=scratch, env=environment, start_new_session=True, **streams)


def await_ready(process: Process, pid: int, setup: dict[str, Any] | None = None) -> None:
    """Send a new child its `setup`, if it needs one, and wait for its greeting. End it if that fails."""
    try:
        step = "starting a process for the student's code"
        ready = not setup and deadline.answers_soon(process.replies.fileno())
        with nullcontext() if ready else deadline.time_limit(step, pid, process.kill):
            try:
                if setup:
                    wire.write(process.requests, setup)
                greeting = wire.read(process.replies)
            except (EOFError, OSError, wire.WireError):
                greeting = "it ended at once; run `autograder doctor`"
        if greeting != "ready":
            raise GraderError(f"cannot start a process for the student's code: {greeting}")
    except BaseException:
        process.end()
        raise


def write_files(folder: str, files: Mapping[str, bytes]) -> None:
    """Write files that any user may read, leaving out those whose names this system cannot hold."""
    for name, data in files.items():
        path = Path(folder, name)
        # On Windows, "C:x" is on another drive, and "con.txt" and "nul" are devices.
        places = [os.path.abspath(Path(folder, part)) for part in (Path(name), *Path(name).parents)]
        if not all(Path(place).is_relative_to(os.path.abspath(folder)) for place in places):
            continue
        try:
            for parent in reversed(Path(name).parents[:-1]):
                Path(folder, parent).mkdir(exist_ok=True)
                Path(folder, parent).chmod(0o755)
            path.write_bytes(data)
            path.chmod(0o644)
        except OSError as error:
            if error.errno not in _BAD_NAME:
                raise


def reap(process: subprocess.Popen[bytes]) -> int:
    """Kill a process if it still runs, and return its exit code."""
    process.kill()
    try:
        return process.wait(deadline.STEP_SECONDS)
    except subprocess.TimeoutExpired:
        raise deadline.stalled("ending a process") from None


@dataclass(frozen=True)
class UnconfinedRunner:
    """A `Runner` whose children are ordinary processes: limits apply, but nothing is hidden from them."""

    settings: Settings
    confinement: str = "none"

    def start(self, libraries: Sequence[str] = ()) -> Process:
        return _UnconfinedProcess(self.settings)

    def close(self) -> None:
        pass


class _UnconfinedProcess:
    """A `Process` in a new interpreter. Outside Linux, wall time stands in for its CPU time."""

    def __init__(self, settings: Settings) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="autograder-", ignore_cleanup_errors=True)
        self._cpu_seconds = 0.0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = launch("autograder.runner.child.main", self._scratch.name, **pipes)
        assert self._process.stdin and self._process.stdout
        self.requests, self.replies = self._process.stdin, self._process.stdout
        await_ready(self, self._process.pid, setup=settings.for_child() | {"grader": os.getpid()})

    def clock(self) -> float:
        return time.perf_counter()

    def seconds(self) -> float:
        return self.usage().seconds

    def usage(self) -> Usage:
        if sys.platform != "linux":
            return Usage(time.perf_counter(), alive=self._process.poll() is None)
        from autograder.runner.sandbox.limits import cpu_seconds, status

        alive = runnable = False
        with suppress(OSError):  # it has ended, and keeps its last reading
            self._cpu_seconds = cpu_seconds(self._process.pid)
            state = status(self._process.pid)
            alive, runnable = state.alive, state.runnable
        return Usage(self._cpu_seconds, alive=alive, runnable=runnable)

    def stage(self, files: Mapping[str, bytes]) -> None:
        write_files(self._scratch.name, files)

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> int:
        code = reap(self._process)
        with suppress(OSError), self._process:
            pass
        self._scratch.cleanup()
        return code
