"""Tries small edits of the student's functions on public cases, and keeps those that put outputs right.

Each part of each output is a goal of its own, so several mistakes are found one after another.
"""

from __future__ import annotations

import ast
import io
import itertools
import linecache
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autograder.repair.edits import Edit, edits_in, silencings
from autograder.repair.listing import CHOICE
from autograder.repair.scope import Scope
from autograder.runner import wire
from autograder.runner.child.calling import PlaceOf
from autograder.runner.search import BLOCK, UNNAMED, pairs, shifts, terms
from autograder.runner.search.candidates import Candidate, says_nothing, weighed
from autograder.runner.search.cases import Case, Matches, RecordedStep
from autograder.runner.search.functions import EditableFunction, IterationBudget, Tracer, find_functions
from autograder.runner.search.goals import RIGHT, Goal
from autograder.runner.search.scoring import Evaluation, Scorer
from autograder.runner.search.state import Setting, find_caches, find_settings, names_partial, other_values

BUDGET = 800_000  # in the weights of cases, which are about microseconds
PAIR_BUDGET = 200_000  # the part of it for trying two edits at once
LISTING, COMPILING = 10, 40  # the weights of making one candidate
MAX_MISTAKES = 4
MAX_FINALISTS = 30  # candidates of one round that are run on every case
MAX_OPTIONS = 2  # for each line
MAX_TURNS = 1_000_000  # of loops, for all the real checks of a repair
MAX_LINES = 20_000  # that the student's own code may run in one case


class Search:
    """`announce` is called with the number of a run before it starts: of each BLOCK's first, and of all in
    the blocks that are `watched`. So the grader can tell which run ended the process, and have it `skipped`.
    """

    def __init__(self, names: dict[str, Any], arrays: str, place: PlaceOf) -> None:
        self._names, self._arrays, self._place = names, arrays, place
        self._turns = IterationBudget()
        self._functions: list[EditableFunction] = []
        self._settings: list[Setting] = []
        self._repairs: list[list[Candidate]] = []
        self._runs = self._spent = 0
        self._caches = find_caches(place)

    def find(
        self,
        function: Any,
        recorded: bytes,
        announce: Callable[[int], None],
        watched: Collection[int],
        skipped: Collection[int],
        replayed: Collection[str],
    ) -> list[list[tuple[Any, ...]]]:
        """For each mistake, each option that mends it, as `_quote` gives it. Nothing stays edited.

        A case's own calls of the `replayed` functions give what the solution's gave.
        """
        self._announce, self._watched, self._skipped = announce, watched, skipped
        cases = [
            Case([RecordedStep(*step) for step in steps], self._names, function, self._arrays, replayed)
            for steps in wire.read(io.BytesIO(recorded), callback=wire.Callback)
        ]
        with np.errstate(all="ignore"):
            self._repairs = [] if isinstance(function, partial) else self._search(cases)
        self._patch([])
        return [[self._quote(option) for option in options] for options in self._repairs]

    def apply(self, _: Any, choice: Sequence[int | None]) -> None:
        """Edit the code by this option, or none, for each mistake that was found."""
        made: list[Candidate] = []
        left_out: list[Candidate] = []
        for options, number in zip(self._repairs, choice, strict=True):
            # A second patch of a line has the first in it, and so goes with that.
            if number is None or any(options[number].overlaps(each) for each in left_out):
                left_out.append(options[0])
            else:
                made.append(options[number])
        self._patch(made)
        self._clear_caches()
        self._turns.left = MAX_TURNS

    def _search(self, cases: list[Case]) -> list[list[Candidate]]:
        tracer, marks = Tracer(self._place, MAX_LINES), {}
        line_weight = 8 if self._arrays == "torch" else 1
        for case in cases:
            self._clear_caches()
            marks[case] = tracer.run(case.run)
            # Code that stops early runs few lines, so the case's own size counts too.
            lines = max(tracer.own_lines, case.size // 2, 20 * case.calls)
            case.weight = 10 + line_weight * lines + tracer.library_calls
        if all(mark == RIGHT for each in marks.values() for mark in each.marks):
            return []
        if self._remembers(cases, tracer):
            return []
        self._functions = find_functions(tracer.codes, self._arrays, self._turns)
        if not self._functions or names_partial(tracer.codes, [each.names for each in self._functions]):
            return []
        objects = [each for function in self._functions for each in function.objects]
        names = sorted({name for code in tracer.codes for name in code.co_names})
        self._settings = find_settings(objects, names, self._place)
        board = Scorer(marks, self._run)
        if self._accumulates(board):
            return []
        first = standing = board.standing()
        standings = [first]
        repairs: list[list[Candidate]] = []
        finalists: list[Candidate] = []
        while len(repairs) < MAX_MISTAKES and self._spent < BUDGET and (probes := board.probes(standing)):
            # What helped with another goal in the last round is the likeliest to help now.
            ranked = self._rank(finalists, board, standing, [options[0] for options in repairs])
            if not ranked:
                finalists = self._screen(
                    probes, board, standing, is_cursory=bool(repairs) and board.is_at_edge(probes, standing)
                )
                ranked = self._rank(finalists, board, standing, [options[0] for options in repairs])
            if not ranked:
                break
            standing = ranked[0][1]
            standings.append(standing)
            repairs.append([candidate for candidate, other in ranked if other.marks == standing.marks])
            if says_nothing(repairs, standings):
                repairs[-1] = [replace(repairs[-1][0], line=UNNAMED)]
            finalists = [each for each, other in ranked if other.marks != standing.marks]
            if any(each.overlaps(repairs[-1][0]) for each in finalists):
                finalists = []  # they were made for the line as it was, and the others alone could hide it
            self._patch([options[0] for options in repairs])
        if not repairs and (repairs := self._pair(board, first)):
            self._patch([options[0] for options in repairs])
            standing = board.standing()
        if not repairs or not board.is_convincing(first, standing):
            return []
        found = [self._options(repairs, number, board, standing) for number in range(len(repairs))]
        return [] if self._suspects_setting(board, first) else found

    def _pair(self, board: Scorer, first: Evaluation) -> list[list[Candidate]]:
        """Two mistakes that spoil one result, each with all its options once the other is mended."""
        probes = board.probes(first)
        if not probes or first.has_unwritten(probes[0]) or self._spent > BUDGET - 2 * PAIR_BUDGET:
            return []
        edits = [
            (function, edit)
            for function in self._functions
            for edit in self._edits(function, probes, board, first, with_unreached=True)
            if pairs.is_pairable(function, edit)
        ]
        edits = _affordable(edits, PAIR_BUDGET // 2 // (COMPILING + probes[0].weight))
        self._spent += COMPILING * len(edits)
        runs = (PAIR_BUDGET - COMPILING * len(edits)) // probes[0].weight
        pair = pairs.find_pair(edits, partial(self._run, probes[0]), runs, lambda: not board.standing().unmet)
        repairs: list[list[Candidate]] = []
        made = [Candidate.of(switch.function, switch.edit) for switch in pair[:1]]
        for _ in pair:
            self._patch(made)
            standing = board.standing()
            if not standing.unmet:
                return []
            finalists = self._screen(board.probes(standing), board, standing, is_cursory=False)
            ranked = self._rank(finalists, board, standing, made)
            repairs.append([candidate for candidate, new in ranked if not new.unmet])
            if not (made := repairs[-1][:1]):
                return []
        return repairs

    def _suspects_setting(self, board: Scorer, first: Evaluation) -> bool:
        """Whether another default, global or class attribute helps. The lines that use it may be right."""
        self._patch([])
        is_suspect = False
        for _ in other_values(self._settings):  # to their end, which puts all back
            is_suspect = is_suspect or self._spent > BUDGET + PAIR_BUDGET or bool(board.improvement(first))
        return is_suspect

    def _accumulates(self, board: Scorer) -> bool:
        """Whether the results depend on earlier runs, as through a list that a class's objects share."""
        if not self._settings:
            return False
        before = [repr(setting.get()) for setting in self._settings]
        standing = board.standing()
        if before == [repr(setting.get()) for setting in self._settings]:
            return False
        return not standing.has_numbers_of(board.standing())

    def _remembers(self, cases: Sequence[Case], first: Tracer) -> bool:
        """Whether some line runs only the first time, as behind a home-made cache. No edit of it tells."""
        second = Tracer(self._place, MAX_LINES)
        for case in cases:
            self._clear_caches()
            second.run(case.run)
            if first.reached <= second.reached:
                return False
        return True

    def _clear_caches(self) -> None:
        for cache in self._caches:
            cache.cache_clear()

    def _screen(
        self, probes: Sequence[Case], board: Scorer, standing: Evaluation, *, is_cursory: bool
    ) -> list[Candidate]:
        """The candidates that do best on a few small cases. A cursory look tries only the likelier edits."""
        edits = [
            (each, edit) for each in self._functions for edit in self._edits(each, probes, board, standing)
        ]
        if is_cursory:
            edits = [(function, edit) for function, edit in edits if edit.cost < 3]
        self._spent += LISTING * len(edits)
        room = (BUDGET - self._spent) // (COMPILING + sum(case.weight for case in probes))
        edits = _affordable(edits, room)
        gains = []
        for function, edit in self._each_installed(edits):
            self._spent += COMPILING
            if gain := board.screen(probes, standing):
                gains.append((gain, Candidate.of(function, edit)))
        gains.sort(key=lambda pair: (-pair[0], pair[1].evidence, pair[1].cost))
        return _varied(gains)

    def _edits(
        self,
        function: EditableFunction,
        probes: Sequence[Case],
        board: Scorer,
        standing: Evaluation,
        *,
        with_unreached: bool = False,
    ) -> list[Edit]:
        """The edits of a function that could matter to the probes."""
        scope, reached = function.watch(lambda: [self._run(case) for case in (board.richest, *probes)])
        scope.misshapen = standing.is_misshapen(probes)
        # What a stand-in is asked counts as an output, whatever becomes of its answer.
        if not scope.misshapen and not any(case.calls for case in probes):
            _nudge(function, scope, probes, board, standing)
        function.restore()
        found = [*edits_in(scope), *terms.added_terms(function, scope, board.gaps(probes[-1], standing))]
        found += shifts.added_shifts(scope)
        found = [edit for edit in found if with_unreached or _is_reached(edit, scope, reached)]
        return [*found, *silencings(scope)] if scope.misshapen else found

    def _each_installed(
        self, edits: Sequence[tuple[EditableFunction, Edit]]
    ) -> Iterator[tuple[EditableFunction, Edit]]:
        """Put each edit into effect in turn. Those of one line are compiled together."""
        groups: dict[tuple[EditableFunction, int], list[Edit]] = {}
        for number, (function, edit) in enumerate(edits):
            key = edit.lines[0] if function.listing.can_switch(edit) else -number
            groups.setdefault((function, key), []).append(edit)
        for function, keyed in itertools.groupby(groups.items(), lambda item: item[0][0]):
            for (_, key), group in keyed:
                if key > 0 and _install(function, function.listing.switched({CHOICE: group})):
                    for function.names[CHOICE], edit in enumerate(group):
                        yield function, edit
                else:
                    text = function.listing.text
                    yield from ((function, edit) for edit in group if _install(function, edit.apply(text)))
            function.restore()

    def _rank(
        self, finalists: Sequence[Candidate], board: Scorer, standing: Evaluation, made: Sequence[Candidate]
    ) -> list[tuple[Candidate, Evaluation]]:
        """Those that gain on all the cases together and lose on none, best first."""
        ranked = []
        for candidate in finalists:
            if self._patch([*made, candidate]) and (new := board.improvement(standing)):
                ranked.append((candidate, new))
        self._patch(made)
        return sorted(ranked, key=lambda pair: (-pair[1].score, pair[0].is_indirect, pair[0].cost))

    def _options(
        self, repairs: list[list[Candidate]], number: int, board: Scorer, standing: Evaluation
    ) -> list[Candidate]:
        """The ways to mend one mistake that do as well as the best, once all the others are mended."""
        made = [options[0] for options in repairs]
        options = repairs[number][:1]
        for candidate in sorted(repairs[number][1:], key=lambda each: each.evidence):
            if sum(candidate.is_on_line_of(option) for option in options) < MAX_OPTIONS:
                made[number] = candidate
                if len(repairs) == 1 or (self._patch(made) and board.standing().marks == standing.marks):
                    options.append(candidate)
        return weighed(options)

    def _patch(self, candidates: Sequence[Candidate]) -> bool:
        """Have the code as it was with just these patches. False if that does not compile."""
        is_installed = True
        for function in self._functions:
            listing = function.original
            for candidate in candidates:
                if candidate.function is function:
                    listing = listing.patched(candidate.patch)
            if listing.text != function.listing.text:
                function.listing = listing
                is_installed &= _install(function, listing.text)
        return is_installed

    def _run(self, case: Case, wanted: set[Goal] | None = None) -> Matches:
        number = self._runs
        self._runs, self._spent = number + 1, self._spent + case.weight
        if number % BLOCK == 0 or number // BLOCK in self._watched:
            self._announce(number)
        if number in self._skipped:
            return case.failure()
        self._clear_caches()
        return self._turns.run(lambda: case.run(wanted), 500 + min(4 * case.weight, MAX_LINES))

    def _quote(self, candidate: Candidate) -> tuple[str, int, str, str, int]:
        """Its place, its line with that line's text, its function's name and its evidence."""
        function, line = candidate.function, candidate.line
        source = linecache.getline(function.file, line).strip()
        return self._place(function.file) or "", line, source, function.name, int(candidate.evidence)


def _nudge(
    function: EditableFunction, scope: Scope, probes: Sequence[Case], board: Scorer, standing: Evaluation
) -> None:
    """Change each number in turn, to find the expressions that are idle and those that are settled."""
    for number, node in enumerate(scope.nodes):
        kind = scope.forms[node].kind if node in scope.forms else ""
        if scope.source.parents[node] in scope.idle:
            scope.idle.add(node)
        elif kind in ("int", "float") and not isinstance(getattr(node, "ctx", None), ast.Store):
            function.nudge(
                number, (lambda value: -1.3 * value) if kind == "float" else (lambda value: value - 1)
            )
            if board.spoils(probes[-1], standing):
                scope.settled.add(node)
            if kind == "float" and not board.moves(probes, standing):
                function.nudge(number, _scrambled)
                if not board.moves([*probes, board.richest], standing):
                    scope.idle.add(node)


def _scrambled(value: Any) -> Any:
    """Other numbers in another order, even for zeros."""
    ramp = (0 * value + 1).cumsum(-1) if np.ndim(value) else 1
    return 3.1 * value * value + 0.37 * ramp


def _install(function: EditableFunction, text: str) -> bool:
    with suppress(SyntaxError, ValueError):
        function.install(function.compile(text))
        return True
    return False


def _affordable(edits: list[tuple[EditableFunction, Edit]], room: int) -> list[tuple[EditableFunction, Edit]]:
    """The likeliest edits. All lines get the same kinds, or one could hide another that does as well."""
    if len(edits) <= room:
        return edits
    too_dear = sorted(edit.cost for _, edit in edits)[max(room, 0)]
    return [(function, edit) for function, edit in edits if edit.cost < too_dear]


def _is_reached(edit: Edit, scope: Scope, reached: Collection[int]) -> bool:
    line = edit.lines[0]
    return line in reached or scope.source.lines[line - 1].lstrip().startswith("elif ")


def _varied(gains: Sequence[tuple[int, Candidate]]) -> list[Candidate]:
    """The first few candidates, with no line and no one mistake crowding the others out."""
    counts: Counter[tuple[EditableFunction, int, int]] = Counter()
    kept = []
    for gain, candidate in gains:
        counts[key := (candidate.function, candidate.line, gain)] += 1
        if counts[key] <= 3:
            kept.append(candidate)
    return kept[:MAX_FINALISTS]
