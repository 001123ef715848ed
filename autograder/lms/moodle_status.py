"""Reads the Status cell of Moodle's worksheet, which is in the instructor's language.

The cell joins phrases with " - ". The first says whether the work is submitted. Of the others, only two
hold a number: how late the work is, and the date of an extension, which that lateness already allows for.
"""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files

from autograder.lms.records import UploadStatus
from autograder.lms.table import fold

# A year, a day, an hour, a minute and a second, as Moodle counts them.
UNIT_SECONDS = (365 * 86400, 86400, 3600, 60, 1)


@dataclass(frozen=True)
class Language:
    """One entry of moodle_languages.toml."""

    participant: list[str]
    group: list[str]
    no: list[str]
    submitted: list[str]
    unsubmitted: list[str]
    units: list[list[str]]


_WORDS = tomllib.loads(files("autograder.lms").joinpath("moodle_languages.toml").read_text("utf-8"))
LANGUAGES = [Language(**words) for words in _WORDS.values()]
_SUBMITTED = {fold(phrase): language for language in LANGUAGES for phrase in language.submitted}
_UNSUBMITTED = {fold(phrase) for language in LANGUAGES for phrase in language.unsubmitted}


def read_status(cell: str) -> UploadStatus | None:
    """What the cell says, or None unless all of it that could bear on the grade is understood."""
    first, *others = cell.split(" - ")
    if fold(first) in _UNSUBMITTED:
        return UploadStatus(submitted=False)
    if (language := _SUBMITTED.get(fold(first))) is None:
        return None
    durations = [phrase for phrase in others if re.search(r"\d", phrase) and not re.search(r"\d{4}", phrase)]
    if not durations:
        return UploadStatus(submitted=True)
    seconds = _read_duration(durations[0], language) if len(durations) == 1 else None
    return UploadStatus(submitted=True, seconds_late=seconds) if seconds else None


def _read_duration(phrase: str, language: Language) -> int | None:
    """The seconds in a phrase such as "3 days 2 hours late", if each of its numbers has a known unit."""
    units = {
        fold(word): seconds
        for words, seconds in zip(language.units, UNIT_SECONDS, strict=True)
        for word in words
    }
    amounts = [(int(number), fold(word)) for number, word in re.findall(r"(\d+)\s*(\S*)", phrase)]
    if not all(word in units for _, word in amounts):
        return None
    return sum(number * units[word] for number, word in amounts)
