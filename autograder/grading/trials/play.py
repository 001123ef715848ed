"""One run of a scenario: what it yielded, and where it stopped."""

from __future__ import annotations

import traceback
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from autograder.grading.checks import Mistake, Raised, Wrong
from autograder.grading.trials.handles import Argument, CodeClient, snapshot_of
from autograder.grading.values.compare import describe

if TYPE_CHECKING:
    from autograder.grading.trials.trial import Trial

# The part of a scenario that a value was yielded in, and its number there. Each edge and rule is a part.
Place = tuple[int, int]

# What a check's own code raises when it gets a value of another form than the solution's.
FORM_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError)

# The modules of ours that only carry a check's values, and so fail on a wrong form as the check itself does.
_CARRIERS = "judge", "play", "trial", "rules", "handles", "objects", "compare", "display", "canonical"


@dataclass
class Play:
    """The record of one run of a scenario.

    `values` are the (label, value) pairs, and `calls` the range of calls that led to each.
    `failures` say why a part came to no end, and `broken` which rules were broken. For the review of a check,
    `watched` are the parameters named as unchanged, `forbidden_from` is the number of calls made before the
    last `forbid`, and `whole_results` are the labels of the results that were yielded as they came.
    """

    values: dict[Place, tuple[str, Any]] = field(default_factory=dict)
    in_place: set[Argument] = field(default_factory=set)
    edges: dict[int, Mistake] = field(default_factory=dict)
    calls: dict[Place, tuple[int, int]] = field(default_factory=dict)
    lines: dict[Place, int] = field(default_factory=dict)
    failures: dict[Place, Wrong] = field(default_factory=dict)
    broken: list[Wrong] = field(default_factory=list)
    watched: set[str] = field(default_factory=set)
    has_early_unchanged: bool = False
    forbidden_from: int | None = None
    whole_results: set[str] = field(default_factory=set)
    part: int = 0
    _count: int = 0
    _last_calls: tuple[int, int] = (0, 0)

    def start_part(self, client: CodeClient) -> None:
        """Begin the next part. The odd ones are the edges and rules."""
        self.part, self._count = self.part + 1, 0
        if self.part % 2 == 0:  # what an edge or a rule has called is no cause of what follows
            self._last_calls = len(client.calls), len(client.calls)

    def add(self, label: str, value: Any, client: CodeClient, line: int) -> None:
        """Record a yielded value, with the check's line that yielded it."""
        place = self._next_place(client)
        self.values[place], self.lines[place] = (label, snapshot_of(value)), line
        self.whole_results.add(client.label_of(value))

    def stop(self, wrong: Wrong, client: CodeClient) -> None:
        """Record the failure that ended the current part."""
        self.failures[self._next_place(client)] = wrong

    def _next_place(self, client: CodeClient) -> Place:
        self._count += 1
        if len(client.calls) > self._last_calls[1]:
            self._last_calls = self._last_calls[1], len(client.calls)
        self.calls[self.part, self._count] = self._last_calls
        return self.part, self._count


def play(trial: Trial) -> Play:
    """Run the scenario of the trial's check. On the solution, any exception passes through."""
    assert trial.check.scenario
    played, client = trial.play, trial.client
    steps: Any = trial.check.scenario(trial)
    try:
        for step in steps:
            if not (isinstance(step, tuple) and len(step) == 2 and isinstance(step[0], str)):
                steps.throw(TypeError('a check yields a label and a value, as in `yield "total", total`'))
            played.add(step[0], step[1], client, line=steps.gi_frame.f_lineno)
    except Exception as error:
        if trial.is_on_solution:
            raise
        played.stop(as_wrong(error, client), client)
    calls = [call for call in client.calls if call.action == "call"]
    played.in_place = {(call.name, key) for call in calls for key in call.outcome.after}
    return played


def as_wrong(error: Exception, client: CodeClient) -> Wrong:
    """Turn an exception in a check into the student's failure. One that is not theirs is raised again."""
    if isinstance(error, Raised) and error.outcome.error in ("NotImplementedError", "MemoryError"):
        raise error  # neither is a mistake at an edge
    if isinstance(error, Wrong):
        return error
    if not isinstance(error, FORM_ERRORS) or _is_ours(error):
        raise error
    if isinstance(error, AssertionError):
        return Wrong(Mistake("", str(error) or "Your result is wrong."))
    cause = f"has no key {error}" if isinstance(error, KeyError) else f"cannot be used ({error})"
    calls = [call for call in client.calls if call.action == "call"]
    last = f" The last was {describe(calls[-1].outcome.value)}, from `{calls[-1].name}`." if calls else ""
    return Wrong(Mistake("wrong-return", f"A result of your code {cause}.{last}"))


def _is_ours(error: Exception) -> bool:
    """Whether an exception passed through the grader's own reasoning, for which no student may pay."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(
        name.startswith("autograder.") and name.rpartition(".")[2] not in _CARRIERS for name in modules
    )
