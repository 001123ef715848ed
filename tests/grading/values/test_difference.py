"""What counts as the expected value, and how a difference is worded."""

import datetime as dt
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from plain_data import pandas_values, seeded, values

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.values.compare import array, close, number
from autograder.grading.values.difference import difference
from autograder.grading.values.display import show
from autograder.grading.values.leaves import leaves, split_leaf
from autograder.runner.values import plain_copy
from autograder.runner.wire import Opaque, Reference

NAN, INF = float("nan"), float("inf")
FRAME = pd.DataFrame({"name": ["a", "b", "c"], "score": [0.5, 0.25, NAN]})
NAMED = FRAME.set_index("name")["score"]
NOON = pd.Timestamp("2020-01-02 12:00", tz="UTC")


class Agreeable(float):
    __hash__ = float.__hash__

    def __eq__(self, other):
        return True


class Anything:
    def __eq__(self, other):
        return True

    def __hash__(self):
        return hash("a")


def kind(value):
    return type(value).__name__


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (1.0, 1),
        (1, True),
        (0.1 + 0.2, 0.3),
        (0.1 + 0.2 - 0.3, 0.0),
        (float(2**80), 2**80),
        (np.array([[0.5]]), 0.5),
        (np.float32(0.5), Fraction(1, 2)),
        (Decimal("0.1"), 0.1),
        (1 + 0j, 1.0),
        (pd.NA, NAN),
        ([1, 2.0], np.array([1, 2])),
        (range(2), [0, 1]),
        (np.array([[1.0, 2]]).view(np.matrix), [[1, 2]]),
        ([np.ones(2), np.ones(2)], np.ones((2, 2))),
        (np.array([0.1, 7.3], np.float32), np.array([0.1, 7.3])),
        ([1e-7, 1000.0], [0.0, 1000.0]),
        ([NAN, -INF, 1], np.array([NAN, -INF, 1])),
        ([0.5, np.ones(2)], (0.5, np.ones(2))),
        ([], np.empty((0, 3))),
        (np.array(["a", "bc"]), ["a", "bc"]),
        (FRAME["name"].unique(), ["a", "b", "c"]),
        (pd.Series([1, 2]), np.array([1, 2])),
        (Counter("bab"), {"a": 1, "b": 2}),
        ({0.1 + 0.2: 1, 2.0: 1, float("nan"): 1}, {0.3: 1, 2: 1, NAN: 1}),
        (frozenset([1.0]), {1}),
        (np.array(["2020-01-02"], "M8[ns]"), [dt.date(2020, 1, 2)]),
        (NOON.to_pydatetime(), NOON),
        (pd.Timestamp(np.datetime64("12020-01-02", "s")), np.datetime64("12020-01-02")),
        (np.timedelta64(24, "h"), dt.timedelta(1)),
        (FRAME.convert_dtypes(), FRAME),
        (FRAME.astype(object).astype({"name": "category"}), FRAME),
        (FRAME.set_axis([0.0, 1.0, 2.0]), FRAME),
        (NAMED.rename("other").rename_axis(None), NAMED),
        (pd.Series([1.0, NAN]), pd.Series([1, None], dtype="Int64")),
    ],
    ids=kind,
)
def test_a_fair_variant_is_accepted_and_cut_up_alike(returned, expected):
    assert difference("x", returned, expected, 1e-9) is None
    ours, theirs = leaves("x", plain_copy(expected)), leaves("x", plain_copy(returned))
    for (path, leaf), (their_path, their_leaf) in zip(ours, theirs, strict=True):
        (text, numbers), (their_text, their_numbers) = split_leaf(leaf), split_leaf(their_leaf)
        assert (path, text) == (their_path, their_text)
        np.testing.assert_allclose(their_numbers, numbers, atol=1e-6)


@pytest.mark.parametrize(
    ("returned", "expected", "text"),
    [
        (None, 0.5, "`x` is None; it should be a single number."),
        ("1", 1, "`x` is text; it should be a single number."),
        (np.ones(2), 1.0, "`x` is an array of shape (2,); it should be a single number."),
        (1.0, np.ones(1), "`x` is a single number; it should be an array of shape (1,)."),
        (
            (np.zeros((2, 3)), 0.5),
            np.ones((2, 3)),
            "`x` is a tuple of 2 items; it should be an array of shape (2, 3).",
        ),
        (
            {"W1": np.zeros((3, 4))},
            {"W1": np.ones((4, 3))},
            "`x['W1']` is an array of shape (3, 4); it should have shape (4, 3).",
        ),
        ([[1], [2]], np.ones(2), "`x` is a list of 2 items, of shape (2, 1); it should have shape (2,)."),
        ([1], [1, 2], "`x` is a list of 1 item; it should have 2 items."),
        ([[1], [2, 3]], [[1], [2]], "`x[1]` is a list of 2 items; it should have 1 item."),
        ({"b1": 0}, {"b1": 0, "b2": 0}, "`x` has no key 'b2'."),
        ({"a": 0, 1: 0}, {"a": 0}, "`x` should not have the key 1."),
        ((9.0, None), (1.0, [1]), "`x[1]` is None; it should be a list of 1 item."),
        ([1], {1}, "`x` is a list of 1 item; it should be a set of 1 item."),
        ([Reference(0, "Node")], [1], "`x[0]` is a value of type Node; it should be a single number."),
        (Opaque("very large list"), [], "`x` is a very large list; it should be a list of 0 items."),
        (Opaque("A"), Opaque("A"), "`x` is a value of type A; it should be a value of type A."),
        (Anything(), "a", "`x` is a value of type Anything; it should be text."),
        ({Anything()}, {"a"}, "`x` should not hold a value of type Anything."),
        ({Anything(): 1}, {"a": 1}, "`x` should not hold a value of type Anything."),
        (
            NAMED.to_frame(),
            NAMED,
            "`x` is a DataFrame of 3 rows and 1 column; it should be a Series of 3 rows.",
        ),
        (FRAME[["name"]], FRAME, "`x` has no column 'score'."),
        (FRAME[["name", "score", "name"]], FRAME, "`x` should not have the column 'name'."),
        (FRAME[["score", "name"]], FRAME, "`x` has the right columns, in another order."),
        (FRAME[:2], FRAME, "`x` is a DataFrame of 2 rows and 2 columns; it should have 3 rows."),
        (FRAME[::-1], FRAME, "`x` has the right rows, in another order."),
        (
            FRAME.set_axis([0, 2, 5]),
            FRAME,
            "`x` has the right values, and only its index differs: "
            "its label at position 1 is 2, and should be 1.",
        ),
        (FRAME.assign(score="1"), FRAME[:3], "`x.loc[0, 'score']` is text; it should be a single number."),
    ],
    ids=kind,
)
def test_a_fault_of_form_is_worded_by_its_path(returned, expected, text):
    assert difference("x", returned, expected, 1e-6).mistakes == (Mistake("wrong-return", text),)


GRID = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    ("returned", "expected", "id", "words"),
    [
        ((GRID, 0.01), GRID, "result-in-tuple", "`x` is a tuple of 2 items; it should be just item 0"),
        (("mean", 2.5), 2.5, "result-in-tuple", "just item 1"),
        ((GRID,), GRID, "result-in-tuple", "just item 0"),
        (GRID[None], GRID, "result-extra-axis", "is (1, 2, 3), and should be (2, 3)"),
        ([GRID], GRID, "result-extra-axis", "needless axis"),
        ({"b": GRID[0][:, None]}, {"b": GRID[0]}, "result-extra-axis", "`x['b']` has the right numbers"),
        (GRID.T, GRID, "result-transposed", "is (3, 2), and should be (2, 3)"),
        (GRID[None] + 1, GRID, "wrong-return", "should have shape (2, 3)"),
        (GRID.reshape(3, 2), GRID, "wrong-return", "should have shape (2, 3)"),
    ],
    ids=kind,
)
def test_a_right_value_in_another_form_is_named(returned, expected, id, words):
    (mistake,) = difference("x", returned, expected, 1e-6).mistakes
    assert mistake.id == id
    assert words in mistake.text


@pytest.mark.parametrize(
    ("returned", "expected", "text", "evidence"),
    [
        (2.0, 0.5, "`x` is wrong.", "expected x = 0.5\nyour x = 2"),
        (Agreeable(2), 0.5, "`x` is wrong.", "your x = 2"),
        (3 + 1e-9, 3, "`x` is wrong.", "your x = 3.000000001"),
        (2**53 + 1, 2**53, "`x` is wrong.", "your x = 9007199254740993"),
        (np.array([2.0**53]), np.array([2**53 + 1]), "`x` is wrong.", "9007199254740993"),
        ([2**53 + 1, 1.0], [2**53, 1], "`x` is wrong.", "9007199254740993"),
        ([10**5000], [0.5], "`x` is wrong.", "about 5000 digits"),
        (NAN, 1.0, "`x` is wrong.", "your x = nan"),
        ([INF, 1], [-INF, 1.0], "`x` is wrong.", "[inf,   1]"),
        ([INF, 2], [INF, 1.0], "`x` is wrong.", "[inf,   2]"),
        (1j, 0.0, "`x` is wrong.", "1j"),
        ((1e9, 2.0), (1e9, 1.0), "`x[1]` is wrong.", "your x[1] = 2"),
        ([np.array([1e9]), np.array([2.0])], [np.array([1e9]), np.ones(1)], "`x[1]` is wrong.", "[2]"),
        (
            np.diag([0, 1, 0, 5.0, 0, 0]),
            np.zeros((6, 6)),
            "`x` is wrong.",
            "2 of 36 entries differ. The worst:\nexpected x[3, 3] = 0\nyour x[3, 3] = 5",
        ),
        (["b", "a"], ["a", "b"], "`x` has the right items, in another order.", "['b', 'a']"),
        ({1, 3}, {1, 2}, "`x` lacks 2.", "your x = {1, 3}"),
        ("a\n" * 500 + "b", "a\n" * 501, "`x` first differs at position 1000, in line 501.", "a\\nb'"),
        (NOON.tz_convert("Asia/Tokyo"), NOON, "`x` is wrong.", "21:00:00+09:00"),
        (FRAME[::-1].reset_index(drop=True), FRAME, "`x` has the right rows, in another order.", "2     'a'"),
        (FRAME.fillna(0), FRAME, "`x` is wrong in the column 'score', at the row 2.", "1 of 3 rows differs."),
        (NAMED[::-1].set_axis(NAMED.index), NAMED, "`x` is wrong in the row 'a'.", "2 of 3 rows differ."),
        (
            pd.DataFrame({"w": [*"a" * 40, None]}),
            pd.DataFrame({"w": [*"a" * 41]}),
            "`x` is wrong in the column 'w', at the row 40.",
            "expected x.loc[40, 'w'] = 'a'\nyour x.loc[40, 'w'] = nan",
        ),
    ],
    ids=kind,
)
def test_a_wrong_value_is_shown(returned, expected, text, evidence):
    wrong = difference("x", returned, expected, 1e-6)
    assert wrong.mistakes == (Mistake("", text),)
    assert evidence in wrong.evidence


@settings(seeded, max_examples=200)
@given(values | pandas_values())
def test_a_value_is_itself(value):
    assert difference("x", value, value, 0) is None


@settings(seeded, max_examples=200)
@given(st.tuples(values, values) | st.tuples(pandas_values(), pandas_values()))
def test_any_two_values_get_a_short_verdict(pair):
    wrong = difference("x", *pair, 1e-6)
    if wrong:
        assert wrong.mistakes[0].text.startswith("`x")
        assert len(wrong.evidence) < 10_000
    for _, leaf in leaves("x", pair[0]):
        text, numbers = split_leaf(leaf)
        assert text.isascii()
        assert (numbers.ndim, numbers.dtype) == (1, float)
        assert np.isfinite(numbers).all()


@seeded
@given(hnp.arrays(float, hnp.array_shapes(max_side=4), elements=st.floats(-1e6, 1e6)), st.integers(0))
def test_the_tolerance_is_relative_to_the_largest_entry(expected, place):
    assume(np.abs(expected).max() > 1e-3)
    for share, is_wrong in (0.9, False), (1.1, True):
        returned = expected.copy()
        returned.flat[place % expected.size] += share * 1e-6 * np.abs(expected).max()
        for form in returned, returned.tolist():
            assert bool(difference("x", form, expected, 1e-6)) is is_wrong


def test_rounding_is_close_to_zero():
    assert close(5.6e-17, 0.0, 1e-6)
    assert not close(1e-11, 0.0, 1e-6)
    assert not close(NAN, 0.0, 1e-6)


def test_a_list_with_one_long_text_is_not_padded():
    """As an array of NumPy's, it would take 400 GB."""
    texts = ["x" * 1_000_000, *["x"] * 100_000]
    for judge in lambda: array(texts, (3,), "x"), lambda: number(texts, "x"):
        with pytest.raises(Wrong):
            judge()


def test_leaves_are_cut_at_short_tuples_and_dicts_and_at_columns():
    value = {"b": (1, 2), "a": [1, 2], "c": tuple(range(17)), "d": FRAME}
    paths = ["x['a']", "x['b'][0]", "x['b'][1]", "x['c']", "x['d']['name']", "x['d']['score']"]
    assert [path for path, _ in leaves("x", value)] == paths


def test_a_leafs_text_holds_all_but_its_finite_numbers():
    text, numbers = split_leaf([{"b": 2, "a": 1.5}, "word", np.array([NAN, 3])])
    assert (text, numbers.tolist()) == ("[('a','b')[,],'word',(2,)!40]", [1.5, 2, 3])
    assert split_leaf([1, INF])[0] == split_leaf([2, NAN])[0]
    others = [1, 2], [NAN, 1], [1, NAN], [[1, 2]], ["a", 2], ["b", 2], {"a": 1}, {"b": 1}, NAMED, NAMED[::-1]
    assert len({split_leaf(leaf)[0] for leaf in others}) == len(others)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"a": (1,), "b": {2, 1}, "c": None}, "{'a': (1,), 'b': {1, 2}, 'c': None}"),
        ({"W": np.array([[1, 1e-17], [-0.5, 2]])}, "{'W': [[   1,    0],\n         [-0.5,    2]]}"),
        (np.array([1e-15, 2e-15]), "[1e-15, 2e-15]"),
        (np.array([True, False]), "[ True, False]"),
        (np.zeros((9, 9)), "an array of shape (9, 9)"),
        (NAMED, "'a'   0.5\n  'b'  0.25\n  'c'   nan"),
        ([Fraction(1, 3), dt.date(2020, 1, 2), Reference(0, "Node")], "[Fraction(1, 3), 2020-01-02, <Node>]"),
    ],
    ids=kind,
)
def test_a_value_is_shown_as_typed(value, text):
    assert show(value, 2) == text


def test_what_is_shown_is_bounded():
    wide = "x" * 10_000
    for _ in range(8):
        wide = [wide] * 100
    for value in wide, "x" * 10**6, 10**10_000, pd.DataFrame(np.zeros((1000, 100))), [FRAME] * 1000:
        assert len(show(value)) <= 4000
