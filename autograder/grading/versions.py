"""Judges each function at its check cell, and again wherever the notebook has changed it since."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from autograder.errors import Unreadable
from autograder.grading.checks import Mistake, Task, Wrong
from autograder.grading.execution import ProgramRun
from autograder.grading.judge import all_failed, judge, not_attempted
from autograder.grading.mistakes.failures import FileContext
from autograder.grading.rubric import Rubric
from autograder.grading.trials.keys import PUBLIC_SEED, AuthorError
from autograder.grading.trials.trial import Trial
from autograder.intake.code import LocatedStatement
from autograder.intake.documents import last_definitions
from autograder.intake.program import Program
from autograder.intake.statements import IMPORTS
from autograder.intake.submission import Submission
from autograder.results import CheckResult
from autograder.runner.session import Session, Stopped

REDRAWS = 4

# Makes a trial of the session's function, on problems drawn from a seed.
MakeTrial = Callable[[Task, int], Trial]


@dataclass(frozen=True)
class Version:
    """A function as it was at one position of a program, after the steps that had `succeeded`.

    It was judged in a `context`, and beside the results of the `others` that it leans on.
    """

    checks: list[CheckResult]
    program: Program
    position: int
    defined: bool
    succeeded: Sequence[int]
    context: FileContext
    others: Sequence[CheckResult]
    replaces: Version | None = None

    @property
    def score(self) -> float:
        return sum(check.score for check in self.checks)

    @property
    def passed(self) -> bool:
        return all(check.status == "passed" for check in self.checks)

    @property
    def rank(self) -> tuple[float, bool, bool, bool]:
        """Of two with the same score, the one that got further says more about the student's mistake."""
        attempted = any(check.status != "not-attempted" for check in self.checks)
        lacks_name = any("NameError" in check.evidence for check in self.checks)
        return self.score, self.defined, attempted, not lacks_name


def judge_submission(
    submission: Submission,
    *,
    tasks: Sequence[Task],
    rubric: Rubric,
    session: Session,
    trial: MakeTrial,
    search: bool,
) -> tuple[list[CheckResult], Submission]:
    """The results of all checks, and the submission with the definitions that were graded and more notes.

    With `search`, the failed checks get their suspects, once every score is settled.
    """
    main, *others = submission.programs
    walk = _ProgramJudge(main, tasks, rubric, session, trial, known={})
    best = walk.run()
    notes, missing = walk.execution.notes(), walk.execution.missing_files()
    weighed = walk.weighed or not main.recognised
    for program in others:
        lacking = [
            task
            for task in tasks
            if not best[task.function].defined and program.dependencies.setters(task.function)
        ]
        if lacking:
            walk = _ProgramJudge(program, lacking, rubric, session, trial, known=best)
            found, weighed = walk.run(), True
            best |= {
                name: new
                for name, new in found.items()
                if new.rank > best[name].rank
                and (program.recognised or new.score or name in program.namesakes)
            }
            notes += walk.execution.notes()

    if missing and not any(version.defined for version in best.values()):
        raise Unreadable(f"{main.name} takes its functions from a file that was not handed in ({missing[0]})")
    if not main.recognised and not any(version.score for version in best.values()):
        names = ", ".join(submission.definitions)
        raise Unreadable(f"{main.name} seems to be other work: it has the name {names}, but passes no check")

    definitions = dict(submission.definitions)
    for name, version in best.items():
        definitions |= last_definitions(version.program.steps[: version.position], [name])
        if name in definitions:
            notes += _notes(name, version, definitions[name], main)
    checks = []
    for task in tasks:
        version = best[task.function]
        is_wrong = version.defined and any(check.status == "failed" for check in version.checks)
        own = _with_suspects(task, version, session, trial) if search and is_wrong else version.checks
        checks += [
            replace(check, message=version.program.relocate(check.message)) if check.message else check
            for check in own
        ]
    notes = [*submission.notes, *notes]
    return checks, replace(submission, definitions=definitions, notes=notes, weighed=weighed)


class _ProgramJudge:
    """A pass through a program, which stops as soon as every function has earned all its points.

    `known` are the versions from another file, which these functions may lean on.
    """

    def __init__(
        self,
        program: Program,
        tasks: Sequence[Task],
        rubric: Rubric,
        session: Session,
        trial: MakeTrial,
        known: Mapping[str, Version],
    ) -> None:
        self._known = known
        self._program, self._tasks, self._rubric = program, tasks, rubric
        self._session, self._trial = session, trial
        self.execution = ProgramRun(program, session, rubric.limits, [task.function for task in tasks])
        self._best: dict[str, Version] = {}
        self._last: dict[str, Version] = {}
        self.weighed = False  # whether two versions of a function were compared

    def run(self) -> dict[str, Version]:
        """The best version of each function. No loss stands on a run that saved time by leaving code out."""
        self._visit()
        if not all(map(self._has_passed, self._tasks)) and self.execution.start_over():
            self._best = {name: version for name, version in self._best.items() if version.passed}
            self._last = {}
            self._visit()
        return self._best

    def _visit(self) -> None:
        stops = [
            (position, task)
            for task in self._tasks
            for position in self._program.checks.get(task.function, ())
        ]
        for position, task in sorted(stops, key=lambda stop: stop[0]):
            if not self._has_passed(task):
                self.execution.advance(position)
                self._look(task, position)
        if waiting := [task for task in self._tasks if not self._has_passed(task)]:
            self.execution.finish()
            for task in waiting:
                self._look(task, len(self._program.steps))

    def _has_passed(self, task: Task) -> bool:
        return task.function in self._best and self._best[task.function].passed

    def _look(self, task: Task, position: int) -> None:
        name, last = task.function, self._last.get(task.function)
        if last and last.defined:
            if not self._has_changed(task, last):
                return
            self.execution.restart()  # or it could remember its results from the timed problems
        others = self._others(task, position)
        self.execution.advance(position)
        context = self.execution.context(name)
        defined, checks = self._judge(task, context, others)
        if self.execution.clear_the_way({mistake for check in checks for mistake in check.mistakes}):
            self.execution.restart()
            context = self.execution.context(name)
            defined, checks = self._judge(task, context, others)
        best = self._best.get(name)
        version = self._last[name] = Version(
            checks=checks,
            program=self._program,
            position=position,
            defined=defined,
            succeeded=list(self.execution.succeeded),
            context=context,
            others=others,
            replaces=best,
        )
        if best and best.defined:
            self.weighed = True
        if best is None or version.rank > best.rank or not best.defined:
            self._best[name] = version

    def _others(self, task: Task, position: int) -> list[CheckResult]:
        """The results of the functions that a task leans on, as they are at a position."""
        others = []
        for other in task.dependencies(self._tasks):
            if not self._has_passed(other):
                self._look(other, position)
            others += self._last.get(other.function, self._best[other.function]).checks
        known = [check for version in self._known.values() for check in version.checks]
        return [check for check in known if check.id not in {other.id for other in others}] + others

    def _has_changed(self, task: Task, since: Version) -> bool:
        names = [each.function for each in (task, *task.dependencies(self._tasks))]
        steps, succeeded = self._program.steps, list(self.execution.succeeded)
        earlier = [steps[number].statement for number in since.succeeded]
        imported = {statement.compact for statement in earlier if statement.kind in IMPORTS}
        later = {
            number
            for number in succeeded[len(since.succeeded) :]
            if steps[number].statement.compact not in imported
        }
        lacked_name = not since.rank[-1]
        return bool(later) and (
            lacked_name or not later.isdisjoint(self._program.dependencies.needed_by(names))
        )

    def _judge(
        self, task: Task, context: FileContext, others: Sequence[CheckResult]
    ) -> tuple[bool, list[CheckResult]]:
        """Whether the name holds a function of the student's just now, and the results of its checks."""
        name, rubric = task.function, self._rubric
        try:
            picked = self._session.pick(name)
        except Stopped as stopped:  # by a thread that a cell left running
            wrong = Wrong(Mistake(stopped.mistake, f"The code that sets up {name} {stopped}."))
            return True, all_failed(task, rubric, wrong)
        if not picked.error:
            return True, self._judge_picked(task, context, others)
        if name in context.lost:
            return False, all_failed(task, rubric, context.lost[name])
        if picked.error == "NotImplementedError":
            return False, not_attempted(task, rubric, f"{name} is still a stub.")
        if not last_definitions(self._program.steps, [name]):
            return False, not_attempted(task, rubric, f"{name} is not defined in this submission.")
        kind = f"method of {task.method_of}" if task.method_of else "function"
        wrong = Wrong(
            Mistake("exception", f"{name} is not defined as a {kind}."),
            evidence="\n".join(context.skipped[:5]),
        )
        return False, all_failed(task, rubric, wrong)

    def _judge_picked(
        self, task: Task, context: FileContext, others: Sequence[CheckResult]
    ) -> list[CheckResult]:
        """If the author's own code fails on this draw, take the next, and at last the public one."""
        source = partial(self._program.source_of, task.function)
        for seed in range(self._program.seed, self._program.seed + REDRAWS):
            with suppress(AuthorError):
                return judge(replace(self._trial(task, seed), source=source), context, others)
            self._session.pick(task.function)
        return judge(replace(self._trial(task, PUBLIC_SEED), source=source), context, others)


def _with_suspects(task: Task, version: Version, session: Session, trial: MakeTrial) -> list[CheckResult]:
    from autograder.grading.mistakes.suspects import SearchTarget, with_suspects  # right work never needs it

    program = version.program

    def statements(names: Sequence[str]) -> list[tuple[str, int, str]]:
        needed = program.dependencies.needed_by(names)
        steps = [program.steps[number] for number in version.succeeded if number in needed]
        return [
            (step.place, step.statement.line, step.statement.source)
            for step in steps
            if not step.statement.stub
        ]

    def locate(place: str, line: int) -> tuple[str, int]:
        return next((step.locate(line) for step in program.steps if step.place == place), (place, line))

    target = SearchTarget(program.workspace, statements, version.others, version.context, locate)
    own = replace(trial(task, program.seed), source=partial(program.source_of, task.function))
    return with_suspects(version.checks, trial=own, session=session, target=target)


def _notes(name: str, version: Version, graded: LocatedStatement, main: Program) -> Iterator[str]:
    """Say which definition was graded, wherever there was a choice."""
    if version.program is not main:
        yield f"{name} was read from {version.program.name}."
    if version.replaces and version.replaces.defined and version.score > version.replaces.score:
        yield f"{name} earns more after the cells below its check than at it, so it was graded with those."
    written = [found for found in version.program.definitions if name in found.statement.binds]
    if len(written) > 1:
        yield f"{name} is defined {len(written)} times; the one in {graded.place} was graded."
    for step in written[-5:]:
        if step.statement.error and not graded.statement.error:
            yield f"The {name} in {step.place} has a syntax error, so Python never defined it."
