"""Runs and times installed commands, and prints the rows of a table."""

from __future__ import annotations

import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

BIN = Path(sys.executable).parent
HEADER = "| Work | Time | Comparison |\n|---|---|---|"


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str = ""


def run(folder: Path, *command: Any, bin: Path = BIN, may_fail: bool = False) -> Run:
    """Run a command. Memory is the peak, sampled twice a second, of all its processes' proportional sizes."""
    environment = os.environ | {"PATH": f"{bin}{os.pathsep}{os.environ['PATH']}"}
    # Or an editable install would be compiled at each start, while pip has compiled nbgrader once.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [bin / command[0], *command[1:]], cwd=folder, env=environment, stdout=log, stderr=log
        )
        exited = os.pidfd_open(process.pid)
        while not select.select([exited], [], [], 0.5)[0]:
            with suppress(psutil.Error):
                tree = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in tree))
        seconds = time.perf_counter() - start
        os.close(exited)
        log.seek(0)
        if process.wait() and not may_fail:
            sys.exit(f"{command[:2]} failed:\n{log.read()[-3000:]}")
        return Run(seconds, peak / 1e6, log.read())


def median(runs: Iterable[Run]) -> Run:
    ordered = sorted(runs)
    return ordered[len(ordered) // 2]


def together(runs: Iterable[Run]) -> Run:
    """Commands that ran one after the other."""
    runs = list(runs)
    return Run(sum(each.seconds for each in runs), max(each.megabytes for each in runs))


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Keep this process, and the commands that it runs, to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def row(work: str, seconds: float, comparison: str = "") -> None:
    print(f"| {work} | {seconds:.{3 if seconds < 1000 else 5}g} s | {comparison} |", flush=True)
