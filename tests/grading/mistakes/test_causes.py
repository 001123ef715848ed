"""What an exception is said to mean, and the slips that are read from a function."""

import math

import numpy as np
import pytest

from autograder.grading.mistakes.causes import CAUSES, cause_of
from autograder.runner.child.calling import error_outcome
from autograder.runner.child.hints import dropped_line

RAISING = [
    ("max(table, 0)", "array-as-condition", "one truth value"),
    ("row[0] = row", "array-in-entry", "just one number"),
    ("np.max(0, table)", "array-as-axis", "is an axis"),
    ("math.sqrt(row)", "array-as-number", "a single number"),
    ("tabel", "undefined-name", "`tabel` a value. Did you mean `table`?"),
    ("ROW", "undefined-name", "Did you mean `row`?"),
    ("sqrt(row)", "undefined-name", "Did you mean `np.sqrt`?"),
    ("def f():\n    n += 1\nf()", "unset-variable", "`n` is read before"),
    ("row.sort()[0]", "none-used", "is None"),
    ("row.sort().max()", "none-used", "is None"),
    ("np.argsrot", "not-in-module", "Did you mean `argsort`?"),
    ("row.shap", "unknown-attribute", "for `shap`, which it does not have. Did you mean `shape`?"),
    ("np.exp(row, axis=0)", "wrong-arguments", "`exp` takes no argument called `axis`"),
    ("np.maximum(row)", "wrong-arguments", "`maximum` is called with other"),
    ("np.zeros(2, 3)", "wrong-arguments", "The number 3"),
    ("row.shape(0)", "not-a-function", "`tuple`"),
    ("row.argsort[0]", "not-called", "round brackets"),
    ("row.size[0]", "number-as-array", "A single number"),
    ("list(row[0])", "number-as-array", "A single number"),
    ("[1, 2] ** 2", "list-as-array", "plain list"),
    ("table + table.T", "shape-mismatch", "(2,3) and (3,2)"),
    ("table.dot(table)", "shape-mismatch", "(2,3) and (2,3)"),
    ("table @ table", "shape-mismatch", "3 and 2"),
    ("table[:, 0] = row", "shape-mismatch", "shape (3,) in a place of shape (2,)"),
    ("row += table", "shape-mismatch", "shape (2,3) in a place of shape (3,)"),
    ("row.reshape(2, 2)", "shape-mismatch", "3 entries cannot take the shape (2,2)"),
    ("np.vstack([table, table.T])", "shape-mismatch", "do not fit"),
    ("row.sum(axis=1)", "axis-count", "axis 1 of a 1-dimensional"),
    ("row[0, 0]", "axis-count", "2 indices to a 1-dimensional"),
    ("np.bincount(table.astype(int))", "axis-count", "number of axes"),
    ("max([])", "empty-sequence", "empty"),
    ("table[0, 5]", "index-out-of-range", "index 5 on axis 1 of an array, which has only 3"),
    ("row.shape[1]", "index-out-of-range", "a tuple"),
    ("np.bincount(row)", "not-an-integer", "integer"),
    ("row[row]", "not-an-integer", "integer"),
    ("{}['a']", "missing-key", "'a'"),
    ("{row}", "unhashable", "`numpy.ndarray`"),
    ("a, b = row", "unpack-count", "too many"),
]


def cause(line):
    with pytest.raises(Exception) as raised:
        exec(line, {"np": np, "math": math, "row": np.ones(3), "table": np.ones((2, 3))})
    outcome = error_outcome(raised.value, lambda file: None)
    outcome.frames.append(line)
    return cause_of(outcome)


@pytest.mark.parametrize(("line", "id", "words"), RAISING)
def test_a_common_exception_is_named_and_explained(line, id, words):
    assert cause(line).id == id and words in cause(line).text


def test_every_cause_has_an_example():
    assert {id for _, id, _ in RAISING} == set(CAUSES)


def test_nothing_is_guessed():
    assert cause("1 // 0") is None
    assert "Did you mean" not in cause("zebra").text


def starter(x, cache):
    """A text
that is not indented."""  # fmt: skip
    w, b = cache  # noqa: RUF059
    out = np.zeros(len(x))
    size = len(x)  # noqa: F841
    print(x)
    return out


def stored(x, config):
    out, rows = np.zeros(len(x)), []
    rows.append(x + 1)
    np.add(out, rows[0], out=out)
    config["seen"] = x * 2
    return out


def misspelt(x):
    out = None
    ot = x + 1  # noqa: F841
    return out


def bare(x):
    out = np.zeros(len(x))
    np.sqrt(x + 1)
    return out


@pytest.mark.parametrize(("function", "offset"), [(starter, 0), (stored, 0), (misspelt, 2), (bare, 2)])
def test_only_work_that_nothing_reads_is_dropped(function, offset):
    assert dropped_line(function) == (offset and function.__code__.co_firstlineno + offset)
