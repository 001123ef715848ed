"""The unit of comparison: a statement or a sentence, with its fingerprints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Passage(NamedTuple):
    """A statement or a sentence, with its fingerprints.

    `lines` count from 0 in its cell. Fingerprints are hashes, which hold only within one process.
    """

    lines: range
    fingerprints: list[int]


def ngrams(tokens: Sequence[str], length: int) -> Iterator[int]:
    """The hash of each run of this many tokens."""
    return map(hash, zip(*(tokens[start:] for start in range(length)), strict=False))
