"""The affine and ReLU layers, and the softmax loss. A cache is only ever passed back."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from autograder.authoring import Trial, check

from .common import ONE_IMAGE, ONLY_ROWS, Results, filled, labels, parts, tenths, written

OVERFLOW = (
    "overflow",
    "Your function goes wrong when the scores are far from zero: exp overflows above 709, and is 0 below "
    "-745. What can you do to an image's scores without changing its probabilities?",
)
SHARED_SHIFT = (
    "shared-shift",
    "Your function goes wrong when one image's scores lie far below another's. Do you shift the whole batch "
    "by one number? Then exp is 0 for every score of the low image, whose probabilities are 0 / 0.",
)


def _affine(trial: Trial, shape: tuple[int, ...], outputs: int) -> Any:
    x, w = tenths(trial, *shape), tenths(trial, int(np.prod(shape[1:])), outputs)
    return parts(trial.code.affine_forward(x, w, tenths(trial, outputs)), "out", "cache")


@check("affine_forward.out")
def affine_out(trial: Trial) -> Results:
    """The outputs"""
    yield "out", _affine(trial, (2, 3), 4)[0]
    yield "out", _affine(trial, (7, 6), 5)[0]
    with trial.edge(*ONLY_ROWS):
        yield "out", _affine(trial, (3, 2, 4), 2)[0]
        yield "out", _affine(trial, (5, 4, 2, 3), 6)[0]
    with trial.edge(*ONE_IMAGE):
        yield "out", _affine(trial, (1, 3), 2)[0]
    trial.unchanged()


def _affine_gradient(trial: Trial, name: str) -> Results:
    names = "dx", "dw", "db"

    def gradient(shape: tuple[int, ...], outputs: int) -> Any:
        _, cache = _affine(trial, shape, outputs)
        result = trial.code.affine_backward(tenths(trial, shape[0], outputs), cache)
        return filled(parts(result, *names)[names.index(name)], name)

    yield name, gradient((2, 3), 4)
    yield name, gradient((7, 6), 5)
    with trial.edge(*ONLY_ROWS):
        yield name, gradient((3, 2, 4), 2)
        yield name, gradient((5, 4, 2, 3), 6)
    with trial.edge(*ONE_IMAGE):
        yield name, gradient((1, 3), 2)
    trial.unchanged("dout")
    trial.no_autograd()


@check("affine_backward.dx", stand_ins="affine_forward", paired=True)
def affine_dx(trial: Trial) -> Results:
    """The gradient of the inputs"""
    yield from _affine_gradient(trial, "dx")


@check("affine_backward.dw", stand_ins="affine_forward", paired=True)
def affine_dw(trial: Trial) -> Results:
    """The gradient of the weights"""
    yield from _affine_gradient(trial, "dw")


@check("affine_backward.db", stand_ins="affine_forward", paired=True)
def affine_db(trial: Trial) -> Results:
    """The gradient of the biases"""
    yield from _affine_gradient(trial, "db")


def _relu(trial: Trial, name: str, result: Callable[[np.ndarray], Any]) -> Results:
    """Small and large entries, but none at the kink, where either slope is right."""
    yield name, result(tenths(trial, 2, 3))
    yield name, result(tenths(trial, 6, 5) * 1e3)
    yield name, result(tenths(trial, 4, 7) * 1e-4)
    with trial.edge("only-matrices", "Your code is right for a matrix, but not for an array with more axes."):
        yield name, result(tenths(trial, 2, 3, 2))
        yield name, result(tenths(trial, 3, 2, 4, 3))


@check("relu_forward.out")
def relu_out(trial: Trial) -> Results:
    """The outputs"""
    yield from _relu(trial, "out", lambda x: parts(trial.code.relu_forward(x), "out", "cache")[0])
    trial.unchanged()


@check("relu_backward.dx", stand_ins="relu_forward", paired=True)
def relu_dx(trial: Trial) -> Results:
    """The gradient of the inputs"""

    def gradient(x: np.ndarray) -> Any:
        _, cache = parts(trial.code.relu_forward(x), "out", "cache")
        return written(trial.code.relu_backward(tenths(trial, *x.shape), cache), "dx")

    yield from _relu(trial, "dx", gradient)
    trial.unchanged("dout")
    trial.no_autograd()


def _unlikely_loss(trial: Trial) -> Any:
    """The loss of a true class so unlikely that a guard shows. One up to log(p + 3e-7) is forgiven."""
    p = 3e-4
    scores = np.log([[p, 0.25, 0.75 - p], [0.5, 0.5 - p, p]])
    loss = parts(trial.code.softmax_loss(scores, np.array([0, 2])), "loss", "dx")[0]
    with suppress(TypeError, ValueError):  # it is no number
        if abs(np.exp(-np.asarray(loss, float).item()) - p) < 3e-7:
            return -np.log(p)
    return loss


def _softmax(trial: Trial, name: str) -> Results:
    """The loss or its gradient. Outside `_unlikely_loss`, a guard such as log(p + 1e-7) does not show."""
    names = "loss", "dx"

    def result(x: np.ndarray, y: np.ndarray | None = None) -> Any:
        both = parts(trial.code.softmax_loss(x, labels(trial, *x.shape) if y is None else y), *names)
        return filled(both[names.index(name)], name)

    for shape in (2, 3), (7, 4), (5, 9):
        yield name, result(tenths(trial, *shape))
    if name == "loss":
        yield name, _unlikely_loss(trial)
    with trial.edge(*ONE_IMAGE):
        yield name, result(tenths(trial, 1, 3))
    quarters = trial.rng.integers(-6, 7, (3, 4)) / 4  # even float32 holds them exactly, at any offset below
    classes, is_stable = labels(trial, 3, 4), False
    with trial.edge(*OVERFLOW):
        yield name, (high := result(quarters + 1000, classes))
        yield name, (low := result(quarters - 3000, classes))
        # Taking off their minimum or mean overflows here, while in float64 no probability is quite zero.
        y = labels(trial, 2, 30)
        ahead = np.where(np.arange(30) == y[0], 0, -740)
        x = np.vstack([ahead, trial.rng.integers(0, 4, 30) / 4])
        yield name, (spread := result(x, y))
        plain, narrow = result(quarters, classes), result(x.clip(min=-40), y)
        is_stable = np.allclose([high, low], plain, atol=1e-4) and np.allclose(spread, narrow, atol=1e-4)
    with trial.edge(*SHARED_SHIFT):
        # Code that overflows has paid already. It gets no offsets, which leaves the right answer the same.
        offsets = np.array([[1000], [-1000], [0]]) if is_stable else 0
        yield name, result(quarters + offsets, classes)
    trial.unchanged()


@check("softmax_loss.loss")
def softmax_value(trial: Trial) -> Results:
    """The loss"""
    yield from _softmax(trial, "loss")


@check("softmax_loss.dx")
def softmax_dx(trial: Trial) -> Results:
    """The gradient of the scores"""
    yield from _softmax(trial, "dx")
    trial.no_autograd()
