"""Reads a time that a person or an exchange wrote, and refuses one that could mean two things."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Collection
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import product

from dateutil import parser

EXAMPLE = "2027-03-01 23:59:00 +0100"

_ZONE_NAME = re.compile(r"\s([A-Za-z]+(?:/[A-Za-z][\w+-]*)+)$")
# dateutil follows POSIX, where GMT+1 lies west of Greenwich. People mean the east.
_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)\s*(?=[+-]\d)")
_YEAR_FIRST = re.compile(r"\d{4}")
# They differ in every part that a time must state, so a part that is missing gives two readings.
_DEFAULTS = datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 3)


class TimeError(ValueError):
    """A text that is no time, or more than one. The message quotes it and gives the cause."""


def parse_time(text: str, zones: Collection[tzinfo] = (), date_alone: bool = False) -> datetime:
    """The time in UTC, without a zone attached, as nbgrader stores it.

    `zones` are those that the writer may have had in mind. They settle an abbreviation such as PST,
    and make a time without a zone, which is otherwise UTC, ambiguous. With `date_alone`, a date
    without an hour stands for the midnight that begins it.
    """
    try:
        return _parse(" ".join(text.split()), zones, date_alone)
    except TimeError as error:
        cause = str(error)
    except (ValueError, OverflowError, zoneinfo.ZoneInfoNotFoundError):
        cause = "is no time"
    raise TimeError(f"{text.strip()[:60]!r}, which {cause}; write it like {EXAMPLE}")


def _parse(text: str, zones: Collection[tzinfo], date_alone: bool) -> datetime:
    """A written time as UTC. Raises TimeError if its zone is unknown, or could be one of several."""
    if len(text) > 100:
        raise ValueError(text)
    named = _ZONE_NAME.search(text)
    text = _BEFORE_OFFSET.sub("", text[: named.start() if named else None].upper())
    local, abbreviation, offset = _wall_clock(text, date_alone)
    if offset is not None:
        offsets = {offset}
    elif named:
        offsets = _offsets(local, [zoneinfo.ZoneInfo(named[1])])
    elif abbreviation:
        offsets = _offsets(local, zones, abbreviation) or _meanings(abbreviation, local.year)
    else:
        offsets = _offsets(local, [UTC, *zones])
    if not offsets:
        raise TimeError(f"has the unknown time zone {abbreviation}")
    if len(offsets) > 1:
        choices = " or ".join(str(timezone(offset)) for offset in sorted(offsets))
        raise TimeError(f"could be in {choices}")
    return local - min(offsets)


def _wall_clock(text: str, date_alone: bool) -> tuple[datetime, str, timedelta | None]:
    """The date and hour that the text states, and its zone's abbreviation and offset if it has them."""
    abbreviation, offset = "", None

    def note_zone(name: str | None, seconds: int | None) -> None:
        nonlocal abbreviation, offset
        abbreviation, offset = name or "", None if seconds is None else timedelta(seconds=seconds)

    def read(default: datetime = _DEFAULTS[0], dayfirst: bool = False, yearfirst: bool = False) -> datetime:
        return parser.parse(text, default=default, dayfirst=dayfirst, yearfirst=yearfirst, tzinfos=note_zone)

    local, other = map(read, _DEFAULTS)
    if local.date() != other.date():
        raise TimeError("is no whole date and time")
    if local != other and not date_alone:
        raise TimeError("has no hour, so could be the start of that day or its end")
    if not _YEAR_FIRST.match(text):
        dates = {read(dayfirst=day, yearfirst=year).date() for day, year in product([False, True], repeat=2)}
        if len(dates) > 1:
            raise TimeError(f"could be {' or '.join(f'{date.day} {date:%B %Y}' for date in sorted(dates))}")
    return local, abbreviation, offset


def _offsets(local: datetime, zones: Collection[tzinfo], abbreviation: str = "") -> set[timedelta]:
    """How far these zones are ahead of UTC at that time. An hour comes twice when the clocks go back."""
    times = [local.replace(tzinfo=zone, fold=fold) for zone in zones for fold in (0, 1)]
    return {time.utcoffset() or timedelta() for time in times if abbreviation in ("", time.tzname())}


@cache
def _meanings(abbreviation: str, year: int) -> set[timedelta]:
    """Every offset that has this abbreviation somewhere. PST is California's, and also Manila's."""
    zones = [zoneinfo.ZoneInfo(name) for name in zoneinfo.available_timezones()]
    return {offset for month in (1, 7) for offset in _offsets(datetime(year, month, 15), zones, abbreviation)}
