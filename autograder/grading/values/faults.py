"""The ways in which a value can differ from the expected one, and the words for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.grading.values.canonical import (
    stable_text,
)
from autograder.grading.values.compare import describe
from autograder.grading.values.display import assignments, show
from autograder.runner.values import map_leaves
from autograder.runner.wire import Opaque, Reference

# A value's place. It is written out only for the one fault that is reported.
Path = Callable[[], str]


@dataclass(frozen=True)
class Fault:
    """`words` gives what completes "`path` ...", and the evidence."""

    path: Path
    words: Callable[[], tuple[str, str]]
    is_form: bool = False


# Compares what was found at a path with the right value, within a tolerance.
Compare = Callable[[Path, Any, Any, float], Fault | None]


def first_fault(faults: Iterable[Fault | None]) -> Fault | None:
    """The first fault of form, or else the first of all."""
    first = None
    for fault in filter(None, faults):
        if fault.is_form:
            return fault
        first = first or fault
    return first


def item_path(path: Path, *keys: Any) -> Path:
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


def shown_fault(path: Path, text: str, found: Any, right: Any, *, is_form: bool = False) -> Fault:
    return Fault(path, lambda: (text, both_values(path(), found, right)), is_form)


def wrong_type(path: Path, found: Any, right: Any) -> Fault:
    seen, wanted = describe(found), describe(right)
    if isinstance(found, Reference) and found.kind == type(right).__name__:
        seen += " that holds more than plain data"
    return shown_fault(path, f"is {seen}; it should be {wanted}", found, right, is_form=True)


def unmatched(found: Iterable[Any], right: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """The keys that `found` lacks, and those that it should not have."""
    theirs, ours = ([(stable_text(key), key) for key in keys] for keys in (found, right))
    counts = Counter(text for text, _ in theirs)
    counts.subtract(text for text, _ in ours)
    return [key for text, key in ours if counts[text] < 0], [key for text, key in theirs if counts[text] > 0]


def not_plain(path: Path, keys: list[Any]) -> Fault | None:
    """The fault of keys among which is something other than plain data."""
    parts: list[Any] = []
    map_leaves(parts.append, keys)
    part = next((part for part in parts if isinstance(part, Opaque | Reference)), None)
    if part is None:
        return None
    return Fault(path, lambda: (f"should not hold {describe(part)}", ""), is_form=True)


def wrong_keys(path: Path, found: list[Any], right: list[Any], noun: str) -> Fault | None:
    """A key or a column that is missing, or should not be there."""
    missing, extra = unmatched(found, right)
    if not missing and not extra:
        return None
    text = f"has no {noun} {show(missing[0])}" if missing else f"should not have the {noun} {show(extra[0])}"
    fault = Fault(path, lambda: (text, both_values(f"{noun}s", found, right)), is_form=True)
    return not_plain(path, extra) or fault
