"""The check of a loss function's L2 penalty."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.rubric import Rubric
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import close, mutations, size
from autograder.grading.values.display import example
from autograder.linear.answers import LABELS, PARTS, expected, returned, rounds_result
from autograder.linear.forms import Added, diagnose_penalty, ignores_reg
from autograder.linear.part import fixed_penalty_strength, l2
from autograder.linear.problems import PENALTIES, PROBES

# Each problem with a penalty, and the same without one, in the order that `diagnose_penalty` takes.
_UNPENALIZED = {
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
    factors = {part: None if fixed_penalties[part] else _penalty_factor(trial, part) for part in PARTS}
    # A change that shows without a penalty too is for the gradient's check to charge.
    changes = mutations(
        [trial.outcome(f"{name}+reg") for name in PENALTIES if not trial.outcome(name).changed]
    )
    accepted = (1, 0.5) if trial.rubric.settings["accept_half_penalty"] else (1,)
    if factors["loss"] == factors["gradient"] and factors["loss"] in accepted:
        if changes:
            raise Wrong(*changes)
        return

    # The loss sets the convention, unless it follows none.
    factor = next((factor for factor in factors.values() if factor and factor in accepted), 1)
    wrong = [part for part in PARTS if factors[part] != factor]
    for part in wrong:  # a fixed penalty may be too weak to have shown above
        fixed_penalties[part] = fixed_penalties[part] or fixed_penalty_strength(trial, part)
    if factors["loss"] == factors["gradient"] == 0.5:
        mistakes = [_HALF]
    elif factors["loss"] in accepted and factors["gradient"] in accepted:
        mistakes = [_disagreement(factor)]
    else:
        mistakes = [_explain_penalty(trial, part, factor, fixed_penalties[part]) for part in wrong]
    raise Wrong(*mistakes, *changes, evidence=_example(trial, wrong[0], factor, fixed_penalties[wrong[0]]))


def _disagreement(factor: float) -> Mistake:
    """The mistake of a loss and a gradient that follow different conventions. `factor` is the loss's."""
    ours, other = ("0.5 * ", "") if factor == 0.5 else ("", "0.5 * ")
    text = (
        f"Your loss and your gradient disagree: the loss adds `{ours}reg * sum(W**2)`, and the gradient is "
        f"that of `{other}reg * sum(W**2)`. Either convention is accepted, but both must follow the same one."
    )
    return Mistake("penalty-gradient-scale", text)


def _explain_penalty(trial: Trial, part: str, factor: float, fixed_penalty: float) -> Mistake:
    """The mistake behind the wrong penalty in one part."""
    if fixed_penalty:
        term = f"{fixed_penalty:.4g} * {'sum(W**2)' if part == 'loss' else 'W'}"
        return ignores_reg(
            f"Your {part} holds `{term}` even when `reg` is 0: the penalty's strength must be `reg`."
        )
    hint = ""
    if part == "gradient":
        half = "0.5 * " if factor == 0.5 else ""
        hint = f"Differentiate `{half}reg * w**2` for a single weight."
    trial.prepare([*_UNPENALIZED, *_UNPENALIZED.values()])
    return diagnose_penalty(part, [_added(trial, name, part, factor) for name in _UNPENALIZED], hint)


def _example(trial: Trial, part: str, factor: float, fixed_penalty: float) -> str:
    """The evidence of a wrong penalty, on the smallest problem that shows it."""
    for name in PENALTIES:
        added = _added(trial, f"{name}+reg", part, factor)
        yours = added.yours + fixed_penalty * l2(part, added.W)
        if not close(yours, added.right, trial.rubric.tolerance[part]):
            break
    return example({"W": added.W, "reg": added.reg}, f"penalty in {LABELS[part]}", added.right, yours)


def _added(trial: Trial, name: str, part: str, factor: float = 1) -> Added:
    """What `reg` adds to one part: a problem's result, less the same without a penalty."""
    W, X, _, reg = trial.problem(name)
    yours = returned(trial, name, part) - returned(trial, _UNPENALIZED[name], part)
    right = expected(trial, name, part) - expected(trial, _UNPENALIZED[name], part)
    return Added(W, reg, yours=yours, right=factor * right, N=len(X))


def _penalty_factor(trial: Trial, part: str) -> float | None:
    """1 if `reg` adds what it should, 0.5 if it adds half of that, and otherwise None."""
    problems = {name: _added(trial, f"{name}+reg", part) for name in PENALTIES}

    def adds(factor: float, name: str) -> bool:
        added = problems[name]
        # A large result, stored as float32, blurs the difference; a huge one must not hide it.
        scale = min(max(size(added.right), size(returned(trial, name, part))), 50 * size(added.right))
        return close(added.yours, factor * added.right, trial.rubric.tolerance[part], scale)

    for factor in 1, 0.5:
        small, large = (adds(factor, name) for name in PENALTIES)
        # Rounding blurs the small penalty, and another check has charged for it.
        if large and (small or rounds_result(trial, part)):
            return factor
    return None
