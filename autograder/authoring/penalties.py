"""Names what a penalty adds to the loss and the gradient, by fitting it to known forms."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.authoring.compare import close, ratio, size
from autograder.grading.checks import Mistake

Forms = Mapping[str, Callable[[np.ndarray, float], Any]]

_LOSSES: Forms = {
    "reg * sum(W**2)": lambda W, reg: reg * np.sum(W**2),
    "reg * sum(abs(W))": lambda W, reg: reg * np.abs(W).sum(),
    "reg * sum(W)": lambda W, reg: reg * W.sum(),
    "reg * abs(sum(W))": lambda W, reg: reg * abs(W.sum()),
    "reg * sum(W)**2": lambda W, reg: reg * W.sum() ** 2,
    "reg * sqrt(sum(W**2))": lambda W, reg: reg * np.sum(W**2) ** 0.5,
    "reg * mean(W**2)": lambda W, reg: reg * np.mean(W**2),
    "reg * mean(abs(W))": lambda W, reg: reg * np.abs(W).mean(),
    "reg * sum(W[:-1]**2)": lambda W, reg: reg * np.sum(W[:-1] ** 2),
    "reg * sum(W.T @ W)": lambda W, reg: reg * np.sum(W.T @ W),
    "reg * (the largest column sum of abs(W))": lambda W, reg: reg * np.abs(W).sum(0).max(),
    "reg**2 * sum(W**2)": lambda W, reg: reg**2 * np.sum(W**2),
    "sum(abs(W))": lambda W, reg: np.abs(W).sum(),
}
_GRADIENTS: Forms = {
    "reg * W": lambda W, reg: reg * W,
    "reg * sign(W)": lambda W, reg: reg * np.sign(W),
    "reg * abs(W)": lambda W, reg: reg * np.abs(W),
    "reg * W**2": lambda W, reg: reg * W**2,
    "reg * (W > 0)": lambda W, reg: reg * (W > 0),
    "reg**2 * W": lambda W, reg: reg**2 * W,
    "sign(W)": lambda W, reg: np.sign(W),
}


@dataclass(frozen=True)
class Added:
    """What the penalty added on one problem of N images."""

    W: np.ndarray
    reg: float
    loss: float
    dW: np.ndarray
    N: int = 1


def diagnose_penalty(
    part: str, added: Sequence[Added], right: Sequence[Any], hint: str = ""
) -> Iterator[Mistake]:
    """Explain a wrong "loss" or "gradient" part, given the right values for the same problems."""
    found = [item.loss if part == "loss" else item.dW for item in added]
    forms = _LOSSES if part == "loss" else _GRADIENTS
    if all(size(value) <= 1e-6 * size(wanted) for value, wanted in zip(found, right, strict=True)):
        yield Mistake(
            f"penalty-missing-from-{part}",
            f"Your {part} does not change with `reg`: the penalty is missing from it.",
        )
        return
    if part == "gradient" and all(close(value, value.flat[0], 1e-4) for value in found):
        text = "The penalty adds one and the same number to every entry of your gradient; each weight has a derivative of its own."
        yield Mistake("penalty-gradient-scalar", text)
        return
    for words, form in forms.items():
        values = [form(item.W, item.reg) for item in added]
        for suffix, power in ("", 0), (" / N", -1), (" * N", 1):
            factor = _common_ratio(
                found, [value * float(item.N) ** power for value, item in zip(values, added, strict=True)]
            )
            if factor:
                seen = f"The penalty adds `{factor:.4g} * {words}{suffix}` to your {part}"
                if wanted := _common_ratio(right, values):
                    size_ = f"{factor / wanted:.4g}{suffix} times what it should"
                    yield Mistake(f"penalty-{part}-scale", f"{seen}: {size_}. {hint}")
                else:
                    yield Mistake(
                        f"penalty-{part}-form",
                        f"{seen}, which is not this penalty's {'value' if part == 'loss' else 'derivative'}. {hint}",
                    )
                return
    yield Mistake("", f"What the penalty adds to your {part} is wrong. {hint}")


def _common_ratio(found: Sequence[Any], values: Sequence[Any]) -> float | None:
    factors = [ratio(one, other) for one, other in zip(found, values, strict=True)]
    first = factors[0]
    return first if first and all(factor and close(factor, first, 1e-4) for factor in factors) else None
