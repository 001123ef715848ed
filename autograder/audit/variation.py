"""Makes inputs that the checks never try, by varying the scripts of those that they do.

Nothing says which inputs an assignment allows, so some are guessed at. Beside arrays or lists, a number is a
setting such as a rate or a count, and keeps its sign. Beside arrays of floats, whole numbers are labels, and
keep their range. A word that the solution compares with is an option, and only becomes another such word.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from autograder.audit.mutants import Solution
from autograder.audit.scripts import Operation, Script
from autograder.grading.trials.handles import RemoteObject
from autograder.grading.values.canonical import is_table
from autograder.grading.values.leaves import split_leaf
from autograder.runner.values import all_leaves, map_leaves

MAX_SIZE = 2000  # of a script that has been made larger
SMALL = 5
LENGTHS = 0, 1, 1, 2, 2, 3, 4, 5, 8, 13, 40, 150

_WITH_DATA = "call", "setitem", "setattr", "contains", "getitem"


def variations(scripts: Sequence[Script], solution: Solution, count: int) -> Iterator[Script]:
    """Up to `count` scripts, each made from one of these. The same scripts always give the same ones."""
    rng = np.random.default_rng(0)
    weights = np.array([size(script) for script in scripts]) ** -0.5
    for _ in range(count):
        base = script = scripts[rng.choice(len(scripts), p=weights / weights.sum())]
        if rng.random() < 0.5:
            script = _reordered(script, scripts[int(rng.integers(len(scripts)))], rng)
        if rng.random() < 0.5:
            script = tuple(_with_defaults(step, solution) for step in script)
        script = _shrunk(script, rng) if rng.random() < 0.4 else _stretched(script, rng)
        if rng.random() < 0.85 or script is base:
            script = _ValueVarier(script, solution.constants, rng).varied()
        yield script


def size(script: Script) -> int:
    """How many steps and values a script has."""
    leaves = all_leaves([(step.args, step.named) for step in script])
    return sum(leaf.size if _has_shape(leaf) else 1 for leaf in leaves)


def has_empty(script: Script) -> bool:
    """Whether an argument is an empty list, array or text."""
    return 0 in _lengths(script) or any(type(arg) is str and not arg for arg in _arguments(script))


def negative_arguments(script: Script) -> set[tuple[str, object]]:
    """The arguments that hold a negative number, each as a function's name and a position or keyword."""
    found: set[tuple[str, object]] = set()
    for step in script:
        for key, argument in chain(enumerate(step.args), step.named.items()):
            data = [leaf for leaf in all_leaves(argument) if _has_shape(leaf) or type(leaf) in (int, float)]
            if any((split_leaf(leaf)[1] < 0).any() for leaf in data):
                found.add((step.name, key))
    return found


def _reordered(script: Script, other: Script, rng: np.random.Generator) -> Script:
    """Use an object further: go on as another script does with its own, and repeat or drop some steps."""
    if sum(step.action != "lookup" for step in script) < 2:
        return script
    steps = [*script, *(_continuation(script, other) if rng.random() < 0.5 else ())]
    for _ in range(rng.integers(5)):
        number = rng.integers(len(steps))
        if rng.random() < 0.8:
            steps.insert(rng.integers(number, len(steps)) + 1, steps[number])
        elif not steps[number].gives:
            del steps[number]
    return tuple(steps)


def _continuation(script: Script, other: Script) -> Iterator[Operation]:
    """The steps of `other`, on the objects of `script` in place of its own of the same name."""
    made = {kept.label: kept for step in script if step.action == "call" for kept in step.gives.values()}
    same: dict[RemoteObject, RemoteObject] = {}
    for step in other:
        if step.name[:1].isupper() and step.gives and all(kept.label in made for kept in step.gives.values()):
            same.update({kept: made[kept.label] for kept in step.gives.values()})
        else:
            yield step.converted(
                lambda arg: map_leaves(
                    lambda leaf: same.get(leaf, leaf) if type(leaf) is RemoteObject else leaf, arg
                )
            )


def _with_defaults(step: Operation, solution: Solution) -> Operation:
    """The step with the keywords that it leaves out, so that they are varied too."""
    if step.action != "call":
        return step
    defaults = solution.defaults(step.name)
    left_out = {name: value for position, name, value in defaults if position >= len(step.args) - 1}
    return replace(step, named=left_out | step.named)


def _shrunk(script: Script, rng: np.random.Generator) -> Script:
    """Make all arguments small enough to be shown."""
    for length in sorted(_lengths(script)):
        if length > SMALL:
            script = _resized(script, length, int(rng.integers(2, SMALL + 1)), rng)
    return script


def _stretched(script: Script, rng: np.random.Generator) -> Script:
    """Change none, one or a few of the arguments' lengths."""
    while rng.random() < 0.6 and (lengths := sorted(_lengths(script) - {0})):
        old, room = int(rng.choice(lengths)), max(MAX_SIZE / size(script), 1)
        new = int(rng.choice([length for length in LENGTHS if (length / old) ** 2 <= room]))
        script = _resized(script, old, new, rng)
    return script


def _resized(script: Script, old: int, new: int, rng: np.random.Generator) -> Script:
    """Give all axes and lists of one length another. They keep the same entries, and so still fit."""
    entries = rng.integers(old, size=new) if rng.random() < 0.8 else np.full(new, rng.integers(old))
    counts_follow = rng.random() < 0.5

    def resize(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            for axis in np.flatnonzero(np.array(value.shape) == old):
                value = value.take(entries, axis)
            is_index = value.dtype.kind in "iu" and value.size and value.min() >= 0 and value.max() < old
            return value % new if is_index and 0 < new < old else value
        if is_table(value) and len(value) == old:
            return value.iloc[entries].reset_index(drop=True)
        if type(value) is list and len(value) == old:
            value = [value[entry] for entry in entries]
        if type(value) in (list, tuple):
            return type(value)(map(resize, value))
        if type(value) is dict:
            return {key: resize(entry) for key, entry in value.items()}
        return new if type(value) is int and value == old and new and counts_follow else value

    return tuple(step.converted(resize) for step in script)


class _ValueVarier:
    """Varies about half of a script's values."""

    def __init__(self, script: Script, constants: Sequence[Any], rng: np.random.Generator) -> None:
        self._script, self._rng = script, rng
        self._words = [value for value in constants if type(value) is str]
        self._numbers = [value for value in (*constants, *_arguments(script)) if type(value) in (int, float)]
        self._is_coarse = rng.random() < 0.15  # exact ties need small whole numbers in all arrays at once
        self._has_data = bool(_lengths(script))
        self._has_floats = any(
            isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f" for leaf in all_leaves(_arguments(script))
        )

    def varied(self) -> Script:
        return tuple(map(self._step, self._script))

    def _step(self, step: Operation) -> Operation:
        if step.action == "setattr":
            return replace(step, args=(*step.args[:2], self._value(step.args[2])))
        return step.converted(self._value) if step.action in _WITH_DATA else step

    def _value(self, value: Any) -> Any:
        """A value or its parts, varied or left as they are."""
        kind = type(value)
        if kind is list and value and {type(entry) for entry in value} in ({int}, {float}):
            return self._value(np.array(value)).tolist()
        if kind in (list, tuple):
            return kind(map(self._value, value))
        if kind is dict:
            return {key: self._value(entry) for key, entry in value.items()}
        if is_table(value):
            return with_columns(value, self._value)
        if self._is_coarse and isinstance(value, np.ndarray) and value.dtype.kind == "f":
            return self._rng.integers(-1, 3, value.shape).astype(value.dtype)
        if self._rng.random() < 0.5:
            return value
        if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "biuf":
            return self._array(value).astype(value.dtype)
        if kind in (int, float):
            return kind(self._setting(value) if self._has_data else self._number(value))
        if kind is str:
            return self._text(value)
        return not value if kind is bool else value

    def _array(self, values: np.ndarray) -> np.ndarray:
        """Another array of this shape. Labels keep their range."""
        rng, shape = self._rng, values.shape
        if values.dtype.kind == "b":
            return rng.random(shape) < rng.random()
        if values.dtype.kind == "u" or (values.dtype.kind == "i" and self._has_floats):
            if values.min() < 0:  # such as -1 and 1
                return rng.choice(np.unique(values), shape)
            return rng.integers(values.min(), values.max(), shape, endpoint=True, dtype=values.dtype)
        typical = float(np.abs(np.nan_to_num(values, posinf=0, neginf=0)).mean()) or 1.0
        others = [
            rng.normal(size=shape) * typical,
            rng.normal(size=shape) * 3,
            values * rng.choice([-1, 1], shape),
            -np.abs(values),
            values * self._one_of([1e-3, 0.1, 10, 1e3]),
            values + self._one_of([-10, -1, 1, 10]) * typical,
            values * (rng.random(shape) < self._one_of([0, 0.5, 0.8])),
            rng.integers(-2, 3, shape),
            rng.choice(rng.choice(values.ravel(), 2), shape),
            rng.permutation(values.ravel()).reshape(shape),
            np.where(rng.random(shape) < 0.3, self._one_of([0, *self._numbers]), values),
        ]
        return self._one_of(others)

    def _setting(self, value: float) -> float:
        """Another value of a rate or a count, with the same sign."""
        if type(value) is int:
            return self._one_of([1, 2, 3, value + 1, max(value - 1, 1), 2 * value]) if value > 0 else value
        if 0 <= value <= 1:
            return self._one_of([0, value / 10, round(self._rng.random(), 2)])
        return value * self._one_of([0.1, 0.5, 3, 100])

    def _number(self, value: float) -> float:
        """Another number of any sign, often near one that the solution or the script has."""
        near = self._one_of([0, *self._numbers]) + self._one_of([-1, 0, 0, 1])
        return self._one_of(
            [near, near, -value, value / 3, 2 * value + 1, 100 * value, self._rng.integers(-9, 10)]
        )

    def _text(self, text: str) -> str:
        """Another of the solution's options, or else the text in another case, order or length."""
        if text in self._words:
            return self._one_of(self._words)
        others = [
            text.swapcase(),
            text.title(),
            f"{text} {text}",
            f" {text}  ",
            text[::-1],
            text[:1],
            f"{text}, 1!",
        ]
        return self._one_of([*others, ""])

    def _one_of(self, values: Sequence[Any]) -> Any:
        return values[int(self._rng.integers(len(values)))]


def with_columns(table: Any, convert: Any) -> Any:
    """A copy of a Series or DataFrame, with `convert` applied to the array of each column of numbers."""
    if table.ndim == 2:
        return table.apply(with_columns, convert=convert) if table.size else table
    if not isinstance(table.dtype, np.dtype) or table.dtype.kind not in "biuf":
        return table
    return type(table)(convert(table.to_numpy()), index=table.index, name=table.name)


def _arguments(script: Script) -> list[Any]:
    return [arg for step in script if step.action in _WITH_DATA for arg in (*step.args, *step.named.values())]


def _lengths(script: Script) -> set[int]:
    """The lengths of the lists and tables, and of the arrays' axes."""
    lengths, waiting = set(), _arguments(script)
    for value in waiting:
        if _has_shape(value):
            lengths |= set(value.shape if isinstance(value, np.ndarray) else value.shape[:1])
        elif type(value) in (list, tuple, dict):
            if type(value) is list:
                lengths.add(len(value))
            waiting += value.values() if type(value) is dict else value
    return lengths


def _has_shape(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_table(value)
