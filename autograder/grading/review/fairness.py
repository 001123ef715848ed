"""Finds checks that run on the solution, but would pass wrong code or fail right code."""

from __future__ import annotations

import ast
import dis
import inspect
import re
from collections.abc import Iterator
from types import CodeType

from autograder.grading.assignment import Assignment
from autograder.grading.checks import Check
from autograder.grading.trials.handles import Call
from autograder.grading.trials.trial import Trial
from autograder.intake.syntax import parse_tree

_RULES = {"unchanged", "no_autograd", "forbid", "loops", "faster"}


class FairnessReview:
    """Looks for the common ways in which a check is unfair, given the solution and the handout."""

    def __init__(self, assignment: Assignment) -> None:
        nodes = list(ast.walk(parse_tree(assignment.reference_file.read_text("utf-8-sig"))))
        definitions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        self._cache_makers = {
            node.name
            for node in definitions
            if isinstance(node, ast.FunctionDef)
            and re.search(r"\bcache\b", ast.get_docstring(node) or "")
            and "cache" not in ast.unparse(node.args)
        }
        self._parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
        stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        defined = {
            *(node.name for node in definitions),
            *(getattr(node, "attr", getattr(node, "id", "")) for node in stored),
        }
        template = assignment.template
        texts = [cell.source for cell in template.cells] + [
            data.decode("latin-1") for data in template.files.values()
        ]
        self._unmentioned = defined - {word for text in texts for word in re.findall(r"\w+", text)}

    def objection(self, trial: Trial) -> str:
        """What is wrong with the check that this trial has just run on the solution, with its line."""
        check = trial.check
        if not inspect.isfunction(check.judge):
            return ""
        for pattern, words in self._objections(trial):
            lines, first = inspect.getsourcelines(check.judge)
            line = next(
                (number for number, text in enumerate(lines, first) if re.search(pattern, text)), first
            )
            return f"{check.judge.__code__.co_filename}, line {line}: {check.id} {words}"
        return ""

    def _objections(self, trial: Trial) -> Iterator[tuple[str, str]]:
        """Each flaw of the trial's check: a pattern that finds its line, and the words for it."""
        check, play = trial.check, trial.play
        calls = [call for call in trial.client.calls if call.action == "call"]
        if not check.needs and not play.values and _looks_at_no_result(check):
            yield (
                "def ",
                "yields nothing, so wrong results would pass. Add a `yield`, or name a check in `needs`",
            )
        for name in sorted(trial.client.names_read & self._unmentioned):
            yield (
                rf"\.{name}\b",
                f"reads `{name}`, which the notebook never mentions, so right code may lack it",
            )
        for name in sorted(play.watched - self._parameters):
            yield "unchanged", f"asks that `{name}` stay unchanged, but the solution has no such parameter"
        if play.has_early_unchanged:
            yield "unchanged", "has an `unchanged` that covers no call: put it after the calls"
        if play.forbidden_from == len(trial.client.calls):
            yield "forbid", "has a `forbid` that covers no call: put it before the calls"
        for call in calls:
            yield from self._call_objections(call, trial)

    def _call_objections(self, call: Call, trial: Trial) -> Iterator[tuple[str, str]]:
        """What is unfair about one call of a check: a pattern that finds its line, and the complaint."""
        name, outcome = call.name, call.outcome
        if outcome.error == "TypeError" and not outcome.frames:
            yield rf"error\(.*{name}", f"calls `{name}` in a way that it does not take: {outcome.detail}"
        has_cache = type(outcome.value) is tuple and name in self._cache_makers
        if has_cache and f"{name}_result" in trial.play.whole_results:
            yield (
                rf"yield.*{name}",
                f"yields all that `{name}` returns, but right code may have another cache",
            )


def _looks_at_no_result(check: Check) -> bool:
    """Whether a check uses the code, and has no way of its own to fail: no `assert`, `raise` or helper."""
    codes = list(_codes(check.judge.__code__))
    names = {name for code in codes for name in code.co_names}
    raises = any(step.opname == "RAISE_VARARGS" for code in codes for step in dis.get_instructions(code))
    has_helper = any(inspect.isfunction(check.judge.__globals__.get(name)) for name in names - _RULES)
    return not raises and not has_helper and not names.isdisjoint({"code", "faster"})


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)
