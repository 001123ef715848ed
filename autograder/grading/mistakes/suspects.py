"""Points at the lines behind a failed check. It is advice, and so never raises and never changes a score.

A new child searches for small edits that mend the code on public cases (runner/search/). Here each repair
is judged by the real checks, on problems that the search has not seen. Only the lines leave the child.
"""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from autograder.grading.judge import judge
from autograder.grading.mistakes.causes import AT_OWN_LINE
from autograder.grading.mistakes.costs import UNFINISHED
from autograder.grading.mistakes.failures import FileContext
from autograder.grading.trials.trial import Recording, TaskMemory, Trial, untimed
from autograder.intake.workspace import Workspace
from autograder.results import CheckResult, Suspect
from autograder.runner.search import BLOCK, MODULE, UNNAMED
from autograder.runner.session import Session, Stopped

MAX_OPTIONS = 30
MAX_LOST = 4  # candidates that end the process
# Time limits for what the search's budgets cannot count. Outside Linux they go by the wall clock.
STALL_SECONDS = 0.4 if sys.platform == "linux" else 3
MAX_SECONDS = 30

# The process does not survive these, so the code cannot be tried again and again.
_FATAL = {"crash", "exit", "memory-limit", "resource-limit"}

# Code that newly fails with one of these is not known to be any nearer to right.
_NO_PROGRESS = {*UNFINISHED, "missing", "sign", "scale"}

_LAST_FRAME = re.compile(r"^(.+?), line (\d{1,7}): (.*)\n(?:Name|Attribute)Error: ", re.M)

# An option's number for each mistake, or None to leave that one as it is.
Choice = tuple[int | None, ...]


@dataclass(frozen=True)
class SearchTarget:
    """The code to search, and what is known about the rest of the submission.

    `statements` gives the (place, line, source) of those that define some names. Where cells were joined,
    `locate` turns a place and a line of that code into the student's own.
    """

    workspace: Workspace
    statements: Callable[[Sequence[str]], Sequence[tuple[str, int, str]]]
    others: Sequence[CheckResult] = ()
    context: FileContext | None = None
    locate: Callable[[str, int], tuple[str, int]] = lambda place, line: (place, line)


@dataclass(frozen=True)
class _Option:
    """One way to mend a mistake. The lower its `evidence`, the surer that its own line is at fault."""

    suspect: Suspect
    function: str
    evidence: int


@dataclass(frozen=True)
class _Finding:
    """The suspects under one convention, with how many checks were mended and by how many repairs."""

    suspects: dict[str, set[Suspect]]  # by the checks that they mend
    mended: int
    mistakes: int


def with_suspects(
    checks: Sequence[CheckResult], *, trial: Trial, session: Session, target: SearchTarget
) -> list[CheckResult]:
    """Add the suspect lines to the results of one function's checks. `trial` must run in `session`."""
    findings = []
    with suppress(Exception):
        if _FATAL.isdisjoint(mistake for check in checks for mistake in check.mistakes):
            finder = _LineFinder(checks, trial, session, target)
            findings = [found for each in trial.key.cases() if (found := finder.find(each))]
    with suppress(Exception):
        session.close()
    # Where the rubric allows several conventions, the student's is the one that leaves least to mend.
    # If two leave as little, a line that is right under either is not named.
    best = min((_finding_order(finding) for finding in findings), default=None)
    kept = [finding for finding in findings if _finding_order(finding) == best]
    results = []
    for check in checks:
        named = [finding.suspects.get(check.id, set()) for finding in kept]
        suspects = (set.intersection(*named) if named else set()) or _raising_line(check, target)
        suspects = {Suspect(*target.locate(each.place, each.line), each.source) for each in suspects}
        ordered = sorted(suspects, key=lambda each: (len(each.place), each.place, each.line))
        results.append(replace(check, suspects=tuple(ordered)))
    return results


def _raising_line(check: CheckResult, target: SearchTarget) -> set[Suspect]:
    """The line that raised on an unknown name, unless a skipped statement may have defined that name."""
    has_skipped = target.context is not None and bool(target.context.skipped)
    if has_skipped or set(check.mistakes).isdisjoint(AT_OWN_LINE):
        return set()
    found = _LAST_FRAME.search(check.evidence)
    return {Suspect(found[1], int(found[2]), found[3])} if found else set()


def _finding_order(finding: _Finding) -> tuple[int, int]:
    """A sort key that puts first the finding that mends most checks with the fewest repairs."""
    return -finding.mended, finding.mistakes


class _LineFinder:
    """Has a child search for repairs of one function, and confirms them with the real checks."""

    def __init__(
        self, checks: Sequence[CheckResult], trial: Trial, session: Session, target: SearchTarget
    ) -> None:
        self._checks, self._session, self._target = checks, session, target
        self._trial = replace(trial, timer=untimed)  # so that a busy machine confirms the same repairs
        self._deadline = time.monotonic() + MAX_SECONDS
        self._judged: dict[Choice, dict[str, CheckResult]] = {}

    def find(self, recording: Recording) -> _Finding | None:
        """The lines of the repairs that the child finds and the checks confirm."""
        self._judged = {}
        repairs = self._search(recording)
        chosen = next((choice for choice in _choices(repairs) if self._mended(choice)), None)
        if chosen is None:
            return None
        mended = self._mended(chosen) & self._reproduced(len(repairs))
        suspects: dict[str, set[Suspect]] = {}
        mistakes = 0
        for number, options in enumerate(repairs):
            blamed = mended - self._mended_like(_with_option(chosen, number, None), chosen)
            if not blamed or self._only_undoes_harm(chosen, number):
                continue
            mistakes += 1
            if line := self._faulty_line(options, chosen, number, blamed):
                for id in blamed:
                    suspects.setdefault(id, set()).add(line)
        return _Finding(suspects, mended=len(mended), mistakes=mistakes)

    def _only_undoes_harm(self, chosen: Choice, number: int) -> bool:
        """Whether a repair only undoes what the others break in a passed check, like a second minus sign."""
        if len(chosen) == 1:
            return False
        results = self._judge(_with_option(chosen, number, None))
        return any((each.status, results[each.id].status) == ("passed", "failed") for each in self._checks)

    def _faulty_line(
        self, options: Sequence[_Option], chosen: Choice, number: int, blamed: set[str]
    ) -> Suspect | None:
        """The line of one mistake's surest repair, or None if another line has one that is as sure."""
        for rank in sorted({self._blame_order(option) for option in options}):
            lines: set[Suspect] = set()
            for position, option in enumerate(options):
                is_new = self._blame_order(option) == rank and option.suspect not in lines and len(lines) < 2
                if is_new and blamed <= self._mended_like(_with_option(chosen, number, position), chosen):
                    lines.add(option.suspect)
            if lines:
                line, *rivals = lines
                return None if rivals or line.line == UNNAMED else line
        return None

    def _blame_order(self, option: _Option) -> tuple[bool, int]:
        """A sort key of repairs. A helper that passed all its own checks is blamed last."""
        names = option.function, option.function.partition(".")[0]
        own = [check for check in self._target.others if check.function in names]
        is_other = self._trial.key.task.function not in names
        return is_other and {check.status for check in own} == {"passed"}, option.evidence

    def _search(self, recording: Recording) -> list[list[_Option]]:
        """Run the search in a new child. If a run ends the child, find out which, and retry without it."""
        watched: list[int] = []
        skipped: list[int] = []
        # An unfinished helper, such as a forward pass, is replaced by the solution's recorded results.
        stand_ins = {name for check in self._trial.key.task.checks for name in check.stand_ins}
        broken = [
            other.function
            for other in self._target.others
            if other.function in stand_ins
            and (other.status == "not-attempted" or not set(other.mistakes).isdisjoint(UNFINISHED))
        ]
        last = -1
        limits = replace(self._trial.rubric.limits, cpu_seconds=STALL_SECONDS, wall_seconds=STALL_SECONDS)

        def announce(run: int) -> None:
            nonlocal last
            self._check_clock()
            last = run
            self._session.allow(limits)

        while len(skipped) <= MAX_LOST:
            last = -1
            self._load(recording.names)
            try:
                return _parse_repairs(
                    self._session.search("find", recording.data, announce, watched, skipped, broken)
                )
            except Stopped:
                if last < 0:
                    raise
                if last // BLOCK in watched:
                    skipped.append(last)
                else:
                    watched.append(last // BLOCK)
        return []

    def _load(self, names: Sequence[str]) -> None:
        """Start a new child with the function, and with the other names that the cases use."""
        self._check_clock()
        workspace, name = self._target.workspace, self._trial.key.task.function
        libraries = (*(each for each in workspace.libraries if each == "IPython"), MODULE)
        self._session.start(replace(workspace, libraries=libraries))
        if self._session.load(name, self._target.statements([name, *names])).error:
            raise LookupError(name)

    def _mended(self, choice: Choice) -> set[str]:
        """The failed checks that pass with these edits, or none if another check then fails.

        It is enough that a check loses its mistake, and fails only for others that it can name. Those may
        have been hidden behind the first, as an overflow is behind a wrong value.
        """
        results = self._judge(choice)
        if any(check.status == "passed" and results[check.id].status == "failed" for check in self._checks):
            return set()
        failed = [check for check in self._checks if check.status == "failed"]
        known = {mistake for check in failed for mistake in check.mistakes}
        mended = set()
        for check in failed:
            left = set(results[check.id].mistakes)
            is_named = bool(left) and (left - known).isdisjoint(_NO_PROGRESS)
            is_nearer = is_named and (not check.mistakes or not left >= set(check.mistakes))
            if results[check.id].status == "passed" or is_nearer:
                mended.add(check.id)
        return mended

    def _mended_like(self, choice: Choice, best: Choice) -> set[str]:
        """The checks that `choice` mends at least as far as `best` does."""
        if all(option is None for option in choice):
            return set()
        results, best_results = self._judge(choice), self._judge(best)
        return {
            id
            for id in self._mended(choice)
            if results[id].status == "passed" or set(results[id].mistakes) <= set(best_results[id].mistakes)
        }

    def _reproduced(self, mistakes: int) -> set[str]:
        """The checks whose graded verdict the unedited code gets again in the search's child."""
        if any("time-limit" in check.mistakes for check in self._checks):
            return {check.id for check in self._checks}
        results = self._judge((None,) * mistakes)
        return {
            check.id
            for check in self._checks
            if (check.status, check.mistakes) == (results[check.id].status, results[check.id].mistakes)
        }

    def _judge(self, choice: Choice) -> dict[str, CheckResult]:
        """The results of the real checks on the code with these edits."""
        if choice not in self._judged:
            self._check_clock()
            self._session.pick(self._trial.key.task.function)
            self._session.search("apply", choice)
            results = judge(
                replace(self._trial, history=TaskMemory()), self._target.context, self._target.others
            )
            self._judged[choice] = {result.id: result for result in results}
        return self._judged[choice]

    def _check_clock(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError


def _choices(repairs: Sequence[Sequence[_Option]]) -> Iterator[Choice]:
    """The choices to try: every mistake's best option, and then that with one of the next best."""
    best = (0,) * len(repairs)
    if repairs:
        yield best
    for number, options in enumerate(repairs):
        yield from (_with_option(best, number, option) for option in range(1, min(len(options), 3)))


def _with_option(choice: Choice, number: int, option: int | None) -> Choice:
    return (*choice[:number], option, *choice[number + 1 :])


def _parse_repairs(reply: Any) -> list[list[_Option]]:
    """Validate the repairs that the child reports, since nothing that it says is trusted."""
    repairs = [[_parse_option(option) for option in options] for options in reply[:MAX_OPTIONS]]
    return repairs if all(0 < len(options) <= MAX_OPTIONS for options in repairs) else []


def _parse_option(option: Any) -> _Option:
    match option:
        case (str(place), int(line), str(source), str(function), int(evidence)) if (
            place and UNNAMED <= line < 10**7
        ):
            place, source = (text[:200].encode(errors="replace").decode() for text in (place, source))
            return _Option(Suspect(place, int(line), source.partition("\n")[0]), function, evidence)
    raise ValueError("that is no line")
