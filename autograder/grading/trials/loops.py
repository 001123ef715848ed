"""Finds Python loops. No time threshold separates a light loop from none; the lines run at two sizes do."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from autograder.grading.checks import Mistake, Wrong, value_of
from autograder.runner.child.calling import Outcome

SMALL, LARGE = 12, 48  # the sizes at which a scenario's loops are counted

_LOOPS = {0: "no Python loop", 1: "one Python loop", 2: "two Python loops, one inside the other"}


def require_counts(outcome: Outcome) -> Outcome:
    """Return the outcome, or fail the check if its call raised or switched the line counting off."""
    value_of(outcome)
    if not outcome.lines:
        raise Wrong(Mistake("tracer-removed", "Your function switches off the tracer that counts its lines."))
    return outcome


def added_up(outcomes: Sequence[Outcome]) -> Outcome:
    """The counts of several calls, as one."""
    lines: Counter[str] = Counter()
    for outcome in outcomes:
        lines.update(outcome.lines)
    library = [(outcome.library_lines, outcome.busiest) for outcome in outcomes]
    return Outcome(lines=lines, library_lines=sum(count for count, _ in library), busiest=max(library)[1])


def grown(small: Outcome, large: Outcome) -> list[str]:
    """The student's lines that run more often on the larger problem."""
    return [line for line, count in large.lines.items() if count > max(small.lines.get(line, 0), 1)]


def forbid_loop(small: Outcome, large: Outcome, over: str) -> None:
    """Fail if a line of the student's runs more often with more of `over`, such as "rows"."""
    if lines := grown(small, large):
        text = f"Your function loops in Python over the {over}, at {_place(lines[0])}."
        raise Wrong(
            Mistake("python-loop", f"{text} Do that step for all of them at once."),
            evidence=f"With more {over}, these lines run more often:\n{_counts(lines, small, large)}",
        )


def forbid_library_loop(small: Outcome, large: Outcome, over: str, more: int) -> None:
    """Fail if a library runs Python for each of the `more` further ones that the large problem has."""
    if large.library_lines - small.library_lines >= more / 2:
        where = f", at {_place(large.busiest)}" if large.busiest else ""
        text = f"Your function calls something that loops in Python over the {over}{where}"
        raise Wrong(Mistake("python-loop", f"{text}, as `np.apply_along_axis` does."), evidence=large.busiest)


def require_depth(small: Outcome, large: Outcome, depth: int) -> None:
    """Fail unless the busiest line lies in this many loops, going by its counts at SMALL and LARGE."""

    def power(line: str) -> int:
        return round(math.log(max(large.lines[line], 1) / max(small.lines.get(line, 0), 1), LARGE / SMALL))

    found = max(0, *map(power, large.lines))
    if found != depth:
        lines = [line for line in large.lines if power(line) == found] if found else []
        text = f"Your function has {_loops(found)}{f', at {_place(lines[-1])}' if lines else ''}."
        evidence = (
            f"On {LARGE // SMALL} times as much input:\n{_counts(lines, small, large)}" if lines else ""
        )
        id = "python-loop" if found > depth else "no-loop"
        raise Wrong(Mistake(id, f"{text} The task is to write it with {_loops(depth)}."), evidence=evidence)


def _loops(depth: int) -> str:
    return _LOOPS.get(depth, f"{depth} Python loops, each inside the last")


def _place(line: str) -> str:
    return line.partition(": ")[0]


def _counts(lines: Sequence[str], small: Outcome, large: Outcome) -> str:
    return "\n".join(
        f"{line}    ({small.lines.get(line, 0)} -> {large.lines[line]} times)" for line in lines[:4]
    )
