"""The update rule. It may change w and config in place, since both are replaced by what it returns."""

from typing import Any

import numpy as np

from autograder.authoring import NotAttempted, Trial, check

from .common import Results, filled, parts, tenths

DEFAULTS = (
    "momentum-defaults",
    "Your function goes wrong when `config` is None, or lacks a velocity or a setting.",
)


def _walk(trial: Trial, shape: tuple[int, ...], config: dict[str, Any] | None, count: int) -> Results:
    """Each step gets the config that the one before returned, and a w that does not depend on it."""
    for _ in range(count):
        before = (config or {}).get("velocity", np.zeros(shape))
        result = trial.code.sgd_momentum(tenths(trial, *shape), tenths(trial, *shape), config)
        next_w, config = parts(result, "next_w", "config")
        assert isinstance(config, dict), "The `config` that you return is not a dictionary."
        velocity = config.get("velocity", np.zeros(shape))
        if next_w is None and np.array_equal(velocity, before):
            raise NotAttempted("Your code gives None for `next_w`, so it seems not to be written yet.")
        yield "next_w", filled(next_w, "next_w")
        yield 'config["velocity"]', velocity


@check("sgd_momentum.steps")
def steps(trial: Trial) -> Results:
    """The next weights and velocity"""
    for shape, rate, momentum in ((3,), 0.1, 0.7), ((4, 3), 0.3, 0.6), ((3,), 0.2, 0.0):
        config = {"learning_rate": rate, "momentum": momentum, "velocity": tenths(trial, *shape)}
        yield from _walk(trial, shape, config, 3)
    with trial.edge(*DEFAULTS):
        yield from _walk(trial, (2, 3), {"learning_rate": 0.3, "momentum": 0.6}, 2)
        for partly in None, None, {"learning_rate": 0.5}, {"momentum": 0.4}:
            yield from _walk(trial, (3,), partly, 2)
    trial.unchanged("dw")
