import io
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from autograder.runner import wire
from autograder.runner.values import plain

arrays = hnp.arrays(st.sampled_from("?bIqfd"), hnp.array_shapes(min_side=0))
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | arrays
values = st.recursive(
    leaves, lambda v: st.lists(v) | st.lists(v).map(tuple) | st.dictionaries(st.text(), v), max_leaves=8
)


def encoded(value):
    stream = io.BytesIO()
    wire.write(stream, value)
    return stream.getvalue()


def message(tree, data=b"", size=None):
    text = tree if isinstance(tree, bytes) else json.dumps(tree).encode()
    return io.BytesIO(struct.pack("<II", len(text), len(data) if size is None else size) + text + data)


@settings(derandomize=True, deadline=None)
@given(values)
def test_values_arrive_unchanged(value):
    np.testing.assert_equal(wire.read(io.BytesIO(encoded(value))), value)


def test_strided_arrays_arrive_unchanged():
    array = np.arange(24.0).reshape(4, 6)
    for view in array.T, array[::2, 1:], array[:, 0]:
        np.testing.assert_equal(wire.read(io.BytesIO(encoded(view))), view)


@pytest.mark.parametrize(
    "stream",
    [
        message(["array", "|O", [1]], bytes(8)),
        message(["array", "<f8", [2**40]], bytes(8)),
        message(["array", "<f8", [0, 2**70]]),
        message(["array", "<f8", [1] * 64 + [2**40]], bytes(8)),
        message(["array", "<f8", [-1]]),
        message(["dict", [["list"], 1]]),
        message(["callback", 0]),
        message(["generator", None]),
        message(["shared", 0]),
        message(None, bytes(1)),
        message(None, size=2**31),
        message(b"[" * 100_000),
        message(b"\xff"),
    ],
)
def test_anything_else_is_refused(stream):
    with pytest.raises(wire.WireError):
        wire.read(stream)


def test_objects_lose_their_behaviour():
    class Agreeable(np.ndarray):
        def __eq__(self, other):
            return True

    cycle = []
    cycle.append(cycle)
    array, other, deep, huge = plain((np.zeros(2).view(Agreeable), object(), cycle, [0] * 10**6))
    assert type(array) is np.ndarray
    assert (other, deep, huge) == (
        wire.Opaque("object"),
        [[[wire.Opaque("very large list")]]],
        wire.Opaque("very large list"),
    )
