"""The search over learning rates and strengths, judged with stand-ins for `fit` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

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
    describe,
    example,
    pair,
)

Pair = tuple[float, float]


def grid(rates: int, regs: int, best: list[int], rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """The best is at one of the places `best`. The last is the runner-up, and the first is not the worst."""
    low, *middle, second, top = np.sort(rng.choice(35, rates * regs, replace=False) + 5) / 100
    first, *others = rng.permutation(middle)
    accuracies = [first, *rng.permutation([low, *others]), second]
    accuracies.insert(rng.choice(best), top)
    return [0.1, 0.2, 0.3][:rates], [10.0, 20.0, 30.0][:regs], np.reshape(accuracies, (rates, regs))


# In one of the two, the best is last in neither of the loops.
PROBLEMS = {"wide": partial(grid, 2, 3, [1, 2, 3]), "tall": partial(grid, 3, 2, [2])}


@check("grid_search")
def search(trial: Trial) -> None:
    """Trying every pair, and keeping the best model"""
    for name in PROBLEMS:
        if found := list(_mistakes(trial, *trial.problem(name))):
            raise Wrong(*(mistake for mistake, _ in found), evidence=found[0][1])


def _mistakes(
    trial: Trial, rates: list[float], regs: list[float], table: np.ndarray
) -> Iterator[tuple[Mistake, str]]:
    accuracies = {
        (rate, reg): float(table[i, j]) for i, rate in enumerate(rates) for j, reg in enumerate(regs)
    }
    fitted: list[Pair] = []

    def fit(rate: Any = None, reg: Any = None, *, learning_rate: Any = None) -> np.ndarray:
        """The model is just the pair that it was fitted with."""
        fitted.append(
            _as_pair([learning_rate if rate is None else rate, reg], "fit(rate, reg) takes two numbers")
        )
        return np.array(fitted[-1])

    def evaluate(model: Any) -> float:
        return accuracies.get(_as_pair(model, "evaluate(model) takes what fit returned"), 0.01)

    model, reported = pair(trial.call(fit, evaluate, rates, regs), "the pair (best_model, accuracies)")
    inputs = {"learning_rates": rates, "regs": regs, "accuracy, a row for each rate": table}
    if missed := [key for key in accuracies if key not in fitted]:
        if fitted and all(key[::-1] in accuracies for key in fitted):
            mistake = Mistake(
                "arguments-swapped", "You call `fit` with the strength first; it takes `(rate, reg)`."
            )
        else:
            mistake = Mistake(
                "grid-incomplete",
                f"You never fit {len(missed)} of the {table.size} pairs, such as {missed[0]}.",
            )
        yield mistake, example(inputs, "calls of fit", list(accuracies), fitted[:12])
        return

    yield from _kept(model, accuracies, fitted, inputs)
    if isinstance(reported, dict):
        if set(reported) != set(accuracies):
            text = "`accuracies` should have one key `(rate, reg)` for each pair."
            yield Mistake("wrong-keys", text), example({}, "keys", list(accuracies), list(reported)[:12])
            return
        reported = [[reported[rate, reg] for reg in regs] for rate in rates]
    if not close(returned := array(reported, table.shape, "accuracies"), table, 1e-6):
        text = "`accuracies` should hold what `evaluate` gave for each pair."
        yield Mistake("wrong-accuracies", text), example({}, "accuracies", table, returned)


def _kept(
    model: Any, accuracies: dict[Pair, float], fitted: list[Pair], inputs: dict[str, Any]
) -> Iterator[tuple[Mistake, str]]:
    worst, *_, best = sorted(accuracies, key=accuracies.__getitem__)
    # The pair itself, as a tuple, is not the model.
    if not isinstance(model, np.ndarray) or model.shape != (2,) or model.dtype.kind != "f":
        text = f"`best_model` is {describe(model)}; it should be one of the models that `fit` returned."
        yield Mistake("wrong-return", text), ""
    elif (kept := _as_pair(model, "")) != best:
        known = {
            fitted[0]: Mistake("keeps-first", "You keep the first model, though a later one does better."),
            fitted[-1]: Mistake(
                "best-never-updated",
                "You keep the last model, not the best. "
                "Is the best accuracy so far updated for every pair, and never reset?",
            ),
            worst: Mistake("keeps-worst", "You keep the model with the lowest accuracy."),
        }
        mistake = known.get(kept, Mistake("", "The model that you keep is not the best."))
        yield mistake, example(inputs, "model's (rate, reg)", best, kept)


def _as_pair(value: Any, complaint: str) -> Pair:
    try:
        rate, reg = array(value, (2,), "").tolist()
    except Wrong:
        raise TypeError(complaint) from None
    return round(rate, 5), round(reg, 5)  # a tensor of float32 blurs them


GRID_SEARCH = Task("grid_search", [search], PROBLEMS, compared=False)
