"""The rules about a loss function's loops, over the images and over the classes."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake
from autograder.grading.trials.loops import forbid_library_loop, forbid_loop, grown, require_counts
from autograder.grading.trials.trial import Trial

# NumPy 1's `choose` takes at most 32 classes.
FEW_IMAGES, MANY_IMAGES, FEW_CLASSES, MANY_CLASSES = 24, 280, 4, 20


def require_loop(trial: Trial) -> list[Mistake]:
    """The mistake of a loss function that loops over neither the images nor the classes, if it is one."""
    if grown(*map(require_counts, trial.counted("one image", "by hand"))):
        return []
    text = (
        "Your function has no loop over the images or the classes. "
        "The task here is to write those loops; a vectorized function, or a call of one, does not count."
    )
    return [Mistake("no-loop", text)]


def forbid_loops(trial: Trial) -> None:
    """Fail a loss function that loops over the images or the classes."""
    sizes = (FEW_IMAGES, FEW_CLASSES), (MANY_IMAGES, FEW_CLASSES), (FEW_IMAGES, MANY_CLASSES)
    base, images, classes = map(
        require_counts, trial.function.call([_sized(*size) for size in sizes], "count")
    )
    forbid_loop(base, images, "images")
    forbid_loop(base, classes, "classes")
    # Only for the images: some of NumPy's own functions step through the classes.
    forbid_library_loop(base, images, "images", MANY_IMAGES - FEW_IMAGES)


@cache
def _sized(N: int, C: int) -> tuple[Any, ...]:
    """The arguments of a problem with N images and C classes."""
    rng = np.random.default_rng(0)
    return rng.standard_normal((3, C)), rng.standard_normal((N, 3)), np.arange(N) % C, 0.1
