"""Scores how much of what is rare in a class two students share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Fingerprints = NDArray[np.int64]

# Both count fingerprints that only two students hold. To share less than the first is chance, such as the
# same error in one line. The second is added to the size of everyone's work, so that short answers score low.
MIN_SHARED = 10
SMOOTHING = 10
# Weights are whole numbers, so that no sum depends on the order of the hashes.
_UNIT = 1000


def most_holders(students: int) -> int:
    """How many may share a fingerprint that counts: a tenth of the class, from 5 to 50, and never most."""
    return max(2, min(max(5, students // 10), 50, students // 2))


class Overlap:
    """The weighted fingerprints of a whole class, for one kind of work: code or prose.

    Each student's fingerprints must be distinct. A fingerprint weighs more the fewer students have it.
    """

    def __init__(self, students: Sequence[Fingerprints]) -> None:
        self._students, count = students, len(students)
        self._all, columns, holders = np.unique(
            np.concatenate(students), return_inverse=True, return_counts=True
        )
        rarity = np.log((count + 1) / np.maximum(holders, 2)) / np.log((count + 1) / 2)
        self._weights = np.rint(_UNIT * rarity * (holders <= most_holders(count))).astype(np.int64)
        starts = np.cumsum([0, *map(len, students)])
        self._weighted = sparse.csr_array(
            (self._weights[columns], columns, starts), shape=(count, len(holders))
        )
        self._weighted.eliminate_zeros()
        self._held = self._weighted.sign().T.tocsr()
        self._sizes = self._weighted.sum(axis=1) + SMOOTHING * _UNIT

    def scores(self, rows: slice) -> NDArray[np.float64]:
        """The score of each of these students with every student, from 0 to 1."""
        shared = (self._weighted[rows] @ self._held).toarray()
        shared[shared < MIN_SHARED * _UNIT] = 0
        return shared / np.sqrt(np.outer(self._sizes[rows], self._sizes))

    def shared(self, first: int, second: int) -> set[int]:
        """The fingerprints that make up the score of two students."""
        both = np.intersect1d(self._students[first], self._students[second])
        weights = self._weights[np.searchsorted(self._all, both)]
        return set(both[weights > 0].tolist()) if weights.sum() >= MIN_SHARED * _UNIT else set()
