"""The check of a loss function's L2 penalty."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from autograder.authoring.answers import LABELS, PARTS, expected, returned, rounds
from autograder.authoring.classifier import PENALTIES, PROBES, Loss
from autograder.authoring.compare import close, common_ratio, example, size, unchanged
from autograder.authoring.forms import Added, diagnose_penalty
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.trial import Trial

_HINTS = {"loss": "", "gradient": "Differentiate `reg * w**2` for a single weight."}
_HALF = Mistake(
    "half-penalty",
    "You use the penalty `0.5 * reg * sum(W**2)`, and your gradient agrees with it. "
    "This assignment uses the other convention, without the 0.5.",
)


def l2(part: str, W: np.ndarray) -> Any:
    """What a penalty's share of the loss or of the gradient is a multiple of."""
    return float(np.sum(W**2)) if part == "loss" else W


def stray_strength(loss: Loss, trial: Trial, part: str) -> float:
    """The multiple of `l2` that a function adds even at reg = 0.

    It shows when W moves in a direction that changes no score, whatever else the function gets wrong.
    """
    with suppress(Wrong):
        changes, terms = [], []
        for name in PROBES:
            moved = f"{name}+moved"
            changes.append(returned(loss, trial, moved, part) - returned(loss, trial, name, part))
            terms.append(l2(part, trial.problem(moved)[0]) - l2(part, trial.problem(name)[0]))
        return common_ratio(changes, terms) or 0.0
    return 0.0


def judge_penalty(loss: Loss, trial: Trial) -> None:
    """By what `reg` adds to each result, so that a mistake elsewhere does not cost these points."""
    added = [_added(loss, trial, name) for name in PENALTIES]
    strays = dict.fromkeys(PARTS, 0.0)
    for part in PARTS:
        base = returned(loss, trial, PROBES[0], part)
        if not close(base, expected(trial, PROBES[0], part), trial.rubric.tolerance[part]):
            strays[part] = stray_strength(loss, trial, part)
    shares = {part: None if strays[part] else _share(loss, trial, part, added) for part in PARTS}
    accepted = (1, 0.5) if trial.rubric.accept_half_penalty else (1,)
    if shares["loss"] == shares["gradient"] and shares["loss"] in accepted:
        return

    # The loss sets the convention, unless it follows none.
    share = next((share for share in shares.values() if share and share in accepted), 1)
    wrong = [part for part in PARTS if shares[part] != share]
    right = {part: [share * _wanted(trial, name, part) for name in PENALTIES] for part in wrong}
    mistakes: list[Mistake] = []
    for part in wrong:
        strays[part] = strays[part] or stray_strength(loss, trial, part)  # one too weak to show above
        if strays[part]:
            term = f"{strays[part]:.4g} * {'sum(W**2)' if part == 'loss' else 'W'}"
            text = f"Your {part} holds `{term}` even when `reg` is 0: the penalty's strength must be `reg`."
            mistakes.append(Mistake("penalty-ignores-reg", text))
        else:
            mistakes += diagnose_penalty(part, added, right[part], _HINTS[part])
    if shares["loss"] == shares["gradient"] == 0.5:
        mistakes = [_HALF]

    part = wrong[0]
    for item, wanted in zip(added, right[part], strict=True):  # stops at the first that shows the mistake
        yours = item.part(part) + strays[part] * l2(part, item.W)
        if not close(yours, wanted, trial.rubric.tolerance[part]):
            break
    evidence = example({"W": item.W, "reg": item.reg}, f"penalty in {LABELS[part]}", wanted, yours)
    raise Wrong(*mistakes, evidence=evidence)


def _added(loss: Loss, trial: Trial, name: str) -> Added:
    twin = f"{name}+reg"
    more, dW = (returned(loss, trial, twin, part) - returned(loss, trial, name, part) for part in PARTS)
    if not trial.outcome(name).changed:  # else the gradient's check has charged for it
        unchanged(trial.outcome(twin))
    W, X, _, reg = trial.problem(twin)
    return Added(W, reg, more, dW, len(X))


def _wanted(trial: Trial, name: str, part: str) -> Any:
    return expected(trial, f"{name}+reg", part) - expected(trial, name, part)


def _share(loss: Loss, trial: Trial, part: str, added: Sequence[Added]) -> float | None:
    """1 if `reg` adds what it should, 0.5 if it adds half of that, and otherwise None."""

    def adds(share: float, name: str, item: Added) -> bool:
        wanted = _wanted(trial, name, part)
        # A large result, stored as float32, blurs the difference; a huge one must not hide it.
        scale = min(max(size(wanted), size(returned(loss, trial, name, part))), 50 * size(wanted))
        return close(item.part(part), share * wanted, trial.rubric.tolerance[part], scale)

    problems = list(zip(PENALTIES, added, strict=True))
    for share in 1, 0.5:
        small, large = (adds(share, *problem) for problem in problems)
        # Rounding blurs the small penalty, and another check has charged for it.
        if large and (small or rounds(loss, trial, part)):
            return share
    return None
