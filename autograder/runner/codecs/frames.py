"""Codecs for pandas. It is imported only to rebuild one of its values.

pandas guesses dtypes, parses text and broadcasts scalars, so each `join` first checks its parts.
"""

from __future__ import annotations

import datetime as dt
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.runner.codecs.codec import Codec, Conversion, record, require
from autograder.runner.codecs.standard import Zone, make_zone

MAX_ROWS = 4_000_000
MAX_CATEGORIES = 5000  # with more, a categorical crosses as its values
_COST = 50  # in items: pandas takes that much longer to make an object than Python does


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _codec(
    name: str,
    *,
    split: Callable[[Any], tuple[Any, ...]],
    join: Callable[..., Any],
    takes: tuple[Any, ...],
    cost: Callable[[list[Any]], int] = lambda parts: _COST,
) -> Codec:
    return record(f"pandas.{name}", split=split, join=join, takes=takes, cost=cost)


# Columns


def _values(holder: Any) -> Any:
    """The entries of a Series or an Index, as an array of NumPy's or of pandas' own."""
    if len(holder) > MAX_ROWS:
        raise OverflowError
    if isinstance(holder.dtype, np.dtype):
        return holder.to_numpy(object if holder.dtype.kind == "S" else None)
    return holder.array


def _column(values: Any, rows: int | None = None) -> Any:
    """Check that a part is what `_values` gives."""
    is_pandas = isinstance(values, _pandas().api.extensions.ExtensionArray)
    require(is_pandas or (isinstance(values, np.ndarray) and values.dtype.kind not in "SU"))
    require(values.ndim == 1 and len(values) <= MAX_ROWS and rows in (None, len(values)))
    return values


def _is_pandas(value: Any, name: str) -> bool:
    return isinstance(value, getattr(_pandas(), name))


def _expansion_cost(labels: Any, codes: np.ndarray) -> int:
    """Return the cost of labels given by codes: that of the entries they stand for, which may be long."""
    require(
        _is_pandas(labels, "Index") and not _is_pandas(labels, "MultiIndex") and isinstance(codes, np.ndarray)
    )
    cost = _COST + codes.size // 16
    if labels.dtype.kind == "O":
        cost += int(np.array([*(len(str(label)) for label in labels), 0])[codes].sum()) // 16
    return cost


def _as_objects(values: Any) -> np.ndarray:
    return np.asarray(values.astype(object))


def _join_masked(data: np.ndarray, missing: np.ndarray) -> Any:
    arrays = _pandas().arrays
    kinds = {"b": "BooleanArray", "i": "IntegerArray", "u": "IntegerArray", "f": "FloatingArray"}
    return getattr(arrays, kinds[data.dtype.kind])(_column(data), _column(missing, len(data)))


def _split_text(values: Any) -> tuple[list[str | None], bool]:
    return values.to_numpy(object, na_value=None).tolist(), values.dtype.na_value is _pandas().NA


def _join_text(texts: list[Any], uses_na: bool) -> Any:
    pd = _pandas()
    require(set(map(type, texts)) <= {str, type(None)})
    entries = np.array([np.nan if text is None else text for text in texts], object)
    if uses_na:
        return pd.array(entries, dtype="string")
    # Before pandas 3, text is held as objects. Practice problems are read by other versions than wrote them.
    return pd.array(entries, dtype="str") if int(pd.__version__.split(".")[0]) >= 3 else entries


def _are_few_and_simple(categories: Any) -> bool:
    """Whether categories are safe for pandas to hash. Ones chosen to collide would take quadratic time."""
    if len(categories) > MAX_CATEGORIES or _is_pandas(categories, "MultiIndex"):
        return False
    return categories.dtype != object or set(map(type, categories)) <= {str, bool, float, dt.date}


def _split_categorical(values: Any) -> tuple[Any, np.ndarray, bool]:
    return values.categories, values.codes, bool(values.ordered)


def _join_categorical(categories: Any, codes: np.ndarray, ordered: bool) -> Any:
    require(_is_pandas(categories, "Index") and _are_few_and_simple(categories))
    return _pandas().Categorical.from_codes(_column(codes), categories=categories, ordered=ordered)


def find_categorical(values: Any) -> Codec | Conversion:
    """Choose the codec for a categorical, or its conversion to objects if its categories are unsafe."""
    return CATEGORICAL if _are_few_and_simple(values.categories) else _as_objects


def _zone(zone: dt.tzinfo | None) -> Zone:
    """A zone's name (from zoneinfo or pytz), or else its offset. One that has neither crosses as UTC."""
    if zone is None:
        return None
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or zone.utcoffset(None) or dt.timedelta()


def _in_zone(utc: Any, zone: Zone) -> Any:
    if zone is None:
        return utc
    # pandas makes a time in a zone beyond Python's years, and then cannot read it.
    days = np.asarray(utc.to_numpy()).astype("M8[D]")
    require(not np.any((days <= np.datetime64(dt.date.min)) | (days >= np.datetime64(dt.date.max))))
    return utc.tz_localize("UTC").tz_convert(make_zone(zone))


def _split_times(values: Any) -> tuple[np.ndarray, Zone]:
    return np.asarray(values if values.tz is None else values.tz_convert(None)), _zone(values.tz)


def _join_times(utc: np.ndarray, zone: Zone) -> Any:
    require(utc.dtype.kind == "M")
    return _in_zone(_pandas().array(_column(utc)), zone)


def _join_periods(ordinals: np.ndarray, dtype: str) -> Any:
    pd = _pandas()
    require(ordinals.dtype == np.int64 and len(dtype) < 30)
    return pd.arrays.PeriodArray(_column(ordinals), dtype=pd.PeriodDtype(dtype))


def _join_intervals(left: Any, right: Any, closed: str) -> Any:
    require(
        _is_pandas(left, "Index")
        and _is_pandas(right, "Index")
        and {left.dtype.kind, right.dtype.kind} <= {*"iufMm"}
    )
    return _pandas().arrays.IntervalArray.from_arrays(left, right, closed)


# Indexes, Series and DataFrames


def _join_index(values: Any, name: Any) -> Any:
    return _pandas().Index(_column(values), dtype=values.dtype, name=name, tupleize_cols=False)


def _split_range(index: Any) -> tuple[int, int, int, Any]:
    if len(index) > MAX_ROWS:
        raise OverflowError
    return index.start, index.stop, index.step, index.name


def _join_range(start: int, stop: int, step: int, name: Any) -> Any:
    require(max(abs(start), abs(stop), abs(step)) < 2**62 and len(range(start, stop, step)) <= MAX_ROWS)
    return _pandas().RangeIndex(start, stop, step, name=name)


def _join_levels(levels: list[Any], codes: list[Any], names: list[Any]) -> Any:
    require(len(levels) == len(names) <= 32)
    for level, numbers in zip(levels, codes, strict=True):
        require(_is_pandas(level, "Index") and not _is_pandas(level, "MultiIndex"))
        require(isinstance(numbers, np.ndarray) and _column(numbers, len(codes[0])).dtype.kind == "i")
        require(((numbers >= -1) & (numbers < len(level))).all())
    # pandas' own check would hash the levels.
    return _pandas().MultiIndex(levels, codes, names=names, verify_integrity=False)


def _join_series(values: Any, index: Any, name: Any) -> Any:
    require(_is_pandas(index, "Index"))
    return _pandas().Series(_column(values, len(index)), index, dtype=values.dtype, name=name, copy=False)


def _split_frame(frame: Any) -> tuple[list[Any], Any, Any]:
    return [_values(column) for _, column in frame.items()], frame.index, frame.columns


def _join_frame(columns: list[Any], index: Any, labels: Any) -> Any:
    """Build a DataFrame from its columns, its index and its column labels."""
    pd = _pandas()
    require(_is_pandas(index, "Index") and _is_pandas(labels, "Index") and len(labels) == len(columns))
    rows = pd.RangeIndex(len(index))
    numbered = {
        number: _join_series(values, rows, None) if values.dtype == object else _column(values, len(rows))
        for number, values in enumerate(columns)
    }
    frame = pd.DataFrame(numbered, index=rows)
    frame.index, frame.columns = index, labels
    return frame


CATEGORICAL = _codec(
    "Categorical",
    split=_split_categorical,
    join=_join_categorical,
    takes=(object, np.ndarray, bool),
    cost=lambda parts: _expansion_cost(parts[0], parts[1]) + (len(parts[0]) ** 2 >> 8),
)
_TEXT = _codec("text", split=_split_text, join=_join_text, takes=(list, bool))
_END = int | float | dt.datetime | dt.timedelta

TABLE: dict[str, Codec | Conversion] = {
    "pandas.DataFrame": _codec(
        "DataFrame",
        split=_split_frame,
        join=_join_frame,
        takes=(list, object, object),
        cost=lambda parts: _COST * (4 + len(parts[0])),
    ),
    "pandas.Series": _codec(
        "Series",
        split=lambda series: (_values(series), series.index, series.name),
        join=_join_series,
        takes=(object, object, object),
    ),
    "pandas.Index": _codec(
        "Index", split=lambda index: (_values(index), index.name), join=_join_index, takes=(object, object)
    ),
    "pandas.RangeIndex": _codec(
        "RangeIndex",
        split=_split_range,
        join=_join_range,
        takes=(int, int, int, object),
        cost=lambda parts: _COST + len(range(*parts[:3])) // 16,
    ),
    "pandas.MultiIndex": _codec(
        "MultiIndex",
        split=lambda index: (list(index.levels), list(index.codes), list(index.names)),
        join=_join_levels,
        takes=(list, list, list),
        cost=lambda parts: sum(map(_expansion_cost, parts[0], parts[1])),
    ),
    "pandas.Categorical": CATEGORICAL,
    "pandas.BaseStringArray": _TEXT,
    "pandas.BaseMaskedArray": _codec(
        "masked",
        split=lambda values: (values.to_numpy(values.dtype.numpy_dtype, na_value=0), values.isna()),
        join=_join_masked,
        takes=(np.ndarray, np.ndarray),
    ),
    "pandas.DatetimeArray": _codec("times", split=_split_times, join=_join_times, takes=(np.ndarray, Zone)),
    "pandas.PeriodArray": _codec(
        "periods",
        split=lambda values: (values.asi8, str(values.dtype)),
        join=_join_periods,
        takes=(np.ndarray, str),
    ),
    "pandas.IntervalArray": _codec(
        "intervals",
        split=lambda values: (values.left, values.right, values.closed),
        join=_join_intervals,
        takes=(object, object, str),
        cost=lambda parts: 5 * _COST,
    ),
    "pandas.TimedeltaArray": np.asarray,
    "pandas.NumpyExtensionArray": np.asarray,
    "pandas.SparseArray": np.asarray,
    "pandas.ExtensionArray": _as_objects,  # any other, such as Arrow's
    "pandas.NAType": record("pandas.NA", split=lambda _: (), join=lambda: _pandas().NA, takes=()),
    "pandas.NaTType": record("pandas.NaT", split=lambda _: (), join=lambda: _pandas().NaT, takes=()),
    "pandas.Timestamp": record(
        "pandas.Timestamp",
        split=lambda time: (time.asm8, _zone(time.tz)),
        join=lambda utc, zone: _in_zone(_pandas().Timestamp(utc), zone),
        takes=(np.datetime64, Zone),
    ),
    "pandas.Timedelta": record(
        "pandas.Timedelta",
        split=lambda span: (span.asm8,),
        join=lambda span: _pandas().Timedelta(span),
        takes=(np.timedelta64,),
    ),
    "pandas.Period": _codec(
        "Period",
        split=lambda period: (period.ordinal, f"period[{period.freqstr}]"),
        join=lambda ordinal, dtype: _join_periods(np.array([ordinal], np.int64), dtype)[0],
        takes=(int, str),
    ),
    "pandas.Interval": record(
        "pandas.Interval",
        split=lambda interval: (interval.left, interval.right, interval.closed),
        join=lambda left, right, closed: _pandas().Interval(left, right, closed),
        takes=(_END, _END, str),
    ),
}
