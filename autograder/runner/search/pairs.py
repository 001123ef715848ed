"""Finds two edits, on two lines, that put everything right where neither helps alone."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from autograder.repair.edits import Edit
from autograder.repair.listing import CHOICE
from autograder.repair.statements import INSERTED, SILENCED
from autograder.runner.search import shifts
from autograder.runner.search.cases import CaseResult
from autograder.runner.search.functions import EditableFunction, FunctionEdit
from autograder.runner.search.goals import RAISED, RIGHT, WRONG

MAX_COST = 4  # of both edits together

# Edits of these kinds could cancel out too many other faults.
_LEFT_OUT = "term", "deleted", INSERTED, SILENCED, shifts.KIND


class Switch(NamedTuple):
    """An edit that is in effect while a global variable has this number."""

    function: EditableFunction
    edit: Edit
    variable: str
    number: int

    def turn(self, *, on: bool) -> None:
        self.function.namespace[self.variable] = self.number if on else 0


def is_pairable(function: EditableFunction, edit: Edit) -> bool:
    return edit.cost < MAX_COST and edit.kind not in _LEFT_OUT and function.listing.can_switch(edit)


def find_pair(
    edits: Sequence[FunctionEdit],
    run: Callable[[], CaseResult],
    runs: int,
    is_mended: Callable[[], bool],
) -> Sequence[Switch]:
    """The first two edits with which `run` is all right and `is_mended` holds, or none within `runs`."""
    before = run()
    try:
        switches = _install(edits)
        if RAISED not in before.marks:  # or else no one edit shows what it does
            runs -= len(switches)
            switches = _promising(switches, run, before)
        for pair in itertools.islice(_pairs(switches), max(runs, 0)):
            for switch in pair:
                switch.turn(on=True)
            if set(run().marks) == {RIGHT} and is_mended():
                return pair
            for switch in pair:
                switch.turn(on=False)
    except SyntaxError:  # one of the edits does not compile
        pass
    finally:
        for function in dict.fromkeys(function for function, _ in edits):
            function.restore()
    return ()


def _install(edits: Sequence[FunctionEdit]) -> list[Switch]:
    """Compile all the edits into their functions, each turned off."""
    lines: dict[EditableFunction, dict[int, list[Edit]]] = {}
    for function, edit in edits:
        lines.setdefault(function, {}).setdefault(edit.lines[0], []).append(edit)
    switches = []
    for index, (function, by_line) in enumerate(lines.items()):
        groups = {}
        for line, group in by_line.items():
            variable = f"{CHOICE}_{index}_{line}"
            function.namespace[variable] = 0
            groups[variable] = [group[0].no_op(function.listing.text), *group]
            switches += [Switch(function, edit, variable, number) for number, edit in enumerate(group, 1)]
        function.install(function.listing.switched(groups))
    return sorted(switches, key=lambda switch: switch.edit.cost)


def _promising(switches: Sequence[Switch], run: Callable[[], CaseResult], before: CaseResult) -> list[Switch]:
    """The switches that change an output and spoil none. Of a line's with equal outputs, only the first."""
    kept: dict[tuple[str, bytes], Switch] = {}
    for switch in switches:
        switch.turn(on=True)
        after = run()
        switch.turn(on=False)
        floors = (mark if mark == RIGHT else min(mark, WRONG) for mark in before.marks)
        is_harmless = all(mark >= floor for mark, floor in zip(after.marks, floors, strict=True))
        if is_harmless and _outputs(after) != _outputs(before):
            kept.setdefault((switch.variable, _outputs(after)), switch)
    return list(kept.values())


def _outputs(marks: CaseResult) -> bytes:
    return b"".join(each.astype(np.float32).tobytes() for each in marks.numbers if each is not None)


def _pairs(switches: Sequence[Switch]) -> Iterator[tuple[Switch, Switch]]:
    """The pairs to try, on different lines: the same change made twice, and then any two, by cost."""
    alike: dict[tuple[str, str], list[Switch]] = {}
    for switch in switches:
        alike.setdefault(_difference(switch), []).append(switch)
    by_cost = {cost: [each for each in switches if each.edit.cost == cost] for cost in (1, 2, 3)}
    pairs = itertools.chain(
        *(itertools.combinations(group, 2) for group in alike.values() if 2 * group[0].edit.cost <= MAX_COST),
        itertools.combinations(by_cost[1], 2),
        itertools.product(by_cost[1], by_cost[2]),
        itertools.product(by_cost[1], by_cost[3]),
    )
    return ((first, second) for first, second in pairs if first.variable != second.variable)


def _difference(switch: Switch) -> tuple[str, str]:
    """What an edit takes out and what it puts in, parentheses aside."""
    texts = [switch.edit.no_op(switch.function.listing.text).text, switch.edit.text]
    texts = [text.replace("(", "").replace(")", "") for text in texts]
    for _ in "start", "end":
        shared = len([*itertools.takewhile(bool, map(operator.eq, *texts))])
        texts = [text[shared:][::-1] for text in texts]
    return texts[0], texts[1]
