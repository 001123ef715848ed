"""Reads a submission: picks the file that holds the answers, and finds them in it."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import PurePosixPath

from autograder.errors import Unreadable
from autograder.intake.answers import Layout, arrange
from autograder.intake.code import Definitions, Program, find_statements
from autograder.intake.files import Upload, is_notebook, is_script
from autograder.intake.notebook import read_notebook, read_script
from autograder.intake.template import Template, squeeze


@dataclass(frozen=True)
class Submission:
    name: str
    programs: dict[str, Program]
    layout: Layout
    notes: list[str]

    @property
    def work(self) -> dict[str, str]:
        """What the student wrote, by function or question. An import of a function is not work."""
        code = {
            name: squeeze(program.text)
            for name, program in self.programs.items()
            if program.attempted and program.definition.statement.kind is not ast.ImportFrom
        }
        answers = self.layout.answers.items()
        return code | {id: squeeze("".join(part.source for part in parts)) for id, parts in answers if parts}


def read_submission(upload: Upload, template: Template) -> Submission:
    if upload.error:
        raise Unreadable(upload.error)
    read, damaged = [], {}
    for name, data in upload.files.items():
        try:
            if not is_script(name) or template.definition.search(data):
                read.append(_read_file(name, data, template))
        except Unreadable as error:
            damaged[name] = str(error)

    worked = [file for file in read if file.work]
    rivals = [file for file in worked if not is_script(file.name)] or worked
    if damaged and (not rivals or any(PurePosixPath(name).name == template.name for name in damaged)):
        raise Unreadable("; ".join(damaged.values()))
    chosen = _choose(rivals or [file for file in read if file.programs], upload, template)

    notes = [f"{cause}; it was passed over." for cause in damaged.values()]
    notes += [f"{file.name} also holds answers; it was passed over." for file in worked if file is not chosen]
    if chosen.name != template.name and (is_notebook(chosen.name) or len(upload.files) > 1):
        notes.append(f"The answers were read from {chosen.name}, in place of {template.name}.")
    if upload.files[chosen.name].startswith(b"\xef\xbb\xbf"):
        notes.append("The file begins with a byte-order mark, which was ignored.")
    chosen.notes[:] = dict.fromkeys(notes + chosen.notes)
    return chosen


def _choose(files: list[Submission], upload: Upload, template: Template) -> Submission:
    """The file that holds all the work. An older copy with only some of it is no rival."""
    if not files:
        if not upload.files:
            raise Unreadable(
                f"it holds no notebook or .py file, only: {', '.join(upload.others) or 'nothing'}"
            )
        names = ", ".join([*upload.files, *upload.others])[:300]
        raise Unreadable(f"none of {', '.join(template.functions)} is defined in {names}")
    chosen = max(files, key=lambda file: (len(file.work), file.name == template.name))
    for file in files:
        if file is not chosen and (differing := dict(file.work.items() - chosen.work.items())):
            raise Unreadable(
                f"{chosen.name} and {file.name} hold different answers ({', '.join(sorted(differing))}): "
                "leave only the one to be graded"
            )
    return chosen


def _read_file(name: str, data: bytes, template: Template) -> Submission:
    cells = read_script(name, data) if is_script(name) else read_notebook(name, data)
    notes: list[str] = []
    try:
        definitions = Definitions(list(find_statements(cells)), template.functions, template.imports)
        found = {function: definitions.program(function, notes) for function in template.functions}
    except Unreadable as error:
        raise Unreadable(f"{name}: {error}") from None
    programs = {function: program for function, program in found.items() if program}
    code = {cell.place for program in programs.values() for cell in program.definition.cells}
    layout = arrange(cells, template, code, notes)
    if not is_script(name):
        checks = [
            n for n, cell in enumerate(template.cells) if cell.kind == "code" and cell.nbgrader.get("grade")
        ]
        if lost := [template.cells[number].ids[0] for number in checks if number not in layout.same]:
            notes.append(f"The check cells of {', '.join(lost)} were deleted or changed; ours were put back.")
        if not any(cell.nbgrader for cell in cells):
            notes.append("The notebook has lost its nbgrader metadata; its cells were recognised by content.")
    return Submission(name, programs, layout, notes)
