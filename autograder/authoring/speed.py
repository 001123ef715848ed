"""The check that a loss function is vectorized: no Python loop, and fast."""

from __future__ import annotations

from functools import partial
from typing import Any

from autograder.authoring.answers import PARTS, part_of
from autograder.authoring.classifier import Loss, real
from autograder.authoring.compare import close
from autograder.authoring.loops import forbid_loops
from autograder.authoring.penalties import l2, stray_strength
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.trial import Args, Race, Trial
from autograder.runner.session import Stopped


def judge_speed(loss: Loss, baseline: str, trial: Trial) -> str:
    forbid_loops(trial)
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
