"""Puts answers in an order in which similar ones follow each other."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BUCKETS = 512
MAX_CHAIN = 2000  # a longer one would take quadratic time, so the answers are first split

_WORD = re.compile(r"<[^<>]*+>|&#?\w++;|(\w++)")


def word_buckets(html: str) -> bytes:
    """Which words a text has, as one bit for each bucket of words."""
    present = np.zeros(BUCKETS, bool)
    present[[zlib.crc32(word.encode()) % BUCKETS for word in set(_WORD.findall(html.casefold()))]] = True
    return np.packbits(present).tobytes()


def similar_order(buckets: Sequence[bytes]) -> list[int]:
    """The indices of these answers, each followed by the most similar that is left."""
    if not buckets:
        return []
    present = np.unpackbits(np.frombuffer(b"".join(buckets), np.uint8)).reshape(-1, BUCKETS)
    vectors = present * np.log((len(present) + 1) / present.sum(axis=0).clip(1), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return _order(vectors, np.arange(len(vectors)))


def _order(vectors: NDArray[np.float32], indices: NDArray[np.intp]) -> list[int]:
    """Order these answers so that each is followed by the most similar one left. Many are halved first."""
    own = vectors[indices]
    if len(indices) > MAX_CHAIN:
        centred = own - own.mean(axis=0)
        direction = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        halves = np.array_split(indices[np.argsort(own @ direction)], 2)
        return [index for half in halves for index in _order(vectors, half)]
    likeness, chain = own @ own.T, [0]
    while len(chain) < len(indices):
        likeness[:, chain[-1]] = -1
        chain.append(int(likeness[chain[-1]].argmax()))
    return indices[chain].tolist()
