"""The ways in which a value can differ from the expected one, and the words for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.grading.values.canonical import stable_text
from autograder.grading.values.compare import describe
from autograder.grading.values.display import assignments, show
from autograder.runner.values import all_leaves
from autograder.runner.wire import Opaque, Reference

# A value's place. It is written out only for the one mismatch that is reported.
ValuePath = Callable[[], str]


@dataclass(frozen=True)
class Mismatch:
    """One difference from the expected value. `is_form` marks one of type, shape or keys.

    `words` returns the end of the sentence "`path` ...", and the evidence. `id` names a mismatch of form.
    """

    path: ValuePath
    words: Callable[[], tuple[str, str]]
    is_form: bool = False
    id: str = "wrong-return"


# Compares what was found at a path with the right value, within a tolerance.
Compare = Callable[[ValuePath, Any, Any, float], Mismatch | None]


def first_mismatch(mismatches: Iterable[Mismatch | None]) -> Mismatch | None:
    """The first mismatch of form, or else the first of all."""
    first = None
    for mismatch in filter(None, mismatches):
        if mismatch.is_form:
            return mismatch
        first = first or mismatch
    return first


def item_path(path: ValuePath, *keys: Any) -> ValuePath:
    """The path of an item inside a value, as `dW[0, 1]`."""
    return lambda: f"{path()}[{', '.join(map(show, keys))}]"


def both_values(name: str, found: Any, right: Any) -> str:
    """The evidence: what was expected, and what was found."""
    has_float = isinstance(found, float) or isinstance(right, float)
    if has_float and show(found) == show(right):  # they differ in a later digit
        return f"expected {name} = {right}\nyour {name} = {found}"
    return assignments({f"expected {name}": right, f"your {name}": found})


def how_many(errors: np.ndarray, things: str) -> str:
    """A sentence on how many errors are not zero."""
    wrong, total = np.count_nonzero(errors), errors.size
    return f"{wrong} of {total} {things} {'differs' if wrong == 1 else 'differ'}."


def with_values(path: ValuePath, text: str, found: Any, right: Any, *, is_form: bool = False) -> Mismatch:
    """A mismatch whose evidence shows both values."""
    return Mismatch(path, lambda: (text, both_values(path(), found, right)), is_form)


def wrong_type(path: ValuePath, found: Any, right: Any) -> Mismatch:
    """The mismatch of a value that has the wrong type."""
    seen, wanted = describe(found), describe(right)
    if isinstance(found, Reference) and found.kind == type(right).__name__:
        seen += " that holds more than plain data"
    return with_values(path, f"is {seen}; it should be {wanted}", found, right, is_form=True)


def unmatched(found: Iterable[Any], right: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """The keys that `found` lacks, and those that it should not have."""
    theirs, ours = ([(stable_text(key), key) for key in keys] for keys in (found, right))
    counts = Counter(text for text, _ in theirs)
    counts.subtract(text for text, _ in ours)
    return [key for text, key in ours if counts[text] < 0], [key for text, key in theirs if counts[text] > 0]


def not_plain(path: ValuePath, keys: list[Any]) -> Mismatch | None:
    """The mismatch of keys that hold something other than plain data, if they do."""
    part = next((part for part in all_leaves(keys) if isinstance(part, Opaque | Reference)), None)
    if part is None:
        return None
    return Mismatch(path, lambda: (f"should not hold {describe(part)}", ""), is_form=True)


def wrong_keys(path: ValuePath, found: list[Any], right: list[Any], noun: str) -> Mismatch | None:
    """The mismatch of a key or column that is missing or should not be there, if any is."""
    missing, extra = unmatched(found, right)
    if not missing and not extra:
        return None
    text = f"has no {noun} {show(missing[0])}" if missing else f"should not have the {noun} {show(extra[0])}"
    mismatch = Mismatch(path, lambda: (text, both_values(f"{noun}s", found, right)), is_form=True)
    return not_plain(path, extra) or mismatch
