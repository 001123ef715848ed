"""Partial credit: `[costs]` in the rubric gives the most that a named mistake costs a function."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from autograder.grading.mistakes.causes import CAUSES
from autograder.results import total

# The engine's own mistakes that may have a cost.
NAMED = (
    "mutates-input", "python-loop", "no-loop", "too-slow", "forbidden-call", "autograd",
    "sign", "scale", "missing",
)  # fmt: skip
# With any of these a check has not run to its end, so nothing is known that could earn points.
UNFINISHED = (
    "exception", "syntax-error", "python-2", "time-limit", "memory-limit", "resource-limit", "exit", "crash",
    "forbidden", "wrong-return", "notebook-variable", "tracer-removed", "wrong-when-timed",
    "result-dropped", "result-in-tuple", "result-extra-axis", "result-transposed", *CAUSES,
)  # fmt: skip


class Deductions:
    """Charges one function's mistakes, so that each costs at most its price over all of the checks."""

    def __init__(self, costs: Mapping[str, float]) -> None:
        self._costs, self._unpaid = costs, dict(costs)
        self._seen: set[str] = set()

    def covers(self, ids: Collection[str]) -> bool:
        """Whether each of a failed check's mistakes has a cost. One without a name has none."""
        return bool(ids) and all(id in self._costs for id in ids)

    def charge(self, ids: Collection[str], points: float) -> tuple[float, str]:
        """The score of a check with these mistakes, and a sentence that explains it if it is not zero."""
        score = points
        for id in ids:
            paid = min(self._unpaid[id], score)
            self._unpaid[id] = total([self._unpaid[id], -paid])
            score = total([score, -paid])
        lost = total([points, -score])
        again = not self._seen.isdisjoint(ids)
        self._seen.update(ids)
        if not score:
            return score, ""
        if not lost and again:
            return score, "It costs nothing here, as an earlier check has charged for it."
        if not lost:
            return score, "It costs nothing here."
        more, unit = "more " if again else "", "point" if lost == 1 else "points"
        return score, f"This costs {lost:g} {more}{unit}."
