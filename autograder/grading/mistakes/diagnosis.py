"""Names mistakes from behaviour, by looking a scenario's values up in the tables of known mistakes.

The diagnosis is the fewest mistakes that reproduce every value, up to a sign and a factor for each label.
If none do, one mistake may still give nearly every digit. Otherwise nothing is blamed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograder.grading.checks import Mistake
from autograder.grading.mistakes.tables import ANY, ROUGH_FIT, LeafLayout, MistakeTable, Sketch, agree
from autograder.grading.trials.play import Play, play
from autograder.runner.session import Function

if TYPE_CHECKING:
    from autograder.grading.trials.trial import Key, Trial

MIN_NUMBERS = 3  # any one number is a multiple of another, and two can be by chance

# It has no id, and so no cost: a rough match earns no points.
INEXACT = Mistake(
    "", "Your numbers are also slightly off from what that gives, as after rounding or in float16."
)


def diagnose(trial: Trial, played: Play | None = None) -> list[Mistake]:
    """The mistakes that explain what the check's scenario or probe gives on the student's code.

    They are looked up on the practice problems. In the grade they must then hold on the student's own
    problems too, so that no code can pass itself off as a cheap mistake.
    """
    check, public = trial.check, trial.key.public
    played = played or play(trial.begin(check, trial.key.played(check).in_place))
    seen = played if public is trial.key else play(trial.public.begin(check, public.played(check).in_place))
    layout = LeafLayout(public.played(check))
    sketch = layout.sketch(seen.values)
    edits: tuple[int, ...] = ()
    known: list[Mistake] = []
    best = _explain_by(public, trial, seen)
    for table in public.tables(check):
        if best is not None and len(best) < table.size:
            break
        for row, further in _explanations(table, table.factors(sketch), layout, seen.edges, is_edited=True):
            # The author's words for a mistake say more than ours for a factor.
            cost = table.size + len(further), len(further)
            if best is None or cost < (len(best), len(best) - len(known)):
                edits, known = table.row(row)
                best = [*known, *further]
    if best is None and check.is_scenario:
        return _rough_match(trial, layout, sketch)
    if best is not None and public is not trial.key:
        key = trial.key.edited(edits) if edits else trial.key
        confirmed = _explain_by(key, trial, played) if key else None
        best = None if confirmed is None else [*known, *confirmed]
    if best:
        trial.history.edits.append(edits)
    return best or []


def is_explained(trial: Trial, value: Any, run: Callable[[Function], Any]) -> bool:
    """Whether a wrong value is what the mistakes that were already named give, when `run` on the solution."""
    for edits in trial.history.edits:
        key = trial.key.edited(edits)
        solution = key.solution() if key else None
        if solution:
            predicted = Play({(0, 1): ("result", run(solution))})
            layout = LeafLayout(predicted)
            table = layout.table(predicted.values)
            factors = table.factors(layout.sketch({(0, 1): ("result", value)}))
            if not np.isnan(factors).any() and factors.all():
                return True
    return False


def _rough_match(trial: Trial, layout: LeafLayout, sketch: Sketch) -> list[Mistake]:
    """The one known mistake that nearly gives the sketch, unless the solution nearly gives it too."""

    def near_rows(table: MistakeTable) -> list[int]:
        return np.flatnonzero(np.isin(table.factors(sketch, ROUGH_FIT), (1, ANY)).all(axis=1)).tolist()

    public = trial.key.public
    singles = next(iter(public.tables(trial.check)), None)
    if singles is None or near_rows(layout.table(public.played(trial.check).values)):
        return []
    mistakes = {mistake for row in near_rows(singles) for mistake in singles.row(row)[1]}
    return [*mistakes, INEXACT] if len(mistakes) == 1 else []


def _explain_by(key: Key, trial: Trial, played: Play) -> list[Mistake] | None:
    """What is wrong with a play beyond what a key's solution gets wrong, or None if that cannot be said."""
    is_public = key is trial.key.public
    layout = LeafLayout((key if is_public else trial.key).played(trial.check))
    table = layout.table(key.played(trial.check).values)
    factors = table.factors(layout.sketch(played.values))
    is_edited = key is not trial.key and not is_public
    found = _explanations(table, factors, layout, played.edges, is_edited=is_edited)
    return next((mistakes for _, mistakes in found), None)


def _explanations(
    table: MistakeTable,
    factors: np.ndarray,
    layout: LeafLayout,
    edges: Mapping[int, Mistake],
    *,
    is_edited: bool,
) -> Iterator[tuple[int, list[Mistake]]]:
    """Each row that fits, with the wrong factors and the mistakes at edges that it needs as well."""
    ordinary: dict[str, list[int]] = {}
    for number, leaf in enumerate(layout.leaves):
        if leaf.place[0] not in edges:
            ordinary.setdefault(leaf.path, []).append(number)
    unfit = np.isnan(factors[:, [number for numbers in ordinary.values() for number in numbers]]).any(axis=1)
    for row in np.flatnonzero(~unfit).tolist():
        mistakes: list[Mistake] = []
        scales: dict[str, float | None] = {}
        for path, numbers in ordinary.items():
            found = [(factors[row, n], layout.leaves[n].size) for n in numbers if factors[row, n] != ANY]
            if any(factor != 1 for factor, _ in found):
                if not (scale := _scale(path, found, is_edited)):
                    break
                mistakes.append(scale)
                scales[path] = found[0][0] if _is_constant(found) else None
        else:
            for leaf, factor in zip(layout.leaves, factors[row], strict=True):
                wanted = scales.get(leaf.path, 1)
                if leaf.place[0] in edges and not agree(factor, factor if wanted is None else wanted):
                    mistakes.append(edges[leaf.place[0]])
            yield row, list(dict.fromkeys(mistakes))


def _scale(path: str, found: Sequence[tuple[float, int]], is_edited: bool) -> Mistake | None:
    """The mistake of values that are multiples of the predicted ones, given each one's factor and size.

    If the prediction `is_edited`, it has the mistakes that are named before this one, and is not right.
    """
    basis = "what that alone would give" if is_edited else "the right one"
    factor = found[0][0]
    if _is_constant(found) and sum(size for _, size in found) >= MIN_NUMBERS:
        if factor == 0:
            return Mistake("missing", f"`{path}` is always zero.")
        if agree(factor, -1):
            return Mistake("sign", f"`{path}` has the wrong sign throughout.")
        return Mistake("scale", f"`{path}` is {factor:.4g} times {basis}.")
    if all(size >= MIN_NUMBERS and each for each, size in found):
        times = ", then ".join(dict.fromkeys(f"{each:.4g}" for each, _ in found[:3]))
        return Mistake("scale", f"`{path}` is a multiple of {basis}, by a factor that changes: {times}.")
    return None


def _is_constant(found: Sequence[tuple[float, int]]) -> bool:
    return all(agree(factor, found[0][0]) for factor, _ in found)
