"""What the checks share: inputs that can be worked by hand, and the form of a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.authoring import Mistake, NotAttempted, Trial, Wrong, describe

Results = Iterator[tuple[str, Any]]

ONLY_ROWS = "only-rows", "Your code is right for rows (N, D), but not for images of shape (N, d1, ..., dk)."
ONE_IMAGE = "one-image", "Your code is right for several images, but not for a batch of one."


def tenths(trial: Trial, *shape: int) -> np.ndarray:
    """Numbers with one decimal, none of them zero, of which half are negative."""
    size = int(np.prod(shape))
    signs = trial.rng.permutation(np.resize([1, -1], size))
    return (signs * trial.rng.integers(1, 16, size) / 10).reshape(shape)


def labels(trial: Trial, count: int, classes: int) -> np.ndarray:
    """Labels that are not all alike, and of which one is repeated."""
    return np.resize(trial.rng.permutation(classes)[: max(1, count - 1)], count)


def parts(result: Any, *names: str) -> Any:
    """A result that has an item for each of these names."""
    if not isinstance(result, tuple | list) or len(result) != len(names):
        text = f"Your code returns {describe(result)}. It should return ({', '.join(names)})."
        raise Wrong(Mistake("wrong-return", text))
    if all(item is None for item, name in zip(result, names, strict=True) if name != "cache"):
        raise NotAttempted(
            f"Your code gives None for `{names[0]}`: it is not written yet, or never sets that."
        )
    return result


def filled(part: Any, name: str) -> Any:
    """A part of a result that is not None."""
    if part is None:
        raise Wrong(Mistake("unfinished", f"`{name}` is None: your code never works it out."))
    return part


def written(result: Any, name: str) -> Any:
    """A result that is not None."""
    if result is None:
        raise NotAttempted(f"Your code gives None for `{name}`: it is not written yet, or lacks a `return`.")
    return result
