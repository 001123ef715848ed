"""Tables of what a scenario yields with known mistakes. They hold outputs only, so students can have them.

A value is kept as a sketch: a checksum of its form, and four weighted sums of its numbers. Values that are
equal, or multiples of each other, have sketches that are too.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from autograder.grading.checks import Mistake
from autograder.grading.trials.play import Place, Play
from autograder.grading.values.leaves import leaves, split_leaf

FIT = 1e-4  # how closely a prediction has to match
ROUGH_FIT = 3e-3  # the same, for code that works in float16 or rounds
ANY = np.inf  # the factor between two zeros

_FREQUENCIES = np.array([0.7, 1.3, 2.1, 2.9])
_ABSENT = -1  # the form of a value that was never yielded, which matches nothing


class LeafInfo(NamedTuple):
    """One array, number or text inside a yielded value, with how many numbers it has."""

    place: Place
    path: str
    size: int


class Sketch(NamedTuple):
    """A short summary of a play: for each leaf, a checksum of its form and weighted sums of its numbers."""

    forms: np.ndarray  # (leaves,)
    sums: np.ndarray  # (leaves, 4)


class LeafLayout:
    """The leaves of what the solution yields. Every other play is cut up in the same way."""

    def __init__(self, expected: Play) -> None:
        self.leaves = [
            LeafInfo(place, path, split_leaf(leaf)[1].size)
            for place, pair in expected.values.items()
            for path, leaf in leaves(*pair)
        ]
        self._paths: dict[Place, list[str]] = {}
        for leaf in self.leaves:
            self._paths.setdefault(leaf.place, []).append(leaf.path)

    def sketch(self, values: Mapping[Place, tuple[str, Any]]) -> Sketch:
        """Summarise a play's values, leaf by leaf."""
        forms = np.full(len(self.leaves), _ABSENT, np.int64)
        sums = np.zeros((len(self.leaves), len(_FREQUENCIES)))
        start = 0
        for place, paths in self._paths.items():
            if place in values:
                found = leaves(*values[place])
                if [path for path, _ in found] != paths:
                    found = [(path, values[place][1]) for path in paths]
                for number, (_, leaf) in enumerate(found, start):
                    form, numbers = split_leaf(leaf)
                    forms[number] = zlib.crc32(form.encode(errors="replace"))
                    sums[number] = _weights(numbers.size) @ numbers
            start += len(paths)
        return Sketch(forms, sums)

    def table(self, values: Mapping[Place, tuple[str, Any]]) -> MistakeTable:
        """A table whose one row, of no edits, predicts these values."""
        return MistakeTable.of([], {(): self.sketch(values)})


@dataclass(frozen=True)
class MistakeTable:
    """A row for each set of edits: their numbers in `mistakes`, and the sketch of what they lead to."""

    mistakes: Sequence[Mistake]
    edits: np.ndarray  # (rows, edits in each)
    forms: np.ndarray  # (rows, leaves)
    sums: np.ndarray  # (rows, leaves, 4)

    @classmethod
    def of(cls, mistakes: Sequence[Mistake], rows: Mapping[tuple[int, ...], Sketch]) -> MistakeTable:
        """A table of at least one row, all with as many edits."""
        forms, sums = map(np.array, zip(*rows.values(), strict=True))
        with np.errstate(over="ignore"):
            return cls(mistakes, np.array(list(rows), np.int16), forms, sums.astype(np.float32))

    @property
    def size(self) -> int:
        """How many edits each row has."""
        return self.edits.shape[1]

    def row(self, number: int) -> tuple[tuple[int, ...], list[Mistake]]:
        """The numbers of a row's edits, and their mistakes."""
        edits = tuple(self.edits[number].tolist())
        return edits, [self.mistakes[edit] for edit in edits]

    def factors(self, sketch: Sketch, fit: float = FIT) -> np.ndarray:
        """(rows, leaves): what each prediction must be multiplied by to give the sketch, or else NaN."""
        predicted, seen = self.sums.astype(float), sketch.sums
        with np.errstate(all="ignore"):
            sizes, size = np.linalg.norm(predicted, axis=2), np.linalg.norm(seen, axis=1)
            factors = np.nan_to_num((predicted * seen).sum(axis=2) / sizes**2)
            fits = np.linalg.norm(seen - factors[..., None] * predicted, axis=2) <= fit * size + 1e-12
        factors[np.abs(factors - 1) <= fit] = 1
        factors[np.abs(factors) < 1e-9] = 0
        factors[(sizes <= 1e-12) & (size <= 1e-12)] = ANY
        return np.where(fits & (self.forms == sketch.forms) & (self.forms != _ABSENT), factors, np.nan)


def agree(factor: float, wanted: float) -> bool:
    """Whether a factor from a table is the wanted one."""
    return factor == ANY or abs(factor - wanted) <= FIT * abs(wanted)


@lru_cache(64)
def _weights(size: int) -> np.ndarray:
    return np.cos(_FREQUENCIES[:, None] * np.arange(1, size + 1))
