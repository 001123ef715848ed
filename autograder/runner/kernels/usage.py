"""Whether a kernel, with all that it has started, uses more than a notebook may."""

from __future__ import annotations

import os
import resource
from contextlib import suppress
from pathlib import Path

from autograder.runner.kernels.access import MAX_PROCESSES, MAX_THREADS, MAX_WRITTEN_BYTES, MAX_WRITTEN_FILES


def excess_of_processes(group: int, memory_mb: int) -> str:
    """What a group of processes has too much of, or "". It completes "The cell ..."."""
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
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            threads, pages = threads + int(fields[17]), pages + int(fields[21])
    if threads > MAX_THREADS:
        return f"started more than {MAX_THREADS} threads"
    limit = memory_mb << 20
    # Forks share most of their pages. Counting each once is slow, so it comes second.
    if pages * resource.getpagesize() > limit and sum(map(_proportional_bytes, members)) > limit:
        return f"used more than {memory_mb} MB of memory"
    return ""


def excess_of_files(folder: str, staged_files: int, staged_bytes: int) -> str:
    """As `excess_of_processes`, for what has been written below a folder."""
    count, size, folders = -staged_files, -staged_bytes, [folder]
    for each in folders:
        with suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if count > MAX_WRITTEN_FILES or size > MAX_WRITTEN_BYTES:
                    return f"wrote more than {MAX_WRITTEN_BYTES >> 20} MB or {MAX_WRITTEN_FILES:,} files"
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return ""


def _proportional_bytes(pid: int) -> int:
    """A process's share of its pages. One that hides that is taken to own them all."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0]) << 10
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    return 0
