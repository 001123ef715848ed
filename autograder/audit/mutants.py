"""The edited versions of a solution, and the code that each of them defines."""

from __future__ import annotations

import ast
import difflib
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autograder.grading.assignment import Assignment
from autograder.grading.loading.authored import running_as
from autograder.repair.edits import Edit, edits
from autograder.repair.source import ParsedSource


@dataclass(frozen=True)
class Mutant:
    """The solution's text with one small edit."""

    original: str
    edit: Edit

    @property
    def text(self) -> str:
        """The edited solution."""
        return self.edit.apply(self.original)

    @cached_property
    def diff(self) -> list[str]:
        """The lines of a unified diff, without its head."""
        lines = difflib.unified_diff(self.original.split("\n"), self.text.split("\n"), n=0, lineterm="")
        return list(lines)[2:]

    @property
    def changed_lines(self) -> list[str]:
        """The removed and added lines of the diff."""
        return [line for line in self.diff if not line.startswith("@@")]

    @property
    def adds_abs(self) -> bool:
        """Whether the edit is an added `abs`, or its like, which leaves all but negative numbers alone."""
        added = (self.text.count(call) > self.original.count(call) for call in ("abs(", ".clip(0)"))
        return self.edit.kind == "call added" and any(added)

    @property
    def id(self) -> str:
        """A name that stays the same while the function's name and the changed lines do."""
        return hashlib.sha256("\n".join([self.edit.function, *self.changed_lines]).encode()).hexdigest()[:8]


class Solution:
    """solutions/NAME.py: its text, its functions and the edits that can be made to it."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.names: dict[str, Any] = assignment.reference
        self.text = assignment.reference_file.read_text("utf-8-sig")
        self._source = ParsedSource(self.text)
        self.functions = dict(self._source.functions())

    def mutants(self) -> list[Mutant]:
        """Each different edited text, with the likeliest mistakes first."""
        numpy = next((name for name, value in self.names.items() if value is np), "np")
        found: dict[int, Mutant] = {}
        for edit in edits(self.text, library=numpy):
            if numpy in self.names or f"{numpy}." not in edit.text:
                mutant = Mutant(self.text, edit)
                found.setdefault(hash(mutant.text), mutant)
        return list(found.values())

    def run(self, text: str) -> dict[str, Any]:
        """The names that a version of the text defines."""
        with running_as(self._assignment.reference_file, self._assignment.folder) as run:
            return run(text)

    def defaults(self, name: str) -> Iterator[tuple[int, str, Any]]:
        """The position, name and default of each plain keyword of the function, method or class `name`."""
        found = [
            (function, node)
            for function, node in self.functions.items()
            if function == f"{name}.__init__" or function.rpartition(".")[2] == name
        ]
        if len(found) != 1:
            return
        function, node = found[0]
        positional = [*node.args.posonlyargs, *node.args.args]
        if "." in function:  # a method's caller does not pass `self`
            positional = positional[1:]
        defaults = [None] * (len(positional) - len(node.args.defaults)) + node.args.defaults
        pairs = zip([*positional, *node.args.kwonlyargs], [*defaults, *node.args.kw_defaults], strict=False)
        for position, (parameter, default) in enumerate(pairs):
            value = default.value if isinstance(default, ast.Constant) else None
            if value is not None and parameter not in node.args.posonlyargs:
                yield position, parameter.arg, value

    @cached_property
    def constants(self) -> list[Any]:
        """The numbers and words that the functions compare something with, or have as defaults."""
        kinds = ast.Compare, ast.MatchValue, ast.arguments
        places = [node for node in ast.walk(self._source.tree) if isinstance(node, kinds)]
        values = [
            node.value for place in places for node in ast.walk(place) if isinstance(node, ast.Constant)
        ]
        return list(dict.fromkeys(value for value in values if type(value) in (int, float, str)))
