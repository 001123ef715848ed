"""Data files of the handout that a spreadsheet has saved in a way that plain code does not read."""

from __future__ import annotations

import codecs
import csv
import re
from collections.abc import Iterator

from autograder.course.shipping.lint.sources import file_sources, public_sources
from autograder.grading.assignment import Assignment
from autograder.grading.loading.helpers import with_helpers

_SAVE = 'Save it as "UTF-8" without a BOM, in a text editor'
_ENCODING = re.compile(r"(?i)latin.?\d|(cp|windows).?\d+|iso.?8859.*|utf.?(16|32).*|mac.?roman")


def files_with_bom(assignment: Assignment) -> Iterator[str]:
    """The files that begin with a byte order mark. Right code fails on them, though the solution may not."""
    for name, data in _text_files(assignment):
        if data.startswith(codecs.BOM_UTF8):
            yield (
                f"{assignment.folder / name}, line 1: it begins with a byte order mark (BOM), as Excel's "
                f'"CSV UTF-8" does, which a plain `open` reads as part of the first word. {_SAVE}'
            )


def files_in_regional_formats(assignment: Assignment) -> Iterator[str]:
    """The files that have another encoding than UTF-8, or semicolons, unless the code provides for that."""
    solution = file_sources(with_helpers([assignment.reference_file], assignment.folder))
    strings = {text for source in [*solution, *public_sources(assignment)] for _, text in source.strings}
    for name, data in _text_files(assignment):
        file = assignment.folder / name
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            if not any(map(_ENCODING.fullmatch, strings)):
                yield f'{file}, line {line}: it is not UTF-8, as Excel\'s plain "CSV" is not. {_SAVE}'
        if name.lower().endswith(".csv") and ";" not in strings and _has_semicolons(data):
            yield (
                f"{file}, line 1: its columns are separated by semicolons, as Excel does in some regions. "
                "Save it with commas between the columns, and points in the numbers"
            )


def _text_files(assignment: Assignment) -> Iterator[tuple[str, bytes]]:
    for name, data in assignment.template.files.items():
        if name.lower().endswith((".csv", ".tsv", ".txt", ".json")):
            yield name, data


def _has_semicolons(data: bytes) -> bool:
    """Whether semicolons cut the first line into more columns than commas do."""
    header = [line.decode("latin-1") for line in data[:10_000].lstrip().splitlines()[:1]]
    commas, semicolons = (next(csv.reader(header, delimiter=each), []) for each in ",;")
    return len(semicolons) > len(commas)
