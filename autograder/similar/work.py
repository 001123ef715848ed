"""Reads what was handed out, and what each student added to it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import orjson

from autograder.course.layout import Course
from autograder.course.store.scheme import CheckedScheme, OrdinaryScheme, load_scheme
from autograder.errors import Unreadable
from autograder.intake.files import is_script, read_upload
from autograder.intake.notebook import MAX_CELLS, MAX_VALUES, Cell, read_notebook, read_script, text_of
from autograder.ordinary.template import grade_id
from autograder.similar.code import code_passages
from autograder.similar.passages import Passage
from autograder.similar.prose import prose_passages, sentences


class Fragment(NamedTuple):
    """A cell or a script."""

    source: str
    is_code: bool

    @property
    def lines(self) -> list[str]:
        """Its lines of code, or its sentences."""
        return self.source.split("\n") if self.is_code else sentences(self.source)

    @property
    def passages(self) -> Iterator[Passage]:
        """Its statements or sentences, with their fingerprints."""
        return code_passages(self.source) if self.is_code else prose_passages(self.source)


@dataclass(frozen=True)
class Handout:
    """What every student got. `notebooks` are file names, and `written` the ids of the cells for prose."""

    parts: frozenset[Fragment]
    notebooks: frozenset[str] = frozenset()
    written: frozenset[str] = frozenset()

    @cached_property
    def fingerprints(self) -> frozenset[int]:
        """The handout's own fingerprints, which count for nobody."""
        return frozenset(
            each for part in self.parts for passage in part.passages for each in passage.fingerprints
        )


def read_handout(course: Course) -> Handout:
    """Read every cell and script that students were given."""
    scheme = load_scheme(course)
    cells: list[Cell] = []
    if isinstance(scheme, CheckedScheme):
        cells += scheme.assignment.template.cells
        scripts = {name: data for name, data in scheme.assignment.template.files.items() if is_script(name)}
    else:
        assert isinstance(scheme, OrdinaryScheme)
        steps = course.directory.release_directory, course.directory.source_directory
        for template in scheme.templates:
            for cell in template.with_handout(*map(course.folder, steps)).handout:
                # In source/, an answer's cell holds the solution. The gradebook has its stub.
                slot = template.slots.get(grade_id(cell))
                cells.append(Cell("", slot.kind, slot.source, cell.saved) if slot and slot.solution else cell)
        scripts = {name: file.read_bytes() for name, file in scheme.files.items() if is_script(name)}
    for name, data in scripts.items():
        cells += read_script(name, data)
    # A release adds files of its own, and may be older than the assignment.
    released = read_upload(course.folder(course.directory.release_directory), with_data=False)
    for name, data in released.files.items():
        with suppress(Unreadable):
            cells += _read_cells(name, data)
    return Handout(
        parts=frozenset(_parts(cells, frozenset())),
        notebooks=frozenset(f"{name}.ipynb" for name in scheme.notebooks),
        written=frozenset(grade_id(cell) for cell in cells if cell.kind != "code") - {""},
    )


def read_work(folder: Path, handout: Handout) -> list[Fragment]:
    """The cells and scripts of a submission that differ from the handout's, each once."""
    upload = read_upload(folder, with_data=False)
    parts: dict[Fragment, None] = {}
    damage = []
    for each in upload, *upload.zips:
        if parts:  # as in grading, a zip beside the work is an earlier copy of it
            break
        if each.error:
            damage.append(each.error)
        for name, data in each.files.items():
            try:
                cells = _read_cells(name, data)
            except Unreadable as error:
                if PurePosixPath(name).name in handout.notebooks:
                    raise
                damage.append(str(error))
                continue
            parts |= {part: None for part in _parts(cells, handout.written) if part not in handout.parts}
    if damage and not parts:
        raise Unreadable("; ".join(damage))
    if not any(each.files for each in (upload, *upload.zips)):
        only = f", only: {', '.join(upload.others[:10])}" if upload.others else ""
        raise Unreadable(f"it holds no notebook or .py file{only}")
    return list(parts)


def _parts(cells: Iterable[Cell], written: frozenset[str]) -> Iterator[Fragment]:
    for cell in cells:
        if source := cell.source.rstrip():
            yield Fragment(source, is_code=cell.kind == "code" and grade_id(cell) not in written)


def _read_cells(name: str, data: bytes) -> list[Cell]:
    """A file's cells. orjson is faster on plots, so `read_notebook` gets only odd files."""
    if is_script(name):
        return read_script(name, data)
    try:
        document = orjson.loads(data) if len(data) <= MAX_VALUES else None
    except orjson.JSONDecodeError:
        document = None
    match document:
        case {"cells": list(saved)} if len(saved) <= MAX_CELLS and all(type(each) is dict for each in saved):
            return [
                Cell("", text_of(each.get("cell_type")), text_of(each.get("source")), each) for each in saved
            ]
    return read_notebook(name, data)
