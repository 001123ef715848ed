"""The student's code during a search: traces it, patches it and runs cases on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from autograder.runner.search import BLOCK
from autograder.runner.search.candidates import Candidate
from autograder.runner.search.cases import Case, CaseResult
from autograder.runner.search.functions import EditableFunction, IterationBudget, Tracer
from autograder.runner.search.goals import Goal

MAX_LINES = 20_000  # that the student's own code may run in one case


@dataclass
class Program:
    """Runs cases on the student's `functions`, and adds the weight of each run to `spent`.

    An edit may end the process. So `announce` gets the number of each BLOCK's first run, and of every run in
    the `watched` blocks: the grader can then tell which run was fatal, and have it `skipped` next time.
    """

    announce: Callable[[int], None]
    watched: Collection[int]
    skipped: Collection[int]
    caches: Sequence[Any]
    functions: Sequence[EditableFunction] = ()
    iterations: IterationBudget = field(default_factory=IterationBudget)
    runs: int = 0
    spent: int = 0

    def run(self, case: Case, wanted: set[Goal] | None = None) -> CaseResult:
        """Run a case on the code as it is now, with a limit on its loops."""
        number = self.runs
        self.runs += 1
        self.spent += case.weight
        if number % BLOCK == 0 or number // BLOCK in self.watched:
            self.announce(number)
        if number in self.skipped:
            return case.failure()
        self.clear_caches()
        return self.iterations.run(lambda: case.run(wanted), 500 + min(4 * case.weight, MAX_LINES))

    def trace(self, case: Case, tracer: Tracer) -> CaseResult:
        self.clear_caches()
        return tracer.run(case.run)

    def patch(self, candidates: Sequence[Candidate]) -> bool:
        """Install the original code with just these candidates applied. Return whether it compiles."""
        is_installed = True
        for function in self.functions:
            listing = function.original
            for candidate in candidates:
                if candidate.function is function:
                    listing = listing.patched(candidate.patch)
            if listing.text != function.listing.text:
                function.listing = listing
                is_installed &= function.try_install(listing.text)
        return is_installed

    def clear_caches(self) -> None:
        for cache in self.caches:
            cache.cache_clear()
