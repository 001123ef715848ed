"""The checks of the three ways to compute the distances."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.authoring import Mistake, Raised, Trial, check
from autograder.grading.checks import Check

PIXELS = 3072
WHOLE_MATRIX = "scipy.spatial.distance.cdist", "scipy.spatial.distance.pdist", "scipy.spatial.distance_matrix"
EQUAL_SIZES = (
    "equal-sizes",
    "It works where the numbers of new images, training images and pixels differ, but not where they agree.",
)


def measure(way: str, code: Any, X_train: np.ndarray, X: np.ndarray) -> Any:
    """The distances that a new classifier computes in one of the three ways."""
    model = code.KNearestNeighbor()
    model.train(X_train, np.arange(len(X_train)) % 10)
    return getattr(model, f"compute_distances_{way}")(X)


def misfit(detail: str, M: int, N: int, D: int) -> Mistake | None:
    """The mistake behind two shapes that NumPy could not broadcast. The three sizes must differ."""
    found = re.findall(r"\(([\d,]+)\)", detail) if "broadcast" in detail else []
    shapes = {tuple(map(int, re.findall(r"\d+", each))) for each in found[:2]}
    if shapes == {(M, D), (N, D)}:
        text = "You combine all the new images with all the training images entry by entry."
        return Mistake(
            "images-unpaired", f"{text} That can only pair each row with the row of its own number."
        )
    if shapes in ({(M,), (M, N)}, {(M,), (1, N)}, {(M,), (N,)}):
        text = f"An array ({M},), with a number for each new image, is lined up with the {N} training images."
        return Mistake("row-for-column", f"{text} NumPy treats an array with one axis as a row.")
    if shapes & {(D,), (D, 1), (1, D)} and shapes & {(N,), (1, N), (M, 1), (M, N)}:
        text = f"An array with a number for each of the {D} pixels meets one with a number for each image."
        return Mistake("per-pixel", f"{text} If it is a sum, look at its axis.")
    return None


def measure_explained(way: str, code: Any, X_train: np.ndarray, X: np.ndarray) -> Any:
    """The same as `measure`, with a name for shapes that do not fit."""
    try:
        return measure(way, code, X_train, X)
    except Raised as raised:
        if mistake := misfit(raised.outcome.detail, len(X), *X_train.shape):
            raise Raised(raised.outcome, mistake) from None
        raise


def pixels(rng: Any, count: int, size: int = PIXELS) -> np.ndarray:
    return rng.integers(0, 256, (count, size)).astype(float)


def forbid_ready_made(trial: Trial, way: str) -> None:
    """Rule out the calls that compute all the distances. In a loop, SciPy may measure a pair or a row."""
    if trial.rubric.arrays == "torch":
        trial.forbid("torch.cdist")
    # To watch SciPy is to import it, which takes longer than all the checks together.
    # In a notebook there is no source to read, but the code has run in this very process.
    if way == "no_loops" and "scipy" in (trial.source() or sys.modules):
        trial.forbid(*WHOLE_MATRIX)


def way_checks(way: str, depth: int, title: str) -> list[Check]:
    """The checks of the values and of the loops of `compute_distances_<way>`."""

    @check(f"{way}.values")
    def values(trial: Trial) -> Iterator[tuple[str, Any]]:
        """The distances"""
        rng = trial.rng
        # No two of the sizes are equal, so that an axis cannot stand in for another.
        small = rng.permutation(20).reshape(5, 4) - 6.0
        yield "dists", measure_explained(way, trial.code, small[:3], small[3:])
        yield "dists", measure(way, trial.code, rng.normal(0, 0.1, (7, 3)), rng.normal(0, 0.1, (4, 3)))

        model = trial.code.KNearestNeighbor()
        for stored in 6, 9:  # one classifier serves any number of calls, and may be trained again
            model.train(pixels(rng, stored, 12), np.arange(stored))
            for count in 5, 2:
                yield "dists", getattr(model, f"compute_distances_{way}")(pixels(rng, count, 12))
        yield "dists", measure(way, trial.code, pixels(rng, 5), pixels(rng, 3))
        with trial.edge(*EQUAL_SIZES):
            yield "dists", measure(way, trial.code, pixels(rng, 4, 4), pixels(rng, 4, 4))
        trial.unchanged()

    def loops(trial: Trial) -> None:
        forbid_ready_made(trial, way)
        rng = trial.rng
        trial.loops(depth, lambda n: measure(way, trial.code, pixels(rng, 2 * n, n), pixels(rng, n, n)))

    loops.__doc__ = title
    return [values, check(f"{way}.loops", needs=values.id)(loops)]


@check("no_loops.speed", needs="no_loops.values")
def speed(trial: Trial) -> None:
    """Faster than two loops"""
    forbid_ready_made(trial, "no_loops")
    measure(
        "no_loops", trial.code, pixels(trial.rng, 5, 4), pixels(trial.rng, 3, 4)
    )  # no timed call is watched
    trial.faster(
        lambda code, X_train, X: measure("no_loops", code, X_train, X),
        than=lambda code, X_train, X: measure("two_loops", code, X_train, X),
        on=lambda rng: (pixels(rng, 120), pixels(rng, 100)),
    )


TWO_LOOPS = way_checks("two_loops", 2, "Two loops, one inside the other")
ONE_LOOP = way_checks("one_loop", 1, "One loop")
NO_LOOPS = [*way_checks("no_loops", 0, "No loop"), speed]
