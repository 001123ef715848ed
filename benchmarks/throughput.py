"""The kit beside stock nbgrader, in one run, start-up included. docs/performance.md has the method.

python -m benchmarks.throughput [PART...] [--stock N]
"""

from __future__ import annotations

import argparse
import json
import os
import select
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from jupyter_client.manager import run_kernel

from autograder.grading.assignment import Assignment
from benchmarks import stock
from benchmarks.classroom import Classroom, run_lesson

BIN = Path(sys.executable).parent
CLASS = 200
PARTS = ["class", "mixed", "one", "hang", "scale", "lms", "check", "mooc", "torch"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(folder: Path, *command: Any) -> Run:
    """Memory is the peak, sampled twice a second, of the proportional sizes of all its processes."""
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [BIN / command[0], *command[1:]], cwd=folder, env=environment, stdout=log, stderr=log
        )
        exited = os.pidfd_open(process.pid)
        while not select.select([exited], [], [], 0.5)[0]:
            with suppress(psutil.Error):
                tree = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in tree))
        seconds = time.perf_counter() - start
        os.close(exited)
        log.seek(0)
        if process.wait():
            sys.exit(f"{command[:2]} failed:\n{log.read()[-3000:]}")
        return Run(seconds, peak / 1e6, log.read())


def autograde(course: Path, full_marks: int | None) -> Run:
    """From an empty gradebook. A run that does not give the deserved scores does not count."""
    shutil.rmtree(course / "autograded", ignore_errors=True)
    with closing(sqlite3.connect(course / "gradebook.db")) as gradebook:
        with gradebook:
            for table in "grade", "comment", "submitted_notebook", "submitted_assignment", "student":
                gradebook.execute(f"delete from {table}")
        done = run(course, "nbgrader", "autograde", "assignment1")
        scores = gradebook.execute("select sum(auto_score) from grade group by notebook_id").fetchall()
    if full_marks is not None and scores.count((20,)) != full_marks:
        print(
            f"({course.name}: {scores.count((20,))} students have full marks, and {full_marks} deserve them)"
        )
    return done


def grade(course: Path, paths: list[Path]) -> Run:
    done = run(course, "autograder", "grade", "--course", ".", *paths)
    if done.output.count("20/20") != len(paths):
        sys.exit(f"not everyone has full marks:\n{done.output[-3000:]}")
    return done


def row(work: str, seconds: float, comparison: str, target: str) -> None:
    print(f"| {work} | {seconds:.3g} s | {comparison} | {target} |", flush=True)


class Bench:
    def __init__(self, folder: Path, arrays: str, sample: int) -> None:
        self.folder, self.arrays, self.sample = folder / arrays, arrays, sample
        self.course = self.folder / "kit"
        run(folder, "autograder", "init", self.course)
        if arrays != "numpy":
            rubric = self.course / "assignment1" / "rubric.toml"
            rubric.write_text(rubric.read_text().replace('arrays = "numpy"', f'arrays = "{arrays}"'))
            run(folder, "autograder", "init", self.course)
        start = time.perf_counter()
        self.lesson = run_lesson(self.course)
        size = len(json.dumps(self.lesson)) / 1e6
        row(f"The solved notebook, {arrays}", time.perf_counter() - start, f"saves as {size:.1f} MB", "60 s")
        self.ours = Classroom(self.course, self.lesson, Assignment.load(self.course, "assignment1"))

    @cached_property
    def theirs(self) -> Classroom:
        course = self.folder / "stock"
        stock.make_course(course, self.ours.assignment)
        run(course, "nbgrader", "generate_assignment", "assignment1")
        return Classroom(course, stock.released(course, self.lesson), self.ours.assignment)

    def stock_seconds(self, count: int) -> float:
        self.theirs.submit(count)
        return autograde(self.theirs.course, count).seconds

    @cached_property
    def stock_one(self) -> float:
        return statistics.median(self.stock_seconds(1) for _ in range(3))

    @cached_property
    def class_runs(self) -> tuple[Run, Run]:
        paths = self.ours.submit(CLASS)
        runs = [(autograde(self.course, CLASS), grade(self.course, paths)) for _ in range(3)]
        through_nbgrader, direct = (sorted(kind)[1] for kind in zip(*runs, strict=True))
        return through_nbgrader, direct

    def for_whole_class(self, seconds: float) -> tuple[float, str]:
        """Stock's time for the class, given that for the sample, and how it was come by."""
        if self.sample == CLASS:
            return seconds, "measured"
        each = (seconds - self.stock_one) / (self.sample - 1)
        return self.stock_one + each * (CLASS - 1), f"extrapolated from 1 and {self.sample}"

    def part_class(self) -> None:
        seconds, how = self.for_whole_class(self.stock_seconds(self.sample))
        row(f"Stock `nbgrader autograde`, {CLASS}, {self.arrays}", seconds, how, "")
        targets = {
            "nbgrader autograde": "25×",
            "autograder grade": "50×" if self.arrays == "numpy" else "25×",
        }
        for (command, target), done in zip(targets.items(), self.class_runs, strict=True):
            row(
                f"`{command}`, {CLASS}, {self.arrays}",
                done.seconds,
                f"{seconds / done.seconds:.1f}× stock",
                target,
            )

    def part_mixed(self) -> None:
        """A third of the class has a mistake, and so a diagnosis and a search for the faulty line."""
        wrong = round(CLASS / 3)
        self.theirs.submit(self.sample, wrong=round(self.sample / 3))
        theirs, how = self.for_whole_class(autograde(self.theirs.course, None).seconds)
        row(f"Stock `nbgrader autograde`, {CLASS}, {wrong} wrong", theirs, how, "")
        self.ours.submit(CLASS, wrong=wrong)
        ours = statistics.median(autograde(self.course, CLASS - wrong).seconds for _ in range(3))
        row(f"`nbgrader autograde`, {CLASS}, {wrong} wrong", ours, f"{theirs / ours:.1f}× stock", "10×")

    def part_one(self) -> None:
        paths = self.ours.submit(1)
        seconds = statistics.median(grade(self.course, paths).seconds for _ in range(5))
        row(
            "`autograder grade`, one, cold",
            seconds,
            f"{self.stock_one / seconds:.1f}× stock's {self.stock_one:.1f} s",
            "4×",
        )

    def part_hang(self) -> None:
        clean = self.class_runs[0].seconds
        self.ours.submit(CLASS, hanging=10)
        seconds = autograde(self.course, CLASS - 10).seconds
        allowed = 10 * self.ours.assignment.rubric.limits.cpu_seconds / len(os.sched_getaffinity(0))
        row(
            f"`nbgrader autograde`, {CLASS}, 10 hang",
            seconds,
            f"{seconds - clean:.1f} s on top",
            f"{allowed:g} s",
        )

    def part_scale(self, count: int = 2000) -> None:
        through_nbgrader, direct = self.class_runs
        paths = self.ours.submit(count)
        self.large_class("autograder grade", count, grade(self.course, paths), direct)
        if count <= 2000:
            self.large_class("nbgrader autograde", count, autograde(self.course, count), through_nbgrader)

    def part_mooc(self) -> None:
        self.part_scale(20_000)

    def large_class(self, command: str, count: int, done: Run, small: Run) -> None:
        growth = done.seconds / count / (small.seconds / CLASS)
        comparison = f"{growth:.2f}× the time each at {CLASS}; {done.megabytes:.0f} MB"
        row(f"`{command}`, {count:,}", done.seconds, comparison, "1.2×; 500 MB")

    def part_lms(self, count: int = 2000) -> None:
        # Written answers would await marking, and export would rightly skip those students.
        cells = [
            cell | {"source": "YOUR ANSWER HERE"}
            if cell["id"] in self.ours.assignment.rubric.written
            else cell
            for cell in self.lesson["cells"]
        ]
        paths = Classroom(self.course, self.lesson | {"cells": cells}, self.ours.assignment).submit(count)
        with zipfile.ZipFile(
            self.course / "canvas.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as download:
            for number, path in enumerate(paths, 1):
                download.write(self.course / path, f"student_{number}_{number}_svm.ipynb")
        roster = [f'"Student, {number}",{number},A,\n' for number in range(1, count + 1)]
        (self.course / "roster.csv").write_text(
            "Student,ID,Section,assignment1 (1)\nPoints Possible,,,26\n" + "".join(roster)
        )
        shutil.rmtree(self.course / "submitted")
        collect = run(self.course, "autograder", "collect", "canvas.zip")
        grading = autograde(self.course, count)
        feedback = run(self.course, "nbgrader", "generate_feedback", "assignment1")
        report = run(self.course, "autograder", "report")
        export = run(self.course, "autograder", "export", "roster.csv", "--out", "grades.csv")
        for name, done in {"collect": collect, "report": report, "export": export}.items():
            row(
                f"`autograder {name}`, {count:,}",
                done.seconds,
                f"grading them takes {grading.seconds:.0f} s",
                "less",
            )
        row(f"`nbgrader generate_feedback`, {count:,}", feedback.seconds, "", "")
        shutil.rmtree(self.course / "feedback")

    def part_check(self) -> None:
        """In a real kernel, from running the cell to its verdict, for right and for wrong functions."""
        right = self.ours.assignment.solution.read_text()
        wrong = right.replace("-G.sum(axis=1)", "-1").replace("hinge += margin", "hinge += margin**3")
        kernel: Any
        with run_kernel(cwd=str(self.course / "solved")) as kernel:
            kernel.execute_interactive("import lesson\nfrom autograder.practice import check")
            for kind, source in ("right", right), ("wrong", wrong):
                kernel.execute_interactive(source)
                names = [task.function for task in self.ours.assignment.tasks]
                seconds = max(time_to_verdict(kernel, f"check({name})") for name in names)
                row(f"`check(...)` in a kernel, {kind}, slowest of the six", seconds, "", "0.2 s")


def time_to_verdict(kernel: Any, cell: str) -> float:
    """The seconds until a cell shows its first result."""
    shown = []

    def note(message: dict[str, Any]) -> None:
        if message["msg_type"] in ("execute_result", "display_data"):
            shown.append(time.perf_counter())

    start = time.perf_counter()
    kernel.execute_interactive(cell, output_hook=note)
    return shown[0] - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--stock", type=int, default=CLASS, metavar="N", help="extrapolate stock from N students"
    )
    args = parser.parse_args()
    parts = args.parts or PARTS
    print("| Work | Time | Comparison | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        if numpy_parts := [part for part in parts if part != "torch"]:
            bench = Bench(Path(folder), "numpy", args.stock)
            for part in numpy_parts:
                getattr(bench, f"part_{part}")()
        if "torch" in parts:
            Bench(Path(folder), "torch", args.stock).part_class()


if __name__ == "__main__":
    main()
