"""Judges a check with the solution's functions in place of the student's that have failed."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from autograder.grading.checks import NotAttempted, Raised, Undecided, Wrong
from autograder.grading.trials.trial import Trial
from autograder.results import CheckResult
from autograder.runner.session import Stopped

# A function with one of these could end the process, and with it the checks that are still to come.
_FATAL = {"time-limit", "memory-limit", "resource-limit", "crash", "exit"}
_NOT_FAILED = "passed", "undecided"


def with_stand_ins(
    run: Callable[[], str], trial: Trial, others: Sequence[CheckResult], unbound: Collection[str] = ()
) -> str:
    """Call `run`, which judges the trial's check, with stand-ins if needed, and return its remark.

    `others` are the results of the functions that it depends on.

    Where some of those have failed, the check passes if it does in any of three ways:
    - with just the failed ones replaced;
    - with all replaced, since a backward pass understands only the cache of its own forward pass;
    - with none replaced, since the code may look into such a cache, or make up for the other's mistake.
    If it passes in none, a failure whose mistakes all have a cost comes first.

    `unbound` are the names of the file's statements that raised an exception, with "*" for a star import.
    A stand-in that is undefined for that reason has failed too, even if it is no task.
    """
    wanted = trial.check.stand_ins
    graded = {each.function for each in others}
    failed_checks = [each for each in others if each.function in wanted and each.status not in _NOT_FAILED]
    lost = [name for name in wanted if (name in unbound or "*" in unbound) and not _is_defined(trial, name)]
    failed = [name for name in wanted if name in lost or any(each.function == name for each in failed_checks)]
    names = [name for name in wanted if name in lost or name in graded]
    if not failed:
        return run()
    if trial.check.paired and not lost and all(map(_only_mutates, failed_checks)):
        try:
            return run()
        except Wrong as wrong:
            note = f"It was judged with your own {_listed(failed)}, which changes an argument in place."
            wrong.evidence = "\n\n".join(filter(None, [wrong.evidence, note]))
            raise
    if trial.make_stand_in is None:
        return _without_solution(run, trial, failed)

    replacements = [failed] if failed == names else [failed, names]
    if _FATAL.isdisjoint(mistake for each in failed_checks for mistake in each.mistakes):
        replacements.append([])
    failures: dict[tuple[str, ...], Wrong | NotAttempted] = {}
    for replaced in replacements:
        note = f"It was judged with a right {_listed(replaced)} in place of yours." if replaced else ""
        try:
            with _replaced(trial, replaced):
                return " ".join(filter(None, [run(), note]))
        except Wrong as wrong:
            wrong.evidence = "\n\n".join(filter(None, [wrong.evidence, note]))
            failures[tuple(replaced)] = wrong
        except NotAttempted as untouched:
            failures[tuple(replaced)] = untouched
    # With all replaced, the fault is the code's own. But an exception there may be about a foreign cache.
    surest = failures[tuple(names)]
    ran = [each for each in failures.values() if isinstance(each, Wrong) and not isinstance(each, Raised)]
    if isinstance(surest, Raised) and ran:
        surest = ran[-1]
    raise min([surest, *ran], key=lambda failure: _cost(failure, trial.rubric.costs))


def _only_mutates(result: CheckResult) -> bool:
    """Whether a check failed only for a changed argument. Beside an unnamed mistake it is not `costed`."""
    return result.mistakes == ("mutates-input",) and result.costed


def _cost(failure: Wrong | NotAttempted, costs: Mapping[str, float]) -> float:
    """The sum of the costs of a failure's mistakes, or infinity if one has none."""
    if isinstance(failure, NotAttempted) or not failure.mistakes:
        return math.inf
    return sum(costs.get(id, math.inf) for id in {mistake.id for mistake in failure.mistakes})


def _is_defined(trial: Trial, name: str) -> bool:
    try:
        trial.client.lookup(name)
    except Raised:
        return False
    return True


def _without_solution(run: Callable[[], str], trial: Trial, failed: Sequence[str]) -> str:
    """Run a check in practice, which has no stand-ins. A failure may then be a helper's: it is undecided."""
    try:
        return run()
    except Wrong as wrong:
        if _is_own_stub(wrong, trial):
            raise
        raise Undecided(
            f"This leans on your {_listed(failed)}, so put that right first. "
            "The grade judges it with a right one in its place."
        ) from None


def _is_own_stub(wrong: Wrong, trial: Trial) -> bool:
    """Whether a NotImplementedError comes from the checked code itself, which its text then names."""
    is_stub = isinstance(wrong, Raised) and wrong.outcome.error == "NotImplementedError"
    return is_stub and trial.key.task.function in wrong.evidence.rpartition("\n")[2]


@contextmanager
def _replaced(trial: Trial, names: Sequence[str]) -> Iterator[None]:
    """Put the solution's functions in place of these of the student's, for the block."""
    assert trial.make_stand_in
    for name in names:
        trial.client.perform("replace", (name, trial.make_stand_in(name)))
    try:
        yield
    finally:
        with suppress(Stopped):
            trial.client.perform("restore", ())


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
