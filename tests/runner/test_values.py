"""Snapshots of a student's values, and the walker."""

from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from enum import IntEnum

import numpy as np
import pandas as pd
import pytest
from plain_data import assert_same
from runner.test_wire import crossed

from autograder.runner.values import copy_arguments, map_leaves, plain_copy, with_scalars
from autograder.runner.wire import Opaque, Reference

Point = namedtuple("Point", "x y")


class Stack(list):
    def push(self, item):
        self.append(item)


class Agreeable(np.ndarray):
    def __eq__(self, other):
        return True


class Sly(str):
    def __str__(self):
        return self


def keep(item):
    return Reference(0, type(item).__name__)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (range(3), [0, 1, 2]),
        (deque([1]), [1]),
        ({1: 2}.keys(), [1]),
        ({1: 2}.values(), [2]),
        (OrderedDict(a=1).items(), [("a", 1)]),
        (Counter("aab"), {"a": 2, "b": 1}),
        (defaultdict(list, a=[]), {"a": []}),
        (ChainMap({1: 2}), {1: 2}),
        (Point(1, 2), (1, 2)),
        (IntEnum("Kind", "a").a, 1),
        (bytearray(b"a"), b"a"),
        (Sly("a"), "a"),
        (np.float32(0.5), 0.5),
        (np.longdouble(0.5), 0.5),
        (np.uint64(2**64 - 1), 2**64 - 1),
        (np.True_, True),
        (np.str_("a"), "a"),
        (np.complex64(1j), 1j),
        (np.ones(1, ">i4"), np.ones(1, "i4")),
        (np.ones(1, np.longdouble), np.ones(1)),
        (np.ones((1, 1)).view(np.matrix), np.ones((1, 1))),
        (np.zeros(2).view(Agreeable), np.zeros(2)),
        (pd.Series(range(6000), dtype="category"), pd.Series(range(6000), dtype=object)),
        (pd.Series([0.0, 1.0], dtype="Sparse"), pd.Series([0.0, 1.0])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_crosses_as_its_plain_kind(value, wanted):
    for found in plain_copy(value), plain_copy(value, keep), crossed(value):
        assert_same(found, wanted)


def test_tensors_cross_as_arrays():
    torch = pytest.importorskip("torch")
    ones = torch.ones(2)
    for tensor in torch.nn.Parameter(ones), ones.bfloat16(), ones.to_sparse():
        assert plain_copy(tensor, keep).tolist() == crossed(tensor).tolist() == [1, 1]
    assert_same(plain_copy((ones.sum(), ones.shape), keep), (2.0, (2,)))


def test_what_is_not_plain_is_named_or_kept_at_any_depth():
    value = {"a": [(object(), Stack([1]))], "b": pd.Series([len]), "c": {range(2): 1}}
    assert plain_copy(value) == {
        "a": [(Opaque("object"), [1])],
        "b": Opaque("Series holding builtin_function_or_method"),
        "c": Opaque("dict"),
    }
    assert plain_copy(value, keep) == {
        "a": [(Reference(0, "object"), Reference(0, "Stack"))],
        "b": Reference(0, "Series"),
        "c": Reference(0, "dict"),
    }


def test_a_class_of_a_namespace_without_a_name_is_the_students_own():
    namespace = {}
    exec("class Queue(list):\n    def put(self, item): pass", namespace)
    assert plain_copy(namespace["Queue"](), keep) == Reference(0, "Queue")


def test_a_snapshot_shares_nothing():
    array, frame = np.zeros(2), pd.DataFrame({"a": [0.0], "b": [[0]]})
    snapshot = plain_copy([array, frame])
    array[0] = frame.loc[0, "a"] = 1
    frame.loc[0, "b"].append(1)
    assert_same(snapshot, [np.zeros(2), pd.DataFrame({"a": [0.0], "b": [[0]]})])


def test_the_walker_rebuilds_containers_and_converts_the_rest():
    value = [Point(1, {2}), Counter({3: 4}), frozenset([5]), Stack([6])]
    assert_same(map_leaves(str, value), [("1", {"2"}), {"3": "4"}, frozenset("5"), "[6]"])


def test_fresh_arguments_share_only_their_functions():
    def function():
        pass

    args = ({"W": np.zeros(1), "f": function, "rng": np.random.default_rng(0)},)
    (copy,) = copy_arguments(args)
    copy["W"] += 1
    assert args[0]["W"] == 0
    assert copy["f"] is function
    assert copy["rng"].random() == args[0]["rng"].random()


def test_a_stand_in_answers_with_numpys_floats():
    assert type(with_scalars(lambda: (1, {"a": 0.5}))()[1]["a"]) is np.float64
