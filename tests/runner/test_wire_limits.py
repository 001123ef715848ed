"""Each cap of the wire, with a message that is sound but for that cap, beside one just within it."""

import io

import numpy as np
import pytest
from runner.test_wire import encoded, message

from autograder.runner import wire
from autograder.runner.values import plain

MEGABYTE = 1 << 20


def nested(depth):
    return ["list", nested(depth - 1)] if depth else None


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda size: message("x" * (size - 2)), MEGABYTE),
        (lambda size: message(["array", "|u1", [size]], bytes(size)), 32 * MEGABYTE),
        (lambda size: message(["array", "|u1", [size]], bytes(8)), 8),
        (lambda depth: message(nested(depth)), 13),
    ],
    ids=["text", "arrays", "announced bytes", "depth"],
)
def test_reading_is_capped(make, most):
    wire.read(make(most))
    with pytest.raises(wire.WireError):
        wire.read(make(most + 1))


def test_nothing_too_large_is_written():
    stream = io.BytesIO()
    with pytest.raises(wire.WireError):
        wire.write(stream, "x" * MEGABYTE)
    assert not stream.getvalue()


def test_a_generator_is_read_only_by_the_child():
    data = encoded(np.random.default_rng(0))
    assert isinstance(wire.read(io.BytesIO(data), callback=wire.Callback), np.random.Generator)
    with pytest.raises(wire.WireError):
        wire.read(io.BytesIO(data))


def test_a_types_name_is_cut_short():
    assert len(wire.read(message(["opaque", "x" * 1000])).kind) == 100


def test_a_results_arrays_share_one_allowance():
    half = np.zeros(16 * MEGABYTE, np.uint8)
    assert [type(item) for item in plain([half, half, half[:1]])] == [np.ndarray, np.ndarray, wire.Opaque]
