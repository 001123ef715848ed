"""Lists the edits that could mend the code, and tries each on the probes to find the few that help."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.repair.edits import Edit, deleted_diagnostics, edits_in
from autograder.repair.listing import CHOICE
from autograder.repair.scope import Scope
from autograder.repair.source import is_target
from autograder.runner.search import shifts, terms
from autograder.runner.search.candidates import Candidate
from autograder.runner.search.cases import Case
from autograder.runner.search.functions import EditableFunction, FunctionEdit
from autograder.runner.search.program import Program
from autograder.runner.search.scoring import Evaluation, Scorer

BUDGET = 800_000  # of a whole search, in the weights of cases
LISTING, COMPILING = 10, 40  # the weights of making one candidate
MAX_FINALISTS = 30


@dataclass(frozen=True)
class Screening:
    """One round of trying edits on the `probes`. `current` is the evaluation that they have to beat."""

    program: Program
    scorer: Scorer
    probes: Sequence[Case]
    current: Evaluation

    def finalists(self, *, likely_only: bool = False) -> list[Candidate]:
        """Try as many edits as the budget allows, and return those that gain most on the probes."""
        edits = self.edits()
        if likely_only:
            edits = [(function, edit) for function, edit in edits if edit.cost < 3]
        self.program.spent += LISTING * len(edits)
        room = (BUDGET - self.program.spent) // (COMPILING + sum(case.weight for case in self.probes))
        gains = []
        for function, edit in _each_installed(likeliest(edits, room)):
            self.program.spent += COMPILING
            if gain := self.scorer.gain_on(self.probes, self.current):
                gains.append((gain, Candidate.of(function, edit)))
        gains.sort(key=lambda pair: (-pair[0], pair[1].evidence, pair[1].cost))
        return _diverse(gains)

    def edits(self, *, with_unreached: bool = False) -> list[FunctionEdit]:
        """The edits of all the functions that could matter to the probes."""
        functions = self.program.functions
        return [(each, edit) for each in functions for edit in self._edits_of(each, with_unreached)]

    def _edits_of(self, function: EditableFunction, with_unreached: bool) -> list[Edit]:
        """Observe a function's values as it runs, and list the edits that suit them."""
        cases = self.scorer.broadest, *self.probes
        scope, reached = function.observe(lambda: [self.program.run(case) for case in cases])
        scope.misshapen = self.current.is_misshapen(self.probes)
        # What a stand-in is asked counts as an output, whatever becomes of its answer.
        if not scope.misshapen and not any(case.calls for case in self.probes):
            self._classify_expressions(function, scope)
        function.restore()
        residuals = self.scorer.residuals(self.probes[-1], self.current)
        found = [
            *edits_in(scope),
            *terms.added_terms(function, scope, residuals),
            *shifts.added_shifts(scope),
        ]
        found = [edit for edit in found if with_unreached or _is_reached(edit, scope, reached)]
        return [*found, *deleted_diagnostics(scope)] if scope.misshapen else found

    def _classify_expressions(self, function: EditableFunction, scope: Scope) -> None:
        """Perturb each numeric expression in turn, to fill in the scope's `irrelevant` and `verified`."""
        scorer, probes, current = self.scorer, self.probes, self.current
        for number, node in enumerate(scope.nodes):
            kind = scope.types[node].kind if node in scope.types else ""
            if scope.source.parents[node] in scope.irrelevant:
                scope.irrelevant.add(node)
            elif kind in ("int", "float") and not is_target(node):
                function.perturb(number, (lambda x: -1.3 * x) if kind == "float" else (lambda x: x - 1))
                if scorer.breaks_right_output(probes[-1], current):
                    scope.verified.add(node)
                if kind == "float" and not scorer.changes_wrong_output(probes, current):
                    function.perturb(number, _scrambled)
                    if not scorer.changes_wrong_output([*probes, scorer.broadest], current):
                        scope.irrelevant.add(node)


def likeliest(edits: list[FunctionEdit], room: int) -> list[FunctionEdit]:
    """At most `room` edits, of the lowest costs.

    Edits of equal cost are kept or dropped together, or one line could hide another that does as well.
    """
    if len(edits) <= room:
        return edits
    cost_limit = sorted(edit.cost for _, edit in edits)[max(room, 0)]
    return [(function, edit) for function, edit in edits if edit.cost < cost_limit]


def _each_installed(edits: Sequence[FunctionEdit]) -> Iterator[FunctionEdit]:
    """Put each edit into effect in turn, and yield it. Those of one line are compiled together."""
    groups: dict[tuple[EditableFunction, int], list[Edit]] = {}
    for number, (function, edit) in enumerate(edits):
        key = edit.lines[0] if function.listing.can_switch(edit) else -number
        groups.setdefault((function, key), []).append(edit)
    for function, keyed in itertools.groupby(groups.items(), lambda item: item[0][0]):
        for (_, key), group in keyed:
            if key > 0 and function.try_install(function.listing.switched({CHOICE: group})):
                for function.namespace[CHOICE], edit in enumerate(group):
                    yield function, edit
            else:
                text = function.listing.text
                yield from ((function, edit) for edit in group if function.try_install(edit.apply(text)))
        function.restore()


def _scrambled(value: Any) -> Any:
    """Change a value so that even its zeros, and the order of its entries, differ."""
    ramp = (0 * value + 1).cumsum(-1) if np.ndim(value) else 1
    return 3.1 * value * value + 0.37 * ramp


def _is_reached(edit: Edit, scope: Scope, reached: Collection[int]) -> bool:
    line = edit.lines[0]
    return line in reached or scope.source.lines[line - 1].lstrip().startswith("elif ")


def _diverse(gains: Sequence[tuple[int, Candidate]]) -> list[Candidate]:
    """The first MAX_FINALISTS candidates, with at most three for each line and gain."""
    counts: Counter[tuple[EditableFunction, int, int]] = Counter()
    kept = []
    for gain, candidate in gains:
        counts[key := (candidate.function, candidate.line, gain)] += 1
        if counts[key] <= 3:
            kept.append(candidate)
    return kept[:MAX_FINALISTS]
