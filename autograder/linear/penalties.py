"""The check of a loss function's L2 penalty."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.rubric import Rubric
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import close, mutations, size
from autograder.grading.values.display import example
from autograder.linear.answers import LABELS, PARTS, expected, returned, rounds
from autograder.linear.forms import Added, diagnose_penalty, ignores_reg
from autograder.linear.part import fixed_penalty_strength, l2
from autograder.linear.problems import PENALTIES, PROBES

# Each problem with a penalty, and its twin without one, in the order that `diagnose_penalty` takes.
_TWINS = {
    "probe+reg": "probe",
    "probe+more reg": "probe",
    "probe+moved+reg": "probe+moved",
    "by hand+reg": "by hand",
}
_HALF = Mistake(
    "half-penalty",
    "You use the penalty `0.5 * reg * sum(W**2)`, and your gradient agrees with it. "
    "This assignment uses the other convention, without the 0.5.",
)


def conventions(function: Callable[..., Any], rubric: Rubric) -> list[Callable[..., Any]]:
    """The solution with half its penalty, if the rubric accepts that."""
    if not rubric.settings["accept_half_penalty"]:
        return []
    return [lambda W, X, y, reg: function(W, X, y, reg / 2)]


def judge_penalty(trial: Trial) -> None:
    """Judge the penalty by what `reg` adds to each result, so that no other mistake costs these points."""
    fixed_penalties = dict.fromkeys(PARTS, 0.0)
    for part in PARTS:
        base = returned(trial, PROBES[0], part)
        if not close(base, expected(trial, PROBES[0], part), trial.rubric.tolerance[part]):
            fixed_penalties[part] = fixed_penalty_strength(trial, part)
    shares = {part: None if fixed_penalties[part] else _share(trial, part) for part in PARTS}
    # A change that shows without a penalty too is for the gradient's check to charge.
    changes = mutations(
        [trial.outcome(f"{name}+reg") for name in PENALTIES if not trial.outcome(name).changed]
    )
    accepted = (1, 0.5) if trial.rubric.settings["accept_half_penalty"] else (1,)
    if shares["loss"] == shares["gradient"] and shares["loss"] in accepted:
        if changes:
            raise Wrong(*changes)
        return

    # The loss sets the convention, unless it follows none.
    share = next((share for share in shares.values() if share and share in accepted), 1)
    wrong = [part for part in PARTS if shares[part] != share]
    for part in wrong:
        fixed_penalties[part] = fixed_penalties[part] or fixed_penalty_strength(
            trial, part
        )  # one too weak to show above
    if shares["loss"] == shares["gradient"] == 0.5:
        mistakes = [_HALF]
    elif shares["loss"] in accepted and shares["gradient"] in accepted:
        mistakes = [_disagreement(share)]
    else:
        mistakes = [_explain(trial, part, share, fixed_penalties[part]) for part in wrong]
    raise Wrong(*mistakes, *changes, evidence=_example(trial, wrong[0], share, fixed_penalties[wrong[0]]))


def _disagreement(share: float) -> Mistake:
    """The mistake of a loss and a gradient that follow different conventions. `share` is the loss's."""
    ours, other = ("0.5 * ", "") if share == 0.5 else ("", "0.5 * ")
    text = (
        f"Your loss and your gradient disagree: the loss adds `{ours}reg * sum(W**2)`, and the gradient is "
        f"that of `{other}reg * sum(W**2)`. Either convention is accepted, but both must follow the same one."
    )
    return Mistake("penalty-gradient-scale", text)


def _explain(trial: Trial, part: str, share: float, fixed_penalty: float) -> Mistake:
    """The mistake behind the wrong penalty in one part."""
    if fixed_penalty:
        term = f"{fixed_penalty:.4g} * {'sum(W**2)' if part == 'loss' else 'W'}"
        return ignores_reg(
            f"Your {part} holds `{term}` even when `reg` is 0: the penalty's strength must be `reg`."
        )
    hint = ""
    if part == "gradient":
        half = "0.5 * " if share == 0.5 else ""
        hint = f"Differentiate `{half}reg * w**2` for a single weight."
    trial.prepare([*_TWINS, *_TWINS.values()])
    return diagnose_penalty(part, [_added(trial, name, part, share) for name in _TWINS], hint)


def _example(trial: Trial, part: str, share: float, fixed_penalty: float) -> str:
    """The evidence of a wrong penalty, on the smallest problem that shows it."""
    for name in PENALTIES:
        added = _added(trial, f"{name}+reg", part, share)
        yours = added.yours + fixed_penalty * l2(part, added.W)
        if not close(yours, added.right, trial.rubric.tolerance[part]):
            break
    return example({"W": added.W, "reg": added.reg}, f"penalty in {LABELS[part]}", added.right, yours)


def _added(trial: Trial, name: str, part: str, share: float = 1) -> Added:
    """What `reg` adds to one part: a problem's result, less that of its twin without a penalty."""
    W, X, _, reg = trial.problem(name)
    yours = returned(trial, name, part) - returned(trial, _TWINS[name], part)
    right = expected(trial, name, part) - expected(trial, _TWINS[name], part)
    return Added(W, reg, yours=yours, right=share * right, N=len(X))


def _share(trial: Trial, part: str) -> float | None:
    """1 if `reg` adds what it should, 0.5 if it adds half of that, and otherwise None."""
    problems = {name: _added(trial, f"{name}+reg", part) for name in PENALTIES}

    def adds(share: float, name: str) -> bool:
        added = problems[name]
        # A large result, stored as float32, blurs the difference; a huge one must not hide it.
        scale = min(max(size(added.right), size(returned(trial, name, part))), 50 * size(added.right))
        return close(added.yours, share * added.right, trial.rubric.tolerance[part], scale)

    for share in 1, 0.5:
        small, large = (adds(share, name) for name in PENALTIES)
        # Rounding blurs the small penalty, and another check has charged for it.
        if large and (small or rounds(trial, part)):
            return share
    return None
