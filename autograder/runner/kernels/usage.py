"""Checks a kernel, with all that it has started, against the limits on a notebook."""

from __future__ import annotations

import os
import resource
from contextlib import suppress
from pathlib import Path

from autograder.runner.kernels.access import MAX_PROCESSES, MAX_THREADS, MAX_WRITTEN_BYTES, MAX_WRITTEN_FILES
from autograder.runner.sandbox.limits import status


def excess_of_processes(group: int, memory_mb: int) -> str:
    """Say which limit a group of processes is past, or return "". It completes "The cell ..."."""
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getpgid(pid) == group:
                members.append(pid)
    if len(members) > MAX_PROCESSES:
        return f"started more than {MAX_PROCESSES} processes"
    threads = pages = 0
    for pid in members:
        with suppress(OSError):
            state = status(pid)
            threads += state.threads
            pages += state.resident_pages
    if threads > MAX_THREADS:
        return f"started more than {MAX_THREADS} threads"
    limit = memory_mb << 20
    # Forks share most of their pages. Counting each once is slow, so it comes second.
    if pages * resource.getpagesize() > limit and sum(map(_proportional_bytes, members)) > limit:
        return f"used more than {memory_mb} MB of memory"
    return ""


def excess_of_files(folder: str, staged_files: int, staged_bytes: int) -> str:
    """Say which limit the files written below a folder are past, or return "". Staged ones do not count."""
    count, size, folders = -staged_files, -staged_bytes, [folder]
    for each in folders:  # the list grows as it is read
        with suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if count > MAX_WRITTEN_FILES or size > MAX_WRITTEN_BYTES:
                    return f"wrote more than {MAX_WRITTEN_BYTES >> 20} MB or {MAX_WRITTEN_FILES:,} files"
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return ""


def _proportional_bytes(pid: int) -> int:
    """Read a process's share of its pages. One that hides that is taken to own them all."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0]) << 10
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    return 0
