"""The notebook's plumbing: data, measurements and plots. You need not read or change it."""

from __future__ import annotations

import autograder.lesson  # noqa: F401  (before NumPy)

# isort: split
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from autograder.cifar10 import splits
from autograder.lesson.plots import picture, show_images, show_learning_curves, template
from autograder.lesson.slopes import Evaluate, measure_slopes
from autograder.lesson.training import accuracy, fit
from autograder.practice import on_arrays

__all__ = [
    "Model",
    "check_layer",
    "check_model",
    "compare",
    "fit",
    "load_data",
    "mirror_half",
    "show_first_layer",
    "show_images",
    "show_learning_curves",
    "show_regions",
    "show_valley",
]

NUDGE = 1e-5
VERDICTS = "agrees", "rounding", "kink", "differs"  # from best to worst


def load_data(full: bool | str | Path = False) -> splits.Splits:
    """The sample, or all of CIFAR-10: downloaded if `full` is True, or from the copy at the path `full`."""
    return splits.load(Path(__file__).parent, full)


def mirror_half(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The images (N, 32, 32, 3), each with left and right swapped or not by the toss of a coin."""
    return np.where(rng.random((len(images), 1, 1, 1)) < 0.5, images[:, :, ::-1], images)


class Model:
    """A network of yours, made repeatably, whose `params` are NumPy's arrays whichever library you use."""

    def __init__(self, kind: Callable[..., Any], seed: int = 0, dtype: Any = np.float32, **settings: Any):
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
        self._net = kind(**settings)
        first = on_arrays(lambda: self._net.params)()
        self.params = {name: np.array(value, dtype) for name, value in first.items()}

    def loss(self, X: np.ndarray, y: np.ndarray | None = None) -> Any:
        """What the network's own `loss` returns."""

        def call(X: Any, y: Any, params: dict[str, Any]) -> Any:
            self._net.params = params
            return self._net.loss(X) if y is None else self._net.loss(X, y)

        return on_arrays(call)(X, y, self.params)

    def accuracy(self, X: np.ndarray, y: np.ndarray) -> float:
        return accuracy(self.loss(X), y)


# Measurements


def check_layer(forward: Callable[..., Any], backward: Callable[..., Any], **inputs: np.ndarray) -> None:
    """Compare a backward pass with the measured slopes of sum(out * dout), for a random dout."""
    out = on_arrays(lambda *args: forward(*args)[0])(*(each.copy() for each in inputs.values()))
    dout = np.random.default_rng(0).normal(size=np.shape(out))

    def both_passes(dout: Any, *args: Any) -> Any:
        out, cache = forward(*args)
        gradients = backward(dout, cache)
        return out, gradients if len(args) > 1 else [gradients]

    def evaluate(given: Mapping[str, np.ndarray]) -> tuple[float, dict[str, Any]]:
        out, gradients = on_arrays(both_passes)(dout.copy(), *(each.copy() for each in given.values()))
        return float(np.vdot(out, dout)), dict(zip(given, gradients, strict=True))

    _print_slopes(evaluate, inputs)


def check_model(model: Model, X: np.ndarray, y: np.ndarray) -> None:
    """Compare a model's gradients with the measured slopes of its loss."""
    params = model.params

    def evaluate(given: Mapping[str, np.ndarray]) -> Any:
        model.params = {name: each.copy() for name, each in given.items()}
        return model.loss(X.copy(), y)

    try:
        _print_slopes(evaluate, params)
    finally:
        model.params = params


def _print_slopes(
    evaluate: Callable[[Mapping[str, np.ndarray]], Any], values: Mapping[str, np.ndarray]
) -> None:
    """For each value, the worst of a few entries. `evaluate` gives a loss and the gradients by name."""

    def of_one(name: str) -> Evaluate:
        def at(value: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradients = evaluate({**values, name: value})
            if np.shape(gradients[name]) != value.shape:
                raise ValueError(
                    f"The gradient of {name} has the shape {np.shape(gradients[name])}, not {value.shape}. "
                    "Run the check cell under your function first."
                )
            return float(loss), np.asarray(gradients[name])

        return at

    worst = {
        name: max(
            measure_slopes(of_one(name), value, NUDGE),
            key=lambda slope: (VERDICTS.index(slope.verdict), slope.error),
        )
        for name, value in values.items()
    }
    print(f"{'':>4} {'worst entry':>14} {'yours':>11} {'measured':>11} {'relative error':>15}")
    for name, (entry, analytic, numerical, error, verdict) in worst.items():
        print(f"{'d' + name:>4} {entry!s:>14} {analytic:11.6f} {numerical:11.6f} {error:15.1e}  {verdict}")
    verdicts = {slope.verdict for slope in worst.values()}
    if "kink" in verdicts:
        print("\nkink: a ReLU switches within the nudge. That says nothing against your code.")
    if "differs" in verdicts:
        print("\ndiffers: that gradient is not the slope of your forward pass. The check cells say more.")


def compare(models: Mapping[str, Model], **sets: tuple[np.ndarray, np.ndarray]) -> None:
    """Print each model's accuracy on each set of images and labels."""
    _require_trained(models)
    width = max(map(len, models))
    print(" " * width + "".join(f"{name:>12}" for name in sets))
    for name, model in models.items():
        print(f"{name:>{width}}" + "".join(f"{model.accuracy(X, y):12.1%}" for X, y in sets.values()))


def _require_trained(models: Mapping[str, Model]) -> None:
    if not models:
        raise NotImplementedError("No model is trained yet. Run the training cell of section 8 first.")


# Plots


def show_regions(scorers: Mapping[str, Callable[[Any], Any]], *params: np.ndarray) -> None:
    """Where in the plane each function of (points, *params) gives its first score the lead."""
    steps = np.linspace(-2, 2, 200)
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    leads = {
        name: np.subtract(*np.asarray(on_arrays(scorer)(points, *params)).T).reshape(len(steps), -1)
        for name, scorer in scorers.items()
    }
    _, axes = plt.subplots(1, len(scorers), figsize=(8, 3.6), layout="constrained")
    for ax, (name, lead) in zip(axes, leads.items(), strict=True):
        ax.contourf(steps, steps, lead, [-np.inf, 0, np.inf], colors=["tab:orange", "tab:blue"], alpha=0.25)
        ax.plot([1, -1], [1, -1], "o", color="tab:blue", markersize=11, label="class 0")
        ax.plot([1, -1], [-1, 1], "s", color="tab:orange", markersize=11, label="class 1")
        ax.set(
            title=name, aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1], xlabel="$x_0$", ylabel="$x_1$"
        )
    axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    plt.show()


def show_valley(update: Callable[..., Any], learning_rate: float, momenta: list[float], steps: int) -> None:
    """The paths of an update rule on a loss that is 40 times as steep across a valley as along it."""
    steepness = np.array([1.0, 40.0])
    paths = {}
    for momentum in momenta:
        path, config = [np.array([-10.0, 1.0])], {"learning_rate": learning_rate, "momentum": momentum}
        for _ in range(steps):
            w, config = on_arrays(update)(path[-1].copy(), steepness * path[-1], config)
            path.append(np.asarray(w))
        paths[momentum] = np.array(path)
    along, across = np.meshgrid(np.linspace(-11, 3, 100), np.linspace(-1.4, 1.4, 100))
    heights = np.sqrt(steepness[0] * along**2 + steepness[1] * across**2)
    _, axes = plt.subplots(len(paths), 1, figsize=(9, 2 * len(paths)), squeeze=False, layout="constrained")
    for ax, (momentum, points) in zip(axes.flat, paths.items(), strict=True):
        ax.contour(along, across, heights, 10, colors="lightgrey", linewidths=0.8)
        ax.plot(*points.T, ".-")
        ax.plot(0, 0, "k*", markersize=11)
        left = np.linalg.norm(points[-1])
        title = f"momentum {momentum:g}: {steps} steps end {left:.2g} from the lowest point"
        ax.set(title=title, xlim=(-11, 3), ylim=(-1.4, 1.4), xticks=[], yticks=[])
    plt.show()


def show_first_layer(models: Mapping[str, Model]) -> None:
    """For each network, the weights of the 32 hidden units that count most in the scores. Grey is zero."""
    _require_trained(models)
    networks = {name: model.params for name, model in models.items() if "W1" in model.params}
    _, axes = plt.subplots(
        len(networks), 1, figsize=(8, 4.4 * len(networks)), squeeze=False, layout="constrained"
    )
    for ax, (name, params) in zip(axes.flat, networks.items(), strict=True):
        weight = np.linalg.norm(params["W1"], axis=0) * np.linalg.norm(params["W2"], axis=1)
        sheet = np.ones((4 * 34, 8 * 34, 3))
        for place, column in enumerate(params["W1"].T[np.argsort(-weight)[:32]]):
            top, left = 34 * (place // 8) + 1, 34 * (place % 8) + 1
            sheet[top : top + 32, left : left + 32] = template(
                column, np.quantile(np.abs(column), 0.995) or 1
            )
        picture(ax, sheet, name)
    plt.show()
