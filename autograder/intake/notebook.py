"""Reads a notebook's cells, asking no more of the file than grading needs."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autograder.errors import Unreadable

MAX_CELLS = 5000
MAX_VALUES = 5_000_000  # each costs far more memory than its few bytes in the file

_SURROGATES = re.compile("[\ud800-\udfff\0]")


@dataclass(frozen=True)
class Cell:
    """One cell of a notebook, or the whole of a script.

    `place` is how messages refer to it, and `saved` is the cell as it was in the file.
    """

    place: str
    kind: str
    source: str
    saved: dict[str, Any] = field(default_factory=dict, compare=False)

    @cached_property
    def nbgrader(self) -> dict[str, Any]:
        """Its nbgrader metadata, which is empty if it is missing or malformed."""
        metadata = self.saved.get("metadata")
        found = metadata.get("nbgrader") if isinstance(metadata, dict) else None
        return found if isinstance(found, dict) else {}

    @cached_property
    def compact(self) -> str:
        """Its text without white space."""
        return without_whitespace(self.source)

    @property
    def ids(self) -> list[str]:
        """Its nbgrader id and its Jupyter id, as far as it has them."""
        return [id for id in (self.nbgrader.get("grade_id"), self.saved.get("id")) if isinstance(id, str)]


def text_of(value: object) -> str:
    """A notebook's string or list of lines as clean text, or "" if the value is neither.

    Lone surrogates and NULs are replaced, and all lines end in a line feed.
    """
    try:
        text = value if isinstance(value, str) else "".join(value)  # type: ignore[arg-type]
    except TypeError:
        return ""
    if not text.isascii() or "\0" in text:
        text = _SURROGATES.sub("\ufffd", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def without_whitespace(text: str) -> str:
    """Text without its white space, which editors change freely."""
    return "".join(text.split())


def read_notebook(name: str, data: bytes) -> list[Cell]:
    """The cells of a notebook of format 3 or 4. Raises Unreadable for any other file."""
    if data.startswith((b"%PDF", b"PK\3\4")):
        raise Unreadable(f"{name} is a {'PDF' if data.startswith(b'%') else 'zip archive'}, not a notebook")
    if len(data) > MAX_VALUES and sum(map(data.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise Unreadable(f"{name} has more than the limit of {MAX_VALUES:,} lines and values")
    try:
        document = json.loads(data)
    except RecursionError:
        raise Unreadable(f"{name} is nested too deeply to be a notebook") from None
    except ValueError as error:
        cause = f"is cut off, or is not a notebook's JSON ({error})" if data.strip() else "is empty"
        raise Unreadable(f"{name} {cause}") from None
    match document:
        case {"cells": list(saved)} if all(isinstance(cell, dict) for cell in saved):
            pass
        case {"worksheets": [{"cells": list(saved)}]} if all(isinstance(cell, dict) for cell in saved):
            saved = [_from_format_3(cell) for cell in saved[: MAX_CELLS + 1]]
        case _:
            raise Unreadable(f"{name} has no list of cells, so it is not a notebook of format 3 or 4")
    if len(saved) > MAX_CELLS:
        raise Unreadable(f"{name} has more than the limit of {MAX_CELLS} cells")
    return [
        Cell(f"cell {number}", text_of(cell.get("cell_type")), text_of(cell.get("source")), cell)
        for number, cell in enumerate(saved, 1)
    ]


def _from_format_3(cell: dict[str, Any]) -> dict[str, Any]:
    """The cell as format 4 has it, without its outputs."""
    match cell:
        case {"cell_type": "code"}:
            return cell | {"source": cell.get("input"), "outputs": []}
        case {"cell_type": "heading", "level": 1 | 2 | 3 | 4 | 5 | 6 as level}:
            return cell | {
                "cell_type": "markdown",
                "source": f"{'#' * int(level)} {text_of(cell.get('source'))}",
            }
    return cell


def read_script(name: str, data: bytes) -> list[Cell]:
    """A script as one code cell, read as UTF-8.

    Letters in another encoding can only be in comments or strings, where they do no harm.
    """
    return [Cell(text_of(name)[-60:], "code", text_of(data.decode("utf-8-sig", "replace")))]
