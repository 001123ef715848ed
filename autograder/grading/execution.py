"""Runs a program's statements in a child, in order, within a budget of time."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from autograder.errors import Unreadable
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.judge import Context, syntax_error
from autograder.intake.program import Program
from autograder.intake.statements import DEFINITIONS, IMPORTS
from autograder.runner.calling import Outcome
from autograder.runner.session import Limits, Session, Stopped

# As multiples of a function's own limit of CPU time.
EXPERIMENT_SHARE = 0.1  # for a statement that no graded function seems to need
BUDGET_SHARE = 0.4  # for all statements, before such experiments are passed over
TOTAL_SHARE = 12  # for all statements, before the submission is refused
MIN_SECONDS = 0.08
MAX_RETRIES = 10
SWEEP_ENDS = 3


class Execution:
    """Takes a child through a program, and a new child through it again whenever one is lost.

    A statement that hangs, ends the process or fills its memory is dropped, and not run again.
    """

    def __init__(
        self, program: Program, session: Session, limits: Limits, functions: Collection[str]
    ) -> None:
        self._program, self._session, self._limits, self._functions = program, session, limits, functions
        self._needed = program.names.behind(functions)
        self._queue: list[int] = []  # the steps so far, with those that were tried again
        self._done = 0  # of those, how many this child has been through
        self._position = 0
        self._spent = 0.0
        self._failed: dict[int, Outcome] = {}
        self._dropped: dict[int, Stopped] = {}
        self._left_threads: set[int] = set()
        self._passed_over: set[int] = set()
        # The steps that ran without an exception, in the order in which they first did.
        self.succeeded: dict[int, None] = {}
        session.close()

    def advance(self, position: int) -> None:
        """Bring the child to this position, or back to where it was if it has been lost."""
        self._queue += range(self._position, position)
        self._position = max(self._position, position)
        while True:
            if not self._session.usable:
                self._session.start(self._program.workspace)
                self._done = 0
            if self._done == len(self._queue):
                return
            self._run(self._queue[self._done])
            self._done += 1

    def finish(self) -> None:
        """Run the rest. What lacked a name is tried again, since cells may be saved out of order."""
        self.advance(len(self._program.steps))
        for _ in range(MAX_RETRIES):
            before = len(self.succeeded)
            self._queue += sorted(number for number, bad in self._failed.items() if bad.error == "NameError")
            self.advance(self._position)
            if len(self.succeeded) == before:
                break

    def restart(self) -> None:
        """Come to the same position in a child that has seen no call."""
        self._session.close()
        self.advance(self._position)

    def clear_the_way(self, mistakes: Collection[str]) -> bool:
        """Drop the experiments whose memory or threads may be behind these mistakes. False if none are."""
        suspects = set()
        if "memory-limit" in mistakes:
            statements = {number: self._program.steps[number].statement for number in self.succeeded}
            suspects = {
                n for n, each in statements.items() if each.may_be_slow and not each.reads & self._state
            }
        if not {"time-limit", "too-slow", "resource-limit"}.isdisjoint(mistakes):
            suspects |= self._left_threads
        suspects -= {*self._needed, *self._dropped}
        self._dropped |= dict.fromkeys(suspects, Stopped("resource-limit", "was in the way"))
        return bool(suspects)

    def context(self, function: str) -> Context:
        """What went wrong so far among the statements that a function may need."""
        skipped = []
        lost: dict[str, Wrong] = {}
        steps = self._program.steps
        troubled = {
            *self._failed,
            *self._dropped,
            *(n for n, step in enumerate(steps) if step.statement.error),
        }
        for number in sorted(troubled and troubled & self._program.names.behind([function])):
            step, bad = steps[number], self._failed.get(number)
            where = f"{step.place}, line {step.statement.line}"
            if step.statement.error:
                cause = syntax_error(f"{step.place}, {step.statement.error}")
            elif stopped := self._dropped.get(number):
                text = f"The code that sets up {function} {stopped}."
                cause = Wrong(
                    Mistake(stopped.mistake, text), evidence=f"{where}: {_first_line(step.statement.source)}"
                )
            elif bad and bad.error == "SyntaxError" and not bad.frames:
                cause = syntax_error(f"{where}: SyntaxError: {bad.detail.partition(' (<')[0]}")
            else:
                skipped += [f"{(bad.frames or [where])[0]}  ({bad.error}: {bad.detail})"] if bad else []
                continue
            lost |= dict.fromkeys(step.statement.binds, cause)
        return Context(variables=self._program.variables, skipped=skipped, lost=lost)

    def missing_files(self) -> list[str]:
        """The errors of the statements that were to bring a graded function from a file that is not there."""
        causes = ("ModuleNotFoundError", "ImportError", "FileNotFoundError", "OSError")
        return [
            bad.detail
            for number, bad in self._failed.items()
            if number in self._needed and (bad.error in causes or "not found" in bad.detail)
        ]

    def notes(self) -> list[str]:
        notes = []
        if self._dropped:
            steps = [self._program.steps[number] for number in sorted(self._dropped)]
            places = [f"{step.place}, line {step.statement.line}" for step in steps]
            more = "; and others" if places[5:] or self._passed_over else ""
            notes.append(
                "Code that took too much time or memory, or ended Python, was left out: "
                f"{'; '.join(places[:5])}{more}."
            )
        elif self._passed_over:
            notes.append("The experiments took so long that the later ones were left out.")
        return notes

    def _run(self, number: int) -> None:
        step = self._program.steps[number]
        statement = step.statement
        if statement.error or number in self._dropped:
            return
        limits = self._allowance(number)
        if limits is None:
            self._passed_over.add(number)
            return
        stub = "".join(statement.binds.intersection(self._functions)) if statement.stub else ""
        try:
            outcome = self._session.run(
                step.place, statement.line, statement.source, stub=stub, limits=limits
            )
            if outcome.error == "MemoryError":
                raise Stopped("memory-limit", f"asked for more than {limits.memory_mb} MB of memory")
            if statement.may_be_slow and (excess := self._session.excess()):
                raise Stopped("resource-limit", excess)
        except Stopped as stopped:
            self._session.close()
            self._failed.pop(number, None)
            # Its own limit depends on what came before it, which should not show in the feedback.
            timed_out = stopped.mistake == "time-limit"
            self._dropped[number] = (
                Stopped(stopped.mistake, "did not finish in time") if timed_out else stopped
            )
        else:
            if outcome.error:
                self._failed[number] = outcome
            else:
                self._failed.pop(number, None)
                self.succeeded[number] = None
                if outcome.value is True:
                    self._left_threads.add(number)
        self._spent += self._session.seconds
        if self._spent > (total := TOTAL_SHARE * self._limits.cpu_seconds):
            raise Unreadable(
                f"{self._program.name}: its cells take more than the limit of {total:g} s to run"
            )

    def _allowance(self, number: int) -> Limits | None:
        """The limits on a step, or None if there is no time left for it."""
        statement, names = self._program.steps[number].statement, self._program.names
        # Each may take a third of what is left, so that there is always some for the next.
        seconds = (BUDGET_SHARE * self._limits.cpu_seconds - self._spent) / 3
        if number in self._needed:
            only_source = any(len(names.setting(name)) == 1 for name in statement.binds & self._needed_names)
            if only_source or number in self.succeeded or not statement.may_be_slow:
                return self._limits
        elif (
            seconds < MIN_SECONDS and statement.kind not in DEFINITIONS and not statement.reads & self._state
        ):
            return None
        elif statement.kind in IMPORTS:
            return self._limits
        else:
            seconds = min(seconds, EXPERIMENT_SHARE * self._limits.cpu_seconds)
        if seconds < MIN_SECONDS and self._is_amid_sweep(number):
            return None
        seconds = max(seconds, MIN_SECONDS)
        return replace(self._limits, cpu_seconds=seconds, wall_seconds=seconds)

    def _is_amid_sweep(self, number: int) -> bool:
        """Whether a step is one of many slow ones that use the same variables, and not among their last."""
        statement, used = self._program.steps[number].statement, self._state_used(number)
        if not used or statement.kind in DEFINITIONS:
            return False
        alike = self._by_state[used]
        later = bisect_left(alike, self._position) - bisect_left(alike, number + 1)
        return later >= SWEEP_ENDS and len(self._dropped.keys() & alike) >= SWEEP_ENDS

    def _state_used(self, number: int) -> frozenset[str]:
        statement = self._program.steps[number].statement
        return (statement.binds | statement.reads) & self._state

    @cached_property
    def _by_state(self) -> dict[frozenset[str], list[int]]:
        numbers = defaultdict(list)
        for number in range(len(self._program.steps)):
            numbers[self._state_used(number)].append(number)
        return numbers

    @cached_property
    def _needed_names(self) -> set[str]:
        steps = self._program.steps
        return {
            *self._functions,
            *(name for number in self._needed for name in steps[number].statement.reads),
        }

    @cached_property
    def _state(self) -> set[str]:
        """The variables that graded functions read, and the other functions that read them too.

        A statement that uses one of these could change what a graded function does.
        """
        variables = self._needed_names & self._program.variables
        others = [step.statement for n, step in enumerate(self._program.steps) if n not in self._needed]
        users = [each for each in others if each.kind in DEFINITIONS and each.reads & variables]
        return variables.union(*(each.binds for each in users))


def _first_line(source: str) -> str:
    return source.partition("\n")[0].strip()[:200]
