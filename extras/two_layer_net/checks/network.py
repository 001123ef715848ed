"""The network. Failed layers are replaced, and `loss` gets our parameters, so each mistake costs once."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.authoring import Mistake, NotAttempted, Raised, Trial, Wrong, array, check, describe, number

from .common import ONLY_ROWS, Results, filled, labels, parts, tenths, written

LAYERS = "affine_forward", "affine_backward", "relu_forward", "relu_backward", "softmax_loss"
STAND_INS = *LAYERS, "affine_relu_forward", "affine_relu_backward"  # other courses' starter code has these
NAMES = "W1", "b1", "W2", "b2"
CHANGES_PARAMS = "changes-params", "`loss` changes `self.params`. That is for the update rule to do."

# With 2,000 weights or more, right code misses these bounds less than once in 10**15 tries.
START_SIZES = {"input_dim": 60, "hidden_dim": 50, "num_classes": 40}
START_SCALE, MAX_MEAN, MAX_SPREAD_ERROR = 0.05, 0.2, 0.15


class Example:
    """Parameters and a batch. No hidden unit is at its kink, and no probability is tiny."""

    def __init__(self, trial: Trial, shape: tuple[int, ...], hidden: int, classes: int) -> None:
        self._trial, inputs = trial, int(np.prod(shape[1:]))
        self._sizes = {"input_dim": inputs, "hidden_dim": hidden, "num_classes": classes}
        self.X, self.y = tenths(trial, *shape), labels(trial, shape[0], classes)
        self.params = {
            "W1": tenths(trial, inputs, hidden) / 2,
            "b1": tenths(trial, hidden) + 0.002,
            "W2": tenths(trial, hidden, classes) / 5,
            "b2": tenths(trial, classes),
        }

    def network(self, reg: float = 0.0) -> Any:
        net = _made(self._trial, **self._sizes, weight_scale=0.0, reg=reg)
        own = net.params if isinstance(net.params, dict) else {}  # code may count on the order of its keys
        net.params = {name: self.params[name] for name in [*own, *NAMES] if name in NAMES}
        return net

    def loss(self, net: Any) -> tuple[Any, dict[str, Any]]:
        loss, grads = parts(_loss(net, self.X, self.y), "loss", "grads")
        if isinstance(grads, dict) and not grads and not np.any(loss):
            raise NotAttempted("`loss` gives no loss and no gradients, so it seems not to be written yet.")
        return loss, grads


def _made(trial: Trial, **settings: float) -> Any:
    try:
        return trial.code.TwoLayerNet(**settings)
    except Raised as raised:
        if raised.outcome.error != "TypeError" or raised.outcome.frames:
            raise
        text = "Your TwoLayerNet must be made from input_dim, hidden_dim, num_classes, weight_scale and reg."
        raise Wrong(Mistake("other-parameters", text), evidence=raised.evidence) from None


def _loss(net: Any, *arguments: np.ndarray) -> Any:
    """What the network's `loss` returns, with a name for an attribute that was never set."""
    try:
        return net.loss(*arguments)
    except Raised as raised:
        found = re.match(r"'TwoLayerNet' object has no attribute '(\w+)'", raised.outcome.detail)
        if not found or not raised.outcome.frames:
            raise
        text = f"Your code reads `self.{found[1]}`, which the network does not have. Does `__init__` set it?"
        raise Raised(raised.outcome, Mistake("attribute-missing", text)) from None


def _examples(trial: Trial) -> list[Example]:
    return [Example(trial, (3, 2), hidden=4, classes=5), Example(trial, (8, 5), hidden=6, classes=3)]


def _images(trial: Trial) -> Example:
    return Example(trial, (4, 2, 1, 3), hidden=5, classes=3)


def _gradients(grads: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(grads, dict):
        raise Wrong(Mistake("wrong-return", f"`grads` is {describe(grads)}; it should be a dictionary."))
    for name in reversed(NAMES):  # as they are worked out, so that the first wrong one is nearest the cause
        if name not in grads:
            raise Wrong(Mistake("unfinished", f"`grads` has no key {name!r}."))
        yield name, filled(grads[name], f'grads["{name}"]')


@check("net.start")
def start(trial: Trial) -> None:
    """The first parameters"""
    # The small one is the same each time, so that the search for a faulty line can use it.
    _first_params(trial, input_dim=4, hidden_dim=3, num_classes=2, weight_scale=0.0)
    _leave_used_memory(trial)
    params = _first_params(trial, **START_SIZES, weight_scale=START_SCALE)
    mistakes = [
        *(mistake for name in ("W1", "W2") for mistake in _weight_mistakes(params[name], name)),
        *(mistake for name in ("b1", "b2") for mistake in _bias_mistakes(params[name], name)),
    ]
    if mistakes:
        raise Wrong(*mistakes, evidence=_call(**START_SIZES, weight_scale=START_SCALE))


def _leave_used_memory(trial: Trial) -> None:
    """Free arrays of ones in the student's process, so that a bias from `np.empty` is not zero by luck.

    NumPy keeps up to seven freed blocks of each small size, and hands those out first.
    """
    net = _made(trial, input_dim=4, hidden_dim=3, num_classes=2, weight_scale=0.0)
    sizes = START_SIZES["hidden_dim"], START_SIZES["num_classes"]
    blocks = [np.ones(size, dtype) for size in sizes for dtype in (np.float64, np.float32) for _ in range(8)]
    net.params = {str(number): block for number, block in enumerate(blocks)}
    net.params = {}


def _call(**settings: Any) -> str:
    return f"TwoLayerNet({', '.join(f'{name}={value}' for name, value in settings.items())})"


def _first_params(trial: Trial, **settings: Any) -> dict[str, np.ndarray]:
    """A new network's parameters, once they have the right keys and sizes."""
    params = _made(trial, **settings).params
    if isinstance(params, dict) and not params:
        raise NotAttempted("`self.params` is empty, so `__init__` seems not to be written yet.")
    if not isinstance(params, dict) or set(params) != set(NAMES):
        found = f"has the keys {list(params)}" if isinstance(params, dict) else f"is {describe(params)}"
        text = f"`self.params` {found}. It should be a dictionary with the keys {list(NAMES)}."
        raise Wrong(Mistake("start-keys", text), evidence=_call(**settings))
    inputs, hidden, classes = settings["input_dim"], settings["hidden_dim"], settings["num_classes"]
    shapes = {"W1": (inputs, hidden), "b1": (hidden,), "W2": (hidden, classes), "b2": (classes,)}
    for name, shape in shapes.items():
        allowed = [shape, (1, *shape), (*shape, 1)] if name.startswith("b") else [shape]
        if np.shape(params[name]) not in allowed:
            text = f"`{name}` is {describe(params[name])}; for these sizes it should have the shape {shape}."
            raise Wrong(Mistake("start-shape", text), evidence=_call(**settings))
    return {name: array(params[name], np.shape(params[name]), name) for name in NAMES}


def _weight_mistakes(W: np.ndarray, name: str) -> Iterator[Mistake]:
    mean, spread = W.mean(), W.std()
    if not min(W.std(axis=0).min(), W.std(axis=1).min()) > 1e-6 * np.abs(W).max():
        yield Mistake(
            "start-alike", f"`{name}` is not random: a row or a column of it holds just one number."
        )
    elif abs(mean) > MAX_MEAN * spread:
        text = f"`{name}` has the mean {mean:.2g}, and {np.mean(W < 0):.0%} of it is negative."
        yield Mistake("start-not-centred", f"{text} It should be normal, with the mean 0.")
    elif abs(spread / START_SCALE - 1) > MAX_SPREAD_ERROR:
        text = f"`{name}` has the standard deviation {spread:.2g}, where `weight_scale` is {START_SCALE}."
        yield Mistake("start-scale", text)


def _bias_mistakes(b: np.ndarray, name: str) -> Iterator[Mistake]:
    if b.ndim > 1:
        yield Mistake("bias-extra-axis", f"`{name}` has the shape {b.shape}; it should have ({b.size},).")
    if b.any():
        yield Mistake("start-bias", f"`{name}` does not start at zero.")


@check("net.scores", stand_ins=STAND_INS)
def scores(trial: Trial) -> Results:
    """The scores, without labels"""
    for example in _examples(trial):
        yield "scores", written(_loss(example.network(reg=0.5), example.X), "scores")
    with trial.edge(*ONLY_ROWS):
        example = _images(trial)
        yield "scores", example.network().loss(example.X)
    trial.unchanged("X")


@check("net.loss", stand_ins=STAND_INS)
def loss(trial: Trial) -> Results:
    """The loss, without a penalty"""
    for example in [*_examples(trial), Example(trial, (5, 3), hidden=4, classes=7)]:
        yield "loss", example.loss(example.network())[0]


@check("net.gradients", stand_ins=STAND_INS)
def gradients(trial: Trial) -> Results:
    """The gradients, without a penalty"""

    def of(example: Example) -> Results:
        for name, gradient in _gradients(example.loss(example.network())[1]):
            yield f'grads["{name}"]', gradient

    for example in _examples(trial):
        yield from of(example)
    with trial.edge(*ONLY_ROWS):
        yield from of(_images(trial))
    trial.unchanged("X", "y")
    trial.no_autograd()


@check("net.penalty", stand_ins=STAND_INS)
def penalty(trial: Trial) -> Results:
    """What the penalty adds to the loss and the gradients"""
    for example, reg in zip(_examples(trial), (0.6, 3.0), strict=True):
        plain_loss, plain_grads = example.loss(example.network())
        net = example.network(reg)
        loss, grads = example.loss(net)
        yield "what reg adds to loss", number(loss, "loss") - number(plain_loss, "loss")
        for (name, gradient), (_, plain) in zip(_gradients(grads), _gradients(plain_grads), strict=True):
            added = np.subtract(gradient, plain)
            yield f'what reg adds to grads["{name}"]', added.ravel() if name.startswith("b") else added
    with trial.edge(*CHANGES_PARAMS):
        example.loss(net)
        yield "params", {name: net.params[name] for name in NAMES}
