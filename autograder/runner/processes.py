"""Starting children: the interface, and the unconfined kind that works on every system."""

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

# What Python and its libraries need on some machines in order to start at all.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_BAD_NAME = (errno.EEXIST, errno.EINVAL, errno.EISDIR, errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ)


@dataclass(frozen=True)
class Settings:
    """What every child is given.

    `private` are the paths that it must not be able to read, and `packages` all that a student may import,
    or None for whatever is installed. It imports `preload` before its time counts. An unconfined child that
    is `emulate_sandbox` refuses what a confined one cannot do.
    """

    arrays: str
    memory_mb: int
    shared: tuple[np.ndarray, ...] = ()
    private: tuple[str, ...] = ()
    packages: tuple[str, ...] | None = None
    preload: tuple[str, ...] = ()
    emulate_sandbox: bool = False

    def for_child(self) -> dict[str, Any]:
        """All but `private`, which names classmates."""
        return {name: value for name, value in vars(self).items() if name != "private"}


class Usage(NamedTuple):
    """A running child, as the watchdog sees it. `excess` completes "Your function ..."."""

    seconds: float
    alive: bool
    runnable: bool = True
    excess: str = ""


class Process(Protocol):
    requests: IO[bytes]
    replies: IO[bytes]

    def clock(self) -> float:
        """The seconds that it has worked, read exactly, between calls."""

    def seconds(self) -> float:
        """As `usage().seconds`, which costs much more."""

    def usage(self) -> Usage: ...

    def stage(self, files: Mapping[str, bytes]) -> None:
        """Put files in its scratch folder, by their paths in it."""

    def kill(self) -> None: ...

    def end(self) -> int:
        """Kill it if need be, clean up, and return its exit code."""


class Runner(Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def confinement(self) -> str: ...

    def start(self, libraries: Sequence[str] = ()) -> Process:
        """A new child that is ready for its first request. It is going to import `libraries`."""

    def close(self) -> None: ...


def launch(module: str, scratch: str, **streams: Any) -> subprocess.Popen[bytes]:
    """Start `module.main()` in a new interpreter that inherits nothing of this one."""
    paths = [str(Path(np.__file__).parents[1]), str(Path(__file__).resolve().parents[2])]
    if site.ENABLE_USER_SITE:
        paths.insert(0, site.getusersitepackages())
    environment = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {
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
    """Spawns an ordinary process for each child: limits apply, but nothing is hidden from it."""

    settings: Settings
    confinement: str = "none"

    def start(self, libraries: Sequence[str] = ()) -> Process:
        return _Spawned(self.settings)

    def close(self) -> None:
        pass


class _Spawned:
    """But on Linux, which has a clock for another process, wall time stands in for CPU time."""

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
            alive, runnable, _ = status(self._process.pid)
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
