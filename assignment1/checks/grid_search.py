"""The search over learning rates and strengths, judged with stand-ins for `fit` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from autograder.authoring import (
    Images,
    Mistake,
    Problem,
    Raised,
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

RATES, REGS = [1e-8, 3e-8, 1e-7], [0.5, 3e4]
# A stand-in model is this plus a number of its own: not square, of both signs, and with many digits.
WEIGHTS = np.array([[1, -2], [-3, 4], [5, -6]]) / 7
TIES = Mistake("ties", "Your function goes wrong when two pairs have the same accuracy.")


def by_hand(rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    """The best is last in neither of the loops. The last is the runner-up, and the first is not the worst."""
    low, *middle, second, top = np.sort(rng.choice(35, 6, replace=False) + 5) / 100
    first, *others = rng.permutation(middle)
    accuracies = [first, *rng.permutation([low, *others]), second]
    accuracies.insert(2, top)
    return RATES, REGS, np.reshape(accuracies, (3, 2))


def fixed(table: list[list[float]], rng: np.random.Generator, _: Images) -> tuple[Any, ...]:
    return RATES[: len(table)], REGS[: len(table[0])], np.array(table)


PROBLEMS: dict[str, Problem] = {
    "by hand": by_hand,
    "low, and the last just wins": partial(fixed, [[0.031232, 0.031234]]),
    "high, and the first just wins": partial(fixed, [[0.999234], [0.999232]]),
    "tied": partial(fixed, [[0.37, 0.37]]),
}


@check("grid_search")
def search(trial: Trial) -> None:
    """Trying every pair, and keeping the best model"""
    for name in PROBLEMS:
        cause = [TIES] if name == "tied" else []
        try:
            found = list(_mistakes(trial, name))
        except Raised as raised:
            raise Raised(raised.outcome, *cause) from None
        if found:
            raise Wrong(*(cause or [mistake for mistake, _ in found]), evidence=found[0][1])


def _mistakes(trial: Trial, name: str) -> Iterator[tuple[Mistake, str]]:
    rates, regs, table = trial.problem(name)
    accuracies = {
        (rate, reg): float(table[i, j]) for i, rate in enumerate(rates) for j, reg in enumerate(regs)
    }
    fitted: list[Pair] = []

    def fit(rate: Any = None, reg: Any = None, *, learning_rate: Any = None) -> np.ndarray:
        key = _as_pair(learning_rate if rate is None else rate, reg)
        if key not in fitted:  # so that fitting a pair again changes no later model
            fitted.append(key)
        return _model(fitted.index(key))

    def evaluate(model: Any) -> float:
        if (key := _fitted_with(model, fitted)) is None:
            raise TypeError("evaluate(model) takes what fit returned")
        return accuracies.get(key, 0.01)

    model, reported = pair(
        trial.call(fit, evaluate, list(rates), list(regs)), "the pair (best_model, accuracies)"
    )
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

    yield from _kept(model, accuracies, fitted, inputs, ordinary=name == "by hand")
    if isinstance(reported, dict):
        if set(reported) != set(accuracies):
            text = "`accuracies` should have one key `(rate, reg)` for each pair."
            yield Mistake("wrong-keys", text), example(inputs, "keys", list(accuracies), list(reported)[:12])
            return
        reported = [[reported[rate, reg] for reg in regs] for rate in rates]
    if not close(returned := array(reported, table.shape, "accuracies"), table, 1e-6):
        text = "`accuracies` should hold what `evaluate` gave for each pair."
        yield Mistake("wrong-accuracies", text), example({}, "accuracies", table, returned)


def _kept(
    model: Any, accuracies: dict[Pair, float], fitted: list[Pair], inputs: dict[str, Any], ordinary: bool
) -> Iterator[tuple[Mistake, str]]:
    worst, *_, best = sorted(accuracies, key=accuracies.__getitem__)
    kept = _fitted_with(model, fitted)
    if kept is None:
        text = f"`best_model` is {describe(model)}; it should be a model that `fit` returned, unchanged."
        yield Mistake("wrong-return", text), example(inputs, "best_model", _model(fitted.index(best)), model)
    elif accuracies.get(kept) != accuracies[best]:
        known = {
            fitted[0]: Mistake("keeps-first", "You keep the first model, though a later one does better."),
            fitted[-1]: Mistake(
                "best-never-updated",
                "You keep the last model, not the best. "
                "Is the best accuracy so far updated for every pair, and never reset?",
            ),
            worst: Mistake("keeps-worst", "You keep the model with the lowest accuracy."),
        }
        mistake = known.get(kept) if ordinary else None  # of two models, either fits several of these
        unnamed = Mistake("", "The model that you keep is not the best.")
        yield mistake or unnamed, example(inputs, "model's (rate, reg)", best, kept)


def _model(number: int) -> np.ndarray:
    return WEIGHTS + number / 100


def _fitted_with(model: Any, fitted: list[Pair]) -> Pair | None:
    """The pair for which `fit` returned this model, if it did."""
    with suppress(Wrong):
        weights = array(model, WEIGHTS.shape, "model")
        number = np.rint((weights[0, 0] - WEIGHTS[0, 0]) * 100)
        if 0 <= number < len(fitted) and close(weights, _model(number), 1e-6):
            return fitted[int(number)]
    return None


def _as_pair(rate: Any, reg: Any) -> Pair:
    try:
        rate, reg = array([rate, reg], (2,), "").tolist()
    except Wrong:
        raise TypeError("fit(rate, reg) takes two numbers") from None
    return float(f"{rate:.5g}"), float(f"{reg:.5g}")  # a tensor of float32 blurs them


GRID_SEARCH = Task("grid_search", [search], PROBLEMS, compared=False)
