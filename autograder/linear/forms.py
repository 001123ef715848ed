"""Names what is wrong with a penalty, from how it changes with `reg` and with W."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.grading.checks import Mistake
from autograder.grading.values.compare import close, common_ratio, ratio, size

PENALTY_MISTAKES = (
    *(f"penalty-{kind}" for kind in ("loss-scale", "loss-form", "gradient-scale", "gradient-form")),
    *("penalty-missing-from-loss", "penalty-missing-from-gradient", "penalty-gradient-scalar"),
    *("penalty-ignores-reg", "imprecise"),
)


@dataclass(frozen=True)
class Added:
    """What the student's penalty, and the right one, added to a loss or a gradient over N images."""

    W: np.ndarray
    reg: float
    yours: Any
    right: Any
    N: int = 1


_FACTORS: Mapping[str, Callable[[Added], float]] = {
    "": lambda added: 1,
    " / N": lambda added: 1 / added.N,
    " * N": lambda added: added.N,
    " * (1 + 1/N)": lambda added: 1 + 1 / added.N,
    " * reg": lambda added: added.reg,
}


def ignores_reg(text: str) -> Mistake:
    """The mistake of a penalty whose strength is not `reg`."""
    return Mistake("penalty-ignores-reg", text, ("count", "number"))


def diagnose_penalty(part: str, added: Sequence[Added], hint: str = "") -> Mistake:
    """Name the mistake in the penalty term of the loss or the gradient, from what `reg` added to it."""
    if not all(np.isfinite(each.yours).all() for each in added):
        return Mistake("not-finite", f"Your {part} holds NaN or infinity. Look for a division by zero.")
    if all(size(each.yours) <= 1e-6 * size(each.right) for each in added):
        text = f"Your {part} does not change with `reg`: the penalty is missing from it."
        return Mistake(f"penalty-missing-from-{part}", text)
    if part == "gradient" and all(close(each.yours, each.yours.flat[0], 1e-4) for each in added):
        text = "The penalty adds one and the same number to every entry of your gradient."
        return Mistake("penalty-gradient-scalar", f"{text} Each weight has a derivative of its own.")
    mistake = _scale_mistake(part, added) or _form_mistake(part, added)
    return mistake._replace(text=f"{mistake.text} {hint}")


def _scale_mistake(part: str, added: Sequence[Added]) -> Mistake | None:
    """The mistake of a penalty that has the right form, if this one has."""
    subject, id = f"What the penalty adds to your {part}", f"penalty-{part}-scale"
    for words, of in _FACTORS.items():
        if factor := common_ratio([each.yours for each in added], [each.right * of(each) for each in added]):
            if not words and close(factor, 1.0, 1e-3):
                return Mistake("imprecise", f"{subject} is slightly off.")
            return Mistake(id, f"{subject} is {factor:.4g}{words} times what it should be.")
    first, other_reg, other_W, *_ = added
    if close(other_reg.yours, first.yours, 1e-4) and not any(
        close(each.yours, each.right, 1e-4) for each in added
    ):
        return ignores_reg(f"{subject} is the same whatever `reg` is.")
    # Any number is some multiple of another, so a loss needs two W to show its form.
    factors = [ratio(each.yours, each.right) for each in added]
    has_form = part == "gradient" or common_ratio([first.yours, other_W.yours], [first.right, other_W.right])
    if all(factors) and has_form and len({each.N for each in added}) > 1:
        cases = [f"{factors[n]:.4g} times for N = {added[n].N}, reg = {added[n].reg:g}" for n in (0, -1)]
        return Mistake(id, f"Your {part} gains its penalty {' and '.join(cases)}.")
    return None


def _form_mistake(part: str, added: Sequence[Added]) -> Mistake:
    """The mistake of a penalty that is no multiple of the right one."""
    first, other_reg, *_ = added
    follows_reg = close(other_reg.yours / other_reg.reg, first.yours / first.reg, 1e-4)
    # Right on some W and wrong on others is a limit or a rounding, and not another function.
    if not follows_reg or sum(close(each.yours, each.right, 1e-3) for each in added) > 1:
        return Mistake("", f"What the penalty adds to your {part} is wrong.")
    id, what = f"penalty-{part}-form", "value" if part == "loss" else "derivative"
    if common_ratio([each.yours * each.W.size for each in added], [each.right for each in added]):
        return Mistake(id, f"What the penalty adds to your {part} is divided by the number of weights.")
    return Mistake(id, f"Your {part} gains `reg` times a function of W, but not this penalty's {what}.")
