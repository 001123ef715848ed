"""Tells a graded class that is still the handout's stub from one that a student has worked on.

A stub may come with methods that are given, so only the handout can say which is which. A class may also
hold methods that are graded one by one.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.intake.code import LocatedStatement
from autograder.intake.statements import Statement


def mark_stubs(found: Sequence[LocatedStatement], stubs: Mapping[str, Statement]) -> list[LocatedStatement]:
    """The statements, with `stub` set on each class that holds no more than its stub in `stubs` does."""
    marked = list(found)
    untouched: dict[str, int] = {}  # the number of the stub that each name holds by now
    for number, item in enumerate(found):
        statement = item.statement
        for name, stub in stubs.items():
            if name in untouched and _adds_method(statement, name):
                first = untouched.pop(name)
                marked[first] = found[first]
            if name in statement.binds:
                untouched.pop(name, None)
                if statement.unfinished and statement.members <= stub.members:
                    marked[number] = item._replace(statement=replace(statement, stub=True))
                    untouched[name] = number
    return marked


def with_graded_methods(statement: Statement, owners: Mapping[str, str]) -> Statement:
    """The statement, with the graded methods of a class added to the names that it binds."""
    if statement.kind is not ast.ClassDef:
        return statement
    methods = {name for name in statement.parameters if owners.get(name) in statement.binds}
    return replace(statement, binds=statement.binds | methods) if methods else statement


def _adds_method(statement: Statement, name: str) -> bool:
    """Whether it gives a class a method from outside, in one of the ways that notebooks use."""
    ways = [
        rf"{name}\.\w+=(?!=)",  # Model.fit = fit
        rf"setattr\({name},",
        rf"@[\w.]+\({name}\b",  # @add_to_class(Model)
        rf"class{name}\({name}\b",  # class Model(Model):
    ]
    return re.match("|".join(ways), statement.compact) is not None
