"""Reads one notebook or script: what it holds of this assignment."""

from __future__ import annotations

import ast
import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from autograder.errors import Unreadable
from autograder.intake.answers import Layout, arrange
from autograder.intake.classes import mark_stubs, with_graded_methods
from autograder.intake.code import LocatedStatement, find_statements, written_files
from autograder.intake.dependencies import Dependencies
from autograder.intake.files import Upload, is_script
from autograder.intake.notebook import Cell, read_notebook, read_script
from autograder.intake.program import Program, order_steps
from autograder.intake.statements import DEFINITIONS, IMPORTS
from autograder.intake.syntax import parse_tree
from autograder.intake.template import Template, answer_ids
from autograder.intake.workspace import build_workspace

# So many of the lesson's cells make a notebook a copy of ours, whatever has become of its functions.
LESSON_CELLS = 5
# Up to so many parameters, other work may have the same by chance.
COMMON_PARAMETERS = 2


@dataclass(frozen=True)
class Document:
    """One notebook or script, with the work in it and the evidence that it is this assignment.

    `found` are all its statements. `definitions` has the last real definition of each graded function, or
    else its stub.
    """

    name: str
    upload: Upload
    template: Template
    cells: Sequence[Cell]
    found: Sequence[LocatedStatement]
    definitions: dict[str, LocatedStatement]
    layout: Layout
    notes: list[str]

    @property
    def functions(self) -> dict[str, LocatedStatement]:
        """The definitions that are not stubs."""
        return {name: found for name, found in self.definitions.items() if not found.statement.stub}

    @property
    def defined(self) -> set[str]:
        """The functions that it defines itself, as against importing them."""
        return {name for name, found in self.functions.items() if found.statement.kind not in IMPORTS}

    @property
    def work(self) -> set[str]:
        """The functions and questions that it answers."""
        return {*self.functions, *self.layout.found}

    @property
    def coverage(self) -> int:
        """How many of the assignment's functions and questions it holds, answered or not."""
        return len(self.definitions) + len(self.layout.asked | self.layout.found.keys())

    @cached_property
    def foreign(self) -> bool:
        """Whether its cells for answers show it to be another assignment."""
        theirs, ours = self._answer_ids, self.template.answer_ids
        return bool(theirs - ours) and 2 * len(theirs & ours) <= min(len(theirs), len(ours))

    @cached_property
    def recognised(self) -> bool:
        """Whether it is plainly this assignment, and not other work that has one of the names."""
        if self._answer_ids:
            return not self.foreign
        if self.layout.found or len(self.layout.same) >= LESSON_CELLS:
            return True
        if self.lookalike:
            return False
        if any(map(self._is_distinctive, self.matching_signatures)):
            return True
        alike = 0
        for name, found in self.definitions.items():
            statement, wanted = found.statement, self.template.parameters.get(name, ())
            if statement.kind is ast.ClassDef and name not in self.template.classes:
                return True
            if statement.kind in DEFINITIONS and len(statement.parameters) == len(wanted):
                alike += 1
        return alike > 1

    @cached_property
    def matching_signatures(self) -> list[str]:
        """The graded names that have most of their stub's parameters, or for a class its methods."""
        names = []
        for name, found in self.definitions.items():
            wanted = self.template.parameters.get(name, ())
            if name in self.template.classes:
                alike = sum(method in found.statement.parameters for method in wanted)
            else:
                alike = sum(map(str.__eq__, found.statement.parameters, wanted))
            if 2 * alike > len(wanted) and name not in self.namesakes:
                names.append(name)
        return names

    @cached_property
    def namesakes(self) -> list[str]:
        """The classes that have a graded name, but whose constructors take other parameters than the stub."""
        names = []
        for name, stub in self.template.classes.items():
            theirs = self.definitions[name].statement.constructor if name in self.definitions else ()
            ours = stub.constructor
            if min(len(theirs), len(ours)) > COMMON_PARAMETERS and 2 * len({*theirs} & {*ours}) < len(ours):
                names.append(name)
        return names

    @cached_property
    def lookalike(self) -> str:
        """A function that stands where one of ours would, as `cross_loss` would for `hinge_loss`.

        It has that one's parameters, no graded function uses it, and the file has none of ours with them.
        """
        parameters = self.template.parameters
        present = {parameters.get(name) for name in self.definitions}
        lacking = {name: each for name, each in parameters.items() if each not in present}
        statements = [item.statement for item in self.found]
        used = Dependencies(statements).needed_by(self.definitions)
        for number, statement in enumerate(statements):
            if statement.kind is not ast.FunctionDef or number in used:
                continue
            name = min(statement.binds, default="")
            if self._subject not in name.lower() and any(
                statement.parameters == wanted and _words(name) & _words(ours)
                for ours, wanted in lacking.items()
            ):
                return name
        return ""

    @cached_property
    def normalised_work(self) -> dict[str, str]:
        """Each function with its helpers, and each written answer, without comments and spacing."""
        statements = [step.statement for step in self._ordered[0] if step.statement.kind not in IMPORTS]
        names = Dependencies(statements)
        code = {}
        for name in self.functions:
            behind = [statements[number] for number in sorted(names.needed_by([name]))]
            code[name] = "\n".join(
                each.source if each.error else _syntax_dump(each.source) for each in behind
            )
        return code | self.layout.found

    @cached_property
    def written(self) -> dict[str, str]:
        """The files that its `%%writefile` cells write, by name."""
        return written_files(self.cells)

    @cached_property
    def program(self) -> Program:
        """Its code in running order, with the files that the code needs."""
        steps, checks = self._ordered
        names = Dependencies([step.statement for step in steps])
        in_use = names.in_use(self.template.functions, among=range(len(steps)))
        code = "\n".join(steps[number].statement.source for number in sorted(in_use))
        assignments = [
            item.statement for item in self.found if item.statement.kind not in (*IMPORTS, *DEFINITIONS)
        ]
        return Program(
            name=self.name,
            steps=steps,
            dependencies=names,
            checks=checks,
            variables=frozenset(name for statement in assignments for name in statement.binds),
            definitions=[
                item for item in self.found if item.statement.kind in DEFINITIONS and not item.is_prose
            ],
            workspace=build_workspace(
                code, name=self.name, upload=self.upload, written=self.written, template=self.template
            ),
            recognised=self.recognised,
            namesakes=self.namesakes,
        )

    def _is_distinctive(self, function: str) -> bool:
        """Whether having this function says which assignment a file is. Any lab has a `predict(W, X)`."""
        return (
            len(_words(function)) > 1
            or len(self.template.parameters[function]) > COMMON_PARAMETERS
            or 2 * len(self.definitions) >= len(self.template.functions)
            or (is_script(self.name) and self._subject in PurePosixPath(self.name).stem.lower())
            or any(item.statement.checks == function for item in self.found)
        )

    @property
    def _subject(self) -> str:
        """The name of the handout's notebook, without its suffix."""
        return PurePosixPath(self.template.name).stem.lower()

    @cached_property
    def _answer_ids(self) -> set[str]:
        return answer_ids(self.cells)

    @cached_property
    def _ordered(self) -> tuple[list[LocatedStatement], dict[str, list[int]]]:
        """The `steps` and `checks` of its program."""
        try:
            return order_steps(self.found, self.template)
        except Unreadable as error:
            raise Unreadable(f"{self.name}: {error}") from None


def read_document(name: str, data: bytes, upload: Upload, template: Template) -> Document:
    """Read the notebook or script `name` of an upload, whose bytes are `data`."""
    cells = read_script(name, data) if is_script(name) else read_notebook(name, data)
    unasked = [cell for cell in cells if cell.kind == "code" or not template.questions.keys() & cell.ids]
    try:
        found = mark_stubs(list(find_statements(unasked, template.statements)), template.classes)
    except Unreadable as error:
        raise Unreadable(f"{name}: {error}") from None
    found = [item._replace(statement=with_graded_methods(item.statement, template.owners)) for item in found]
    definitions = last_definitions(found, template.functions)
    code = {cell.place for definition in definitions.values() for cell in definition.cells}
    layout = arrange(cells, template, code, upload.others)
    notes = list(layout.notes)
    if not is_script(name):
        lost = [
            cell.ids[0]
            for number, cell in enumerate(template.cells)
            if cell.kind == "code" and cell.nbgrader.get("grade") and number not in layout.same
        ]
        if lost:
            notes.append(f"The check cells of {', '.join(lost)} were deleted or changed; ours were put back.")
        if not any(cell.nbgrader for cell in cells):
            notes.append("The notebook has lost its nbgrader metadata; its cells were recognised by content.")
    if data.startswith(codecs.BOM_UTF8):
        notes.insert(0, "The file begins with a byte-order mark, which was ignored.")
    return Document(
        name=name,
        upload=upload,
        template=template,
        cells=cells,
        found=found,
        definitions=definitions,
        layout=layout,
        notes=notes,
    )


def last_definitions(
    found: Sequence[LocatedStatement], functions: Sequence[str]
) -> dict[str, LocatedStatement]:
    """For each of these functions, the last of the statements with the best claim to define it."""
    best: dict[str, LocatedStatement] = {}
    for item in found:
        if item.statement.may_bind_function:
            for name in item.statement.binds.intersection(functions):
                if name not in best or item.rank >= best[name].rank:
                    best[name] = item
    return {name: best[name] for name in functions if name in best}


def _words(name: str) -> set[str]:
    """The words of a name such as `hinge_loss` or `LinearModel`."""
    return {word.lower() for word in re.split(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])", name) if word}


def _syntax_dump(source: str) -> str:
    """The syntax tree of some code as text, or the code itself if it does not parse."""
    try:
        return ast.dump(parse_tree(source))
    except (SyntaxError, RecursionError):
        return source
