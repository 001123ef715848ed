"""Minibatch SGD, judged by how it calls a stand-in objective and what it does with the answers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autograder.authoring import (
    Images,
    Mistake,
    Task,
    Trial,
    Wrong,
    array,
    check,
    close,
    example,
    pair,
    ratio,
)


class Call(NamedTuple):
    W: np.ndarray
    X: np.ndarray
    y: np.ndarray
    loss: float
    dW: np.ndarray


class Finding(NamedTuple):
    """`used` is an argument's name, with the value that was used in its place."""

    id: str
    text: str
    evidence: str = ""
    used: tuple[str, float] | None = None


def problem(
    N: int, steps: int, batch_size: int, rates: list[float], rng: np.random.Generator, _: Images
) -> tuple[Any, ...]:
    """An image's first pixel is its row number, so that a batch shows where it came from."""
    X = np.column_stack([np.arange(N), rng.integers(1, 5, (N, 2))]).astype(float)
    W = rng.integers(1, 9, (3, 2)).astype(float)
    return W, X, rng.permutation(N) % 2, float(rng.choice(rates)), steps, batch_size, rng


# Batches divide the images evenly, for those who go through them in epochs. Ten steps let
# progress be printed at every tenth of them. Fair sampling misses one of 8 images in 200 draws
# once in 50 billion runs.
PROBLEMS = {
    "by hand": partial(problem, 6, 10, 3, [0.1, 0.2, 0.3]),
    "other": partial(problem, 8, 11, 4, [0.03, 0.07]),
    "long": partial(problem, 8, 50, 4, [0.03]),
}
SHORT = "by hand", "other"
UNSEEN = "same-batch", "sample-range"


@check("train")
def sgd(trial: Trial) -> None:
    """Steps downhill, each on a fresh minibatch"""
    runs = [list(_findings(trial, name)) for name in SHORT]
    findings = [finding for run in runs for finding in run if finding.id not in UNSEEN]
    # A short run can miss an image by chance. If both did, a long one decides.
    if all(any(finding.id in UNSEEN for finding in run) for run in runs):
        findings += [finding for finding in _findings(trial, "long") if finding.id in UNSEEN]
    used = [finding.used for finding in findings]
    mistakes: dict[str, Mistake] = {}
    for id, text, _, value in findings:
        if value and used.count(value) == len(SHORT):
            mistake = Mistake("argument-ignored", f"You use {value[1]:.4g}, whatever `{value[0]}` is.")
        else:
            mistake = Mistake(id, text)
        mistakes.setdefault(id, mistake)
    if mistakes:
        raise Wrong(*mistakes.values(), evidence=next((f.evidence for f in findings if f.evidence), ""))


def _findings(trial: Trial, name: str) -> Iterator[Finding]:
    start, images, labels, rate, steps, batch_size, _ = trial.problem(name)
    calls: list[Call] = []

    def objective(W: Any, X: Any = None, y: Any = None, *, X_batch: Any = None, y_batch: Any = None) -> Any:
        X, y = X_batch if X is None else X, y_batch if y is None else y
        shapes = [getattr(value, "shape", None) for value in (W, X, y)]
        if shapes[0] != start.shape or not shapes[1] or shapes[1][1:] != (3,) or shapes[2] != shapes[1][:1]:
            raise TypeError(f"objective(W, X, y) takes arrays (D, C), (B, D) and (B,), not {shapes}")
        # It depends on all that it is given, and has nothing to do with the hinge loss.
        dW = 0.5 * W + (1 + X.sum() % 5)
        calls.append(Call(W, X, y, float(dW.sum() + y.sum()), dW))
        return calls[-1].loss, dW.copy()

    last, losses = pair(trial.call(objective, *trial.problem(name)), "the pair (W, losses)")
    last = array(last, start.shape, "W")
    if not calls:
        yield Finding("objective-not-called", "Your function never calls `objective`.")
        return
    # A call on all the images, to print the progress, is no step.
    batches = [call for call in calls if len(call.X) != len(images)]
    if not batches:
        yield Finding("whole-batch", "You pass all the images to `objective`, not a minibatch of them.")
    else:
        yield from _sampling(batches, images, labels, batch_size, steps)
    yield from _descent(batches or calls, start, last, losses, rate, steps)


def _descent(
    calls: list[Call], start: np.ndarray, last: np.ndarray, losses: Any, rate: float, steps: int
) -> Iterator[Finding]:
    # Calls at the same weights belong to one step.
    groups = [list(group) for _, group in itertools.groupby(calls, lambda call: call.W.tobytes())]
    if len(calls) == 1:
        yield Finding("step-count", f"You take 1 step when `num_iters` is {steps}. Is `return` in the loop?")
        return
    if len(groups) == 1:
        text = "`objective` is given the same W at every step: the weights are not updated inside the loop."
        yield Finding("never-updates", text, _one_step(calls[0], start, rate))
        return
    if np.array_equal(last, start):
        text = "You return the weights that you started from."
        yield Finding("returns-first-weights", text, _one_step(calls[0], start, rate))
        return

    visited = [group[0].W for group in groups]
    if np.array_equal(visited[-1], last):
        groups.pop()
    else:
        visited.append(last)
    if not close(visited[0], start, 1e-6):
        text = "Training does not start from the W that you are given."
        yield Finding("ignores-first-weights", text, example({}, "first W", start, visited[0]))
    if len(groups) != steps:
        text = f"You take {len(groups)} steps when `num_iters` is {steps}."
        yield Finding("step-count", text, used=("num_iters", len(groups)))
    for group, after in zip(groups, visited[1:], strict=True):
        if not any(close(after, call.W - rate * call.dW, 1e-5) for call in group):
            yield from _step(group[0], after, rate)
            break
    yield from _losses(groups, losses)


def _one_step(call: Call, after: np.ndarray, rate: float) -> str:
    inputs = {"W": call.W, "dW": call.dW, "learning_rate": rate}
    return example(inputs, "next W", call.W - rate * call.dW, after)


def _step(call: Call, after: np.ndarray, rate: float) -> Iterator[Finding]:
    shown = _one_step(call, after, rate)
    length = ratio(call.W - after, call.dW)
    if not length:
        text = "Your update is not a step from W along the gradient that `objective` gave."
        yield Finding("wrong-update", text, shown)
        return
    if length < 0:
        yield Finding("steps-uphill", "You step along the gradient, which makes the loss rise.", shown)
    if not close(abs(length), rate, 1e-4):
        text = f"Your step is {abs(length):.4g} times dW, and `learning_rate` is {rate:g}."
        yield Finding("step-size", text, shown, ("learning_rate", abs(length)))


def _losses(groups: list[list[Call]], losses: Any) -> Iterator[Finding]:
    rule = "`losses` should hold the loss that `objective` gave before each step."
    try:
        returned = array(losses, (len(groups),), "losses")
    except Wrong as wrong:
        yield Finding("wrong-losses", f"{wrong.mistakes[0].text} {rule}")
        return

    def taken_at(values: np.ndarray, steps: list[list[Call]]) -> bool:
        pairs = zip(values.tolist(), steps, strict=True)
        return all(any(close(value, call.loss, 1e-5) for call in s) for value, s in pairs)

    if not taken_at(returned, groups):
        shown = example({}, "first losses", np.array([group[-1].loss for group in groups[:3]]), returned[:3])
        if taken_at(returned[:-1], groups[1:]):
            yield Finding("losses-after-step", f"You record the loss after W has moved. {rule}", shown)
        else:
            yield Finding("wrong-losses", rule, shown)


def _sampling(calls: list[Call], X: np.ndarray, y: np.ndarray, size: int, steps: int) -> Iterator[Finding]:
    if others := {len(call.X) for call in calls} - {size}:
        text = f"You pass {min(others)} images to `objective` when `batch_size` is {size}."
        yield Finding("batch-size", text, used=("batch_size", min(others)))
        return
    images, labels = np.stack([call.X for call in calls]), np.stack([call.y for call in calls])
    rows = np.nan_to_num(images[:, :, 0].real).clip(0, len(X) - 1).astype(int)
    if not np.array_equal(images, X[rows]):
        shown = example({"X": X}, "batch", X[rows[0]], images[0])
        yield Finding("wrong-batch", "Your batches are not made of whole rows of X.", shown)
        return
    if (mixed := (labels != y[rows]).any(1)).any():
        step = mixed.argmax()
        shown = example({"y": y, "rows of X in the batch": rows[step]}, "labels", y[rows[step]], labels[step])
        text = "The labels of a batch are not those of its images. Draw the rows once, for both."
        yield Finding("labels-mismatch", text, shown)
    if len(calls) < steps:
        return
    seen = sorted(set(rows.ravel().tolist()))
    shown = f"len(X) = {len(X)}, batch_size = {size}, num_iters = {steps}\nrows ever used = {seen}"
    if (rows == rows[0]).all():
        yield Finding("same-batch", "Every step uses the same images. Draw a new batch in the loop.", shown)
    elif len(seen) < len(X):
        yield Finding("sample-range", "Some images are never drawn. Sample from all the rows of X.", shown)


TRAIN = Task("train", [sgd], PROBLEMS, compared=False)
