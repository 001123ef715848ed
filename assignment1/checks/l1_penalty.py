"""The L1 penalty and its gradient."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograder.authoring import (
    Added,
    Images,
    Mistake,
    Task,
    Trial,
    Wrong,
    array,
    check,
    close,
    diagnose_penalty,
    example,
    number,
    pair,
    unchanged,
)


def by_hand(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """No weight is zero, where any slope from -reg to reg is right."""
    sizes = rng.permutation([0.5, 1.5, 2.0, 3.0, 4.0, 6.0]).reshape(2, 3)
    return sizes * [[1, -1, 1], [-1, 1, 1]], float(rng.choice([0.3, 0.4, 0.7]))


def larger(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    return rng.standard_normal((9, 4)) * 1e-3, float(rng.uniform(2.5, 9))


PROBLEMS = {"by hand": by_hand, "larger": larger}


@check("l1_penalty")
def penalty(trial: Trial) -> None:
    """The L1 penalty and its gradient"""
    trial.prepare(list(PROBLEMS))
    added = []
    for name in PROBLEMS:
        W, reg = trial.problem(name)
        loss, dW = pair(trial.answer(name), "the pair (loss, dW)")
        if trial.outcome(name).autograd:
            raise Wrong(Mistake("autograd", "Your gradient comes from autograd; derive it yourself."))
        unchanged(trial.outcome(name))
        added.append(Added(W, reg, number(loss, "loss"), array(dW, W.shape, "dW")))

    mistakes: list[Mistake] = []
    evidence = []
    for index, (part, label) in enumerate((("loss", "loss"), ("gradient", "dW"))):
        right = [trial.expected(name)[index] for name in PROBLEMS]
        for item, expected in zip(added, right, strict=True):
            if not close(item.part(part), expected, trial.rubric.tolerance[part]):
                mistakes += diagnose_penalty(part, added, right)
                evidence.append(example({"W": item.W, "reg": item.reg}, label, expected, item.part(part)))
                break
    if mistakes:
        raise Wrong(*mistakes, evidence="\n\n".join(evidence))


L1_PENALTY = Task("l1_penalty", [penalty], PROBLEMS)
