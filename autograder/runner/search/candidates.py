"""Describes the edits that help, and ranks them by how surely they show that their own line is at fault.

A value can often be put right anywhere on its way to the result, so several lines may have such an edit.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from autograder.repair.edits import Edit
from autograder.repair.listing import Patch
from autograder.repair.source import ParsedSource, is_target
from autograder.repair.statements import INSERTED, SILENCED
from autograder.runner.search import UNNAMED, shifts, terms
from autograder.runner.search.functions import EditableFunction
from autograder.runner.search.scoring import Evaluation
from autograder.runner.search.workarounds import is_workaround

_ADDITIONS = "factor", "term", "cut", "call added", "operand added", "copy"
_SUMS = "sum", "dot", "matmul", "einsum"


class Evidence(IntEnum):
    """What an edit does to its line, from the strongest sign of a fault there to the weakest."""

    POINTLESS = 0  # it deletes the statement, or copies where that only gave an array a second name
    CORRECTED = 1  # it changes what is written
    AVERAGED = 2  # it divides a sum
    EXTENDED = 3  # it applies something more to a value, or assigns that to another variable
    STORED = 4  # it applies something to a variable that the line only stores in an array, dict or object
    RETURNED = 5  # the same, where the line only returns the variable
    MISSING = 6  # it adds a statement or a whole term


@dataclass(frozen=True)
class Candidate:
    """A patch of a function, and the student's line that it changes."""

    function: EditableFunction
    patch: Patch
    line: int
    kind: str
    cost: int
    evidence: Evidence
    is_removal: bool  # of a sign, an operand or an index
    is_last_step: bool  # it applies a function to all that its statement computes
    variables: frozenset[str]  # that its statement names
    assigned: frozenset[str]  # those that it sets, wholly or in part

    @classmethod
    def of(cls, function: EditableFunction, edit: Edit) -> Candidate:
        """Describe an edit of a function: the line to blame, if any, and what it is evidence of."""
        listing = function.listing
        row = edit.lines[0]
        nodes = [node for node in listing.source.parents if getattr(node, "lineno", None) == row]
        targets = [node for node in nodes if is_target(node)]
        evidence = _evidence(edit, listing.source)
        # A missing step belongs above the line that it is put before, or that only returns its result.
        is_right = edit.kind == INSERTED or (evidence > Evidence.CORRECTED and listing.in_plain_return(edit))
        if is_workaround(edit, listing.source):
            is_right, evidence = True, max(evidence, Evidence.EXTENDED)
        shown = shifts.at_first_exp(edit, listing.source) if edit.kind == shifts.KIND else edit
        line = None if is_right else listing.origin(shown)
        return cls(
            function=function,
            patch=listing.patch(edit),
            line=line or UNNAMED,
            kind=edit.kind,
            cost=edit.cost,
            evidence=evidence,
            is_removal=_is_removal(edit, listing.source),
            is_last_step=_is_last_step(edit, listing.source),
            variables=frozenset(node.id for node in nodes if isinstance(node, ast.Name)),
            assigned=frozenset(listing.source.of(node).partition("[")[0] for node in targets),
        )

    @property
    def is_indirect(self) -> bool:
        return self.evidence >= Evidence.STORED

    def overlaps(self, other: Candidate) -> bool:
        return self.function is other.function and not self.patch.keys().isdisjoint(other.patch)

    def is_on_line_of(self, other: Candidate) -> bool:
        return self.function is other.function and self.line == other.line


def is_misleading(repairs: Sequence[Sequence[Candidate]], history: Sequence[Evaluation]) -> bool:
    """Whether the last repair's line should not be blamed. `history` has every evaluation so far."""
    kinds = {option.kind for option in repairs[-1]}
    for options, before in zip(repairs[:-1], history, strict=False):
        for deleted in (option for option in options if option.kind == "deleted"):
            # It may only make up for what that line was meant to do.
            has_crashed = before.is_misshapen([*before.marks])
            if kinds == {terms.KIND} or (has_crashed and deleted.assigned & repairs[-1][0].variables):
                return True
    return kinds == {"term"} and history[-1].is_off_by_one(history[-2])  # that can be made up for anywhere


def shortlist(options: Sequence[Candidate]) -> list[Candidate]:
    """Drop the options of a repair that another makes unlikely, and sort the rest by their evidence."""
    small = [option for option in options if option.kind != terms.KIND]
    if not small:  # what is missing belongs after all that is there
        unnamed = [option for option in options if option.line == UNNAMED and not _is_return(option)]
        return [max(unnamed or options, key=lambda option: (not _is_return(option), option.line))]
    small = [option for option in small if not any(_is_far_scaling(option, other) for other in small)]
    kept = [option for option in small if not any(_is_likelier_part(other, option) for other in small)]
    kept = [option for option in kept if not any(_is_later_step(other, option) for other in kept)]
    kept = [replace(each, evidence=Evidence.CORRECTED) if _is_rival(each, kept) else each for each in kept]
    return sorted(kept, key=lambda option: option.evidence)


def _is_rival(option: Candidate, options: Sequence[Candidate]) -> bool:
    """Whether what an edit adds is as likely to have been forgotten as another line is to be miswritten."""
    if option.evidence != Evidence.EXTENDED:
        return False
    if option.kind == "call added":
        # An `exp` too many on one line is a `log` too few on the next, and `[:, None]` does for `keepdims`.
        return any(other.kind in ("call dropped", "argument") for other in options)
    # So it is with a sign, a 2 or a half, unless that would only cancel one that can be taken out.
    is_slight = option.kind == "factor" and option.cost < 3
    return is_slight and not any(other.is_removal for other in options)


def _is_far_scaling(option: Candidate, other: Candidate) -> bool:
    """Whether `option` scales an intermediate value, where `other` inserts a result's missing division."""
    is_scaling = (option.kind, option.cost, option.evidence) == ("factor", 3, Evidence.EXTENDED)
    return is_scaling and other.kind == INSERTED and option.assigned.isdisjoint(other.assigned)


def _is_return(option: Candidate) -> bool:
    return any(line.text.lstrip().startswith("return ") for line in option.patch.values())


def _is_likelier_part(first: Candidate, second: Candidate) -> bool:
    """Whether the first is a likelier edit than the second, on another line of the same statement."""
    is_same_statement = first.function is second.function and first.patch.keys() == second.patch.keys()
    return is_same_statement and first.line != second.line and first.cost < second.cost


def _is_later_step(first: Candidate, second: Candidate) -> bool:
    """Whether both add a last step, the first further down. What is missing belongs after the rest."""
    is_later = first.function is second.function and first.line > second.line
    return is_later and first.is_last_step and second.is_last_step


def _is_last_step(edit: Edit, source: ParsedSource) -> bool:
    """Whether an edit applies a function to the whole of what its statement computes."""
    if edit.kind != "call added":
        return False
    node = source.expression(edit.start, edit.end)
    return isinstance(source.parents[node], ast.stmt) and not isinstance(node, ast.Name)


def _is_removal(edit: Edit, source: ParsedSource) -> bool:
    if edit.kind == "operator":
        return isinstance(source.expression(edit.start, edit.end), ast.UnaryOp)
    return edit.kind in ("operand dropped", "index", "slice") and len(edit.text) < edit.end - edit.start


def _evidence(edit: Edit, source: ParsedSource) -> Evidence:
    """Classify an edit by what it would say about its line if it made the results right."""
    if edit.kind in (terms.KIND, shifts.KIND, INSERTED):
        return Evidence.MISSING
    if edit.kind == "deleted":
        return Evidence.POINTLESS
    if edit.kind == SILENCED:  # it may be right to complain of a line above
        return Evidence.EXTENDED
    if edit.kind == "name" and is_target(source.expression(edit.start, edit.end)):
        return Evidence.EXTENDED
    if edit.kind not in _ADDITIONS:
        return Evidence.CORRECTED
    node = source.expression(edit.start, edit.end)
    if isinstance(node, ast.Name):
        parent = source.parents[node]
        if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name):
            return Evidence.POINTLESS if edit.kind == "copy" else Evidence.EXTENDED
        while isinstance(parent, ast.Tuple | ast.Dict):
            parent = source.parents[parent]
        if isinstance(parent, ast.Return | ast.Assign):
            return Evidence.RETURNED if isinstance(parent, ast.Return) else Evidence.STORED
    if edit.kind == "operand added":  # nothing else reads that variable
        return Evidence.CORRECTED
    is_divided = (edit.kind, edit.cost) == ("factor", 3) and f"{source.operand(node)} / " in edit.text
    return Evidence.AVERAGED if is_divided and _is_sum(node, source) else Evidence.EXTENDED


def _is_sum(node: ast.expr, source: ParsedSource) -> bool:
    match node:
        case ast.UnaryOp(_, operand):
            return _is_sum(operand, source)
        case ast.Call(function):
            return source.of(function).rpartition(".")[2] in _SUMS
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult)
