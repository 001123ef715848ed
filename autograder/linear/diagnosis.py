"""Names the mistakes behind a wrong loss or gradient.

A hypothesis is a row of the assignment's tables of known mistakes, with a sign and a scale. The diagnosis is
the one with the fewest mistakes that reproduces what the student's code returned on three problems.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from autograder.grading.checks import Check, Mistake, Wrong
from autograder.grading.mistakes.tables import FIT, LeafLayout, agree
from autograder.grading.speed.race import Args
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import close, size
from autograder.linear.answers import PARTS, fixed_shape, part_of, sizes
from autograder.linear.part import LossPart
from autograder.linear.problems import PROBES, SHAPES, THIRD_PROBE, Loss

SLIGHT = 1e-3  # an error below this is one of precision

Sizes = tuple[int, int, int]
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
_FITTED = (*PROBES, THIRD_PROBE)


@dataclass(frozen=True)
class Hypothesis:
    """An explanation of a wrong result: the solution with `edits`, times a sign and a scale.

    `unexplained` are the practice problems on which it does not give what the student's code does.
    """

    edits: tuple[int, ...]
    sign: float
    scale: Scale
    mistakes: list[Mistake]
    unexplained: list[str]

    def factor(self, args: Args) -> float:
        """The sign times the scale, for a problem's sizes."""
        return self.sign * self.scale(*_sizes(args))


def _tabulated_problems(loss: Loss) -> list[str]:
    """The problems whose results the tables hold. Real images would take too long."""
    return [*_FITTED, "by hand", "one image", "tall", "many", *loss.edges]


@dataclass(frozen=True)
class Probe:
    """The scenario that the mistake tables of a loss or a gradient are made from. Equal ones share tables."""

    loss: Loss
    part: str

    def __call__(self, trial: Trial) -> Iterator[tuple[str, Any]]:
        for name in _tabulated_problems(self.loss):
            yield name, trial.expected(name)[PARTS.index(self.part)]


def diagnose(part: LossPart, failed: Sequence[str]) -> list[Mistake]:
    """The mistakes that explain the `failed` problems, or none if no hypothesis fits."""
    hypothesis = best_hypothesis(part)
    if hypothesis is None:
        return []
    unexplained = _unexplained(part, hypothesis, failed)
    if not set(PROBES).isdisjoint(unexplained):
        return []
    mistakes = [*hypothesis.mistakes, *_remaining_mistakes(part, unexplained)]
    if not any(mistake.id for mistake in mistakes):
        return []
    # One sentence for each kind of mistake, though several problems may show it.
    return list({mistake.id: mistake for mistake in reversed(mistakes)}.values())[::-1]


def best_hypothesis(part: LossPart) -> Hypothesis | None:
    """The simplest explanation of what the function returns for the practice problems."""
    public = replace(part, trial=part.trial.public)
    check = _check(part)
    right, names = public.trial.key.played(check), _tabulated_problems(part.loss)
    public.trial.prepare(names)
    values = {}
    for place, (name, _) in right.values.items():
        with suppress(Wrong):
            values[place] = name, public.value(name)
    layout = LeafLayout(right)
    sketch, shapes = layout.sketch(values), [_sizes(public.trial.problem(name)) for name in names]

    def count(hypothesis: Hypothesis) -> tuple[int, int]:
        """A sort key: the number of mistakes in all, and then of those that it leaves unexplained."""
        left = len(part.loss.edge_mistakes(hypothesis.unexplained))
        if any(name not in part.loss.edges for name in hypothesis.unexplained):
            left += 1
        return len(hypothesis.mistakes) + left, left

    best = None
    for table in chain([layout.table(right.values)], public.trial.key.tables(check)):
        factors = table.factors(sketch)
        for row in _plausible_rows(factors[:, : len(_FITTED)], shapes):
            edits, known = table.row(row)
            fits = {name: (factors[row, number], shapes[number]) for number, name in enumerate(names)}
            found = _fit(part.name, edits, known, fits)
            if found and (best is None or count(found) < count(best)):
                best = found
        if best and count(best)[0] <= table.size:
            break
    return best


def _check(part: LossPart) -> Check:
    """Find the task's check of this part, which need not be the one that is running."""
    return next(check for check in part.trial.key.task.checks if check.probe == Probe(part.loss, part.name))


def _plausible_rows(factors: np.ndarray, shapes: Sequence[Sizes]) -> list[int]:
    """The rows of a table whose factors follow a known scale. It is a quick filter before `_fit`."""
    scales = np.array([[scale(*shape) for shape in shapes[: len(_FITTED)]] for scale, _ in _scales("", 1, 1)])
    with np.errstate(all="ignore"):
        rest = factors[:, None] / scales
        return np.flatnonzero((np.abs(rest / rest[..., :1] - 1) <= 2 * FIT).all(axis=2).any(axis=1)).tolist()


def _fit(
    part: str, edits: tuple[int, ...], known: list[Mistake], factors: dict[str, tuple[float, Sizes]]
) -> Hypothesis | None:
    """The hypothesis of a table's row, with the first sign and scale that give its factors, if any do."""
    first, (N, _, _) = factors[PROBES[0]]
    sign = np.sign(first)
    for scale, mistakes in _scales(part, abs(first), N):
        unexplained = [
            name for name, (factor, shape) in factors.items() if not agree(factor, sign * scale(*shape))
        ]
        if set(_FITTED).isdisjoint(unexplained):
            if sign < 0:
                mistakes = [*mistakes, Mistake(f"{part}-sign", f"Your {part} has the wrong sign throughout.")]
            return Hypothesis(edits, sign, scale, mistakes=[*known, *mistakes], unexplained=unexplained)
    return None


def _scales(part: str, factor: float, images: int) -> Iterator[tuple[Scale, list[Mistake]]]:
    """The scales that a result can have, given its `factor` on a problem with so many images."""
    yield lambda N, D, C: 1, []
    text = f"Your {part} is N times too large: it is a sum over the N images, and should be their mean."
    yield lambda N, D, C: N, [Mistake(f"{part}-not-averaged", text)]
    for words, scale in _SCALES.items():
        yield scale, [Mistake(f"{part}-scale", f"Your {part} {words}.")]
    text = f"Your {part} is {factor:.4g} times the right one."
    yield lambda N, D, C: factor, [Mistake(f"{part}-scale", text)]
    text = f"Your {part} is divided by {images / factor:.4g}, whatever the number of images in X."
    yield lambda N, D, C: N * factor / images, [fixed_shape(text)]


def _unexplained(part: LossPart, hypothesis: Hypothesis, failed: Sequence[str]) -> list[str]:
    """The failed problems that a hypothesis does not account for.

    The grade asks this of the student's own problems, so that no code can pass itself off as a cheap mistake.
    """
    if not hypothesis.mistakes:
        return list(failed)
    trial = part.trial
    key = trial.key.edited(hypothesis.edits) if hypothesis.edits else trial.key
    if key is None:
        return [name for name in failed if name in hypothesis.unexplained]

    def is_predicted(name: str) -> bool:
        args = trial.problem(name)
        predicted = hypothesis.factor(args) * part_of(key.expected(name), part.name, args[0])
        tolerance = max(trial.rubric.tolerance[part.name] * 25, FIT)
        return close(part.value(name), predicted, tolerance, max(size(predicted), 1e-6))

    return [name for name in failed if not is_predicted(name)]


def _remaining_mistakes(part: LossPart, unexplained: Sequence[str]) -> list[Mistake]:
    """Name the mistakes behind the problems that the hypothesis leaves unexplained."""
    edges = part.loss.edge_mistakes(unexplained)
    ordinary = [name for name in unexplained if name not in part.loss.edges]
    if not ordinary:
        return edges
    unnamed = Mistake(
        "", f"Your {part.name} is also wrong for another cause, as with {sizes(part.trial, ordinary[0])}."
    )
    # An edge is to blame only if an ordinary problem of its size is right. And a problem of another
    # size may hold an edge's values by chance, so its size is to blame only if every edge is right.
    if edges:
        return [unnamed] if "by hand" in ordinary else [*edges, unnamed]
    # A slight error cannot come from an assumed size.
    shapes = [name for name in ordinary if name in SHAPES and not part.error(name) < SLIGHT]
    if not shapes:
        return [unnamed]
    return [
        fixed_shape(f"Your {part.name} goes wrong for some sizes, such as {sizes(part.trial, shapes[0])}.")
    ]


def _sizes(args: Args) -> Sizes:
    W, X, _, _ = args
    return len(X), len(W), W.shape[1]
