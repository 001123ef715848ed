"""The checks of any linear classifier's loss function: loss, gradient, penalty and speed."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring.classifier import PENALTIES, PROBES, SHAPES, Loss, Reading, problems
from autograder.authoring.compare import array, close, example, number, pair, size, unchanged
from autograder.authoring.diagnosis import Evidence, diagnose
from autograder.authoring.penalties import Added, diagnose_penalty
from autograder.authoring.speed import judge_speed
from autograder.grading.checks import Check, Mistake, Task, Wrong
from autograder.grading.trial import Raised, Trial
from autograder.results import Picture

_HINTS = {"loss": "", "gradient": "Differentiate `reg * w**2` for a single weight."}
_AUTOGRAD = Mistake(
    "autograd", "Your gradient comes from autograd. The task is to derive it and compute it yourself."
)


def loss_task(function: str, prefix: str, loss: Loss, faster_than: str = "") -> Task:
    """Checks named `prefix`.loss, .gradient, .penalty and, given a slow function to beat, .speed."""
    checks = [
        Check(f"{prefix}.loss", "The loss is right", partial(_judge_part, "loss", loss)),
        Check(f"{prefix}.gradient", "The gradient is right", partial(_judge_part, "gradient", loss)),
        Check(f"{prefix}.penalty", "The L2 penalty is right", _judge_penalty),
    ]
    if faster_than:
        needs = checks[0].id, checks[1].id
        checks.append(
            Check(f"{prefix}.speed", "It is vectorized", partial(judge_speed, loss, faster_than), needs)
        )
    return Task(function, checks, problems(loss))


def _returned(trial: Trial, name: str, part: str) -> Any:
    try:
        loss, dW = pair(trial.answer(name), "the pair (loss, dW)")
    except Raised as raised:
        raise _explain_exception(trial, name, raised) from None
    return number(loss, "loss") if part == "loss" else array(dW, trial.problem(name)[0].shape, "dW")


def _expected(trial: Trial, name: str, part: str) -> Any:
    return trial.expected(name)[part == "gradient"]


def _judge_part(part: str, loss: Loss, trial: Trial) -> None:
    """At reg = 0, so that a mistake in the penalty costs only the penalty's points."""
    names = ["by hand", *loss.edges, *PROBES, *SHAPES]
    trial.prepare([*names, *(f"{name}+reg" for name in PENALTIES)])
    tolerance = trial.rubric.tolerance[part]

    def is_wrong(name: str) -> bool:
        return not close(_returned(trial, name, part), _expected(trial, name, part), tolerance)

    if part == "gradient" and any(trial.outcome(name).autograd for name in names):
        raise Wrong(_AUTOGRAD)
    failed = [name for name in names if is_wrong(name)]
    habits: list[Mistake] = []
    if part == "gradient":
        try:
            for name in names:
                unchanged(trial.outcome(name))
        except Wrong as wrong:
            if not failed:
                raise
            habits += wrong.mistakes
    if not failed:
        return

    suspects = {name: edge.mistake for name, edge in loss.edges.items()} | {
        name: Mistake(
            "fixed-shape", f"Your {part} goes wrong only for some sizes, such as {_sizes(trial, name)}."
        )
        for name in SHAPES
    }
    evidence = {
        name: Evidence(_reading(trial, name), _returned(trial, name, part), suspects.get(name))
        for name in names
    }
    theory = loss.loss_slips if part == "loss" else loss.gradient_slips
    mistakes = diagnose(part, theory, evidence, tolerance)
    if not mistakes and "real" not in failed:
        mistakes = [
            Mistake("fixed-shape", f"Your {part} is right for CIFAR-10's sizes, and wrong for others.")
        ]
    shown = failed[0]
    with suppress(Wrong):
        shown = "spare" if shown in (*PROBES, "real") and is_wrong("spare") else shown
    raise _with_example(
        trial,
        shown,
        part,
        [*(mistakes or [_unnamed(part, evidence[shown if shown in evidence else failed[0]])]), *habits],
    )


def _unnamed(part: str, evidence: Evidence) -> Mistake:
    if not np.isfinite(evidence.returned).all():
        return Mistake("not-finite", f"Your {part} holds NaN or infinity. Look for a division by zero.")
    return Mistake(
        "", f"Your {part} is wrong. Work this example by hand, and compare each step with your code."
    )


def _reading(trial: Trial, name: str) -> Reading:
    W, X, y, _ = trial.problem(name)
    return Reading(W, X, y, *trial.expected(name))


def _sizes(trial: Trial, name: str) -> str:
    W, X, _, _ = trial.problem(name)
    return f"N = {len(X)}, D = {len(W)}, C = {W.shape[1]}"


def _with_example(trial: Trial, name: str, part: str, mistakes: list[Mistake]) -> Wrong:
    returned, reading = _returned(trial, name, part), _reading(trial, name)
    inputs = dict(zip(("W", "X", "y", "reg"), trial.problem(name), strict=True))
    evidence = example(inputs, "loss" if part == "loss" else "dW", _expected(trial, name, part), returned)
    picture = None
    if part == "gradient" and len(reading.X) <= len(reading.W):
        weights = reading.read_back(returned)
        # A gradient that is no weighted sum of the images has no such picture.
        if np.isfinite(weights).all() and close(reading.X.T @ weights / len(reading.X), returned, 1e-4):
            grids = ((np.round(grid, 3) + 0.0).tolist() for grid in (weights, reading.weights))
            picture = Picture(next(grids), next(grids), reading.y.tolist())
    return Wrong(*mistakes, evidence=evidence, picture=picture)


def _explain_exception(trial: Trial, name: str, raised: Raised) -> Raised:
    """An error about shapes is explained by the inputs on which the function does run."""
    outcome = raised.outcome
    if outcome.error not in (
        "ValueError",
        "IndexError",
        "RuntimeError",
        "AssertionError",
        "TypeError",
        "AxisError",
    ):
        return raised
    sizes = _sizes(trial, name)
    W, X, y, reg = trial.problem("probe")
    if any(not trial.outcome(other).error for other in ("real", "probe")):
        text = f"Your function runs for some sizes, but not for {sizes}. Take every size from the arguments' shapes."
        return Raised(outcome, Mistake("fixed-shape", text))
    if any(not other.error for other in trial.function.call([(W.T, X.T, y, reg), (W.T, X, y, reg)])):
        text = "Your function takes W as (C, D). Here W is (D, C) and X is (N, D), with an image in each row."
        return Raised(outcome, Mistake("transposed-weights", text))
    if not trial.outcome("square").error:
        text = f"Your function runs only when N, D and C are equal, so two axes are swapped. It failed for {sizes}."
        return Raised(outcome, Mistake("axes-swapped", text))
    return raised


def _judge_penalty(trial: Trial) -> None:
    """By what `reg` adds to each result, so that a mistake elsewhere does not cost these points."""
    found, right = [], []
    verdicts: dict[tuple[str, float], bool] = {}
    for name in PENALTIES:
        twin = f"{name}+reg"
        W, X, _, reg = trial.problem(twin)
        added, wanted = {}, {}
        for part in "loss", "gradient":
            base = _returned(trial, name, part)
            added[part] = _returned(trial, twin, part) - base
            wanted[part] = _expected(trial, twin, part) - _expected(trial, name, part)
            # A large result, stored as float32, blurs the difference; a huge one must not hide it.
            scale = float(np.clip(size(base), size(wanted[part]), 50 * size(wanted[part])))
            for share in 1, 0.5:
                agrees = close(added[part], share * wanted[part], trial.rubric.tolerance[part], scale)
                verdicts[part, share] = verdicts.get((part, share), True) and agrees
        if not trial.outcome(name).changed:  # else the gradient's check has charged for it
            unchanged(trial.outcome(twin))
        found.append(Added(W, reg, added["loss"], added["gradient"], len(X)))
        right.append(wanted)

    accepted = (1, 0.5) if trial.rubric.accept_half_penalty else (1,)
    if any(verdicts["loss", share] and verdicts["gradient", share] for share in accepted):
        return
    # The loss sets the convention, unless it follows none.
    share = next((share for part in ("loss", "gradient") for share in accepted if verdicts[part, share]), 1)
    wrong = [part for part in ("loss", "gradient") if not verdicts[part, share]]
    mistakes = [
        mistake
        for part in wrong
        for mistake in diagnose_penalty(part, found, [share * wanted[part] for wanted in right], _HINTS[part])
    ]
    if verdicts["loss", 0.5] and verdicts["gradient", 0.5]:
        text = (
            "You use the penalty `0.5 * reg * sum(W**2)`, and your gradient agrees with it. "
            "This assignment uses the other convention, without the 0.5."
        )
        mistakes = [Mistake("half-penalty", text)]
    first, part = found[0], wrong[0]
    label = f"{'loss' if part == 'loss' else 'dW'} with this reg, less that with reg = 0"
    evidence = example(
        {"W": first.W, "reg": first.reg},
        "penalty",
        share * right[0][part],
        first.loss if part == "loss" else first.dW,
    )
    raise Wrong(*mistakes, evidence=f"{evidence}\n(penalty: the {label})")
