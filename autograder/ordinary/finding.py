"""Finds an assignment's notebooks among a student's files, whatever they are called."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nbgrader.utils import is_ignored

from autograder.errors import Unreadable
from autograder.intake.files import MAX_BYTES, MAX_DEPTH, MAX_ENTRIES, is_notebook
from autograder.intake.notebook import Cell, read_notebook
from autograder.ordinary.repair import recognise
from autograder.ordinary.template import Template, grade_id

MAX_NOTEBOOKS = 50
MAX_DATA_BYTES = 1 << 30


@dataclass(frozen=True)
class Found:
    """The file that stands for one of the assignment's notebooks, by its path in the submission."""

    file: str
    cells: list[Cell]


def plain_files(folder: Path, ignore: Sequence[str]) -> dict[str, Path]:
    """A submission's files by their paths in it, without links and what nbgrader is set to ignore."""
    files, count = {}, 0
    for parent, folders, names in os.walk(folder):
        count += len(folders) + len(names)
        if count > MAX_ENTRIES or len(Path(parent).relative_to(folder).parts) > MAX_DEPTH:
            raise Unreadable(f"it has more than {MAX_ENTRIES} files, or folders nested {MAX_DEPTH} deep")
        folders[:] = [name for name in folders if not is_ignored(os.path.join(parent, name), ignore)]
        for file in (Path(parent, name) for name in names):
            if not file.is_symlink() and file.is_file() and not is_ignored(str(file), ignore):
                files[file.relative_to(folder).as_posix()] = file
    return dict(sorted(files.items()))


def find_notebooks(files: dict[str, Path], templates: Sequence[Template]) -> dict[str, Found]:
    """The student's version of each notebook that they handed in, by the notebook's name."""
    names = [name for name in files if is_notebook(name) and not name.rpartition("/")[2].startswith("._")]
    if len(names) > MAX_NOTEBOOKS or sum(files[name].stat().st_size for name in names) > MAX_BYTES:
        raise Unreadable(
            f"it has more than {MAX_NOTEBOOKS} notebooks, or more than {MAX_BYTES >> 20} MB of them"
        )
    read, errors = {}, {}
    for name in names:
        try:
            read[name] = read_notebook(name, files[name].read_bytes())
        except Unreadable as error:
            errors[name] = error
    found = {}
    for template in templates:
        if template.file in errors:
            raise errors[template.file]
        own = {name: cells for name, cells in read.items() if _owner(name, cells, templates) is template}
        if own:
            name = _choose(own, template)
            found[template.name] = Found(name, own[name])
    if errors and len(found) < len(templates):  # it may be the one that is missing
        raise next(iter(errors.values()))
    if not found:
        wanted = ", ".join(template.file for template in templates)
        raise Unreadable(f"it has no notebook like {wanted}, only: {', '.join([*files][:10]) or 'nothing'}")
    return found


def _owner(name: str, cells: Sequence[Cell], templates: Sequence[Template]) -> Template | None:
    """The notebook that a file is a version of: by half of its cells, and else by its name."""

    def share(template: Template) -> float:
        """Of the texts, since two notebooks may well use the same ids."""
        given = {cell.source.strip() for cell in template.handout} - {""}
        return len(given & {cell.source.strip() for cell in cells}) / (len(given) or 1)

    named = next((each for each in templates if each.file == name.rpartition("/")[2]), None)
    best = max(templates, key=lambda each: (share(each), each is named))
    has_ids = best.slots and 2 * len(best.slots.keys() & set(map(grade_id, cells))) > len(best.slots)
    if share(best) >= 0.5 or (named is None and has_ids and share(best) > 0):
        return named if named and share(named) >= 0.5 else best
    return named


def _choose(versions: dict[str, list[Cell]], template: Template) -> str:
    """The file with the right name, unless it is untouched; else the one with most answers."""
    answers = {name: _answers(cells, template) for name, cells in versions.items()}
    if answers.get(template.file) or (template.file in answers and not any(answers.values())):
        return template.file
    most = max(map(len, answers.values()))
    best = [name for name in answers if len(answers[name]) == most]
    best = [name for name in best if name.rpartition("/")[2] == template.file] or best
    if any(answers[name] != answers[best[0]] for name in best):
        raise Unreadable(
            f"{' and '.join(best[:5])} are different versions of {template.file}: give one of them that name"
        )
    return best[0]


def _answers(cells: Sequence[Cell], template: Template) -> list[str]:
    """The texts of the solution cells that were changed, and of the student's own cells."""
    given = {"", *(cell.source.strip() for cell in template.handout)}
    locked = {
        position
        for number, positions in recognise(cells, template).items()
        if (slot := template.slots.get(grade_id(template.handout[number]))) and not slot.solution
        for position in positions
    }
    return [
        cell.source for at, cell in enumerate(cells) if at not in locked and cell.source.strip() not in given
    ]
