"""The rules that a check can set for any function: about arguments, loops, speed and forbidden calls."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from autograder.grading.checks import Mistake, Wrong
from autograder.grading.mistakes.diagnosis import is_explained
from autograder.grading.speed.race import Args, Race
from autograder.grading.trials.handles import Code, CodeClient, snapshot_of
from autograder.grading.trials.loops import (
    LARGE,
    SMALL,
    added_up,
    forbid_library_loop,
    require_counts,
    require_depth,
)
from autograder.grading.trials.transcript import transcript
from autograder.grading.values.compare import mutations
from autograder.grading.values.difference import difference
from autograder.runner.child.calling import Outcome
from autograder.runner.session import Function, Stopped

if TYPE_CHECKING:
    from autograder.grading.trials.trial import Trial

# The name of a function, or else a function of `code` and the arguments, which uses a class.
Use = str | Callable[..., Any]

AUTOGRAD = Mistake("autograd", "Your gradient comes from autograd. The task is to derive it yourself.")

_HINT = "Time each line with `%timeit`: one may build a very large array, or go through it entry by entry."


def unchanged(client: CodeClient, parameters: Collection[str]) -> None:
    """Fail if a call has changed an argument that the solution leaves alone, or one of `parameters`."""
    allowed = () if parameters else (client.in_place or ())
    for number, call in enumerate(client.calls):
        if call.action == "call":
            changes = zip(call.outcome.after, call.outcome.changed, strict=False)
            names = [name for key, name in changes if (call.name, key) not in allowed]
            if names := [name for name in names if name in parameters or not parameters]:
                evidence = transcript(client.calls, number, number + 1)
                raise Wrong(*mutations([Outcome(changed=names)]), evidence=evidence)


def no_autograd(client: CodeClient) -> None:
    """Fail if PyTorch has differentiated something during a call."""
    if any(call.outcome.autograd for call in client.calls):
        raise Wrong(AUTOGRAD)


def forbidden_calls(client: CodeClient) -> Iterator[Wrong]:
    """A failure for each forbidden function that was called."""
    lines = {name: line for call in client.calls[::-1] for name, line in call.outcome.forbidden.items()}
    for name in client.forbidden:
        if name in lines:
            text = f"Your code calls `{name}`. The task is to do without it."
            yield Wrong(Mistake("forbidden-call", text), evidence=lines[name])


def loops(client: CodeClient, depth: int, run: Callable[[int], Any]) -> None:
    """Fail unless what `run(n)` calls has `depth` nested loops over n."""
    calls = client.calls

    def count(size: int) -> Outcome:
        start, client.mode = len(calls), "count"
        try:
            run(size)
        finally:
            client.mode = ""
        outcomes = [call.outcome for call in calls[start:] if call.action == "call"]
        if not outcomes:
            raise ValueError("the function given to trial.loops calls nothing from trial.code")
        return added_up([*outcomes[:-1], require_counts(outcomes[-1])])

    count(SMALL)  # a first call may import or set something up
    small, large = count(SMALL), count(LARGE)
    require_depth(small, large, depth)
    # pandas goes through text in Python, however it is asked to.
    has_table = any(hasattr(arg, "iloc") for arg in (*calls[-1].args, *calls[-1].named.values()))
    if depth == 0 and not has_table:
        forbid_library_loop(small, large, "input", LARGE - SMALL)


def faster(trial: Trial, fast: Use, slow: Use, draw: Callable[[np.random.Generator], Args]) -> None:
    """Fail unless the student's `fast` beats the solution's `slow` by the rubric's factor."""
    threshold = trial.rubric.min_speedup

    def agrees(args: Args, value: Any, expected: Any) -> bool:
        if not difference("result", value, expected, trial.rubric.tolerance["values"]):
            return True
        return is_explained(trial, value, lambda solution: _timed(fast, solution, args)[1])

    race = Race(trial.key.task.function, draw, agrees, fast=partial(_timed, fast), slow=partial(_timed, slow))
    slow_text = f"Your function is not {threshold:g} times as fast as the instructor's slow version."
    require_speedup(trial, race, on="the large input that is timed,", too_slow=slow_text)


def require_speedup(trial: Trial, race: Race, *, on: str, too_slow: str) -> None:
    """Fail unless the race is won by the rubric's factor. `on` and `too_slow` word the failure."""
    try:
        speedup = trial.speedup(race)
    except Stopped as stopped:
        if stopped.mistake != "time-limit":
            raise
        raise Wrong(Mistake("too-slow", f"On {on} your function {stopped}.")) from None
    if speedup < trial.rubric.min_speedup:
        raise Wrong(Mistake("too-slow", f"{too_slow} {_HINT}"), evidence=f"measured speed-up = {speedup:.2f}")


def _timed(use: Use, function: Function, args: Args) -> tuple[float, Any]:
    """Run `use` on some code, and return the seconds that it took with its result."""
    client = CodeClient(function, in_place=())
    client.mode = "time"
    code = Code(client)
    start = function.clock()
    value = getattr(code, use)(*args) if isinstance(use, str) else use(code, *args)
    return max(function.clock() - start, 1e-9), snapshot_of(value)
