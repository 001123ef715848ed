"""The check that a loss function is vectorized: no Python loop, and fast."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np

from autograder.authoring.answers import PARTS, part_of
from autograder.authoring.classifier import Loss, real
from autograder.authoring.compare import close
from autograder.authoring.penalties import l2, stray_strength
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.trial import Args, Race, Trial, value_of
from autograder.runner.session import Stopped

# NumPy 1's `choose` takes at most 32 classes.
FEW_IMAGES, MANY_IMAGES, FEW_CLASSES, MANY_CLASSES = 24, 280, 4, 20


def judge_speed(loss: Loss, baseline: str, trial: Trial) -> str:
    _no_loops(trial)
    threshold = trial.rubric.min_speedup
    try:
        speedup = trial.speedup(Race(baseline, partial(real, loss, None), partial(_agrees, loss, trial)))
    except Stopped as stopped:
        if stopped.mistake != "time-limit":
            raise
        raise Wrong(Mistake("too-slow", f"On 500 images your function {stopped}.")) from None
    if speedup.advisory:
        rule = f"The grade needs {threshold:g} times the speed of the instructor's own loop."
        if speedup.ratio is None:
            return f"No Python loop; the speed-up over {baseline} was not measured here. {rule}"
        verdict = "That may be too slow. " if speedup.ratio < threshold else ""
        return f"No Python loop, and {speedup.ratio:.1f} times as fast as your {baseline}. {verdict}{rule}"
    if speedup.ratio is None or speedup.ratio < threshold:
        text = (
            f"Your function has no Python loop, but on 500 images it is not {threshold:g} times as fast "
            "as a plain double loop. Look for a three-dimensional array, or `np.add.at`, "
            "where one matrix product would do."
        )
        raise Wrong(Mistake("too-slow", text), evidence=f"measured speed-up = {speedup.ratio:.2f}")
    return ""


def _agrees(loss: Loss, trial: Trial, args: Args, value: Any, expected: Any) -> bool:
    W = args[0]
    for part, wanted in zip(PARTS, expected, strict=True):
        found, tolerance = part_of(value, part, W), trial.rubric.tolerance[part]
        if not close(found, wanted, tolerance):
            # A penalty that ignores reg has already cost the penalty's points.
            found = found - stray_strength(loss, trial, part) * l2(part, W)
            if not close(found, wanted, tolerance):
                return False
    return True


@cache
def _sized(N: int, C: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((3, C)), rng.standard_normal((N, 3)), np.arange(N) % C, 0.1


def _no_loops(trial: Trial) -> None:
    """No time threshold separates a light loop from none; the lines executed at two sizes do."""
    sizes = (FEW_IMAGES, FEW_CLASSES), (MANY_IMAGES, FEW_CLASSES), (FEW_IMAGES, MANY_CLASSES)
    base, images, classes = outcomes = trial.function.call([_sized(*size) for size in sizes], "count")
    for outcome in outcomes:
        value_of(outcome)
        if not outcome.lines:
            raise Wrong(
                Mistake("tracer-removed", "Your function switches off the tracer that counts its lines.")
            )
    for what, outcome in ("images", images), ("classes", classes):
        grown = [line for line, count in outcome.lines.items() if count > max(base.lines.get(line, 0), 1)]
        if grown:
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
