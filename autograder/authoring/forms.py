"""Names what a penalty adds to the loss or the gradient, by fitting it to known forms."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.authoring.compare import close, common_ratio, ratio, size
from autograder.grading.checks import Mistake

# What `reg` is multiplied by.
_FORMS: Mapping[str, Mapping[str, Callable[[np.ndarray], Any]]] = {
    "loss": {
        "sum(W**2)": lambda W: np.sum(W**2),
        "sum(abs(W))": lambda W: np.abs(W).sum(),
        "sum(W)": lambda W: W.sum(),
        "abs(sum(W))": lambda W: abs(W.sum()),
        "sum(W)**2": lambda W: W.sum() ** 2,
        "sqrt(sum(W**2))": lambda W: np.sum(W**2) ** 0.5,
        "mean(W**2)": lambda W: np.mean(W**2),
        "mean(abs(W))": lambda W: np.abs(W).mean(),
        "sum(W[:-1]**2)": lambda W: np.sum(W[:-1] ** 2),
        "sum(abs(W[:-1]))": lambda W: np.abs(W[:-1]).sum(),
        "sum(W.T @ W)": lambda W: np.sum(W.T @ W),
        "sum(W @ W.T)": lambda W: np.sum(W @ W.T),
        "(the largest column sum of abs(W))": lambda W: np.abs(W).sum(0).max(),
    },
    "gradient": {
        "W": lambda W: W,
        "sign(W)": np.sign,
        "abs(W)": np.abs,
        "W**2": np.square,
        "(W > 0)": lambda W: 1.0 * (W > 0),
        "sign(W) / W.size": lambda W: np.sign(W) / W.size,
        "W / W.size": lambda W: W / W.size,
        "W / sqrt(sum(W**2))": lambda W: W / np.sum(W**2) ** 0.5,
        "(W without its last row)": lambda W: np.vstack([W[:-1], 0 * W[-1]]),
        "(sign(W) without its last row)": lambda W: np.vstack([np.sign(W[:-1]), 0 * W[-1]]),
    },
}
_POWERS_OF_REG = {"reg * ": 1, "reg**2 * ": 2, "": 0}
_FACTORS_OF_N: Mapping[str, Callable[[int], float]] = {
    "": lambda N: 1,
    " / N": lambda N: 1 / N,
    " * N": lambda N: N,
    " * (1 + 1/N)": lambda N: 1 + 1 / N,
}


@dataclass(frozen=True)
class Added:
    """What the penalty added on one problem of N images."""

    W: np.ndarray
    reg: float
    loss: float
    dW: np.ndarray
    N: int = 1

    def part(self, part: str) -> Any:
        return self.loss if part == "loss" else self.dW


def diagnose_penalty(
    part: str, added: Sequence[Added], right: Sequence[Any], hint: str = ""
) -> Iterator[Mistake]:
    """Explain a wrong "loss" or "gradient" part, given the right values for the same problems."""
    found = [item.part(part) for item in added]
    if not all(np.isfinite(value).all() for value in found):
        yield Mistake("not-finite", f"Your {part} holds NaN or infinity. Look for a division by zero.")
    elif all(size(value) <= 1e-6 * size(wanted) for value, wanted in zip(found, right, strict=True)):
        text = f"Your {part} does not change with `reg`: the penalty is missing from it."
        yield Mistake(f"penalty-missing-from-{part}", text)
    elif part == "gradient" and all(close(value, value.flat[0], 1e-4) for value in found):
        text = "The penalty adds one and the same number to every entry of your gradient."
        yield Mistake("penalty-gradient-scalar", f"{text} Each weight has a derivative of its own.")
    else:
        id, text = _fit(part, added, right)
        yield Mistake(id, f"{text} {hint}")


def _fit(part: str, added: Sequence[Added], right: Sequence[Any]) -> Mistake:
    found = [item.part(part) for item in added]
    for reg, reg_power in _POWERS_OF_REG.items():
        for words, form in _FORMS[part].items():
            values = [item.reg**reg_power * form(item.W) for item in added]
            for suffix, of_n in _FACTORS_OF_N.items():
                scaled = [value * of_n(item.N) for value, item in zip(values, added, strict=True)]
                if not (factor := common_ratio(found, scaled)):
                    continue
                seen = f"The penalty adds `{factor:.4g} * {reg}{words}{suffix}` to your {part}"
                if not reg:
                    return Mistake("penalty-ignores-reg", f"{seen}, whatever `reg` is.")
                if wanted := common_ratio(right, values):
                    if not suffix and close(factor, wanted, 1e-3):
                        return Mistake("imprecise", f"What the penalty adds to your {part} is slightly off.")
                    times = f"{factor / wanted:.4g}{suffix} times what it should"
                    return Mistake(f"penalty-{part}-scale", f"{seen}: {times}.")
                what = "value" if part == "loss" else "derivative"
                return Mistake(f"penalty-{part}-form", f"{seen}, which is not this penalty's {what}.")

    # Any number is some multiple of another, so only a gradient can show a right form by itself.
    factors = [ratio(value, wanted) for value, wanted in zip(found, right, strict=True)]
    if part == "gradient" and all(factors) and len({item.N for item in added}) > 1:
        times = " and ".join(
            f"{factor:.4g} times for N = {item.N}, reg = {item.reg:g}"
            for factor, item in zip(factors, added, strict=True)
        )
        return Mistake("penalty-gradient-scale", f"Your gradient gains its penalty {times}.")
    return Mistake("", f"What the penalty adds to your {part} is wrong.")
