"""Codecs for Python's own containers, numbers and times."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from autograder.runner.codecs.codec import Codec, Conversion, record, require

# A time zone crosses as its name in the tz database or its offset from UTC.
Zone = str | dt.timedelta | None

_ZONE_NAME = re.compile(r"[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}", re.ASCII)


def make_zone(zone: Zone) -> dt.tzinfo | None:
    """Make the time zone that has this name or offset."""
    if isinstance(zone, str):
        require(_ZONE_NAME.fullmatch(zone))
        return ZoneInfo(zone)
    return None if zone is None else dt.timezone(zone)


def _split_time(value: dt.datetime | dt.time) -> tuple[str, Zone, int]:
    name = value.tzinfo.key if isinstance(value.tzinfo, ZoneInfo) else None
    return value.replace(tzinfo=None).isoformat(), name or value.utcoffset(), value.fold


def _time_codec(kind: type[dt.datetime] | type[dt.time]) -> Codec:
    def join(text: str, zone: Zone, fold: int) -> dt.datetime | dt.time:
        return kind.fromisoformat(text).replace(tzinfo=make_zone(zone), fold=fold)

    return record(kind.__name__, split=_split_time, join=join, takes=(str, Zone, int))


def _split_mapping(value: Mapping[Any, Any]) -> list[Any]:
    return list(chain.from_iterable(value.items()))


def _join_dict(parts: Iterable[Any]) -> dict[Any, Any]:
    alternating = iter(parts)
    return dict(zip(alternating, alternating, strict=True))


def _join_decimal(text: str) -> Decimal:
    value = Decimal(text)
    require(not value.is_snan())  # it raises an exception wherever it is compared
    return value


def _reducing_cost(parts: list[Any]) -> int:
    """Return the cost of reducing a fraction, which is quadratic in its length."""
    return sum(part.bit_length() for part in parts) ** 2 >> 22


def _identity(value: Any) -> Any:
    return value


LIST = Codec("list", _identity, list, is_container=True)
DICT = Codec("dict", _split_mapping, _join_dict, keys=slice(0, None, 2), is_container=True)
# Python writes and reads no more than 4300 decimal digits, but any number of hexadecimal ones.
LONG_INTEGER = record("int", split=lambda value: (hex(value),), join=lambda text: int(text, 16), takes=(str,))

TABLE: dict[str, Codec | Conversion] = {
    "builtins.tuple": Codec("tuple", _identity, tuple, is_container=True),
    "builtins.list": LIST,
    "builtins.range": LIST,
    "builtins.dict_keys": LIST,
    "builtins.dict_values": LIST,
    "builtins.dict_items": LIST,
    "collections.MappingView": LIST,
    "collections.deque": LIST,
    "collections.UserList": LIST,
    "builtins.dict": DICT,
    "builtins.mappingproxy": DICT,
    "collections.Mapping": DICT,
    "builtins.set": Codec("set", _identity, set, keys=slice(None), is_container=True),
    "builtins.frozenset": Codec("frozenset", _identity, frozenset, keys=slice(None), is_container=True),
    # These three are for subclasses, and give the base type whatever a subclass overrides.
    "builtins.int": int.__int__,
    "builtins.float": float.__float__,
    "builtins.str": str.__str__,
    "builtins.bytearray": bytes,
    "builtins.bytes": record(
        "bytes",
        split=lambda value: (np.frombuffer(value, np.uint8),),
        join=np.ndarray.tobytes,
        takes=(np.ndarray,),
    ),
    "builtins.complex": record(
        "complex", split=lambda value: (value.real, value.imag), join=complex, takes=(float, float)
    ),
    "fractions.Fraction": record(
        "Fraction", split=Fraction.as_integer_ratio, join=Fraction, takes=(int, int), cost=_reducing_cost
    ),
    "decimal.Decimal": record("Decimal", split=lambda value: (str(value),), join=_join_decimal, takes=(str,)),
    "datetime.date": record(
        "date", split=lambda value: (value.toordinal(),), join=dt.date.fromordinal, takes=(int,)
    ),
    "datetime.time": _time_codec(dt.time),
    "datetime.datetime": _time_codec(dt.datetime),
    "datetime.timedelta": record(
        "timedelta",
        split=lambda value: (value.days, value.seconds, value.microseconds),
        join=dt.timedelta,
        takes=(int, int, int),
    ),
}
