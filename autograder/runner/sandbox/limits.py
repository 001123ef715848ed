"""Sets and reads a process's use of resources on Linux, whether it is confined or not."""

from __future__ import annotations

import ctypes
import fcntl
import os
import resource
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 16 << 20
MAX_OPEN_FILES = 32
PIPE_BYTES = 1 << 20

libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG = 1


class ProcessStatus(NamedTuple):
    """What /proc says of a process. `runnable` is also true of one that waits for a disk."""

    alive: bool
    runnable: bool
    threads: int
    resident_pages: int


def checked(result: int, action: str) -> None:
    """Raise OSError if a call of the C library failed."""
    if result:
        raise OSError(ctypes.get_errno(), f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def prctl(option: int, first: int, second: int = 0) -> int:
    """Call prctl(2), and return its result."""
    return libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0)))


def restrict_resources(memory_mb: int, inherited_files: int = 0) -> None:
    """Limit this process's open files, their size, and its memory beyond what it has loaded so far."""
    with open("/proc/self/statm", "rb") as statm:
        loaded = int(statm.read().split()[0]) * resource.getpagesize()
    set_limits(
        {
            resource.RLIMIT_AS: loaded + (memory_mb << 20),
            resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
            resource.RLIMIT_NOFILE: inherited_files + MAX_OPEN_FILES,
        }
    )


def set_limits(limits: Mapping[int, int]) -> None:
    """Set these resource limits for good, and leave no core file."""
    for kind, limit in {**limits, resource.RLIMIT_CORE: 0}.items():
        with suppress(ValueError):  # the machine's own limit is already lower
            resource.setrlimit(kind, (limit, limit))
    # If the whole machine runs out of memory, the kernel should end this process and not the grader.
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")


def widen_pipe(descriptor: int) -> None:
    """Let a pipe hold a large message, so that its writer need not wait for the reader."""
    with suppress(PermissionError):  # past the user's quota, pipes are only slower
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_BYTES)


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends."""
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def status(pid: int) -> ProcessStatus:
    """Read a process's status. Raises OSError if it is gone."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    state = fields[0]
    return ProcessStatus(
        alive=state != b"Z", runnable=state in b"RD", threads=int(fields[17]), resident_pages=int(fields[21])
    )


def cpu_seconds(pid: int) -> float:
    """Read a process's CPU time, from the clock that clock_getcpuclockid(3) would name."""
    return time.clock_gettime((~pid << 3) | 2)
