"""Reads a submission: picks the file that holds the answers, and finds them in it."""

from __future__ import annotations

import ast
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from autograder.errors import Unreadable
from autograder.intake.answers import NOT_FOUND, Layout, arrange
from autograder.intake.code import find_statements
from autograder.intake.files import Upload, is_notebook, is_script
from autograder.intake.notebook import read_notebook, read_script
from autograder.intake.programs import Definitions, Program
from autograder.intake.statements import time_limit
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
            name: program.text
            for name, program in self.programs.items()
            if program.attempted and program.definition.statement.kind is not ast.ImportFrom
        }
        answers = self.layout.answers.items()
        return code | {id: squeeze("".join(part.source for part in parts)) for id, parts in answers if parts}

    @property
    def meaning(self) -> dict[str, str]:
        """The work without what two copies of it may differ in: comments, spacing and our own notices."""
        work = {name: text for name, text in self.work.items() if text != squeeze(NOT_FOUND)}
        for name in work.keys() & self.programs.keys():
            with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
                work[name] = ast.dump(ast.parse(work[name]))
        return work


@time_limit()
def read_submission(upload: Upload, template: Template) -> Submission:
    if upload.error:
        raise Unreadable(upload.error)
    read, damaged = [], {}
    for name, data in upload.files.items():
        try:
            if not is_script(name) or template.definition.search(data):
                read.append(_read_file(name, upload, template))
        except Unreadable as error:
            damaged[name] = str(error)

    worked = [file for file in read if any(text != squeeze(NOT_FOUND) for text in file.work.values())]
    # Jupyter exports scripts, so one beside a notebook counts only if the notebook's code lacks something.
    notebooks = [file for file in worked if not is_script(file.name)]
    done = {name for file in notebooks for name in file.work}
    rivals = [file for file in worked if not is_script(file.name) or file.work.keys() - done]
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
                f"it holds no notebook or .py file, only: {', '.join(upload.others[:10]) or 'nothing'}"
            )
        names = ", ".join([*upload.files, *upload.others])[:300]
        raise Unreadable(f"none of {', '.join(template.functions)} is defined in {names}")
    if len(files) == 1:
        return files[0]
    work = {file.name: file.meaning for file in files}
    chosen = max(files, key=lambda file: (len(work[file.name]), file.name == template.name))
    for file in files:
        if differing := dict(work[file.name].items() - work[chosen.name].items()):
            raise Unreadable(
                f"{chosen.name} and {file.name} hold different answers ({', '.join(sorted(differing))}): "
                "leave only the one to be graded"
            )
    return chosen


def _read_file(name: str, upload: Upload, template: Template) -> Submission:
    cells = (read_script if is_script(name) else read_notebook)(name, upload.files[name])
    unasked = [cell for cell in cells if cell.kind == "code" or not template.questions.keys() & cell.ids]
    notes: list[str] = []
    try:
        definitions = Definitions(list(find_statements(unasked, template.sources)), template)
        found = {function: definitions.program(function, notes) for function in template.functions}
    except Unreadable as error:
        raise Unreadable(f"{name}: {error}") from None
    programs = {function: program for function, program in found.items() if program}
    code = {cell.place for program in programs.values() for cell in program.definition.cells}
    layout = arrange(cells, template, code, upload.others, notes)
    if not is_script(name):
        checks = [
            n for n, cell in enumerate(template.cells) if cell.kind == "code" and cell.nbgrader.get("grade")
        ]
        if lost := [template.cells[number].ids[0] for number in checks if number not in layout.same]:
            notes.append(f"The check cells of {', '.join(lost)} were deleted or changed; ours were put back.")
        if not any(cell.nbgrader for cell in cells):
            notes.append("The notebook has lost its nbgrader metadata; its cells were recognised by content.")
    return Submission(name, programs, layout, notes)
