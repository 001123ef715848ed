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
    Raised,
    Stopped,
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
    N: int, steps: int, batch_size: int, rates: list[float], unit: float, rng: np.random.Generator, _: Images
) -> tuple[Any, ...]:
    """An image's first pixel is its row number, so that a batch shows where it came from."""
    X = np.column_stack([np.arange(N), rng.integers(-4, 4, (N, 2)) + 0.5])
    W = rng.integers(1, 9, (3, 4)) * unit
    return W, X, rng.permutation(N) % 4, float(rng.choice(rates)), steps, batch_size, rng


# Batches divide the images evenly, for those who go through them in epochs. The long run shows what is
# done at every hundredth step, and it alone judges the sampling: a fair one misses one of its images
# once in 400 million runs.
LONG = 104
PROBLEMS = {
    "by hand": partial(problem, 6, 10, 3, [0.1, 0.2, 0.3], 1.0),
    "more steps": partial(problem, 6, 100, 3, [0.1, 0.2, 0.3], 1.0),
    "long": partial(problem, 512, LONG, 128, [3e-7, 7e-7], 1e-4 / 1.1),
}
SIGNS = np.array([[1, -1, 1, -1], [-1, 1, 1, -1], [1, 1, -1, 1]])
# What the long run's objective gives at each step. The losses fall from huge to tiny, and on the way
# they rise and stand still. The gradients grow from the size of the lesson's.
LOSSES = np.geomspace(np.pi * 1e5, np.pi * 1e-4, LONG // 2).repeat(2) * np.resize([1, 1, 3, 3], LONG)
GRADIENTS = np.geomspace(1e2, 1e6, LONG)[:, None, None] * np.sin(np.arange(LONG * 12)).reshape(LONG, 3, 4)


@check("train")
def sgd(trial: Trial) -> None:
    """Steps downhill, each on a fresh minibatch"""
    try:
        findings = list(_findings(trial, "by hand", *_run(trial, "by hand")))
    except Raised as raised:
        if raised.outcome.error != "ZeroDivisionError":
            raise
        # Printing at every `num_iters // 20` steps is right in the lesson, whose runs are all long.
        findings = list(_findings(trial, "more steps", *_run(trial, "more steps")))
    try:
        if findings or not _passes_when_recorded(trial):
            findings += _findings(trial, "long", *_run(trial, "long"))
    except (Wrong, Stopped):
        if not findings:  # else they are the likelier cause, and the smaller example
            raise
    used = [finding.used for finding in findings]
    mistakes: dict[str, Mistake] = {}
    for id, text, _, value in findings:
        if value and used.count(value) == 2:  # in both runs
            text = f"You use {value[1]:.4g}, whatever `{value[0]}` is."
            mistake = Mistake("argument-ignored", text, ("array", "count", "number"))
        else:
            mistake = Mistake(id, text)
        mistakes.setdefault(id, mistake)
    if mistakes:
        raise Wrong(*mistakes.values(), evidence=next((f.evidence for f in findings if f.evidence), ""))


def _passes_when_recorded(trial: Trial) -> bool:
    """Try the long run at a quarter of its cost. Only code that calls `objective` once a step can pass so."""
    W, X, *_, batch_size, _ = arguments = trial.problem("long")
    value, stacks = trial.record((LOSSES, GRADIENTS), *arguments) or (None, [])
    shapes = [(LONG, *W.shape), (LONG, batch_size, X.shape[1]), (LONG, batch_size)]
    if [stack.shape for stack in stacks] != shapes:
        return False
    calls = list(map(Call, stacks[0].astype(float), *stacks[1:], LOSSES.tolist(), GRADIENTS))
    return not list(_findings(trial, "long", value, calls))


def _run(trial: Trial, name: str) -> tuple[Any, list[Call]]:
    """What the function returns, and its calls of a stand-in objective, which is no hinge loss."""
    start = trial.problem(name)[0]
    calls: list[Call] = []
    step = 0

    def objective(W: Any, X: Any = None, y: Any = None, *, X_batch: Any = None, y_batch: Any = None) -> Any:
        nonlocal step
        X, y = X_batch if X is None else X, y_batch if y is None else y
        shapes = [getattr(value, "shape", None) for value in (W, X, y)]
        if shapes[0] != start.shape or not shapes[1] or shapes[1][1:] != (3,) or shapes[2] != shapes[1][:1]:
            raise TypeError(f"objective(W, X, y) takes arrays (D, C), (B, D) and (B,), not {shapes}")
        W = W.astype(float)
        if calls and not np.array_equal(W, calls[-1].W):
            step += 1
        if name == "long":
            loss, dW = LOSSES[step % LONG], GRADIENTS[step % LONG]
        else:  # it depends on all that it is given, and is never zero
            dW = SIGNS * (W % 7 + 1 + X.sum() % 5)
            loss = np.abs(dW).sum() + y.sum()
        calls.append(Call(W, X, y, float(loss), dW))
        return calls[-1].loss, dW.copy()

    return trial.call(objective, *trial.problem(name)), calls


def _findings(trial: Trial, name: str, value: Any, calls: list[Call]) -> Iterator[Finding]:
    start, images, labels, rate, steps, batch_size, _ = trial.problem(name)
    last, losses = pair(value, "the pair (W, losses)")
    last = array(last, start.shape, "W")
    if not calls:
        yield Finding("objective-not-called", "Your function never calls `objective`.")
        return
    # A call on all the images, to print the progress, is no step.
    batches = [call for call in calls if len(call.X) != len(images)]
    if not batches:
        yield Finding("whole-batch", "You pass all the images to `objective`, not a minibatch of them.")
    else:
        yield from _batches(batches, images, labels, batch_size, steps, judge_sampling=name == "long")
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

    # With one call for each step, a step that left W as it was is wrong, and not missing.
    stalled = len(groups) < len(calls) == steps
    if stalled:
        groups = [[call] for call in calls]
    visited = [group[0].W for group in groups]
    if np.array_equal(visited[-1], last) and not stalled:
        groups.pop()
    else:
        visited.append(last)
    if not close(visited[0], start, 1e-6):
        text = "Training does not start from the W that you are given."
        yield Finding("ignores-first-weights", text, example({}, "first W", start, visited[0]))
    if len(groups) != steps:
        text = f"You take {len(groups)} steps when `num_iters` is {steps}."
        yield Finding("step-count", text, used=("num_iters", len(groups)))
    if (wrong := _first_wrong_step(groups, visited[1:], rate)) is not None:
        yield from _step(wrong + 1, groups[wrong][0], visited[wrong + 1], rate)
    yield from _losses(groups, losses)


def _first_wrong_step(groups: list[list[Call]], reached: list[np.ndarray], rate: float) -> int | None:
    """The first step whose result follows from none of the gradients that it was given."""
    steps = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    calls = [call for group in groups for call in group]
    right = np.array([call.W for call in calls]) - rate * np.array([call.dW for call in calls])
    errors = np.abs(np.array(reached)[steps] - right).max((1, 2))
    followed = steps[errors <= 1e-5 * np.abs(right).max((1, 2))]
    return min(set(range(len(groups))) - set(followed.tolist()), default=None)


def _one_step(call: Call, after: np.ndarray, rate: float) -> str:
    inputs = {"W": call.W, "dW": call.dW, "learning_rate": rate}
    return example(inputs, "next W", call.W - rate * call.dW, after)


def _step(number: int, call: Call, after: np.ndarray, rate: float) -> Iterator[Finding]:
    """Explain the first wrong step."""
    shown = _one_step(call, after, rate)
    moved = call.W - after
    scale = np.abs(moved).max() / np.abs(call.dW).max()  # taken out, since `ratio` reads a tiny factor as 0
    length = float(f"{(ratio(moved, scale * call.dW) or 0) * scale:.5g}")
    if not abs(length) > 0 or length == rate:
        text = f"Your step {number} does not lead from W along the gradient that `objective` gave."
        yield Finding("wrong-update", text, shown)
        return
    if length < 0:
        yield Finding("steps-uphill", "You step along the gradient, which makes the loss rise.", shown)
    if abs(length) != rate:
        text = f"Your step {number} is {abs(length):.5g} times dW, and `learning_rate` is {rate:g}."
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


def _batches(
    calls: list[Call], X: np.ndarray, y: np.ndarray, size: int, steps: int, judge_sampling: bool
) -> Iterator[Finding]:
    if others := {len(call.X) for call in calls} - {size}:
        text = f"You pass {min(others)} images to `objective` when `batch_size` is {size}."
        yield Finding("batch-size", text, used=("batch_size", min(others)))
        return
    images, labels = np.array([call.X for call in calls]), np.array([call.y for call in calls])
    rows = np.nan_to_num(images[:, :, 0].real).clip(0, len(X) - 1).astype(int)
    if not np.array_equal(images, X.take(rows, axis=0)):
        shown = example({"X": X}, "batch", X[rows[0]], images[0])
        yield Finding("wrong-batch", "Your batches are not made of whole rows of X.", shown)
        return
    if (mixed := (labels != y[rows]).any(1)).any():
        step = mixed.argmax()
        shown = example({"y": y, "rows of X in the batch": rows[step]}, "labels", y[rows[step]], labels[step])
        text = "The labels of a batch are not those of its images. Draw the rows once, for both."
        yield Finding("labels-mismatch", text, shown)
    if judge_sampling and len(calls) >= steps:
        yield from _sampling(rows, len(X), steps)


def _sampling(rows: np.ndarray, N: int, steps: int) -> Iterator[Finding]:
    """`rows` holds the row numbers of each batch of a long run."""
    size = rows.shape[1]
    ordered = np.sort(rows)
    changes = np.count_nonzero((ordered[1:] != ordered[:-1]).any(1))
    different = 1 + np.count_nonzero(np.diff(ordered)) / len(rows)
    unseen = np.flatnonzero(np.bincount(rows.ravel(), minlength=N) == 0)
    shown = f"len(X) = {N}, batch_size = {size}, num_iters = {steps}\n"
    first = f"{shown}the first batch's first rows = {rows[0, :8].tolist()}"
    if changes < 0.9 * steps:
        text = f"Your batch changes {changes} times in {steps} steps. Draw a new one at every step."
        yield Finding("same-batch", text, first)
    elif (np.diff(rows) % N == 1).all():
        text = "Each of your batches is a run of neighbouring rows. Draw its images at random."
        yield Finding("batch-not-random", text, first)
    # Drawing with replacement fills at least 63% of a batch with different images, from whatever range.
    elif different < 0.55 * min(size, N - len(unseen)):
        text = f"Of a batch's {size} images, about {size - different:.0f} are repeats. Draw each separately."
        yield Finding("repeated-images", text, first)
    elif len(unseen):
        shown += f"{len(unseen)} rows are never used, such as {unseen[-3:].tolist()}"
        yield Finding("sample-range", "Some images are never drawn. Sample from all the rows of X.", shown)


TRAIN = Task("train", [sgd], PROBLEMS, compared=False)
