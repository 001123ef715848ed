"""Results as plain text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from autograder.results import CheckResult, Grid, Picture, Suspect

MAX_SUSPECT_CHARACTERS = 300

_CONTROLS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_COMMANDS = re.compile(r"^(\s*):(?=:)|#(?=#(?:vso|teamcity)?\[)", re.M)


def printable(text: str) -> str:
    """Escape whatever a terminal or a CI log would obey: control characters and workflow commands."""
    text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
    return _COMMANDS.sub(lambda found: found[0] + " ", text)


def one_line(text: str) -> str:
    """Printable text whose line breaks are escaped too."""
    return printable(text).replace("\n", "\\n")


def without_colours(text: str) -> str:
    """A program's output without its ANSI escape sequences."""
    return _COLOURS.sub("", text)


def explain(check: CheckResult) -> str:
    """The whole message: diagnosis, suspect lines, evidence, and the picture drawn in characters."""
    picture = _picture(check.picture) if check.picture else ""
    return "\n\n".join(
        filter(None, [check.diagnosis, suspects_text(check.suspects), check.evidence, picture])
    )


def look_at(suspects: Sequence[Suspect]) -> str:
    """Where the suspects are, as "Look at cell 14, line 7 and at cell 14, line 9"."""
    return "Look at " + " and at ".join(f"{suspect.place}, line {suspect.line}" for suspect in suspects)


def quoted_line(suspect: Suspect) -> str:
    """The student's line without its indentation, cut if it is very long, and always one line."""
    line = suspect.source.strip()
    if len(line) > MAX_SUSPECT_CHARACTERS:
        line = line[:MAX_SUSPECT_CHARACTERS] + " ..."
    return one_line(line)


def suspects_text(suspects: Sequence[Suspect]) -> str:
    """Where to look, then each line, marked and numbered. Empty without a suspect."""
    if not suspects:
        return ""
    width = max(len(str(suspect.line)) for suspect in suspects)
    lines = [f"> {suspect.line:>{width}} | {quoted_line(suspect)}" for suspect in suspects]
    return "\n".join([f"{look_at(suspects)}:", *lines])


def without_repeats(checks: Sequence[CheckResult]) -> Iterator[CheckResult]:
    """The checks, with each explanation of a function given only once.

    An exception, or a stub, says the same for every check of its function.
    """
    said: dict[tuple[str, str], CheckResult] = {}
    for check in checks:
        first = said.setdefault((check.function, check.message), check)
        if first.id != check.id and check.status == "not-attempted":
            yield replace(check, message="")
        elif first.id != check.id and check.status == "failed":
            further = tuple(suspect for suspect in check.suspects if suspect not in first.suspects)
            yield replace(check, message=f"The same as for {first.id}.", picture=None, suspects=further)
        else:
            yield check


def points_text(check: CheckResult) -> str:
    """A check's points, as "2/3", or as "?/3" without a verdict."""
    score = "?" if check.status == "undecided" else f"{check.score:g}"
    return f"{score}/{check.max_score:g}"


def checks_text(checks: Sequence[CheckResult]) -> str:
    """A line for each check, with its explanation indented below it."""
    lines = []
    for check in without_repeats(checks):
        lines.append(f"{check.status:<13} {check.id}  {points_text(check)}  {check.title}")
        if check.message:
            _, _, rest = explain(check).partition("\n\n")
            text = textwrap.fill(check.diagnosis, 96) + (f"\n\n{rest}\n" if rest else "")
            lines.append(textwrap.indent(text, "    "))
    return printable("\n".join(lines))


def _picture(picture: Picture) -> str:
    """The student's small table beside the right one, as text, with a star on each row's label."""

    def rows(grid: Grid) -> list[str]:
        return [
            "".join(f"{weight:>6.3g}{'*' if column == label else ' '}" for column, weight in enumerate(row))
            for row, label in zip(grid, picture.labels, strict=True)
        ]

    returned, expected = rows(picture.returned), rows(picture.expected)
    width = max(map(len, returned))
    pairs = [("yours".center(width), "expected".center(width)), *zip(returned, expected, strict=True)]
    table = (f"{left:<{width}}  |{right}".rstrip() for left, right in pairs)
    return "\n".join([f"{picture.caption or 'Your values beside the right ones'}:", *table])
