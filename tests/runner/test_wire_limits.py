"""Each cap of the wire, with a message that is sound but for that cap, beside one just within it."""

import io

import numpy as np
import pandas as pd
import pytest
from runner.test_wire import crossed, message

from autograder.runner import wire
from autograder.runner.values import plain_copy

MEGABYTE = 1 << 20


def nested(depth):
    return ["list", nested(depth - 1)] if depth else None


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda size: message("x" * (size - 2)), 32 * MEGABYTE),
        (lambda size: message(["array", "|u1", size], bytes(size)), 32 * MEGABYTE),
        (lambda size: message(["array", "|u1", size], bytes(8)), 8),
        (lambda depth: message(nested(depth)), 81),
        (lambda count: message(["list", *[0] * count]), 1_999_999),
        (lambda rows: message(["array", "<f8", rows, 0]), 32 * MEGABYTE),
        (lambda rows: message(["pandas.RangeIndex", 0, rows, 1, None]), 4_000_000),
        (lambda count: message(["list", *[["Fraction", ["int", "f" * 450_000], 1]] * count]), 2),
    ],
    ids=["text", "arrays", "announced bytes", "depth", "items", "empty rows", "rows", "work"],
)
def test_reading_is_capped(make, most):
    wire.read(make(most))
    with pytest.raises(wire.WireError):
        wire.read(make(most + 1))


def test_nothing_too_large_is_written():
    stream = io.BytesIO()
    with pytest.raises(wire.WireError):
        wire.write(stream, "x" * 32 * MEGABYTE)
    assert not stream.getvalue()


def test_a_generator_is_read_only_by_the_child():
    data = wire.dumps(np.random.default_rng(0))
    assert isinstance(wire.read(io.BytesIO(data), callback=wire.Callback), np.random.Generator)
    with pytest.raises(wire.WireError):
        wire.read(io.BytesIO(data))


def test_a_types_name_is_cut_short():
    assert len(wire.read(message(["opaque", "x" * 1000])).kind) == 100


def test_a_results_arrays_share_one_allowance():
    half = np.zeros(16 * MEGABYTE, np.uint8)
    assert [type(item) for item in plain_copy([half, half, half[:1]])] == [
        np.ndarray,
        np.ndarray,
        wire.Opaque,
    ]


def test_what_exercises_return_is_within_the_limits():
    deep = "leaf"
    for _ in range(60):
        deep = {"left": deep}
    words = [f"word{number}" for number in range(100_000)]
    for value in ", ".join(words), dict.fromkeys(words[:50_000], 1), {(n, -n) for n in range(50_000)}, deep:
        assert crossed(plain_copy(value)) == value
    frame = pd.DataFrame({"word": words, "again": words, **{n: np.arange(100_000.0) for n in range(20)}})
    pd.testing.assert_frame_equal(crossed(plain_copy(frame)), frame)


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: "x" * 8_000_001, "str"),
        (lambda: [0] * 1_000_000, "list"),
        (lambda: range(10**30), "range"),
        (lambda: {(1 << 20_000,): 1}, "dict"),
        (lambda: np.empty((10**9, 0)), "array of shape (1000000000, 0)"),
        (lambda: pd.RangeIndex(10**12), "RangeIndex"),
        (lambda: pd.DataFrame(np.zeros((1_000_000, 5))), "DataFrame"),
    ],
)
def test_past_a_limit_a_value_is_named_and_its_neighbours_cross(make, kind):
    assert crossed(plain_copy((make(), [1]))) == (wire.Opaque(f"very large {kind}"), [1])


def test_a_list_that_holds_itself_ends():
    cycle = []
    cycle += cycle, cycle
    assert plain_copy(cycle) == [[wire.Opaque("very large list")] * 2] * 2


@pytest.mark.parametrize("name", ["set", "frozenset", "dict"])
def test_keys_that_collide_are_given_up(monkeypatch, name):
    """Inserting these would take many minutes."""
    monkeypatch.setattr(wire, "MAX_HASHING_SECONDS", 0.05)
    keys = [number * (2**61 - 1) for number in range(400_000)]
    assert wire.read(message([name, *keys])) == wire.Opaque(f"very large {name}")


def test_a_long_integer_is_never_compared_with_a_decimal_key():
    keys = ["Decimal", "1"], ["int", hex(1 << 61 * 1000)]
    assert wire.read(message(["set", *keys])) == wire.Opaque("very large set")
