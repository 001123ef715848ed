"""Puts a file's statements in the order in which they are to run."""

from __future__ import annotations

import ast
import builtins
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from autograder.errors import Unreadable
from autograder.intake.code import LocatedStatement
from autograder.intake.dependencies import Dependencies
from autograder.intake.statements import DEFINITIONS, IMPORTS
from autograder.intake.syntax import without_spacing
from autograder.intake.template import Template
from autograder.intake.workspace import Workspace, is_runnable_notebook

MAX_STEPS = 10_000
MAX_CHECKS = 4
MAX_VERSIONS = 20  # of one definition, that another is compared with


@dataclass(frozen=True)
class Program:
    """One file's code, ready to run.

    `steps` run in order, and a position is a number of steps that have run. `checks` has the positions
    at which each graded function is looked at before the end. `variables` are the names that the file
    assigns, in the lesson too, and `definitions` every `def` and `class` in its code cells, run or not.
    Unless `recognised`, the file may be other work altogether. `namesakes` are its classes that have a
    graded name, and other parameters.
    """

    name: str
    steps: Sequence[LocatedStatement]
    dependencies: Dependencies
    checks: dict[str, list[int]]
    variables: frozenset[str]
    definitions: Sequence[LocatedStatement]
    workspace: Workspace
    recognised: bool
    namesakes: Sequence[str]

    @cached_property
    def seed(self) -> int:
        """A hash of all that the code can read of the submission, but for its spacing.

        Writing an answer down anywhere therefore draws new problems, and a regrade draws the same.
        """
        parts = [step.statement.compact.encode() for step in self.steps if not step.statement.error]
        for name, data in self.workspace.own.items():
            # Latin-1 keeps every byte, whatever the module's encoding.
            text = without_spacing(data.decode("latin-1")).encode() if name.endswith(".py") else data
            if is_runnable_notebook(name):
                text = json.dumps([*map(without_spacing, json.loads(data))]).encode()
            parts += [name.rpartition("/")[2].encode(errors="replace"), text]
        return int.from_bytes(hashlib.sha256(b"\0".join(parts)).digest()[:8])

    def relocate(self, message: str) -> str:
        """The message with each line of joined cells named by its own cell, and its number there."""
        for place, step in {step.place: step for step in self.steps if len(step.starts) > 1}.items():
            for line in set(re.findall(rf"{re.escape(place)}, line (\d{{1,6}})\b", message)):
                cell, number = step.locate(int(line))
                message = re.sub(rf"{re.escape(place)}, line {line}\b", f"{cell}, line {number}", message)
        return message

    def source_of(self, name: str) -> str:
        """The statements and modules that a name may depend on, without their comments and spacing."""
        statements = [
            self.steps[number].statement.compact for number in sorted(self.dependencies.needed_by([name]))
        ]
        modules = [
            data.decode("latin-1") for file, data in self.workspace.own.items() if file.endswith(".py")
        ]
        return "\n".join([*statements, *map(without_spacing, modules)])


def order_steps(
    found: Sequence[LocatedStatement], template: Template
) -> tuple[list[LocatedStatement], dict[str, list[int]]]:
    """Work out a program's `steps` and `checks`. What the student's Python may never have run goes last."""
    if len(found) > MAX_STEPS:
        raise Unreadable(f"it has more than the limit of {MAX_STEPS:,} top-level statements")
    steps: list[LocatedStatement] = []
    postponed = []
    checks: dict[str, list[int]] = defaultdict(list)
    cell_ends: dict[str, int] = {}
    bound: set[str] = set()
    imported: dict[str, frozenset[str]] = {}  # the lesson's imports that nothing can have undone
    for item in _worth_running(found, template):
        statement = item.statement
        if statement.checks in template.functions:
            checks[statement.checks].append(len(steps))
        elif statement.compact in imported:
            pass  # it would change nothing
        elif (item.salvaged and statement.binds & bound) or _is_main_block(item):
            postponed.append(item)
        else:
            steps.append(item)
            if not item.salvaged and not statement.stub and statement.kind not in IMPORTS:
                bound |= statement.binds
            if statement.kind in IMPORTS and statement.compact in template.lesson:
                imported[statement.compact] = statement.binds
            elif statement.may_be_slow or any(
                names & (statement.binds | statement.changes) for names in imported.values()
            ):
                imported.clear()
        cell_ends[item.place] = len(steps)
    # A function whose check cell is gone is looked at where that cell would be.
    last = {
        name: item for item in steps for name in item.statement.binds if item.statement.kind in DEFINITIONS
    }
    for name in template.functions:
        if name not in checks and name in last:
            checks[name].append(cell_ends[last[name].place])
    return [*steps, *postponed], {name: each[-MAX_CHECKS:] for name, each in checks.items()}


def repair_notes(steps: Sequence[LocatedStatement]) -> Iterator[str]:
    """Notes on the cells that had to be mended."""
    for step in steps:
        if len(step.cells) > 1:
            kind = "class" if step.statement.kind is ast.ClassDef else "function"
            yield f"A {kind} was split over {step.place}; they were joined."
        for cell in step.cells:
            if cell.kind != "code":
                yield f"The code in {cell.place} had been turned into text; it was read as code."


def _worth_running(found: Sequence[LocatedStatement], template: Template) -> list[LocatedStatement]:
    """All of the student's code, with what it needs of the lesson and of code that became text."""
    graded = set(template.functions)
    attempts = [
        item
        for item in found
        if item.statement.compact not in template.lesson
        and item.statement.may_bind_function
        and not item.statement.stub
    ]
    attempted = {name for item in attempts for name in item.statement.binds}
    in_code_cells = {
        name
        for item in attempts
        if not item.is_prose and not item.statement.error
        for name in item.statement.binds
    }

    candidates = list(template.imports)  # these stand in for a deleted first cell
    required: set[int] = set()  # the numbers of those that run even if nothing needs them
    bound: set[str] = set()
    for item in _without_first_halves(found, attempts):
        statement = item.statement
        if statement.checks in graded:
            required.add(len(candidates))
        elif statement.compact in template.lesson:
            # Of a name that both use, the student's code means the student's.
            if statement.kind not in IMPORTS and (statement.binds | statement.changes) & bound:
                continue
        elif statement.stub and statement.binds & graded & attempted:
            continue
        elif item.is_prose:
            if any(name in in_code_cells or hasattr(builtins, name) for name in statement.binds):
                continue
        else:
            required.add(len(candidates))
            bound |= statement.binds
        candidates.append(item)

    statements = [item.statement for item in candidates]
    dependencies = Dependencies(statements)
    in_use = dependencies.in_use(graded, among=(n for n in required if not statements[n].checks))
    imports = {number for number in in_use if statements[number].kind in IMPORTS}
    return [candidates[number] for number in sorted(required | dependencies.needed_by(graded) | imports)]


def _without_first_halves(
    found: Sequence[LocatedStatement], attempts: Sequence[LocatedStatement]
) -> Iterator[LocatedStatement]:
    """Leave out each statement that is only the start of one of the `attempts`.

    The first half of a split cell, pasted once more further down, is no new answer.
    """
    versions: dict[frozenset[str], list[str]] = defaultdict(list)
    for statement in (item.statement for item in attempts):
        # The first half of a class still earns its methods' points, where the whole does not parse.
        if not (statement.error and statement.kind is ast.ClassDef):
            versions[statement.binds].append(statement.source)
    for item in found:
        statement = item.statement
        may_go_on = statement.kind is ast.ClassDef or not statement.complete
        others = versions[statement.binds][:MAX_VERSIONS] if may_go_on else []
        if not any(other.startswith(statement.source + "\n") for other in others):
            yield item


def _is_main_block(item: LocatedStatement) -> bool:
    """Whether it is a script's `if __name__ == "__main__"`, which an import would not run."""
    statement = item.statement
    in_script = not item.cells[0].saved
    return in_script and statement.kind is ast.If and statement.compact.startswith("if__name__==")
