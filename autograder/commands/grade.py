"""`autograder grade`: grade files or folders, outside any gradebook."""

from __future__ import annotations

import argparse
import os
from itertools import combinations
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.errors import UsageError
from autograder.results import Result, to_json
from autograder.targets import check_harmless

FILE_OPTIONS = "json", "junit"  # each names a file to write


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="one submission: a notebook, a .py file, a zip or a folder",
    )
    add(
        "--course", type=Path, metavar="DIR", help="the course whose checks apply (default: the built-in one)"
    )
    add_assignment_option(parser)
    add("--rubric", type=Path, metavar="FILE", help="a TOML file with the rubric keys to change")
    add("--json", type=Path, metavar="FILE", help="write the results as JSON")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    add("--fail-under", type=percent, metavar="PERCENT", help="exit with 1 if any score is below this")
    add("--jobs", type=int, metavar="N", help="submissions to grade at once (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="grade on a Dask cluster")
    add(
        "--unconfined", action="store_true", help="run the code with your own rights; only for code you trust"
    )


def percent(text: str) -> float:
    """Parse "80" or "80%"."""
    value = float(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise argparse.ArgumentTypeError("must be from 0 to 100")
    return value


def run(args: argparse.Namespace) -> int:
    """Grade the submissions, write the files that were asked for, and print the scores."""
    for path in args.paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
    files = {f"--{option}": file for option in FILE_OPTIONS if (file := getattr(args, option))}
    for (first, file), (second, other) in combinations(files.items(), 2):
        if file.resolve() == other.resolve():
            raise UsageError(f"{first} and {second} both name {file}")
    for file in files.values():
        check_harmless(file, [*args.paths, *filter(None, [args.rubric])])
        file.parent.mkdir(parents=True, exist_ok=True)

    # Before NumPy loads: its threads would only compete with the workers.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from autograder.grading.assignment import Assignment, find_course
    from autograder.grading.pool import Options, grade_all
    from autograder.outputs import terminal

    assignment = Assignment.load(find_course(args.course, args.assignment), args.assignment, args.rubric)
    graded = grade_all(assignment, args.paths, Options(args.jobs, args.scheduler, args.unconfined))
    results = [result for _, result, _ in sorted(terminal.progress(graded, len(args.paths)))]
    _write(results, args)
    terminal.show(results)
    return exit_code(results, args.fail_under or 0)


def _write(results: list[Result], args: argparse.Namespace) -> None:
    """Write the files that the options name and, in GitHub Actions, the job's summary."""
    if args.json:
        with args.json.open("w") as file:
            file.writelines(to_json(results))
    if args.junit:
        from autograder.outputs.junit import to_junit

        args.junit.write_text(to_junit(results), "utf-8")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from autograder.outputs.github import publish

        publish(results)


def exit_code(results: list[Result], fail_under: float) -> int:
    """3 if the grader failed, 1 if a submission has no score or less than `fail_under` percent, else 0."""
    if any(result.status == "grader-error" for result in results):
        return 3
    for result in results:
        if result.score is None or 100 * result.score < fail_under * result.max_score - 1e-9:
            return 1
    return 0
