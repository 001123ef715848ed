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


def problem(N: int, steps: int, batch_size: int, rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """An image's first pixel is its row number, so that a batch shows where it came from."""
    X = np.column_stack([np.arange(N), rng.integers(1, 5, (N, 2))]).astype(float)
    W = rng.integers(1, 9, (3, 2)).astype(float)
    return (
        W,
        X,
        rng.permutation(N) % 2,
        float(rng.choice([0.1, 0.2, 0.3] if steps < 5 else [0.03, 0.07])),
        steps,
        batch_size,
        rng,
    )


# Fair sampling misses one of 8 images in 160 draws less than once in 100 million runs.
PROBLEMS = {"by hand": partial(problem, 6, 2, 3), "longer": partial(problem, 8, 40, 4)}


@check("train")
def sgd(trial: Trial) -> None:
    """Each step moves downhill on a fresh minibatch"""
    found: dict[str, Mistake] = {}
    evidence = ""
    for name in PROBLEMS:
        for mistake, shown in _mistakes(trial, name):
            found.setdefault(mistake.id, mistake)
            evidence = evidence or shown
    if found:
        raise Wrong(*found.values(), evidence=evidence)


def _mistakes(trial: Trial, name: str) -> Iterator[tuple[Mistake, str]]:
    start, images, labels, rate, steps, batch_size, rng = trial.problem(name)
    calls: list[Call] = []

    def objective(W: Any, X: Any, y: Any) -> tuple[float, np.ndarray]:
        shapes = [getattr(value, "shape", None) for value in (W, X, y)]
        if shapes[0] != start.shape or not shapes[1] or shapes[1][1:] != (3,) or shapes[2] != shapes[1][:1]:
            raise TypeError(
                f"objective(W, X, y) takes arrays of shapes (D, C), (B, D) and (B,), and was given {shapes}"
            )
        # It depends on all that it is given, and has nothing to do with the hinge loss.
        dW = 0.5 * W + (1 + X.sum() % 5)
        calls.append(Call(W, X, y, float(dW.sum() + y.sum()), dW))
        return calls[-1].loss, dW.copy()

    last, losses = pair(trial.call(objective, *trial.problem(name)), "the pair (W, losses)")
    last = array(last, start.shape, "W")
    # A call on all the images, to print the progress, is no step.
    calls = [call for call in calls if len(call.X) != len(images)] or calls
    if not calls:
        yield Mistake("objective-not-called", "Your function never calls `objective`."), ""
        return
    yield from _sampling(calls, images, labels, batch_size, steps)

    # Calls at the same weights belong to one step.
    groups = [list(group) for _, group in itertools.groupby(calls, lambda call: call.W.tobytes())]
    if len(groups) == 1 or np.array_equal(last, start):
        inputs = {"W": start, "first dW": calls[0].dW, "learning_rate": rate}
        shown = example(inputs, "W after a step", start - rate * calls[0].dW, start)
        if len(groups) > 1:
            yield Mistake("returns-first-weights", "You return the weights that you started from."), shown
        elif steps > 1 and len(calls) > 1:
            yield (
                Mistake(
                    "never-updates",
                    "`objective` is given the same W at every step: the weights are not updated inside the loop.",
                ),
                shown,
            )
        else:
            yield (
                Mistake(
                    "step-count", f"You take 1 step when `num_iters` is {steps}. Is `return` inside the loop?"
                ),
                "",
            )
        return
    if np.array_equal(groups[-1][0].W, last):
        groups.pop()
    if not close(groups[0][0].W, start, 1e-6):
        yield (
            Mistake("ignores-first-weights", "Training does not start from the W that you are given."),
            example({}, "first W", start, groups[0][0].W),
        )
    if len(groups) != steps:
        yield Mistake("step-count", f"You take {len(groups)} steps when `num_iters` is {steps}."), ""

    used = []
    for group, after in zip(groups, [*(group[0].W for group in groups[1:]), last], strict=True):
        call = next((call for call in group if close(after, call.W - rate * call.dW, 1e-5)), None)
        if call is None:
            yield from _step(group[0], after, rate)
            used += [group[0] for group in groups[len(used) :]]
            break
        used.append(call)
    expected = np.array([call.loss for call in used])
    returned = array(losses, expected.shape, "losses")
    if not close(returned, expected, 1e-5):
        yield (
            Mistake("wrong-losses", "`losses` should hold the loss that `objective` gave before each step."),
            example({}, "losses", expected, returned),
        )


def _step(call: Call, after: np.ndarray, rate: float) -> Iterator[tuple[Mistake, str]]:
    inputs = {"W": call.W, "dW": call.dW, "learning_rate": rate}
    shown = example(inputs, "next W", call.W - rate * call.dW, after)
    factor = ratio(call.W - after, rate * call.dW)
    if not factor:
        yield (
            Mistake(
                "wrong-update", "Your update is not a step from W along the gradient that `objective` gave."
            ),
            shown,
        )
        return
    if factor < 0:
        yield Mistake("steps-uphill", "You step along the gradient, which makes the loss rise."), shown
    if not close(abs(factor), 1.0, 1e-4):
        yield (
            Mistake(
                "step-size",
                f"Your step is {abs(factor * rate):.4g} times dW, and `learning_rate` is {rate:g}.",
            ),
            shown,
        )


def _sampling(
    calls: list[Call], X: np.ndarray, y: np.ndarray, batch_size: int, steps: int
) -> Iterator[tuple[Mistake, str]]:
    if sizes := {len(call.X) for call in calls} - {batch_size}:
        yield (
            Mistake(
                "batch-size",
                f"You pass {min(sizes)} images to `objective` when `batch_size` is {batch_size}.",
            ),
            "",
        )
        return
    images, labels = np.stack([call.X for call in calls]), np.stack([call.y for call in calls])
    rows = np.nan_to_num(images[:, :, 0]).clip(0, len(X) - 1).astype(int)
    if not np.array_equal(images, X[rows]):
        yield (
            Mistake("wrong-batch", "Your batches are not made of whole rows of X."),
            example({"X": X}, "batch", X[rows[0]], images[0]),
        )
    elif (mixed := (labels != y[rows]).any(1)).any():
        step = mixed.argmax()
        shown = example({"y": y, "rows of X in the batch": rows[step]}, "labels", y[rows[step]], labels[step])
        yield (
            Mistake(
                "labels-mismatch",
                "The labels of a batch are not those of its images. Draw the rows once, for both.",
            ),
            shown,
        )
    if min(steps, len(calls)) < 30:
        return
    seen = sorted(set(rows.ravel().tolist()))
    if (np.sort(rows) == np.sort(rows[0])).all() and seen != list(range(batch_size)):
        yield (
            Mistake("same-batch", "Every step uses the same images. Draw a new batch inside the loop."),
            f"rows used = {seen}",
        )
    elif len(seen) < len(X):
        shown = f"len(X) = {len(X)}, batch_size = {batch_size}, num_iters = {steps}\nrows ever used = {seen}"
        yield Mistake("sample-range", "Some images are never drawn. Sample from all the rows of X."), shown


TRAIN = Task("train", [sgd], PROBLEMS, compared=False)
