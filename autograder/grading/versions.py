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
    """A function as it was at one position of a program, with the results of its checks.

    `succeeded` are the steps that had run, and `others` the results of the functions that it depends on.
    `replaces` is the best version before this one.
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
        """The points that its checks have earned."""
        return sum(check.score for check in self.checks)

    @property
    def passed(self) -> bool:
        """Whether all its checks have passed."""
        return all(check.status == "passed" for check in self.checks)

    @property
    def lacks_name(self) -> bool:
        """Whether it failed on an undefined name, which a later cell may yet define."""
        return any("NameError" in check.evidence for check in self.checks)

    @property
    def rank(self) -> tuple[float, bool, bool, bool]:
        """A sort key: the score, and then how far it got, since that says more about the mistake."""
        attempted = any(check.status != "not-attempted" for check in self.checks)
        return self.score, self.defined, attempted, not self.lacks_name


def judge_submission(
    submission: Submission,
    *,
    tasks: Sequence[Task],
    rubric: Rubric,
    session: Session,
    trial: MakeTrial,
    search: bool,
) -> tuple[list[CheckResult], Submission]:
    """Judge every task on a submission, and keep each function's best version.

    Returns the results of all checks, and the submission with the definitions that were graded and more
    notes. With `search`, the failed checks get their suspects, once every score is settled.
    """
    main, *others = submission.programs
    judge_of = partial(_ProgramJudge, rubric=rubric, session=session, trial=trial)
    first = judge_of(main, tasks, known={})
    best = first.run()
    notes, missing = first.execution.notes(), first.execution.missing_files()
    weighed = first.weighed or not main.recognised
    for program in others:
        undefined = [task for task in tasks if not best[task.function].defined]
        if lacking := [task for task in undefined if program.dependencies.setters(task.function)]:
            further = judge_of(program, lacking, known=best)
            for name, version in further.run().items():
                is_credible = program.recognised or version.score or name in program.namesakes
                if is_credible and version.rank > best[name].rank:
                    best[name] = version
            notes += further.execution.notes()
            weighed = True

    if missing and not any(version.defined for version in best.values()):
        raise Unreadable(f"{main.name} takes its functions from a file that was not handed in ({missing[0]})")
    if not main.recognised and not any(version.score for version in best.values()):
        names = ", ".join(submission.definitions)
        raise Unreadable(f"{main.name} seems to be other work: it has the name {names}, but passes no check")

    definitions = dict(submission.definitions)
    for name, version in best.items():
        definitions |= last_definitions(version.program.steps[: version.position], [name])
        if name in definitions:
            notes += _choice_notes(name, version, definitions[name], main)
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
    """Runs one program and judges its functions, until each has earned all its points.

    `known` are the versions from another file, which these functions may depend on.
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
        """The best version of each function. If any fails after code was skipped to save time, try again."""
        self._run_pass()
        if not all(map(self._has_passed, self._tasks)) and self.execution.start_over():
            self._best = {name: version for name, version in self._best.items() if version.passed}
            self._last = {}
            self._run_pass()
        return self._best

    def _run_pass(self) -> None:
        """Judge each function at its check cells, and at the end if it has not passed by then."""
        stops = [
            (position, task)
            for task in self._tasks
            for position in self._program.checks.get(task.function, ())
        ]
        for position, task in sorted(stops, key=lambda stop: stop[0]):
            if not self._has_passed(task):
                self.execution.advance(position)
                self._judge_at(task, position)
        if waiting := [task for task in self._tasks if not self._has_passed(task)]:
            self.execution.finish()
            for task in waiting:
                self._judge_at(task, len(self._program.steps))

    def _has_passed(self, task: Task) -> bool:
        return task.function in self._best and self._best[task.function].passed

    def _judge_at(self, task: Task, position: int) -> None:
        """Judge a function at a position, unless it is unchanged, and keep that version if it is best."""
        name, last = task.function, self._last.get(task.function)
        if last and last.defined:
            if not self._has_changed(task, last):
                return
            self.execution.restart()  # or it could remember its results from the timed problems
        others = self._dependency_results(task, position)
        self.execution.advance(position)
        context = self.execution.context(name)
        defined, checks = self._judge(task, context, others)
        if self.execution.drop_interfering({mistake for check in checks for mistake in check.mistakes}):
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

    def _dependency_results(self, task: Task, position: int) -> list[CheckResult]:
        """The results of the functions that a task depends on, as they are at a position."""
        others = []
        for other in task.dependencies(self._tasks):
            if not self._has_passed(other):
                self._judge_at(other, position)
            others += self._last.get(other.function, self._best[other.function]).checks
        known = [check for version in self._known.values() for check in version.checks]
        return [check for check in known if check.id not in {other.id for other in others}] + others

    def _has_changed(self, task: Task, since: Version) -> bool:
        """Whether a statement that ran after a version was judged may have changed the function."""
        names = [each.function for each in (task, *task.dependencies(self._tasks))]
        steps, succeeded = self._program.steps, list(self.execution.succeeded)
        earlier = [steps[number].statement for number in since.succeeded]
        imported = {statement.compact for statement in earlier if statement.kind in IMPORTS}
        later = {
            number
            for number in succeeded[len(since.succeeded) :]
            if steps[number].statement.compact not in imported
        }
        if not later:
            return False
        return since.lacks_name or not later.isdisjoint(self._program.dependencies.needed_by(names))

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
            return True, self._judge_defined(task, context, others)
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

    def _judge_defined(
        self, task: Task, context: FileContext, others: Sequence[CheckResult]
    ) -> list[CheckResult]:
        """Run a task's checks. If the author's code fails on a draw, try others, and last the public one."""
        source = partial(self._program.source_of, task.function)
        for seed in range(self._program.seed, self._program.seed + REDRAWS):
            with suppress(AuthorError):
                return judge(replace(self._trial(task, seed), source=source), context, others)
            self._session.pick(task.function)
        return judge(replace(self._trial(task, PUBLIC_SEED), source=source), context, others)


def _with_suspects(task: Task, version: Version, session: Session, trial: MakeTrial) -> list[CheckResult]:
    """A version's results, with the lines that are suspected of causing each failure."""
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

    target = SearchTarget(
        program.workspace, statements, others=version.others, context=version.context, locate=locate
    )
    own = replace(trial(task, program.seed), source=partial(program.source_of, task.function))
    return with_suspects(version.checks, trial=own, session=session, target=target)


def _choice_notes(name: str, version: Version, graded: LocatedStatement, main: Program) -> Iterator[str]:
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
