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

from autograder.authoring.classifier import PROBES, Reading, Slip, Theory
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
    suspect: Mistake | None = None


def diagnose(part: str, theory: Theory, evidence: Mapping[str, Evidence], tolerance: float) -> list[Mistake]:
    """`part` is "loss" or "gradient". The evidence holds the PROBES, and any further problems."""
    if not any(size(evidence[name].returned) for name in PROBES):
        return [
            Mistake(f"{part}-missing", f"Apart from any penalty, your {part} is zero: it is never filled in.")
        ]
    best: list[Mistake] | None = None
    for slips in sorted(itertools.product(*[(None, *step) for step in theory]), key=_count):
        if best is not None and _count(slips) >= len(best):
            break
        chosen = [slip for slip in slips if slip]
        found = _test(part, chosen, evidence, max(tolerance, FIT) if chosen else tolerance)
        if found is not None and (best is None or len(found) < len(best)):
            best = found
    return list(dict.fromkeys(best or []))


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
            for item in evidence.values():
                N, D, _ = sizes = _sizes(item.reading)
                if item.suspect and (N <= D or not slips):
                    predicted = sign * scale(*sizes) * _predict(part, slips, item.reading)
                    # A constant factor is known only as closely as it was fitted.
                    slack = max(tolerance, FIT) if mistakes else tolerance
                    if not close(item.returned, predicted, slack, max(size(predicted), 1e-6)):
                        found.append(item.suspect)
            return found
    return None


def _predict(part: str, slips: list[Slip], reading: Reading) -> Any:
    if not slips:
        return reading.loss if part == "loss" else reading.dW
    value = reading.loss if part == "loss" else reading.weights
    for slip in slips:
        value = slip.change(reading, value)
    return float(value) if part == "loss" else reading.X.T @ value / len(reading.X)


def _sizes(reading: Reading) -> tuple[int, int, int]:
    return len(reading.X), *reading.W.shape


def _scales(part: str, factors: dict[tuple[int, int, int], float]) -> Iterator[tuple[Scale, list[Mistake]]]:
    (images, _, _), factor = next(iter(factors.items()))
    factor = abs(factor)
    yield lambda N, D, C: 1, []
    text = f"Your {part} is N times too large: it is a sum over the N images, and should be their mean."
    yield lambda N, D, C: N, [Mistake(f"{part}-not-averaged", text)]
    for words, scale in _SCALES.items():
        yield scale, [Mistake(f"{part}-scale", f"Your {part} {words}.")]
    yield (
        lambda N, D, C: factor,
        [Mistake(f"{part}-scale", f"Your {part} is {factor:.4g} times the right one.")],
    )
    text = f"Your {part} is divided by {images / factor:.4g}, whatever the number of images in X."
    yield lambda N, D, C: N * factor / images, [Mistake("fixed-shape", text)]
