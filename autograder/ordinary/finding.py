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
from autograder.ordinary.template import NotebookTemplate, grade_id

MAX_NOTEBOOKS = 50
MAX_DATA_BYTES = 1 << 30


@dataclass(frozen=True)
class FoundNotebook:
    """The file that stands for one of the assignment's notebooks, by its path in the submission."""

    file: str
    cells: list[Cell]
    others: list[str]  # the versions that were passed over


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


def find_notebooks(files: dict[str, Path], templates: Sequence[NotebookTemplate]) -> dict[str, FoundNotebook]:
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
        own = {
            name: cells for name, cells in read.items() if _template_of(name, cells, templates) is template
        }
        if own:
            name = _choose(own, template)
            found[template.name] = FoundNotebook(name, own[name], [other for other in own if other != name])
    if errors and len(found) < len(templates):  # it may be the one that is missing
        raise next(iter(errors.values()))
    if not found:
        wanted = ", ".join(template.file for template in templates)
        listed = [f"{name} (other work)" if name in read else name for name in files][:10]
        raise Unreadable(f"it has no notebook like {wanted}, only: {', '.join(listed) or 'nothing'}")
    return found


def _template_of(
    name: str, cells: Sequence[Cell], templates: Sequence[NotebookTemplate]
) -> NotebookTemplate | None:
    """The notebook that a file is a version of: by half of its cells, and else by its name."""

    def share(template: NotebookTemplate) -> float:
        """The share of its texts that the file has. Ids say less: two notebooks may use the same ones."""
        given = template.handout_texts
        return len(given & {cell.source.strip() for cell in cells}) / (len(given) or 1)

    named = next((each for each in templates if each.file == name.rpartition("/")[2]), None)
    best = max(templates, key=lambda each: (share(each), each is named))
    has_ids = best.slots and 2 * len(best.slots.keys() & set(map(grade_id, cells))) > len(best.slots)
    if share(best) >= 0.5 or (named is None and has_ids and share(best) > 0):
        return named if named and share(named) >= 0.5 else best
    ids = set(map(grade_id, cells)) - {""}
    is_other_work = named is not None and bool(ids) and ids.isdisjoint(named.slots)
    return None if is_other_work else named


def _choose(versions: dict[str, list[Cell]], template: NotebookTemplate) -> str:
    """The version with most answer cells filled in, and of those the one with the right name.

    Raises Unreadable if that leaves several with different answers.
    """
    if len(versions) == 1:
        return next(iter(versions))
    answers = {name: _answers(cells, template) for name, cells in versions.items()}
    progress = {name: (_filled(cells, template), bool(answers[name])) for name, cells in versions.items()}
    best = [name for name in versions if progress[name] == max(progress.values())]
    if template.file in best:
        return template.file
    best = [name for name in best if name.rpartition("/")[2] == template.file] or best
    if any(answers[name] != answers[best[0]] for name in best):
        raise Unreadable(
            f"{' and '.join(best[:5])} are different versions of {template.file}: give one of them that name"
        )
    return best[0]


def _filled(cells: Sequence[Cell], template: NotebookTemplate) -> int:
    """How many of the solution cells have been changed."""
    return sum(
        any(not slot.is_untouched(cells[position].source) for position in positions)
        for number, positions in recognise(cells, template).items()
        if (slot := template.handout_slots.get(number)) and slot.solution
    )


def _answers(cells: Sequence[Cell], template: NotebookTemplate) -> list[str]:
    """The texts of the solution cells that were changed, and of the student's own cells."""
    locked = {
        position
        for number, positions in recognise(cells, template).items()
        if (slot := template.handout_slots.get(number)) and not slot.solution
        for position in positions
    }
    return [cell.source for at, cell in enumerate(cells) if at not in locked and template.is_own(cell)]
