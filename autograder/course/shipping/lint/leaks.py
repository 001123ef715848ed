"""Ways in which the files that students get would give an answer away."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from autograder.course.shipping.lint.sources import file_sources, public_sources
from autograder.course.shipping.notebooks import shown_cells
from autograder.grading.assignment import Assignment
from autograder.grading.loading.helpers import read_imports
from autograder.intake.notebook import without_whitespace
from autograder.intake.roles import BLANK_ANSWER
from autograder.intake.statements import DEFINITIONS
from autograder.intake.syntax import without_comments
from autograder.intake.template import Template

# A shorter body, such as `return self.items[-1]`, may stand anywhere by chance.
MIN_CHARACTERS = 30

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def leaks(assignment: Assignment) -> Iterator[str]:
    """Answers left in the notebook, imports from solutions/, and copies of the solution's code."""
    yield from _answered_cells(assignment)
    yield from _private_imports(assignment)
    yield from _copies(assignment)


def _answered_cells(assignment: Assignment) -> Iterator[str]:
    """A message for each cell of the lesson that holds an answer, in place of a blank or a stub."""
    where, template = assignment.notebook, assignment.template
    for id, number in template.questions.items():
        cell = template.cells[number]
        if cell.source.strip() != BLANK_ANSWER:
            yield f"{where}, {cell.place} holds an answer to {id}: that cell must read {BLANK_ANSWER} ({id})"
    for cell in shown_cells(assignment):
        for each in template.statements[cell.source]:
            for name in each.binds.intersection(template.functions):
                if each.kind in DEFINITIONS and not each.stub and not each.error:
                    yield (
                        f"{where}, {cell.place} holds an answer to {name}: a stub, or each method that "
                        "students write, must raise NotImplementedError"
                    )


def _private_imports(assignment: Assignment) -> Iterator[str]:
    """A message for each place where a file that students get imports or names solutions/."""
    solutions = assignment.reference_file.parent
    advice = f"Students never get solutions/: move what they need into {assignment.name}/, under `handout`"
    for source in public_sources(assignment):
        for each in read_imports(source.code, assignment.folder):
            private = [file for file in each.files if file.is_relative_to(solutions)]
            if private or each.package == "solutions":
                name = private[-1].relative_to(assignment.root) if private else "from solutions/"
                yield f"{source.where(each.line)}: it imports {name}. {advice}"
        for node, text in source.strings:
            if re.fullmatch(r"\S*\.\.[/\\]solutions([/\\]\S*)?", text):
                yield f"{source.where(node.lineno)}: it names {text}. {advice}"
    for cell in shown_cells(assignment):
        if cell.kind == "code" and (magic := re.search(r"^\s*[%!].*\bsolutions/\S*", cell.source, re.M)):
            yield f"{assignment.notebook}, {cell.place}: it runs `{magic[0].strip()}`. {advice}"


def _copies(assignment: Assignment) -> Iterator[str]:
    """Copies of a graded function's body: as text, also in a comment, or as a function with other names."""
    texts = {f"{assignment.notebook}, {cell.place}": cell.source for cell in shown_cells(assignment)}
    files: dict[Path, bytes] = {
        assignment.folder / name: data for name, data in assignment.template.files.items()
    }
    sources = public_sources(assignment)
    files |= {source.file: source.code for source in sources if isinstance(source.code, bytes)}
    texts |= {str(file): data.decode(errors="replace") for file, data in files.items()}
    # A notebook among the files has its line ends as JSON writes them.
    plain = {where: _bare(text.replace('\\n",\n', "\n")) for where, text in texts.items()}
    for name, lines, node in _answers(assignment):
        message = f"it holds a copy of the solution's {name}, which students would get"
        renamed = [
            source.where(other.lineno)
            for source in sources
            for other in source.nodes
            if isinstance(other, _Function) and _shape(other) == _shape(node)
        ]
        yield from (f"{where}: {message}" for where in renamed)
        for where in [where for where, text in plain.items() if _bare("\n".join(lines)) in text]:
            if not any(each.startswith(f"{where},") for each in renamed):
                numbers = (
                    n for n, line in enumerate(texts[where].split("\n"), 1) if _bare(lines[0]) in _bare(line)
                )
                yield f"{where}, line {next(numbers, 1)}: {message}"


def _answers(assignment: Assignment) -> Iterator[tuple[str, list[str], _Function]]:
    """The name, the lines of the body and the tree of each function and method that students write."""
    template = assignment.template
    for source in file_sources({assignment.reference_file, assignment.solution}):
        lines = source.file.read_text("utf-8-sig", "replace").split("\n")
        for node in source.nodes:
            if isinstance(node, DEFINITIONS) and node.col_offset == 0:
                for name, function in _graded_functions(node, template):
                    steps = _body(function)
                    body = without_comments("\n".join(lines[steps[0].lineno - 1 : function.end_lineno]))
                    if len(without_whitespace(body)) >= MIN_CHARACTERS and steps[0].lineno > function.lineno:
                        yield name, body.split("\n"), function


def _graded_functions(node: _Function | ast.ClassDef, template: Template) -> Iterator[tuple[str, _Function]]:
    """The functions of a definition that students must write, by name."""
    if not isinstance(node, ast.ClassDef):
        if node.name in template.stubs:
            yield node.name, node
        return
    asked = {name for name, owner in template.owners.items() if owner == node.name}
    if stub := template.classes.get(node.name):
        asked.update(stub.unfinished)
    for part in node.body:
        # Classes often begin alike, by keeping their arguments.
        if isinstance(part, _Function) and part.name in asked and part.name != "__init__":
            yield f"{node.name}.{part.name}", part


def _body(function: _Function) -> list[ast.stmt]:
    """A function's statements, without its docstring."""
    return (function.body[1:] if ast.get_docstring(function) is not None else []) or function.body


def _shape(function: _Function) -> str:
    """A function's body, with its variables numbered in the order in which they appear."""
    steps = _body(function)
    parts = [part for node in [function.args, *steps] for part in ast.walk(node)]
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    numbers: dict[str, int] = {}

    def numbered(name: re.Match[str]) -> str:
        return str(numbers.setdefault(name[1], len(numbers))) if name[1] in own else name[0]

    return re.sub(r"id='(\w+)'", numbered, "".join(map(ast.dump, steps)))


def _bare(text: str) -> str:
    """Text without spacing, and without the marks that would make its lines comments or strings."""
    return without_whitespace(text).translate(str.maketrans("", "", "#\"'\\"))
