"""The kit beside stock nbgrader, in one run, start-up included. docs/performance.md has the method.

python -m benchmarks.throughput [PART...] [--students N] [--runs N] [--released BIN]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from jupyter_client.manager import run_kernel

from benchmarks.classroom import Student, hanging_class, realistic_class, right_class, with_fewer_plots
from benchmarks.commands import HEADER, Run, median, on_cores, row, together
from benchmarks.courses import Course, KitCourse, StockCourse

PARTS = "path one_core realistic reruns small huge grade hang check lessons torch".split()  # noqa: SIM905


class Benchmark:
    """Each public method is a part, and prints its rows."""

    def __init__(self, folder: Path, args: argparse.Namespace) -> None:
        self._folder, self._count, self._runs, self._released = (
            folder,
            args.students,
            args.runs,
            args.released,
        )

    @cached_property
    def _kit(self) -> KitCourse:
        return KitCourse(self._folder)

    @cached_property
    def _stock(self) -> StockCourse:
        return StockCourse(self._folder, like=self._kit)

    def path(self, cores: int = 2) -> None:
        students = right_class(self._count)
        self._kit.download(students)
        self._stock.submit(students)
        with on_cores(cores):
            theirs, ours = self._paths(self._stock.whole_path, self._kit.whole_path)
        label = f"{self._count}, {cores} core{'s' if cores > 1 else ''}"
        for step in "whole path", "autograde":
            comparison = _times(theirs[step], ours[step])
            row(f"The {step}, {label}", ours[step].seconds, f"{comparison}; {ours[step].megabytes:.0f} MB")
        for step in "collect", "export":
            row(f"`autograder {step}`, {label}", ours[step].seconds)

    def one_core(self) -> None:
        self.path(cores=1)

    def realistic(self) -> None:
        self._compare("a realistic class", self._stock, self._kit, realistic_class(self._count))

    def reruns(self) -> None:
        course, rubric = self._kit, self._kit.root / "assignment1" / "rubric.toml"
        text, full, again, rescored = rubric.read_text(), [], [], []
        course.submit(right_class(10 * self._count))
        for _ in range(self._runs):
            course.empty()
            full.append(course.autograde())
            again.append(course.autograde())
            rubric.write_text(text.replace("predict = 1", "predict = 3"))
            rescored.append(course.autograde())
            rubric.write_text(text)
        whole = median(full)
        row(f"`nbgrader autograde`, {len(course.students):,}", whole.seconds, f"{whole.megabytes:.0f} MB")
        for work, runs in ("Again, with nothing changed", again), ("After a change of points", rescored):
            row(work, median(runs).seconds, f"{median(runs).seconds / whole.seconds:.2f} of that")

    def small(self) -> None:
        """The whole path for 30, beside the version whose commands are in `--released`."""
        courses = [self._kit]
        if self._released:
            courses.append(KitCourse(self._folder / "released", bin=self._released, like=self._kit))
        for course in courses:
            course.download(right_class(30))
        ours, *older = (each["whole path"].seconds for each in self._paths(*(c.whole_path for c in courses)))
        row(
            "The whole path, 30",
            ours,
            "".join(f"{ours / each:.2f} of that version's {each:.3g} s" for each in older),
        )

    def huge(self) -> None:
        """A hundred times the class, once. Only small plots are kept, or it would need 100 GB of disk."""
        course = KitCourse(self._folder / "huge", like=self._kit)
        course.solved = with_fewer_plots(course.solved, characters=50_000)
        course.download(right_class(self._count))
        small = self._paths(course.whole_path)[0]["whole path"]
        row(f"The whole path, {self._count}, small plots", small.seconds, f"{small.megabytes:.0f} MB")
        course.download(right_class(100 * self._count))
        steps = course.whole_path()
        for step, done in {"whole path": together(steps.values()), **steps}.items():
            share = (
                f"{done.seconds / 100 / small.seconds:.2f} of the time a student; "
                if step not in steps
                else ""
            )
            row(f"The {step}, {100 * self._count:,}", done.seconds, f"{share}{done.megabytes:.0f} MB")
        course.empty("submitted")

    def grade(self) -> None:
        for count in 1, self._count:
            paths = self._kit.submit(right_class(count))
            runs = [self._kit.run("autograder", "grade", "--course", ".", *paths) for _ in range(self._runs)]
            if any(done.output.count("20/20") != count for done in runs):
                sys.exit("`autograder grade` did not give everyone full marks")
            row(f"`autograder grade`, {count}", median(runs).seconds)

    def hang(self) -> None:
        self._kit.submit(hanging_class(self._count, 10))
        row(f"`nbgrader autograde`, {self._count}, of which 10 hang", self._kit.autograde().seconds)

    def check(self) -> None:
        """In a real kernel, from running the cell to its verdict, for right and for wrong functions."""
        assignment = self._kit.assignment
        right = assignment.solution.read_text()
        wrong = right.replace("-G.sum(axis=1)", "-1").replace("hinge += margin", "hinge += margin**3")
        kernel: Any
        with run_kernel(cwd=str(self._kit.root / "solved")) as kernel:
            kernel.execute_interactive("import lesson\nfrom autograder.practice import check")
            for kind, source in ("right", right), ("wrong", wrong):
                kernel.execute_interactive(source)
                seconds = max(
                    _time_to_verdict(kernel, f"check({task.function})") for task in assignment.tasks
                )
                row(f"`check(...)` in a kernel, {kind}, the slowest of the six", seconds)

    def lessons(self) -> None:
        for name in "knn", "softmax", "two_layer_net":
            course = KitCourse(self._folder / name, name)
            for count in 1, self._count:
                course.submit(right_class(count))
                done = median(_afresh(course) for _ in range(self._runs))
                row(f"`nbgrader autograde {name}`, {count}", done.seconds, f"{done.megabytes:.0f} MB")

    def torch(self) -> None:
        ours = KitCourse(self._folder / "torch", arrays="torch")
        self._compare("PyTorch", StockCourse(self._folder / "torch", ours), ours, right_class(self._count))

    def _compare(self, work: str, stock: Course, kit: Course, students: Sequence[Student]) -> None:
        stock.submit(students)
        kit.submit(students)
        rounds = [(_afresh(stock), _afresh(kit)) for _ in range(self._runs)]
        theirs, ours = map(median, zip(*rounds, strict=True))
        row(f"`nbgrader autograde`, {len(students)}, {work}", ours.seconds, _times(theirs, ours))

    def _paths(self, *paths: Callable[[], dict[str, Run]]) -> list[dict[str, Run]]:
        """For each path, the median of each step and of the whole. They take turns, to meet one load."""
        rounds = [[path() for path in paths] for _ in range(self._runs)]
        return [
            {step: median(steps[step] for steps in runs) for step in runs[0]}
            | {"whole path": median(together(steps.values()) for steps in runs)}
            for runs in zip(*rounds, strict=True)
        ]


def _afresh(course: Course) -> Run:
    course.empty()
    return course.autograde()


def _times(theirs: Run, ours: Run) -> str:
    return f"{theirs.seconds / ours.seconds:.1f}× stock's {theirs.seconds:.0f} s"


def _time_to_verdict(kernel: Any, cell: str) -> float:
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
    parser.add_argument("--students", type=int, default=200, help="`reruns` has 10 times as many, `huge` 100")
    parser.add_argument("--runs", type=int, default=3, help="the median of these counts")
    parser.add_argument(
        "--released", type=Path, metavar="BIN", help="another version's commands, for `small`"
    )
    args = parser.parse_args()
    if unknown := set(args.parts).difference(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), args)
        for part in args.parts or PARTS:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
