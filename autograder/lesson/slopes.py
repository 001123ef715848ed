"""Compares a gradient with the measured slope of its loss."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Evaluate = Callable[[np.ndarray], tuple[float, np.ndarray]]  # from weights to the loss and its gradient

AGREEMENT = 1e-5  # of the gradient's largest entry
ROUNDING = 20 * np.finfo(float).eps  # of a loss's size


class Slope(NamedTuple):
    """One entry of a gradient, beside the slope measured by nudging its weight."""

    entry: tuple[int, ...]
    analytic: float
    numerical: float
    error: float
    verdict: str  # "agrees", "rounding", "kink" or "differs"


def measure_slopes(evaluate: Evaluate, W: np.ndarray, h: float) -> list[Slope]:
    """Check up to nine entries of the gradient: always the same ones for a given shape of W."""
    _, dW = evaluate(W)
    slopes = []
    for flat in sorted(np.random.default_rng(0).permutation(W.size)[:9]):
        entry = tuple(int(index) for index in np.unravel_index(flat, W.shape))
        nudge = np.zeros(W.shape)
        nudge[entry] = h
        losses = [evaluate(W + step * nudge)[0] for step in (-1, -0.5, 0, 0.5, 1)]
        numerical = (losses[-1] - losses[0]) / (2 * h)
        gap = abs(dW[entry] - numerical)
        error = gap / (max(np.abs(dW).max(), abs(numerical)) or 1)
        # `bend` and `blur` bound the gaps that right code can show. Third differences vanish on a parabola.
        bend = np.abs(np.diff(losses, 3)).max() / h
        blur = ROUNDING * (abs(losses[2]) + abs(W[entry] * dW[entry])) / h
        if error <= AGREEMENT:
            verdict = "agrees"
        elif gap <= blur:
            verdict = "rounding"
        elif gap <= 3 * bend:
            verdict = "kink"
        else:
            verdict = "differs"
        slopes.append(Slope(entry, dW[entry], numerical, error, verdict))
    return slopes


def check_gradient(evaluate: Evaluate, W: np.ndarray, h: float) -> None:
    """Print your gradient beside the measured slope of your loss, and explain any difference."""
    slopes = measure_slopes(evaluate, W, h)
    print(f"{'entry':>10} {'your dW':>13} {'measured':>13} {'relative error':>15}")
    for entry, analytic, numerical, error, verdict in slopes:
        print(f"{entry!s:>10} {analytic:13.6f} {numerical:13.6f} {error:15.1e}  {verdict}")
    verdicts = {slope.verdict for slope in slopes}
    if verdicts == {"agrees"}:
        print("\nYour gradient is the slope of your loss at every entry tried.")
    if "rounding" in verdicts:
        print(
            f"\nrounding: h = {h:g} is too small to measure this slope with."
            "\nThat says nothing against your code. Try a larger h."
        )
    if "kink" in verdicts:
        print(
            f"\nkink: the loss bends within h = {h:g} of this weight, as it does when a margin crosses zero."
            "\nThat says nothing against your code."
            "\n(In float32, rounding can look the same.)"
        )
    if "differs" in verdicts:
        print(
            "\ndiffers: no kink explains this gap, so your gradient is not the slope of your loss."
            "\nRun the check cell under your function to find out which of the two is wrong."
        )
