"""How long the search for a faulty line takes, and for what share of wrong functions it gives one.

python -m benchmarks.pointer [FOLDER] [--assignment NAME] [--lines]

If the folder has an index.json, the functions listed there are measured. Each entry has a `file`, a
`function` and an `assignment`, and `half_penalty` if the rubric is to accept that.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.grading.mistakes import suspects
from autograder.intake.files import read_upload
from autograder.results import CheckResult

MEDIAN_SECONDS, WORST_SECONDS = 0.3, 2


class Search(NamedTuple):
    """The search of one wrong function. Its time includes the new child and the confirming."""

    file: Path
    function: str
    lines: list[int]
    seconds: float


def measure(assignment: Assignment, files: Sequence[Path]) -> list[Search]:
    """Grade the files, and note each search."""
    search, searches = suspects.with_suspects, []

    def timed(checks: Sequence[CheckResult], **more: Any) -> list[CheckResult]:
        start = time.perf_counter()
        results = search(checks, **more)
        lines = sorted({suspect.line for result in results for suspect in result.suspects})
        searches.append(Search(file, checks[0].function, lines, time.perf_counter() - start))
        return results

    with closing(Grader(assignment)) as grader, patch.object(suspects, "with_suspects", timed):
        for file in files:
            grader.grade(read_upload(file))
    return searches


def measure_listed(index: Path) -> Iterator[Search]:
    """One for each entry of an index. A function that was not searched has no line, and took no time."""
    groups: dict[tuple[str, bool], list[tuple[Path, str]]] = {}
    for entry in json.loads(index.read_bytes()):
        key = entry["assignment"], entry.get("half_penalty", False)
        groups.setdefault(key, []).append((index.parent / entry["file"], entry["function"]))
    for (name, half_penalty), listed in groups.items():
        assignment = Assignment.load(KIT, name)
        if half_penalty:
            settings = assignment.rubric.settings | {"accept_half_penalty": True}
            assignment = replace(assignment, rubric=replace(assignment.rubric, settings=settings))
        searches = measure(assignment, sorted({file for file, _ in listed}))
        found = {(search.file, search.function): search for search in searches}
        yield from (found.get(each, Search(*each, lines=[], seconds=0)) for each in listed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="of .py files and notebooks (default: tests/cases)"
    )
    parser.add_argument("--assignment", default="assignment1")
    parser.add_argument("--lines", action="store_true", help="print what is found for each function")
    args = parser.parse_args()
    if args.folder and (args.folder / "index.json").exists():
        searches = list(measure_listed(args.folder / "index.json"))
    else:
        found = args.folder.rglob("*") if args.folder else (KIT / "tests" / "cases").iterdir()
        files = sorted(file for file in found if file.suffix in (".py", ".ipynb"))
        searches = measure(Assignment.load(KIT, args.assignment), files)
    seconds = [search.seconds for search in searches if search.seconds]
    if not seconds:
        sys.exit("no file there has a wrong function")
    for search in searches if args.lines else ():
        print(f"{search.seconds:.2f} s  {search.file}  {search.function}  {search.lines}")
    median, worst = statistics.median(seconds), max(seconds)
    count, pointed = len(searches), sum(bool(search.lines) for search in searches)
    print("| Wrong functions | With a line | Median | Worst |\n|---|---|---|---|")
    print(f"| {count} | {pointed} ({pointed / count:.0%}) | {median:.2f} s | {worst:.2f} s |")
    return int(median > MEDIAN_SECONDS or worst > WORST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
