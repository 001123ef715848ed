"""Results in GitHub Actions: the job summary, and annotations."""

from __future__ import annotations

import html
import os
from collections.abc import Iterator, Sequence
from itertools import islice

from autograder.outputs.text import checks_text, printable
from autograder.results import Result

MAX_SUMMARY_BYTES = 1 << 20  # GitHub drops a larger summary whole
MAX_ANNOTATIONS = 10  # all that GitHub shows for one step

_CUT = "\n\nThe rest does not fit on this page: use <code>--json</code> for all of it.\n"
_ESCAPES = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY_ESCAPES = _ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def publish(results: Sequence[Result]) -> None:
    for line in islice(_annotations(results), MAX_ANNOTATIONS):
        print(line)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as file:
            file.write(summary(results, MAX_SUMMARY_BYTES - file.tell()).encode())


def _annotations(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.status != "graded":
            yield _error(result.path, result.status, result.error)
        for check in result.checks:
            if check.status == "failed":
                yield _error(result.path, f"{check.id} {check.score:g}/{check.max_score:g}", check.diagnosis)


def _error(path: str, title: str, message: str) -> str:
    file, title = (printable(text).translate(_PROPERTY_ESCAPES) for text in (path, title))
    return f"::error file={file},title={title}::{printable(message).translate(_ESCAPES)}"


def summary(results: Sequence[Result], room: int = MAX_SUMMARY_BYTES) -> str:
    """The table of scores, then the diagnoses, as far as they fit in `room` bytes.

    A student's text goes only into HTML blocks, inside which Markdown has no meaning.
    """
    head = "## Scores\n\n<table><tr><th>Submission</th><th>Score</th><th>Remarks</th></tr>\n"
    foot = "</table>\n\n"
    room -= len(head + foot + _CUT)

    def fitting(parts: Iterator[str]) -> Iterator[str]:
        nonlocal room
        for part in parts:
            room -= len(part.encode())
            if room < 0:
                return
            yield part

    rows = "".join(fitting(map(_row, results)))
    explained = (
        result for result in results if (result.checks and len(results) == 1) or _lost_points(result)
    )
    details = "".join(fitting(_details(result, len(results) == 1) for result in explained))
    return head + rows + foot + details + (_CUT if room < 0 else "")


def _lost_points(result: Result) -> bool:
    return any(check.status != "passed" for check in result.checks)


def _row(result: Result) -> str:
    score = result.status if result.score is None else f"{result.score:g}/{result.max_score:g}"
    cells = result.path, score, result.error or ", ".join(result.mistakes)
    return "<tr>" + "".join(f"<td>{_line(cell)}</td>" for cell in cells) + "</tr>\n"


def _details(result: Result, alone: bool) -> str:
    checks = [check for check in result.checks if alone or check.status != "passed"]
    text = "\n".join([*(printable(f"note: {note}") for note in result.notes), checks_text(checks)])
    return (
        f"<details{' open' * alone}><summary>{_line(result.path)}</summary>\n\n"
        f"<pre>{html.escape(text)}</pre>\n\n</details>\n\n"
    )


def _line(text: str) -> str:
    return html.escape(printable(text)).replace("\n", " ")
