"""Names mistakes from behaviour.

A hypothesis is a choice of at most one slip at each step, a sign and a scale. It predicts a result
for every problem, starting from the expected one. The diagnosis is the hypothesis with the fewest
mistakes that reproduces what the student's code returned; if none does, nothing is blamed.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.authoring.classifier import PROBES, SHAPES, Reading, Slip, Theory
from autograder.authoring.compare import close, ratio, size
from autograder.grading.checks import Mistake

FIT = 1e-4

Scale = Callable[[int, int, int], float]  # of N, D and C
_SCALES: dict[str, Scale] = {
    "is divided by N twice": lambda N, D, C: 1 / N,
    "is divided by the number of classes, not of images": lambda N, D, C: N / C,
    "is divided by the number of features, not of images": lambda N, D, C: N / D,
    "is averaged over the classes as well as the images": lambda N, D, C: 1 / C,
    "is divided by N - 1, not by N": lambda N, D, C: N / max(N - 1, 1e-9),
    "is the sum plus the mean, where it should be just the mean": lambda N, D, C: N + 1,
    "is too large by the factor 1 + 1/N": lambda N, D, C: 1 + 1 / N,
}


@dataclass(frozen=True)
class Evidence:
    """One problem and what was returned for it. `suspect` is blamed if nothing else explains that."""

    reading: Reading
    returned: Any
    wrong: bool
    suspect: Mistake | None = None


def diagnose(part: str, theory: Theory, evidence: Mapping[str, Evidence], tolerance: float) -> list[Mistake]:
    """`part` is "loss" or "gradient". The evidence holds the PROBES, and any further problems."""
    probes = [evidence[name] for name in PROBES]
    if all(size(item.returned) <= 1e-9 * size(_predict(part, [], item.reading)) for item in probes):
        text = f"Apart from any penalty, your {part} is zero: it is never filled in."
        return [Mistake(f"{part}-missing", text)]
    best: list[Mistake] | None = None
    for slips in sorted(itertools.product(*[(None, *step) for step in theory]), key=_count):
        if best is not None and _count(slips) >= len(best):
            break
        chosen = [slip for slip in slips if slip]
        found = _test(part, chosen, evidence, max(tolerance, FIT) if chosen else tolerance)
        if found is not None and (best is None or len(found) < len(best)):
            best = found
    # One sentence for each kind of mistake, though several problems may show it.
    return list({mistake.id: mistake for mistake in reversed(best or [])}.values())[::-1]


def locate(evidence: Mapping[str, Evidence]) -> list[Mistake]:
    """For a gradient that fits no hypothesis: the one group of weights that is wrong, if it is only one."""
    true = others = False
    for name in PROBES:
        reading = evidence[name].reading
        weights = reading.weights_in(evidence[name].returned)
        if weights is None:
            text = "Your gradient's columns are not weighted sums of the images. Look at what multiplies X."
            return [Mistake("gradient-not-from-images", text)]
        wrong = np.abs(weights - reading.weights) > 1e-3
        true, others = true or wrong[reading.true].any(), others or wrong[~reading.true].any()
    if true == others:
        return []
    if true:
        text = "Each image gets the wrong weight in its true class's column; the other classes are right."
        return [Mistake("true-class-weight", text)]
    text = "Each image gets the right weight in its true class's column, but not in those of the others."
    return [Mistake("other-class-weight", text)]


def _count(slips: Sequence[Slip | None]) -> int:
    return len(slips) - slips.count(None)


def _test(
    part: str, slips: list[Slip], evidence: Mapping[str, Evidence], tolerance: float
) -> list[Mistake] | None:
    """All that must be wrong if these slips were made, or None if they do not fit."""
    factors = {}
    for name in PROBES:
        reading = evidence[name].reading
        if not (factor := ratio(evidence[name].returned, _predict(part, slips, reading))):
            return None
        factors[_sizes(reading)] = factor
    sign = np.sign(next(iter(factors.values())))
    for scale, mistakes in _scales(part, factors):
        if all(close(sign * scale(*sizes), factor, FIT) for sizes, factor in factors.items()):
            found = [Mistake(slip.id, slip.text) for slip in slips] + mistakes
            if sign < 0:
                found.append(Mistake(f"{part}-sign", f"Your {part} has the wrong sign throughout."))
            # A constant factor is known only as closely as it was fitted.
            slack = max(tolerance, FIT) if mistakes else tolerance
            return found + _suspects(part, slips, sign, scale, evidence, slack)
    return None


def _suspects(
    part: str, slips: list[Slip], sign: float, scale: Scale, evidence: Mapping[str, Evidence], slack: float
) -> list[Mistake]:
    """What is blamed for the further problems that a hypothesis leaves unexplained."""
    unexplained = {}
    for name, item in evidence.items():
        N, D, C = _sizes(item.reading)
        if item.wrong and (N <= D or not slips):
            predicted = sign * scale(N, D, C) * _predict(part, slips, item.reading)
            if not close(item.returned, predicted, slack, max(size(predicted), 1e-6)):
                unexplained[name] = item.suspect
    edges = [suspect for name, suspect in unexplained.items() if suspect and name not in SHAPES]
    if any(name in unexplained for name in PROBES):
        return []
    # An edge is to blame only if an ordinary problem of its size is right. And a problem of another
    # size may hold an edge's values by chance, so its size is to blame only if every edge is right.
    if edges:
        return [] if "by hand" in unexplained else edges
    return [suspect for suspect in unexplained.values() if suspect]


def _predict(part: str, slips: list[Slip], reading: Reading) -> Any:
    if not slips:
        return reading.loss if part == "loss" else reading.dW
    value = reading.loss if part == "loss" else reading.weights
    for slip in slips:
        value = slip.change(reading, value)
    return float(value) if part == "loss" else reading.X.T @ value / len(reading.X)


def _sizes(reading: Reading) -> tuple[int, int, int]:
    D, C = reading.W.shape
    return len(reading.X), D, C


def _scales(part: str, factors: dict[tuple[int, int, int], float]) -> Iterator[tuple[Scale, list[Mistake]]]:
    (images, _, _), factor = next(iter(factors.items()))
    factor = abs(factor)
    yield lambda N, D, C: 1, []
    text = f"Your {part} is N times too large: it is a sum over the N images, and should be their mean."
    yield lambda N, D, C: N, [Mistake(f"{part}-not-averaged", text)]
    for words, scale in _SCALES.items():
        yield scale, [Mistake(f"{part}-scale", f"Your {part} {words}.")]
    text = f"Your {part} is {factor:.4g} times the right one."
    yield lambda N, D, C: factor, [Mistake(f"{part}-scale", text)]
    text = f"Your {part} is divided by {images / factor:.4g}, whatever the number of images in X."
    yield lambda N, D, C: N * factor / images, [Mistake("fixed-shape", text)]
