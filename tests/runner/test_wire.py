import io
import json
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from plain_data import assert_same, pandas_values, seeded, values

from autograder.runner import wire
from autograder.runner.values import plain_copy

ROWS = ["pandas.RangeIndex", 0, 3, 1, None]


def crossed(value, **how):
    return wire.read(io.BytesIO(wire.dumps(value)), **how)


def message(tree, data=b"", size=None):
    text = tree if isinstance(tree, bytes) else json.dumps(tree).encode()
    return io.BytesIO(struct.pack("<II", len(text), len(data) if size is None else size) + text + data)


@settings(seeded, max_examples=300)
@given(values | pandas_values())
def test_values_arrive_unchanged(value):
    assert_same(crossed(value), value)
    assert_same(plain_copy(value), value)


def test_strided_arrays_arrive_unchanged():
    for array in np.arange(24.0).reshape(4, 6), np.arange(24).reshape(4, 6).astype("M8[s]"):
        for view in array.T, array[::2, 1:], array[:, 0], array[0, 0, ...]:
            assert_same(crossed(view), view)


def test_stand_ins_cross_at_any_depth():
    model = wire.Reference(3, "Model")
    value = {"a": [({model: wire.Opaque("x")}, wire.Callback(2))], "b": {model}}
    assert crossed(value, callback=wire.Callback) == value
    assert crossed([model]) == [model]
    ((copy,),) = crossed([[np.random.default_rng(5)]], callback=wire.Callback)
    assert copy.random() == np.random.default_rng(5).random()


def test_a_shared_array_travels_as_its_number():
    ours, theirs = np.zeros(1000), np.zeros(1000)
    data = wire.dumps({"X": [ours]}, [ours])
    assert len(data) < 100
    assert wire.read(io.BytesIO(data), [theirs])["X"][0] is theirs


def test_a_set_is_written_in_one_order():
    assert wire.dumps(set("python")).endswith(b'"h","n","o","p","t","y"]')


@pytest.mark.parametrize(
    ("value", "kind"), [(object(), "object"), (iter([]), "list_iterator"), (np.zeros(1, "i,i"), "array of")]
)
def test_what_cannot_cross_is_named(value, kind):
    with pytest.raises(TypeError, match=kind):
        wire.write(io.BytesIO(), {"deep": [value]})


@pytest.mark.parametrize(
    "stream",
    [
        message(["array", "|O", 1], bytes(8)),
        message(["array", "<f8", 2**40], bytes(8)),
        message(["array", "<f8", 0, 2**70]),
        message(["array", "<f8", *[1] * 64, 2**40], bytes(8)),
        message(["array", "<f8", -1]),
        message(["array", "<U0", 2**40]),
        message(["array", "<U1", 1], b"\xff" * 4),
        message(["objects", ["tuple", 2**40], ["list"]]),
        message(["dict", ["list"], 1]),
        message(["dict", 1]),
        message(["Decimal", "sNaN"]),
        message(["Decimal", 1]),
        message(["Fraction", 1, 0]),
        message(["datetime", "2020-01-01T00:00:00", "../../zone", 0]),
        message(["datetime", "2020-01-01T00:00:00", "No/Where", 0]),
        message(["pandas.Series", 1, ROWS, None]),
        message(["pandas.DataFrame", ["list", 1, 2, 3], ROWS, ROWS]),
        message(["pandas.MultiIndex", ["list", ROWS], ["list", ["array", "|i1", 1]], ["list", None]], b"\3"),
        message(["pandas.times", ["array", "<M8[s]", 1], "Asia/Tokyo"], (10**15).to_bytes(8, "little")),
        message(["reference", "0", "Model"]),
        message(["callback", 0]),
        message(["generator", None]),
        message(["shared", 0]),
        message([]),
        message([[]]),
        message({}),
        message(None, bytes(1)),
        message(None, size=2**31),
        message(b"[" * 100_000),
        message(b"9" * 5000),
        message(b"\xff"),
    ],
)
def test_anything_else_is_refused(stream):
    with pytest.raises(wire.WireError):
        wire.read(stream)


def test_pandas_is_neither_loaded_nor_needed():
    script = """
import io, sys
from autograder.runner import values, wire
wire.read(io.BytesIO(wire.dumps(values.plain_copy([{1: {2}}, object(), b"", 1j]))))
assert "pandas" not in sys.modules
sys.modules["pandas"] = None  # as if it were not installed
print(wire.read(sys.stdin.buffer))
"""
    data = wire.dumps([pd.DataFrame({"a": ["x"], "b": pd.Categorical(["y"])}), 1])
    done = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True, check=True)
    assert done.stdout.strip() == b"[Opaque(kind='pandas.DataFrame'), 1]"
