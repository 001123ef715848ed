"""Hypothesis strategies for plain data, and a strict test of sameness."""

from datetime import UTC, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

texts = st.text(st.sampled_from('ab ,"\\\n\0é😀\ud83d\ude00'), max_size=5)
zones = st.sampled_from([None, UTC, timezone(timedelta(hours=-3.5)), ZoneInfo("Europe/Paris")])
keys = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    texts,
    st.binary(max_size=3),
    st.fractions(),
    st.dates(),
    st.tuples(st.integers(), texts),
)
scalars = st.one_of(
    keys,
    st.integers(-3, 3).map(lambda factor: factor * 10**5000),
    st.floats(),
    st.complex_numbers(),
    st.decimals(allow_nan=False) | st.just(Decimal("NaN")),
    st.times(timezones=zones),
    st.datetimes(timezones=zones),
    st.timedeltas(),
    st.sampled_from(
        [
            *[pd.NA, pd.NaT, pd.Timestamp(1), pd.Timestamp("2021-10-31 00:30Z").tz_convert("Europe/Paris")],
            *[pd.Timedelta(1), pd.Period("2020-03"), pd.Interval(0, 1.5), np.datetime64(1, "ns")],
        ]
    ),
)
shapes = hnp.array_shapes(min_dims=1, min_side=0, max_side=3)
arrays = st.one_of(
    hnp.arrays(st.sampled_from([*"?bIqQefdD", "U3", "S2", "M8[D]", "M8[ns]", "m8[s]"]), shapes),
    hnp.arrays(object, shapes, elements=keys),
)

# Each makes a column of a few small integers, of which 0 stands for a missing value where there is one.
COLUMNS = [
    lambda n: np.array(n, int),
    lambda n: np.array([x / 3 if x else np.nan for x in n], float),
    lambda n: np.array(n, bool),
    lambda n: np.array([[None, "a", 2.5, (1, 2)][x] for x in n] + [None], object)[:-1],
    lambda n: pd.array([f"w{x}" if x else None for x in n], dtype="string"),
    lambda n: pd.Series([f"w{x}" if x else None for x in n]).array,
    lambda n: pd.array([x or None for x in n], dtype="Int32"),
    lambda n: pd.array([x or None for x in n], dtype="Float64"),
    lambda n: pd.array([x > 1 if x else None for x in n], dtype="boolean"),
    lambda n: pd.Categorical.from_codes([x - 1 for x in n], ["z", "y", "x", "unused"], ordered=True),
    lambda n: pd.cut(np.array(n, float), [0, 1.5, 3]),
    lambda n: pd.to_datetime([x or None for x in n], unit="D").array,
    lambda n: pd.to_datetime([x or None for x in n], unit="h", utc=True).tz_convert("Asia/Tokyo").array,
    lambda n: pd.to_timedelta([x or None for x in n], unit="s").array,
    lambda n: pd.PeriodIndex([f"2020-0{x}" if x else None for x in n], freq="M").array,
]
names = st.sampled_from([None, "a", "b", 0])


def columns(rows):
    numbers = st.lists(st.integers(0, 3), min_size=rows, max_size=rows)
    return st.builds(lambda make, n: make(n), st.sampled_from(COLUMNS), numbers)


def indexes(rows):
    flat = st.builds(
        lambda column, name: pd.Index(column, name=name, tupleize_cols=False), columns(rows), names
    )
    levels = st.lists(flat, min_size=2, max_size=2)
    return st.just(pd.RangeIndex(rows)) | flat | levels.map(pd.MultiIndex.from_arrays)


@st.composite
def pandas_values(draw):
    rows = draw(st.integers(0, 4))
    index = draw(indexes(rows))
    kind = draw(st.sampled_from(["Index", "Series", "DataFrame"]))
    if kind != "DataFrame":
        return index if kind == "Index" else pd.Series(draw(columns(rows)), index, name=draw(names))
    frame = pd.DataFrame(dict(enumerate(draw(st.lists(columns(rows), max_size=3)))), index=range(rows))
    frame.index, frame.columns = index, draw(indexes(frame.shape[1]))
    return frame


values = st.recursive(
    scalars | arrays | pandas_values() | st.sets(keys, max_size=3) | st.frozensets(keys, max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(keys, inner, max_size=3)
    ),
    max_leaves=5,
)


def assert_same(found, wanted):
    """The same types, dtypes and values, at every depth."""
    assert type(found) is type(wanted)
    if isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(found, wanted, check_exact=True, check_freq=False)
    elif isinstance(wanted, pd.Series):
        pd.testing.assert_series_equal(found, wanted, check_exact=True, check_freq=False)
    elif isinstance(wanted, pd.Index):
        pd.testing.assert_index_equal(found, wanted, exact=True)
    elif isinstance(wanted, np.ndarray):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype == object:
            assert_same(found.tolist(), wanted.tolist())
        else:
            assert found.tobytes() == wanted.tobytes()
    elif isinstance(wanted, dict):
        assert_same(list(found.items()), list(wanted.items()))
    elif isinstance(wanted, list | tuple):
        for one, other in zip(found, wanted, strict=True):
            assert_same(one, other)
    elif isinstance(wanted, int | set | frozenset):
        assert found == wanted
    else:
        assert repr(found) == repr(wanted)
