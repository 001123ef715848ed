"""The search's main loop: mends one mistake after another, and reports the lines of the repairs."""

from __future__ import annotations

import io
import linecache
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autograder.runner import wire
from autograder.runner.child.calling import PlaceOf
from autograder.runner.search import UNNAMED, pairs
from autograder.runner.search.candidates import Candidate, is_misleading, shortlist
from autograder.runner.search.cases import Case, CaseResult, RecordedStep
from autograder.runner.search.functions import Tracer, find_functions
from autograder.runner.search.goals import RIGHT
from autograder.runner.search.program import MAX_LINES, Program
from autograder.runner.search.scoring import Evaluation, Scorer
from autograder.runner.search.screening import BUDGET, COMPILING, Screening, likeliest
from autograder.runner.search.state import Setting, find_caches, find_settings, uses_partial, vary_settings

PAIR_BUDGET = 200_000  # the part of BUDGET for trying two edits at once
MAX_MISTAKES = 4
MAX_OPTIONS = 2  # for each line
MAX_ITERATIONS = 1_000_000  # of loops, for all the real checks of a repair

Repair = list[Candidate]


class Search:
    """Serves the grader's two requests: `find` the repairs of a function, then `apply` some to be judged."""

    def __init__(self, names: dict[str, Any], arrays: str, place: PlaceOf) -> None:
        self._names, self._arrays, self._place = names, arrays, place
        self._repairs: list[Repair] = []

    def find(
        self,
        function: Any,
        recorded: bytes,
        announce: Callable[[int], None],
        watched: Collection[int],
        skipped: Collection[int],
        replayed: Collection[str],
    ) -> list[list[tuple[Any, ...]]]:
        """Search on the `recorded` cases, and return each repair's options. Nothing stays edited.

        A case's own calls of the `replayed` functions return the solution's results.
        """
        self._program = Program(announce, watched, skipped, find_caches(self._place))
        cases = [
            Case([RecordedStep(*step) for step in steps], self._names, function, self._arrays, replayed)
            for steps in wire.read(io.BytesIO(recorded), callback=wire.Callback)
        ]
        with np.errstate(all="ignore"):
            self._repairs = [] if isinstance(function, partial) else self._search(cases)
        self._program.patch([])
        return [[self._describe(option) for option in options] for options in self._repairs]

    def apply(self, _: Any, choice: Sequence[int | None]) -> None:
        """Patch the code with the chosen option of each repair. None leaves that repair out."""
        made: list[Candidate] = []
        left_out: list[Candidate] = []
        for options, number in zip(self._repairs, choice, strict=True):
            # A second patch of a line has the first in it, and so goes with that.
            if number is None or any(options[number].overlaps(each) for each in left_out):
                left_out.append(options[0])
            else:
                made.append(options[number])
        self._program.patch(made)
        self._program.clear_caches()
        self._program.iterations.left = MAX_ITERATIONS

    def _search(self, cases: list[Case]) -> list[Repair]:
        """Find the repairs. Return none where the fault may lie in state that no edit reaches."""
        program, tracer = self._program, Tracer(self._place, MAX_LINES)
        results = {case: self._measure(case, tracer) for case in cases}
        is_right = all(mark == RIGHT for result in results.values() for mark in result.marks)
        if is_right or self._has_own_cache(cases, tracer):
            return []
        functions = program.functions = find_functions(tracer.codes, self._arrays, program.iterations)
        if not functions or uses_partial(tracer.codes, [each.namespace for each in functions]):
            return []
        objects = [each for function in functions for each in function.objects]
        names = sorted({name for code in tracer.codes for name in code.co_names})
        settings = find_settings(objects, names, self._place)
        return _Repairer(program, Scorer(results, program.run), settings).repairs()

    def _measure(self, case: Case, tracer: Tracer) -> CaseResult:
        """Run a case under the tracer, and set its weight from the lines and calls that it took."""
        result = self._program.trace(case, tracer)
        line_weight = 8 if self._arrays == "torch" else 1
        # Code that stops early runs few lines, so the case's own size counts too.
        lines = max(tracer.own_lines, case.size // 2, 20 * case.calls)
        case.weight = 10 + line_weight * lines + tracer.library_calls
        return result

    def _has_own_cache(self, cases: Sequence[Case], first: Tracer) -> bool:
        """Whether some line ran only the first time, as behind a cache. Editing it would change nothing."""
        second = Tracer(self._place, MAX_LINES)
        for case in cases:
            self._program.trace(case, second)
            if first.reached <= second.reached:
                return False
        return True

    def _describe(self, candidate: Candidate) -> tuple[str, int, str, str, int]:
        """A candidate as the grader gets it: place, line number, line text, function name and evidence."""
        function, line = candidate.function, candidate.line
        source = linecache.getline(function.file, line).strip()
        return self._place(function.file) or "", line, source, function.name, int(candidate.evidence)


class _Repairer:
    """Finds the repairs of a program greedily: each round keeps the edit that improves the marks most."""

    def __init__(self, program: Program, scorer: Scorer, settings: Sequence[Setting]) -> None:
        self._program, self._scorer, self._settings = program, scorer, settings

    def repairs(self) -> list[Repair]:
        """A repair for each mistake, or none if they may only hide a fault elsewhere."""
        if self._depends_on_earlier_runs():
            return []
        first = self._scorer.evaluate()
        repairs, last = self._mend_one_by_one(first)
        if not repairs and (repairs := self._mend_two_at_once(first)):
            self._program.patch(_best_options(repairs))
            last = self._scorer.evaluate()
        if not repairs or not self._scorer.fixes_crashes(first, last):
            return []
        found = [self._equal_options(repairs, number, last) for number in range(len(repairs))]
        return [] if self._may_be_wrong_setting(first) else found

    def _mend_one_by_one(self, current: Evaluation) -> tuple[list[Repair], Evaluation]:
        """Apply the best candidate until none helps. Return the repairs, and the evaluation with them."""
        history = [current]
        repairs: list[Repair] = []
        finalists: list[Candidate] = []
        while len(repairs) < MAX_MISTAKES and self._program.spent < BUDGET:
            ranked = self._next_candidates(finalists, current, _best_options(repairs))
            if not ranked:
                break
            current = ranked[0][1]
            history.append(current)
            repairs.append([candidate for candidate, other in ranked if other.marks == current.marks])
            if is_misleading(repairs, history):
                repairs[-1] = [replace(repairs[-1][0], line=UNNAMED)]
            finalists = [candidate for candidate, other in ranked if other.marks != current.marks]
            if any(each.overlaps(repairs[-1][0]) for each in finalists):
                finalists = []  # they were made for the line as it was, and the others alone could hide it
            self._program.patch(_best_options(repairs))
        return repairs, current

    def _next_candidates(
        self, finalists: Sequence[Candidate], current: Evaluation, made: Sequence[Candidate]
    ) -> list[tuple[Candidate, Evaluation]]:
        """Rank the last round's finalists, which are likeliest to help. If none does, screen new ones."""
        probes = self._scorer.probes(current)
        if not probes:
            return []
        if ranked := self._rank(finalists, current, made):
            return ranked
        likely_only = bool(made) and self._scorer.fails_only_edge_cases(probes, current)
        screening = Screening(self._program, self._scorer, probes, current)
        return self._rank(screening.finalists(likely_only=likely_only), current, made)

    def _mend_two_at_once(self, first: Evaluation) -> list[Repair]:
        """Repair two mistakes that spoil one result. Each one's options are found with the other mended."""
        program, scorer = self._program, self._scorer
        pair = self._find_pair(first)
        repairs: list[Repair] = []
        made = [Candidate.of(switch.function, switch.edit) for switch in pair[:1]]
        for _ in pair:
            program.patch(made)
            current = scorer.evaluate()
            if not current.unmet:
                return []
            finalists = Screening(program, scorer, scorer.probes(current), current).finalists()
            repairs.append([each for each, new in self._rank(finalists, current, made) if not new.unmet])
            if not (made := repairs[-1][:1]):
                return []
        return repairs

    def _find_pair(self, first: Evaluation) -> Sequence[pairs.Switch]:
        """Two edits that together meet every goal, if PAIR_BUDGET is enough to find them."""
        program, scorer = self._program, self._scorer
        probes = scorer.probes(first)
        if not probes or first.has_unwritten(probes[0]) or program.spent > BUDGET - 2 * PAIR_BUDGET:
            return ()
        edits = Screening(program, scorer, probes, first).edits(with_unreached=True)
        edits = [(function, edit) for function, edit in edits if pairs.is_pairable(function, edit)]
        edits = likeliest(edits, PAIR_BUDGET // 2 // (COMPILING + probes[0].weight))
        program.spent += COMPILING * len(edits)
        runs = (PAIR_BUDGET - COMPILING * len(edits)) // probes[0].weight
        return pairs.find_pair(
            edits, partial(program.run, probes[0]), runs, lambda: not scorer.evaluate().unmet
        )

    def _rank(
        self, finalists: Sequence[Candidate], current: Evaluation, made: Sequence[Candidate]
    ) -> list[tuple[Candidate, Evaluation]]:
        """Run each finalist on every case, on top of those `made`. Return the improvements, best first."""
        ranked = []
        for candidate in finalists:
            if self._program.patch([*made, candidate]) and (new := self._scorer.improvement(current)):
                ranked.append((candidate, new))
        self._program.patch(made)
        return sorted(ranked, key=lambda pair: (-pair[1].score, pair[0].is_indirect, pair[0].cost))

    def _equal_options(self, repairs: list[Repair], number: int, last: Evaluation) -> Repair:
        """The options of one repair that do as well as its best, once all the other repairs are made."""
        program, scorer = self._program, self._scorer
        made = _best_options(repairs)
        options = repairs[number][:1]
        for candidate in sorted(repairs[number][1:], key=lambda each: each.evidence):
            if sum(candidate.is_on_line_of(option) for option in options) < MAX_OPTIONS:
                made[number] = candidate
                if len(repairs) == 1 or (program.patch(made) and scorer.evaluate().marks == last.marks):
                    options.append(candidate)
        return shortlist(options)

    def _may_be_wrong_setting(self, first: Evaluation) -> bool:
        """Whether another value of a setting helps, or the budget ran out before all were tried."""
        self._program.patch([])
        is_suspect = False
        for _ in vary_settings(self._settings):  # no `break`: the generator restores each setting
            if not is_suspect:
                is_suspect = self._program.spent > BUDGET + PAIR_BUDGET or bool(
                    self._scorer.improvement(first)
                )
        return is_suspect

    def _depends_on_earlier_runs(self) -> bool:
        """Whether a run changes the next one's outputs, as through a list that a class's objects share."""
        if not self._settings:
            return False
        before = [repr(setting.get()) for setting in self._settings]
        first = self._scorer.evaluate()
        if before == [repr(setting.get()) for setting in self._settings]:
            return False
        return not first.has_same_outputs(self._scorer.evaluate())


def _best_options(repairs: Sequence[Repair]) -> list[Candidate]:
    return [options[0] for options in repairs]
