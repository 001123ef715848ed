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
from autograder.intake.program import Program, repairs
from autograder.intake.statements import time_limit
from autograder.intake.template import Template

MAX_PROGRAMS = 10


@dataclass(frozen=True)
class Submission:
    """`name` is the file with the answers. Its program comes first; the others supply functions it lacks."""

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
    if upload.error:
        raise Unreadable(upload.error)
    documents, damaged = _read_all(_with_packed_files(upload), template)
    worked = _with_work(documents)
    # A zip beside the work itself is an earlier copy of it, or the handout.
    for packed in [] if worked else upload.zips:
        if packed.error:
            damaged[packed.path] = f"{packed.path}: {packed.error}"
            continue
        inside, broken = _read_all(replace(packed, others=(*packed.others, *upload.others)), template)
        documents += inside
        damaged |= broken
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
    notes += [*main.notes, *repairs(main.program.steps)]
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


def _with_packed_files(upload: Upload) -> Upload:
    """A notebook that was handed in beside its zip finds its modules and data in there."""
    data = upload.data
    for packed in upload.zips:
        data = {name: text for name, text in packed.files.items() if is_script(name)} | packed.data | data
    return replace(upload, data={name: each for name, each in data.items() if name not in upload.files})


def _read_all(upload: Upload, template: Template) -> tuple[list[Document], dict[str, str]]:
    """The files that may hold answers, and why each damaged one could not be read."""
    documents, damaged = [], {}
    for name, data in upload.files.items():
        ours = PurePosixPath(name).name in template.files
        try:
            if not is_script(name) or (template.definition.search(data) and not ours):
                documents.append(read_document(name, data, upload, template))
        except Unreadable as error:
            damaged[name] = str(error)
    return documents, damaged


def _with_work(documents: Sequence[Document]) -> list[Document]:
    return [document for document in documents if document.work and document.recognised]


def _without_work(documents: Sequence[Document], upload: Upload, template: Template) -> list[Document]:
    """Untouched copies of the handout, or else the files most likely to be an answer after all."""
    if untouched := [document for document in documents if document.recognised and document.share]:
        return untouched
    if possible := [document for document in documents if document.functions and not document.foreign]:
        if fitting := [each for each in possible if each.fitting and not each.counterpart]:
            return fitting
        best = max(possible, key=lambda each: (not each.counterpart, each.share, is_script(each.name)))
        if best.counterpart:
            lacking = ", ".join(name for name in template.functions if name not in best.definitions)
            raise Unreadable(
                f"{best.name} seems to be other work: it has {best.counterpart}, and no {lacking}"
            )
        return [best]
    if not documents and not upload.files:
        raise Unreadable(
            f"it holds no notebook or .py file, only: {', '.join(upload.others[:10]) or 'nothing'}"
        )
    names = ", ".join([*upload.files, *upload.others])[:300]
    if documents and all(document.foreign for document in documents):
        raise Unreadable(f"it holds only another assignment: {names}")
    raise Unreadable(f"none of {', '.join(template.functions)} is defined in {names}")


def _choose(documents: Sequence[Document], template: Template) -> Document:
    """The file that holds all the work. An older copy with only some of it is no rival."""
    if len(documents) == 1:
        return documents[0]
    most = max(document.share for document in documents)
    rivals = [document for document in documents if 2 * document.share > most]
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
        and (main.functions or not document.counterpart)
    ]
    others += [read_document(name, text.encode(), main.upload, template) for name, text in written.items()]
    lacking = set(template.functions) - main.defined
    useful = [
        each for each in others if each.defined & lacking and (is_script(each.name) or not main.functions)
    ]
    useful.sort(key=lambda document: (document.recognised, document.share), reverse=True)
    del useful[MAX_PROGRAMS - 1 :]
    for number, first in enumerate(useful):
        for second in useful[number + 1 :]:
            if second.recognised and 2 * second.share > first.share:
                _require_agreement(first, second, first.defined & second.defined - main.functions.keys())
    return useful


def _require_agreement(first: Document, second: Document, names: set[str]) -> None:
    imported = (first.functions.keys() - first.defined) | (second.functions.keys() - second.defined)
    if is_script(second.name):
        names = names - imported
    if differing := sorted(name for name in names if first.meaning.get(name) != second.meaning[name]):
        raise Unreadable(
            f"{first.name} and {second.name} hold different answers ({', '.join(differing)}): "
            "leave only the one to be graded"
        )
