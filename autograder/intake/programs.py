"""Finds each graded function among a notebook's statements, with the definitions that it needs.

The aim is the function as its check cell sees it, without running anything else.
"""

from __future__ import annotations

import ast
import builtins
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from autograder.errors import Unreadable
from autograder.intake.code import Found
from autograder.intake.statements import IMPORTS
from autograder.intake.template import Template

MAX_CHARACTERS = 60_000
MAX_STAR_IMPORTS = 50


@dataclass(frozen=True)
class Program:
    """What has to run to define one function.

    `statements` are (place, line, source). `variables` are the names that it needs and that the
    notebook assigns. `error` quotes a syntax error that keeps it from running.
    """

    definition: Found
    statements: tuple[tuple[str, int, str], ...]
    variables: frozenset[str]
    error: str

    @property
    def attempted(self) -> bool:
        return not self.definition.statement.stub

    @property
    def text(self) -> str:
        return "\n".join(source for _, _, source in self.statements)


class Definitions:
    """A notebook's statements by the names that they define. A statement is known by its number."""

    def __init__(self, found: Sequence[Found], template: Template) -> None:
        # The handout's own imports stand in for a deleted first cell.
        self._found = [*template.imports, *found]
        self._statements = [item.statement for item in self._found]
        self._graded, self._lesson = set(template.functions), template.statements
        self._numbers: dict[str, list[int]] = defaultdict(list)
        self._defs: dict[str, list[int]] = defaultdict(list)
        sets = {name: s.sets_globals for s in self._statements if s.sets_globals for name in s.defines}
        for number, statement in enumerate(self._statements):
            for name in statement.defines.union(*(sets.get(called, ()) for called in statement.calls)):
                self._numbers[name].append(number)
                self._defs[name] += [number] * self._is_def(number)
        self._answer_cells = {
            self._found[n].place for name in self._graded for n in self._numbers.get(name, ())
        }

    def program(self, name: str, notes: list[str]) -> Program | None:
        chosen = self._function(name)
        if not chosen:
            return None
        definition = self._found[chosen[0]]
        kept, waiting, seen, size = set(chosen), list(chosen), {name}, 0
        for number in waiting:
            if (size := size + len(self._statements[number].source) + 20) > MAX_CHARACTERS:
                raise Unreadable(f"{name} needs more than the limit of {MAX_CHARACTERS:,} characters of code")
            for needed in sorted(self._statements[number].needs):
                more = self._replaced(needed, number)
                if needed not in seen:
                    seen.add(needed)
                    more += (
                        self._function(needed) if needed in self._graded else self._helper(needed, definition)
                    )
                waiting += set(more) - kept
                kept.update(more)
        unbound = any(needed not in self._numbers and not hasattr(builtins, needed) for needed in seen)
        stars = self._usable("*")[:MAX_STAR_IMPORTS]
        kept.update(n for n in stars if unbound or self._found[n].section <= definition.section)

        found = [self._found[number] for number in sorted(kept)]
        notes += self._repairs(name, definition, found)
        errors = [f"{item.place}, {item.statement.error}" for item in found if item.statement.error]
        return Program(
            definition,
            tuple((item.place, item.statement.line, item.statement.source) for item in found),
            frozenset(needed for needed in seen if any(map(_is_variable, self._all(needed)))),
            errors[0] if errors else "",
        )

    def _function(self, name: str) -> list[int]:
        """The last real definition, and what wraps or replaces it afterwards."""
        numbers = self._usable(name)
        # `predict = model.predict(X)` is a variable that happens to have the name.
        numbers = [n for n in numbers if self._statements[n].callable or name in self._statements[n].needs]
        return self._from_last_def(self._best(numbers, self._quality))

    def _helper(self, name: str, user: Found) -> list[int]:
        """What the name stands for at the user's check; only failing that, what it becomes later."""
        numbers = self._best(self._usable(name), self._quality)
        numbers = self._best(numbers, lambda number: not self._is_the_lessons(number))
        earlier = [number for number in numbers if self._found[number].section <= user.section]
        if not earlier:
            return [] if hasattr(builtins, name) else self._best(numbers, lambda n: -self._found[n].section)
        # A later `def` in a cell of the student's own corrects the helper; in another answer it is another's.
        if any(self._found[n].place == user.place and self._is_def(n) for n in earlier):
            others = self._answer_cells - {user.place}
            earlier = [n for n in earlier if self._found[n].place not in others]
        corrections = [
            n for n in numbers if self._is_def(n) and self._found[n].place not in self._answer_cells
        ]
        return self._from_last_def(sorted({*earlier, *(corrections if self._is_def(earlier[-1]) else ())}))

    def _replaced(self, name: str, number: int) -> list[int]:
        """`old = f` means the f of that moment, even if it is defined again below."""
        if not _is_variable(self._found[number]):
            return []
        defs = self._defs.get(name, [])
        return defs[: bisect_left(defs, number)][-1:]

    def _usable(self, name: str) -> list[int]:
        """Loops, and calls of a graded function, are experiments."""
        statements = {number: self._statements[number] for number in self._numbers.get(name, ())}
        imported = any(statement.kind in IMPORTS for statement in statements.values())
        return [
            number
            for number, statement in statements.items()
            if not (statement.loops or statement.calls & self._graded)
            if not (imported and statement.kind is ast.Expr)  # np.random.seed(0) defines nothing
            if not (self._found[number].is_prose and hasattr(builtins, name))
        ]

    def _quality(self, number: int) -> tuple[bool, ...]:
        statement = self._statements[number]
        only_as_script = statement.source.startswith("if __name__")
        return not statement.stub, not statement.error, not self._found[number].is_prose, not only_as_script

    @staticmethod
    def _best(numbers: list[int], rank: Callable[[int], Any]) -> list[int]:
        best = max(map(rank, numbers), default=None)
        return [number for number in numbers if rank(number) == best]

    def _from_last_def(self, numbers: list[int]) -> list[int]:
        functions = list(filter(self._is_def, numbers))
        if not functions:
            return numbers
        start, last = functions[-1], self._statements[functions[-1]]
        if not last.complete:
            # The first half of a split cell, pasted once more further down, is no new answer.
            whole = [n for n in reversed(functions) if self._statements[n].source.startswith(last.source)]
            start = max(whole, key=lambda number: len(self._statements[number].source))
        return [start, *(number for number in numbers if number > functions[-1])]

    def _is_the_lessons(self, number: int) -> bool:
        """Its imports are everyone's: `np.float = float` still needs `import numpy as np`."""
        statement = self._statements[number]
        return statement.source in self._lesson and statement.kind not in IMPORTS

    def _is_def(self, number: int) -> bool:
        return self._statements[number].kind is ast.FunctionDef

    def _all(self, name: str) -> list[Found]:
        return [self._found[number] for number in self._numbers.get(name, ())]

    def _repairs(self, name: str, definition: Found, kept: Sequence[Found]) -> Iterator[str]:
        versions = [found for found in self._all(name) if not found.is_prose and found.statement.callable]
        if len(versions) > 1:
            yield f"{name} is defined {len(versions)} times; the one in {definition.place} was graded."
        for found in versions[-5:]:
            if found.statement.error and not definition.statement.error:
                yield f"The {name} in {found.place} has a syntax error, so Python never defined it."
        for found in kept:
            if len(found.cells) > 1:
                yield f"A function was split over {found.place}; they were joined."
            for cell in found.cells:
                if cell.kind != "code":
                    yield f"The code in {cell.place} had been turned into text; it was read as code."


def _is_variable(found: Found) -> bool:
    return found.statement.kind not in (*IMPORTS, ast.FunctionDef, ast.ClassDef, ast.Expr)
