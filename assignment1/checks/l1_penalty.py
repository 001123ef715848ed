"""The L1 penalty and its gradient."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from autograder.authoring import (
    Images,
    Mistake,
    Problem,
    Raised,
    Task,
    Trial,
    Wrong,
    array,
    check,
    close,
    example,
    number,
    pair,
    unchanged,
)
from autograder.linear.forms import Added, diagnose_penalty


def by_hand(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """No weight is zero, where any slope from -reg to reg is right."""
    sizes = rng.permutation([0.5, 1.5, 2.0, 3.0, 4.0, 6.0]).reshape(2, 3)
    return sizes * [[1, -1, 1], [-1, 1, 1]], float(rng.choice([0.3, 0.4, 0.7]))


def small(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """Weights as small as trained ones. Their sizes are always the same, so no verdict rests on luck."""
    sizes = rng.permutation(np.geomspace(2e-6, 1e-3, 36))
    return (sizes * rng.permutation([-1, 1] * 18)).reshape(9, 4), float(
        rng.choice([2.71828, 4.32193, 6.18034])
    )


def large(rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    W, reg = by_hand(rng, images)
    return W * 1e5, reg * 1e6


def more_reg(rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    W, reg = by_hand(rng, images)
    return W, 3 * reg


def with_zeros(count: int, rng: np.random.Generator, images: Images) -> tuple[Any, ...]:
    W, reg = by_hand(rng, images)
    W.flat[rng.permutation(W.size)[:count]] = 0
    return W, reg


ORDINARY = {"by hand": by_hand, "by hand+more reg": more_reg, "small": small, "large": large}
ZEROS = {"some zeros": partial(with_zeros, 2), "all zeros": partial(with_zeros, 6)}
PROBLEMS: dict[str, Problem] = {**ORDINARY, **ZEROS}
AT_ZERO = Mistake(
    "zero-weights", "Your function goes wrong when a weight is exactly 0, as all are at the start."
)


@check("l1_penalty")
def penalty(trial: Trial) -> None:
    """The L1 penalty and its gradient"""
    trial.prepare(list(PROBLEMS))
    added: dict[str, list[Added]] = {"loss": [], "gradient": []}
    for name in ORDINARY:
        W, reg = trial.problem(name)
        loss, dW = pair(trial.answer(name), "the pair (loss, dW)")
        if trial.outcome(name).autograd:
            raise Wrong(Mistake("autograd", "Your gradient comes from autograd; derive it yourself."))
        right_loss, right_dW = trial.expected(name)
        added["loss"].append(Added(W, reg, number(loss, "loss"), right_loss))
        added["gradient"].append(Added(W, reg, array(dW, W.shape, "dW"), right_dW))

    mistakes, evidence = [], []
    for part, label in ("loss", "loss"), ("gradient", "dW"):
        for each in added[part]:
            if not close(each.yours, each.right, trial.rubric.tolerance[part]):
                mistakes.append(diagnose_penalty(part, added[part]))
                evidence.append(example({"W": each.W, "reg": each.reg}, label, each.right, each.yours))
                break
    if mistakes:
        raise Wrong(*mistakes, evidence="\n\n".join(evidence))
    for name in ZEROS:
        _judge_zeros(trial, name)
    for name in PROBLEMS:
        unchanged(trial.outcome(name))


def _judge_zeros(trial: Trial, name: str) -> None:
    """At a weight of zero, any slope from -reg to reg is accepted."""
    W, reg = trial.problem(name)
    if trial.outcome(name).error:
        raise Raised(trial.outcome(name), AT_ZERO)
    loss, dW = pair(trial.answer(name), "the pair (loss, dW)")
    loss, dW = number(loss, "loss"), array(dW, W.shape, "dW")
    right_loss, right_dW = trial.expected(name)
    inputs, tolerance = {"W": W, "reg": reg}, trial.rubric.tolerance
    if not close(loss, right_loss, tolerance["loss"], max(right_loss, reg)):
        raise Wrong(AT_ZERO, evidence=example(inputs, "loss", right_loss, loss))
    if not close(dW, np.where(W == 0, dW.clip(-reg, reg), right_dW), tolerance["gradient"], reg):
        raise Wrong(AT_ZERO, evidence=example(inputs, "dW", right_dW, dW))


L1_PENALTY = Task("l1_penalty", [penalty], PROBLEMS)
