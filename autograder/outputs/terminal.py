"""The progress bar and the table of scores. Without a terminal, both are quiet and plain."""

from __future__ import annotations

import io
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from autograder.outputs.text import checks_text, one_line, printable
from autograder.results import Result

T = TypeVar("T")

_RED, _GREEN, _YELLOW = 31, 32, 33


def tolerate_any_console() -> None:
    """Have `print` write an escape for a letter that the console lacks, where it would raise an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def progress(items: Iterable[T], total: int, label: str = "Grading") -> Iterator[T]:
    """Yield the items, and show a bar if standard error is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # It is redrawn from here, with no thread of its own, since workers are forked while it shows.
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
        transient=True,
    )
    with bar:
        task = bar.add_task(label, total=total)
        for done, item in enumerate(items, 1):
            bar.update(task, completed=done, refresh=done % (total // 100 + 1) == 0)
            yield item


def show(results: Sequence[Result]) -> None:
    """Print a table with a line for each submission. A single one is also explained in full."""
    if len(results) == 1:
        for note in results[0].notes:
            print(printable(f"note: {note}"))
        print(checks_text(results[0].checks), end="\n\n")
    names = [one_line(result.path) for result in results]
    width = min(max(map(_width, ["submission", *names])), 60)
    print(f"{'submission':<{width}}  {'score':>9}  remarks")
    for name, result in zip(names, results, strict=True):
        padding = " " * (width - _width(name))
        print(f"{name}{padding}  {_score(result)}  {one_line(_remarks(result))}".rstrip())
    if any(result.confinement == "none" for result in results):
        print("\nThe code ran unconfined: it could have read the solutions, or changed this machine.")


def _score(result: Result) -> str:
    """The table's cell for a score, in colour on a terminal."""
    if result.score is None:
        text, colour = "-", _RED
    else:
        text = f"{result.score:g}/{result.max_score:g}"
        colour = _GREEN if result.score == result.max_score else _YELLOW
    return f"\033[{colour}m{text:>9}\033[0m" if sys.stdout.isatty() else f"{text:>9}"


def _remarks(result: Result) -> str:
    if result.status != "graded":
        return f"{result.status}: {result.error}"
    unnamed = [
        f"{check.id} wrong" for check in result.checks if check.status == "failed" and not check.mistakes
    ]
    functions = {check.function for check in result.checks}
    untouched = {check.function for check in result.checks if check.status == "not-attempted"}
    skipped = [f"{len(untouched)} of {len(functions)} functions not attempted"] if untouched else []
    return ", ".join([*result.mistakes, *unnamed, *skipped])


def _width(text: str) -> int:
    """How many columns the text takes on a terminal."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
