"""How long the search for a faulty line takes, and for what share of wrong functions it gives one.

python -m benchmarks.pointer [FOLDER] [--assignment NAME] [--lines]
"""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

from autograder.grading import suspects
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.kit import KIT
from autograder.intake.files import read_upload
from autograder.results import CheckResult

MEDIAN_SECONDS, WORST_SECONDS = 0.3, 2


def measure(assignment: Assignment, files: Sequence[Path], show: bool) -> tuple[list[float], int]:
    """The seconds of each search, with its new child and its confirming, and how many gave a line."""
    search, seconds, pointed = suspects.with_suspects, [], 0

    def timed(checks: Sequence[CheckResult], **more: Any) -> list[CheckResult]:
        nonlocal pointed
        start = time.perf_counter()
        results = search(checks, **more)
        seconds.append(time.perf_counter() - start)
        lines = sorted({suspect.line for result in results for suspect in result.suspects})
        pointed += bool(lines)
        if show:
            print(f"{seconds[-1]:.2f} s  {file}  {checks[0].function}  {lines}", flush=True)
        return results

    with closing(Grader(assignment)) as grader, patch.object(suspects, "with_suspects", timed):
        for file in files:
            grader.grade(read_upload(file))
    return seconds, pointed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="of .py files and notebooks (default: tests/cases)"
    )
    parser.add_argument("--assignment", default="assignment1")
    parser.add_argument("--lines", action="store_true", help="print what is found for each function")
    args = parser.parse_args()
    found = args.folder.rglob("*") if args.folder else (KIT / "tests" / "cases").iterdir()
    files = sorted(file for file in found if file.suffix in (".py", ".ipynb"))
    seconds, pointed = measure(Assignment.load(KIT, args.assignment), files, args.lines)
    if not seconds:
        sys.exit("no file there has a wrong function")
    median, worst = statistics.median(seconds), max(seconds)
    print("| Wrong functions | With a line | Median | Worst |\n|---|---|---|---|")
    print(f"| {len(seconds)} | {pointed} ({pointed / len(seconds):.0%}) | {median:.2f} s | {worst:.2f} s |")
    return int(median > MEDIAN_SECONDS or worst > WORST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
