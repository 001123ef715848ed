"""Reads a submission: picks the files that hold the answers."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from autograder.errors import Unreadable
from autograder.intake.answers import Layout
from autograder.intake.code import LocatedStatement
from autograder.intake.documents import Document, read_document
from autograder.intake.files import Upload, is_notebook, is_script
from autograder.intake.notebook import Cell
from autograder.intake.program import Program, repair_notes
from autograder.intake.statements import time_limit
from autograder.intake.template import Template

MAX_PROGRAMS = 10


@dataclass(frozen=True)
class Submission:
    """What a student has handed in, as grading needs it.

    `name` is the file with the answers. Its program comes first; the others supply functions that it lacks.
    """

    name: str
    cells: Sequence[Cell]
    programs: Sequence[Program]
    definitions: dict[str, LocatedStatement]
    layout: Layout
    notes: list[str]
    files: dict[str, bytes]  # the data and pictures, by their paths from its folder
    weighed: bool = False  # whether grading chose among its versions by their points

    @property
    def work(self) -> dict[str, str]:
        """What the student wrote, by function or question."""
        statements = {name: found.statement for name, found in self.definitions.items()}
        return {name: each.source for name, each in statements.items() if not each.stub} | self.layout.texts


@time_limit()
def read_submission(upload: Upload, template: Template) -> Submission:
    """Find the answers among an upload's files. Raises Unreadable if no file, or no one file, holds them."""
    if upload.error:
        raise Unreadable(upload.error)
    documents, damaged = _read_documents(upload, template)
    worked = _with_work(documents)
    if damaged and (not worked or any(PurePosixPath(name).name == template.name for name in damaged)):
        raise Unreadable("; ".join(damaged.values()))
    main = _choose(worked or _without_work(documents, upload, template), template)
    used = [main, *_supplements(main, documents, template)]

    notes = [f"{cause}; it was passed over." for cause in damaged.values()]
    definitions = dict(main.definitions)
    supplied = [main]
    for document in used[1:]:
        lacking = {name: found for name, found in document.functions.items() if name not in main.functions}
        if lacking and document.recognised:
            definitions |= lacking
            supplied.append(document)
    notes += [
        f"{each.name} also holds answers; it was passed over."
        for each in worked
        if not any(each is other for other in supplied) and each.name not in main.program.workspace.own
    ]
    if main.name != template.name and (is_notebook(main.name) or len(upload.files) > 1):
        notes.append(f"The answers were read from {main.name}, in place of {template.name}.")
    notes += [*main.notes, *repair_notes(main.program.steps)]
    folder = posixpath.dirname(f"/{main.name}")
    return Submission(
        name=main.name,
        cells=main.cells,
        programs=[document.program for document in used],
        definitions=definitions,
        layout=main.layout,
        notes=list(dict.fromkeys(notes)),
        files={posixpath.relpath(f"/{name}", folder): data for name, data in main.upload.data.items()},
    )


def _read_documents(upload: Upload, template: Template) -> tuple[list[Document], dict[str, str]]:
    """As `_read_files`, and also for the upload's zips if no work lies beside them."""
    documents, damaged = _read_files(_with_packed_files(upload), template)
    if _with_work(documents):  # a zip is then an earlier copy of it, or the handout
        return documents, damaged
    for packed in upload.zips:
        if packed.error:
            damaged[packed.path] = f"{packed.path}: {packed.error}"
            continue
        inside, broken = _read_files(replace(packed, others=(*packed.others, *upload.others)), template)
        documents += inside
        damaged |= broken
    return documents, damaged


def _with_packed_files(upload: Upload) -> Upload:
    """The upload with the modules and data of its zips, for a notebook that lies beside them."""
    data = upload.data
    for packed in upload.zips:
        data = {name: text for name, text in packed.files.items() if is_script(name)} | packed.data | data
    return replace(upload, data={name: each for name, each in data.items() if name not in upload.files})


def _read_files(upload: Upload, template: Template) -> tuple[list[Document], dict[str, str]]:
    """The files that may hold answers, and why each damaged one could not be read."""
    documents, damaged = [], {}
    for name, data in upload.files.items():
        ours = PurePosixPath(name).name in template.files
        try:
            if not is_script(name) or (template.may_be_defined_in(data) and not ours):
                documents.append(read_document(name, data, upload, template))
        except Unreadable as error:
            damaged[name] = str(error)
    return documents, damaged


def _with_work(documents: Sequence[Document]) -> list[Document]:
    """The files that are this assignment, and answer some of it."""
    return [document for document in documents if document.work and document.recognised]


def _without_work(documents: Sequence[Document], upload: Upload, template: Template) -> list[Document]:
    """The files to choose from if none has work: untouched handouts, or else the likeliest answers."""
    if untouched := [document for document in documents if document.recognised and document.coverage]:
        return untouched
    if possible := [document for document in documents if document.functions and not document.foreign]:
        if fitting := [each for each in possible if each.matching_signatures and not each.lookalike]:
            return fitting
        best = max(possible, key=lambda each: (not each.lookalike, each.coverage, is_script(each.name)))
        if best.lookalike:
            lacking = ", ".join(name for name in template.functions if name not in best.definitions)
            raise Unreadable(f"{best.name} seems to be other work: it has {best.lookalike}, and no {lacking}")
        return [best]
    if not documents and not upload.files:
        raise Unreadable(
            f"it holds no notebook or .py file, only: {', '.join(upload.others[:10]) or 'nothing'}"
        )
    names = ", ".join([*upload.files, *upload.others])[:300]
    if documents and all(document.foreign for document in documents):
        raise Unreadable(f"it holds only another assignment: {names}")
    functions = ", ".join(template.functions)
    raise Unreadable(f"it holds no work for {template.name}: none of {functions} is defined in {names}")


def _choose(documents: Sequence[Document], template: Template) -> Document:
    """The file that holds all the work. An older copy with only some of it is no rival."""
    if len(documents) == 1:
        return documents[0]
    most = max(document.coverage for document in documents)
    rivals = [document for document in documents if 2 * document.coverage > most]
    # Jupyter exports scripts, so one beside a notebook counts only if the notebook lacks something.
    done = {name for document in rivals if not is_script(document.name) for name in document.work}
    rivals = [document for document in rivals if not is_script(document.name) or document.work - done]
    main = max(
        rivals,
        key=lambda document: (
            not is_script(document.name),
            len(document.work),
            PurePosixPath(document.name).name == template.name,
            len(document.program.workspace.own),
        ),
    )
    for rival in rivals:
        if rival is not main:
            _require_agreement(main, rival, rival.work & main.work if is_script(rival.name) else rival.work)
    return main


def _supplements(main: Document, documents: Sequence[Document], template: Template) -> list[Document]:
    """The other files in which to look for a function that `main` lacks, or only imports."""
    folder = PurePosixPath(main.name).parent
    written = {str(folder / name): text for name, text in main.written.items() if is_script(name)}
    others = [
        document
        for document in documents
        if not (document is main or document.foreign or document.name in written)
        and (main.functions or not document.lookalike)
    ]
    others += [read_document(name, text.encode(), main.upload, template) for name, text in written.items()]
    lacking = set(template.functions) - main.defined
    useful = [
        each for each in others if each.defined & lacking and (is_script(each.name) or not main.functions)
    ]
    useful.sort(key=lambda document: (document.recognised, document.coverage), reverse=True)
    del useful[MAX_PROGRAMS - 1 :]
    for number, first in enumerate(useful):
        for second in useful[number + 1 :]:
            if second.recognised and 2 * second.coverage > first.coverage:
                _require_agreement(first, second, first.defined & second.defined - main.functions.keys())
    return useful


def _require_agreement(first: Document, second: Document, names: set[str]) -> None:
    """Raise Unreadable if two files answer one of these functions or questions differently."""
    imported = (first.functions.keys() - first.defined) | (second.functions.keys() - second.defined)
    if is_script(second.name):
        names = names - imported
    if differing := sorted(
        name for name in names if first.normalised_work.get(name) != second.normalised_work[name]
    ):
        raise Unreadable(
            f"{first.name} and {second.name} hold different answers ({', '.join(differing)}): "
            "leave only the one to be graded"
        )
