"""Finds Python loops. No time threshold separates a light loop from none; the lines run at two sizes do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.trial import Trial, value_of
from autograder.runner.calling import Outcome

# NumPy 1's `choose` takes at most 32 classes.
FEW_IMAGES, MANY_IMAGES, FEW_CLASSES, MANY_CLASSES = 24, 280, 4, 20


def require_loop(trial: Trial) -> None:
    """Fail a loss function that loops over neither the images nor the classes."""
    small, large = _verified(trial.counted("one image", "by hand"))
    if not _grown(small, large):
        text = (
            "Your function gives the right result, but has no loop over the images or the classes. "
            "The task here is to write those loops; a vectorized function, or a call of one, does not count."
        )
        raise Wrong(Mistake("no-loop", text))


def forbid_loops(trial: Trial) -> None:
    """Fail a loss function that loops over the images or the classes."""
    sizes = (FEW_IMAGES, FEW_CLASSES), (MANY_IMAGES, FEW_CLASSES), (FEW_IMAGES, MANY_CLASSES)
    base, images, classes = _verified(trial.function.call([_sized(*size) for size in sizes], "count"))
    for what, outcome in ("images", images), ("classes", classes):
        if grown := _grown(base, outcome):
            text = f"Your function loops in Python over the {what}, at {grown[0].partition(': ')[0]}."
            counts = (
                f"{line}    ({base.lines.get(line, 0)} -> {outcome.lines[line]} times)" for line in grown[:4]
            )
            evidence = f"With more {what}, these lines run more often:\n" + "\n".join(counts)
            raise Wrong(
                Mistake("python-loop", f"{text} Do that step for all of them at once."), evidence=evidence
            )
    # Only for the images: some of NumPy's own functions step through the classes.
    if images.library_lines - base.library_lines >= (MANY_IMAGES - FEW_IMAGES) / 2:
        where = f", at {images.busiest.partition(': ')[0]}" if images.busiest else ""
        text = f"Your function calls something that loops in Python over the images{where}"
        text += ", as `np.apply_along_axis` does."
        raise Wrong(Mistake("python-loop", text), evidence=images.busiest)


@cache
def _sized(N: int, C: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((3, C)), rng.standard_normal((N, 3)), np.arange(N) % C, 0.1


def _verified(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """The outcomes, provided that each call returned and had its lines counted."""
    for outcome in outcomes:
        value_of(outcome)
        if not outcome.lines:
            raise Wrong(
                Mistake("tracer-removed", "Your function switches off the tracer that counts its lines.")
            )
    return outcomes


def _grown(small: Outcome, large: Outcome) -> list[str]:
    """The student's lines that run more often on the larger problem."""
    return [line for line, count in large.lines.items() if count > max(small.lines.get(line, 0), 1)]
