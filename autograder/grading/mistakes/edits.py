"""Reads solutions/NAME_mistakes.toml, in which each known mistake is an edit of the solution's text."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from autograder.errors import UsageError
from autograder.grading.checks import Mistake
from autograder.intake.syntax import parse_tree

_KEYS = "say", "replace", "with", "checks"


class Span(NamedTuple):
    """New text for a stretch of one top-level statement."""

    statement: int
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class MistakeEdit:
    """One way to make a known mistake, as changes to the solution's text.

    `line` is its place in the file, and `lost` a text to replace that the solution does not have.
    """

    mistake: Mistake
    line: int
    checks: Sequence[str]
    spans: Sequence[Span]
    lost: str

    def is_for(self, check: str) -> bool:
        """Whether it applies to the solution, and is meant for the check with this id."""
        return not self.lost and any(fnmatchcase(check, pattern) for pattern in self.checks)

    def overlaps(self, other: MistakeEdit) -> bool:
        """Whether two edits change the same text, and so cannot be combined."""
        return any(
            one.statement == two.statement and one.start < two.end and two.start < one.end
            for one in self.spans
            for two in other.spans
        )


def split_statements(source: str) -> list[str]:
    """A module's text, cut before each top-level statement, so that an edit compiles only its own."""
    lines = source.split("\n")
    body = [node for node in parse_tree(source).body if getattr(node, "module", "") != "__future__"]
    firsts = {min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) for node in body}
    cuts = sorted({1, *firsts, len(lines) + 1})
    return ["\n".join(lines[start - 1 : end - 1]) for start, end in pairwise(cuts)]


def apply_edits(statements: Sequence[str], edits: Sequence[MistakeEdit]) -> list[str]:
    """The statements with these edits made in them."""
    edited = list(statements)
    for span in sorted((span for edit in edits for span in edit.spans), reverse=True):
        text = edited[span.statement]
        edited[span.statement] = text[: span.start] + span.text + text[span.end :]
    return edited


def read_edits(file: Path, statements: Sequence[str]) -> list[MistakeEdit]:
    """The file's edits, in its order. A file that is not there has none."""
    if not file.is_file():
        return []
    try:
        text = file.read_text("utf-8-sig")
        document = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        hint = (
            ". Write [[id]] above each of several ways to make one mistake" if "twice" in str(error) else ""
        )
        raise UsageError(f"{file}: cannot be read as TOML in UTF-8: {error}{hint}") from None
    edits = []
    for id, entries in document.items():
        headings = re.finditer(rf"^[ \t]*\[+[ \t\"']*{re.escape(id)}[ \t\"']*\]", text, re.M)
        lines = [text.count("\n", 0, heading.start()) + 1 for heading in headings] or [1]
        for number, entry in enumerate(entries if isinstance(entries, list) else [entries]):
            line = lines[min(number, len(lines) - 1)]
            if objection := _objection(entry):
                raise UsageError(f"{file}, line {line}: {id} {objection}")
            pairs = list(zip(_texts(entry["replace"]), _texts(entry["with"]), strict=True))
            edit = MistakeEdit(
                Mistake(id, " ".join(entry["say"].split())),
                line=line,
                checks=_texts(entry.get("checks", "*")),
                spans=[span for old, new in pairs for span in _spans(statements, old, new)],
                lost=next((old for old, _ in pairs if not any(old in each for each in statements)), ""),
            )
            edits.append(edit)
    return sorted(edits, key=lambda edit: edit.line)


def _objection(entry: Any) -> str | None:
    """What is wrong with an entry of the file, or None if it is well formed."""
    if not isinstance(entry, dict):
        return "must be a table: write [its-id] above its `say`, `replace` and `with`"
    if unknown := [key for key in entry if key not in _KEYS]:
        return f"has the unknown key {unknown[0]}; the keys are {', '.join(_KEYS)}"
    if missing := [key for key in _KEYS[:3] if key not in entry]:
        return f"has no `{missing[0]}`"
    if not isinstance(entry["say"], str) or not all(
        isinstance(text, str) for value in entry.values() for text in _texts(value)
    ):
        return "must have text for `say`, and text or a list of texts for its other keys"
    if len(_texts(entry["replace"])) != len(_texts(entry["with"])) or not all(_texts(entry["replace"])):
        return "must have one text in `with` for each in `replace`, and none of those may be empty"
    return None


def _texts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _spans(statements: Sequence[str], old: str, new: str) -> Iterator[Span]:
    for number, statement in enumerate(statements):
        for found in re.finditer(re.escape(old), statement):
            yield Span(number, found.start(), found.end(), new)
