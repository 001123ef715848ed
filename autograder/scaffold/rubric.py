"""Writes rubric.toml, or adds the points of new checks to the author's."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Sequence

POINTS = 5

_TEMPLATE = """\
{arrays}packages = {packages}  # all that students may import, beside the standard library
handout = {handout}  # the files of this folder that students get, beside the notebook and checks
# reveal = "mistake"  # or "verdict": practice then tells less than the failing example

[points]
{points}
# [written]  # marked by hand: a Markdown cell that reads YOUR ANSWER HERE (why), and `## why` in {answers}
# why = 2

# [costs]  # the most that a named mistake costs. Without an entry, a failed check earns nothing
# ties = 1
"""


def new_rubric(
    ids: Sequence[str], *, arrays: str, packages: Sequence[str], handout: Sequence[str], answers: str
) -> str:
    """The text of a new rubric.toml for the checks `ids`. `answers` is the file for model answers."""
    arrays_line = f'arrays = "{arrays}"  # the graded code takes and returns tensors\n'
    return _TEMPLATE.format(
        arrays="" if arrays == "numpy" else arrays_line,
        packages=_toml(packages),
        handout=_toml(handout),
        points=points_lines(ids),
        answers=answers,
    )


def points_lines(ids: Sequence[str]) -> str:
    """The lines of [points] that give each of these checks the default points."""
    return "".join(f"{id} = {POINTS}\n" for id in ids)


def with_points(text: str, ids: Sequence[str]) -> str | None:
    """The author's rubric with these ids at the end of [points], or None if it has no such table."""
    table = re.search(r"^\[points\].*\n(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[\w\"'].*\n)*", text + "\n", re.M)
    if not table:
        return None
    edited = (text + "\n")[: table.end()] + points_lines(ids) + text[table.end() :]
    try:
        tomllib.loads(edited)
    except tomllib.TOMLDecodeError:
        return None
    return edited


def _toml(names: Sequence[str]) -> str:
    return json.dumps(list(names), ensure_ascii=False)
