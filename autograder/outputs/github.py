"""Results in GitHub Actions: the job summary, and annotations."""

from __future__ import annotations

import html
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from autograder.outputs.text import checks_text, printable, suspects_text
from autograder.results import CheckResult, Result, Suspect

MAX_SUMMARY_BYTES = 1 << 20  # GitHub drops a larger summary whole
MAX_ANNOTATIONS = 10  # all that GitHub shows for one step

_CUT = "\n\nThe rest does not fit on this page: use <code>--json</code> for all of it.\n"
_ESCAPES = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY_ESCAPES = _ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def publish(results: Sequence[Result]) -> None:
    """Print an annotation for each failure, and add the scores to the job's summary."""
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
                yield _failure(result.path, check)


def _failure(submission: str, check: CheckResult) -> str:
    """One annotation for a failed check, at its first suspect that is in a .py file."""
    title = f"{check.id} {check.score:g}/{check.max_score:g}"
    message = f"{check.diagnosis}\n\n{suspects_text(check.suspects)}".rstrip()
    for suspect in check.suspects:
        if script := _script(Path(submission), suspect):
            return _error(script.as_posix(), title, message, line=suspect.line)
    return _error(submission, title, message)


def _script(submission: Path, suspect: Suspect) -> Path | None:
    """The .py file that holds the suspect. A cell, or a file inside an archive, has no line on GitHub."""
    script = submission / suspect.place if submission.is_dir() else submission
    # The place is the student's text. Unlike Path.is_file, this does not raise for too long a name.
    is_file = os.path.isfile(script)
    return script if is_file and script.suffix.lower() == ".py" else None


def _error(path: str, title: str, message: str, line: int | None = None) -> str:
    file, title = (printable(text).translate(_PROPERTY_ESCAPES) for text in (path, title))
    where = f"file={file}" if line is None else f"file={file},line={line}"
    return f"::error {where},title={title}::{printable(message).translate(_ESCAPES)}"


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
    tag = "<details open>" if alone else "<details>"
    return f"{tag}<summary>{_line(result.path)}</summary>\n\n<pre>{html.escape(text)}</pre>\n\n</details>\n\n"


def _line(text: str) -> str:
    return html.escape(printable(text)).replace("\n", " ")
