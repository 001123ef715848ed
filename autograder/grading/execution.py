"""Runs a program's statements in a child, in order, within a budget of time."""

from __future__ import annotations

import ast
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from autograder.errors import Unreadable
from autograder.grading.checks import Mistake, Wrong
from autograder.grading.mistakes.failures import FileContext, syntax_error
from autograder.intake.program import Program
from autograder.intake.statements import DEFINITIONS, IMPORTS
from autograder.runner.child.calling import Outcome
from autograder.runner.session import Limits, Session, Stopped

# As multiples of a function's own limit of CPU time.
EXPERIMENT_SHARE = 0.1  # for a statement that no graded function seems to need
BUDGET_SHARE = 0.4  # for all statements, before each gets only the minimum
TOTAL_SHARE = 12  # for all statements, before the submission is refused

MIN_SECONDS = 0.08  # for every statement, whatever ran before it
SLOW_SECONDS = 0.01  # from here up, running a statement again is worth avoiding
MAX_RETRIES = 10
SECOND_CHANCES = 4
ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)


class ProgramRun:
    """Runs a program's statements in a child, and again in a new child whenever one is lost.

    A statement that hangs, ends the process or fills its memory is dropped, and not run again. Once the time
    budget is spent, a new child skips the statements that are known to be slow, unless the graded functions
    seem to need them. `start_over` runs those too.
    """

    def __init__(
        self, program: Program, session: Session, limits: Limits, functions: Collection[str]
    ) -> None:
        self._program, self._session, self._limits, self._functions = program, session, limits, functions
        self._needed = program.dependencies.needed_by(functions)
        self._queue: list[int] = []  # the steps so far, with those that were tried again
        self._done = 0  # of those, how many this child has been through
        self._position = 0
        self._spent = 0.0
        self._failed: dict[int, Outcome] = {}
        self._dropped: dict[int, Stopped] = {}
        self._left_threads: set[int] = set()
        self._slow: dict[int, float] = {}  # the seconds of those that came to an end
        self._cut_short: set[int] = set()  # dropped after less than an experiment's full time
        self._second_chances: set[int] = set()
        self._required = self._needed  # the steps that no function is judged without
        self._kept = self._required  # the slow steps that this child runs again
        self._skipped: set[int] = set()  # by this child
        self._has_skipped = self._thorough = False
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
                self._done, self._skipped = 0, set()
            if self._done < len(self._queue):
                self._run(self._queue[self._done])
                self._done += 1
                continue
            self._kept = self._required
            if self._skipped.isdisjoint(self._required):
                self._has_skipped |= bool(self._skipped)
                return
            self._session.close()

    def finish(self) -> None:
        """Run to the end, and retry what raised a NameError, since cells may be saved out of order."""
        self.advance(len(self._program.steps))
        for _ in range(MAX_RETRIES):
            before = len(self.succeeded)
            self._queue += sorted(
                number for number, outcome in self._failed.items() if outcome.error == "NameError"
            )
            self.advance(self._position)
            if len(self.succeeded) == before:
                break

    def restart(self) -> None:
        """Come to the same position in a child that has seen no call."""
        self._session.close()
        self.advance(self._position)

    def start_over(self) -> bool:
        """Go back to the top, to run what was left out for the sake of the budget. False if nothing was."""
        if not self._has_skipped and not self._cut_short:
            return False
        self._second_chances = set(sorted(self._cut_short, key=self._setup_likelihood)[-SECOND_CHANCES:])
        for number in self._second_chances:
            del self._dropped[number]
        self._thorough = True
        self._required = self._kept = set(range(len(self._program.steps)))
        self._queue, self._position, self._failed, self.succeeded = [], 0, {}, {}
        self._session.close()
        return True

    def drop_interfering(self, mistakes: Collection[str]) -> bool:
        """Drop the experiments whose memory or threads may be behind these mistakes. False if none are."""
        interfering = set()
        if "memory-limit" in mistakes:
            statements = {number: self._program.steps[number].statement for number in self.succeeded}
            interfering = {
                n
                for n, each in statements.items()
                if each.may_be_slow and not each.reads & self._shared_state
            }
        if not {"time-limit", "too-slow", "resource-limit"}.isdisjoint(mistakes):
            interfering |= self._left_threads
        interfering -= {*self._needed, *self._dropped}
        self._dropped |= dict.fromkeys(interfering, Stopped("resource-limit", "was in the way"))
        return bool(interfering)

    def context(self, function: str) -> FileContext:
        """What went wrong so far among the statements that a function may need."""
        skipped = []
        lost: dict[str, Wrong] = {}
        failed: dict[str, str] = {}
        assigned: set[str] = set()
        steps = self._program.steps
        troubled = {
            *self._failed,
            *self._dropped,
            *(n for n, step in enumerate(steps) if step.statement.error),
        }
        if troubled:
            troubled &= self._program.dependencies.needed_by([function])
        for number in sorted(troubled):
            step, outcome = steps[number], self._failed.get(number)
            where = f"{step.place}, line {step.statement.line}"
            if step.statement.error:
                cause = syntax_error(f"{step.place}, {step.statement.error}")
            elif stopped := self._dropped.get(number):
                text = f"The code that sets up {function} {stopped}."
                cause = Wrong(
                    Mistake(stopped.mistake, text), evidence=f"{where}: {_first_line(step.statement.source)}"
                )
            elif outcome and outcome.error == "SyntaxError" and not outcome.frames:
                cause = syntax_error(f"{where}: SyntaxError: {outcome.detail.partition(' (<')[0]}")
            else:
                if outcome:
                    skipped.append(f"{(outcome.frames or [where])[0]}  ({outcome.error}: {outcome.detail})")
                    failed |= dict.fromkeys(step.statement.binds, skipped[-1])
                    if step.statement.kind in ASSIGNMENTS:
                        assigned |= step.statement.binds
                continue
            lost |= dict.fromkeys(step.statement.binds, cause)
        return FileContext(
            variables=self._program.variables, skipped=skipped, lost=lost, failed=failed, assigned=assigned
        )

    def missing_files(self) -> list[str]:
        """The errors of the statements that were to bring a graded function from a file that is not there."""
        causes = ("ModuleNotFoundError", "ImportError", "FileNotFoundError", "OSError")
        return [
            outcome.detail
            for number, outcome in self._failed.items()
            if number in self._needed and (outcome.error in causes or "not found" in outcome.detail)
        ]

    def notes(self) -> list[str]:
        """A note for the student on the statements that were dropped, if any were."""
        if not self._dropped:
            return []
        steps = [self._program.steps[number] for number in sorted(self._dropped)]
        places = "; ".join(f"{step.place}, line {step.statement.line}" for step in steps[:5])
        if len(steps) > 5:
            places += "; and others"
        return [f"Code that took too much time or memory, or ended Python, was left out: {places}."]

    def _run(self, number: int) -> None:
        """Run one step, unless it is dropped or skipped, and record how it ended and what it took."""
        step = self._program.steps[number]
        statement = step.statement
        if statement.error or number in self._dropped:
            return
        if number in self._slow and number not in self._kept and self._seconds_left <= 0:
            self._skipped.add(number)
            return
        limits = self._step_limits(number)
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
            if timed_out and limits.cpu_seconds < self._experiment_seconds:
                self._cut_short.add(number)
            # The next experiments are likely to read the same, and without it they would only fail.
            self._kept = self._program.dependencies.needed_by(statement.reads) if self._thorough else set()
        else:
            if self._session.seconds >= SLOW_SECONDS:
                self._slow[number] = self._session.seconds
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

    def _step_limits(self, number: int) -> Limits:
        """The limits on a step: the full ones if a function needs it, or else a share of the budget."""
        statement, names = self._program.steps[number].statement, self._program.dependencies
        if statement.kind in IMPORTS:
            return self._limits
        # Each may take a third of what is left, so that there is always some for the next.
        seconds = self._seconds_left / 3
        if number in self._needed:
            only_source = any(len(names.setters(name)) == 1 for name in statement.binds & self._needed_names)
            if only_source or number in self.succeeded or not statement.may_be_slow:
                return self._limits
        else:
            seconds = min(seconds, self._experiment_seconds)
        if number in self._second_chances:
            seconds = max(seconds, self._experiment_seconds)
        seconds = max(seconds, MIN_SECONDS, 2 * self._slow.get(number, 0))
        return replace(self._limits, cpu_seconds=seconds, wall_seconds=seconds)

    def _setup_likelihood(self, number: int) -> tuple[bool, bool, bool, int]:
        """A sort key that puts last the steps which look most like set-up, not like experiments."""
        statement = self._program.steps[number].statement
        return (
            number in self._needed or bool(statement.reads & self._shared_state),
            statement.reads.isdisjoint(self._functions),
            statement.kind not in (ast.For, ast.While),
            number,
        )

    @property
    def _seconds_left(self) -> float:
        return BUDGET_SHARE * self._limits.cpu_seconds - self._spent

    @property
    def _experiment_seconds(self) -> float:
        return EXPERIMENT_SHARE * self._limits.cpu_seconds

    @cached_property
    def _needed_names(self) -> set[str]:
        steps = self._program.steps
        return {
            *self._functions,
            *(name for number in self._needed for name in steps[number].statement.reads),
        }

    @cached_property
    def _shared_state(self) -> set[str]:
        """The variables that graded functions read, and the other functions that read them too.

        A statement that uses one of these could change what a graded function does.
        """
        variables = self._needed_names & self._program.variables
        others = [step.statement for n, step in enumerate(self._program.steps) if n not in self._needed]
        users = [each for each in others if each.kind in DEFINITIONS and each.reads & variables]
        return variables.union(*(each.binds for each in users))


def _first_line(source: str) -> str:
    return source.partition("\n")[0].strip()[:200]
