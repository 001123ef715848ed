"""Where each student stands: what the class page shows and the export hands on."""

from __future__ import annotations

from dataclasses import dataclass

from autograder.results import Result, total


@dataclass(frozen=True)
class Standing:
    """One student's latest submission. If it has no score, `problem` says why and `result` is None.

    `points` is the gradebook's total so far, less `penalty`. `awaiting` names the answers to mark;
    those that were marked and have changed since are also in `changed`. `engine` is the version that graded.
    """

    student: str
    name: str
    result: Result | None = None
    problem: str = ""
    points: float = 0
    penalty: float = 0
    overrides: float = 0  # what markers have added to automatic scores
    awaiting: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    # Tests whose lost points may be the fault of the grader's machine. They are in `awaiting` too.
    held: tuple[str, ...] = ()
    engine: str = ""
    seconds_late: float = 0
    flagged: bool = False
    # Whether the folder in submitted/ has been removed.
    gone: bool = False

    @property
    def late(self) -> bool:
        """Whether it came after the student's deadline."""
        return self.seconds_late > 0

    @property
    def final(self) -> bool:
        """Whether it has a score, and nothing left to mark."""
        return self.result is not None and not self.awaiting

    @property
    def automatic(self) -> float:
        """The points of the functions and tests, as markers have left them."""
        return total([(self.result and self.result.score) or 0, self.overrides])

    @property
    def label(self) -> str:
        """The student's name, or else their id."""
        return self.name or self.student
