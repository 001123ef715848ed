"""The answer key of a grade: problems drawn from a seed, and what the solution makes of them."""

from __future__ import annotations

import signal
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from autograder.errors import GraderError
from autograder.grading.checks import Check, Raised, Task
from autograder.grading.loading.authored import describe_fault
from autograder.grading.loading.data import Data
from autograder.grading.mistakes.tables import MistakeTable
from autograder.grading.rubric import Rubric
from autograder.grading.speed.race import Args
from autograder.grading.trials.draws import Draws
from autograder.grading.trials.play import Play, play
from autograder.grading.trials.trial import Recording, Trial
from autograder.runner.child.host import LocalFunction
from autograder.runner.values import adapt, copy_arguments

if TYPE_CHECKING:
    from autograder.grading.mistakes.catalogue import Catalogue

PUBLIC_SEED = 0
MIN_SECONDS = 10  # of the limit on an author's code, which may have to import a library first


_in_authors_code = ContextVar("in_authors_code", default=False)


class AuthorError(GraderError):
    """The solution, or a check's own code, failed on some draw."""


class _OutOfTime(BaseException):
    """An author's code passed its limit of CPU time. No `except Exception` of theirs can swallow this."""


def problem_generator(seed: int, name: str) -> np.random.Generator:
    """The generator that a problem is drawn from.

    A name such as "probe+reg" makes a problem a variant of "probe". It gets the same random numbers, so
    that a check can compare results which differ in just one argument.
    """
    base, _, _variant = name.partition("+")
    return np.random.default_rng([seed, zlib.crc32(base.encode())])


@dataclass
class DrawnKey:
    """A `Key` that draws problems from a seed, and answers them by running the solution.

    `names` are the solution's, with the mistakes `edits` made in it. `Key` describes most of its methods.
    """

    catalogue: Catalogue
    task: Task
    rubric: Rubric
    data: Data
    seed: int
    names: dict[str, Any]
    edits: tuple[int, ...] = ()
    # Tasks that have the same problems may share this, and each is then drawn once.
    drawn: dict[tuple[int, str, int, int], Args] = field(default_factory=dict)
    _expected: dict[str, Any] = field(default_factory=dict, init=False)
    _plays: dict[str, Play] = field(default_factory=dict, init=False)
    _draws: dict[str, Draws] = field(default_factory=dict, init=False)

    @property
    def public(self) -> DrawnKey:
        return self.catalogue.public_key(self.task)

    def problem(self, name: str) -> Args:
        draw = self.task.problems[name]
        key = self.seed, name, id(draw), id(self.task.source)
        if key not in self.drawn:
            rng = problem_generator(self.seed, name)
            with self.authored():
                self.drawn[key] = draw(rng, self.task.load_source(self.data))
        return self.drawn[key]

    def expected(self, name: str) -> Any:
        if name not in self._expected:
            args = copy_arguments(self.problem(name))
            with self.authored():
                self._expected[name] = adapt(self.names[self.task.function], self.catalogue.arrays)(*args)
        return self._expected[name]

    def played(self, check: Check) -> Play:
        if check.id not in self._plays:
            in_place = self.catalogue.public_key(self.task).played(check).in_place if self.edits else None
            with self.authored():
                self._plays[check.id] = play(Trial(self.solution(), self).begin(check, in_place))
        return self._plays[check.id]

    def draws(self, check: Check) -> Draws | None:
        return self._draws.setdefault(check.id, {}) if self is self.public else None

    def tables(self, check: Check) -> Iterable[MistakeTable]:
        return self.catalogue.tables(self.task, check)

    def cases(self) -> Sequence[Recording]:
        return self.catalogue.cases(self.task)

    def edited(self, edits: Sequence[int]) -> DrawnKey:
        # A row of a shared table may come from edits of another function that computes the same.
        return replace(self.with_edits(edits), task=self.catalogue.edited_task(self.task, edits))

    def with_edits(self, edits: Sequence[int]) -> DrawnKey:
        """This key, answered by the solution with these mistakes made in it."""
        return replace(self, names=self.catalogue.solution(edits), edits=tuple(edits))

    def solution(self) -> LocalFunction:
        return LocalFunction(
            self.names, self.names[self.task.function], self.catalogue.arrays, self.catalogue.place
        )

    @contextmanager
    def authored(self) -> Iterator[None]:
        """Run the author's code, within a limit of CPU time. Its failure is an AuthorError, with its line."""
        if _in_authors_code.get():  # the outer block has the limit, and words the failure
            yield
            return
        token = _in_authors_code.set(True)
        seconds = max(MIN_SECONDS, 3 * self.rubric.limits.cpu_seconds)
        try:
            with _cpu_limit(seconds), np.errstate(all="ignore"):
                yield
        except AuthorError:
            raise
        except Raised as raised:
            where = "".join(f" ({frame.partition(': ')[0]})" for frame in raised.outcome.frames[-1:])
            cause = f"{raised.outcome.error}: {raised.outcome.detail}"
            called = describe_fault(raised, *self.catalogue.folders).rpartition(" (")[2].rstrip(")")
            raise AuthorError(f"{cause}{where}, on the solution, as called from {called}") from None
        except _OutOfTime as overrun:
            where = describe_fault(overrun, *self.catalogue.folders).partition(": ")[2]
            raise AuthorError(f"the assignment's own code ran for more than {seconds:g} s{where}") from None
        except (Exception, SystemExit) as error:
            raise AuthorError(describe_fault(error, *self.catalogue.folders)) from error
        finally:
            _in_authors_code.reset(token)


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    """Raise _OutOfTime after so much CPU time. Only the main thread can have a limit, and not on Windows."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    if signal.getsignal(signal.SIGVTALRM) is not _out_of_time:
        signal.signal(signal.SIGVTALRM, _out_of_time)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _out_of_time(*_: object) -> None:
    raise _OutOfTime
