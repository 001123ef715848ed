"""Writes checks/__init__.py from draft checks, or adds them to the author's."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from autograder.intake.syntax import parse_tree
from autograder.scaffold.draft import AUTHORING, DraftCheck
from autograder.scaffold.outline import Outline

_DOCSTRING = '''"""Each check runs on a student's code and on the solution, and what it yields is compared.

Students get this folder, so keep answers out of it.
"""'''


def new_checks(drafts: Sequence[DraftCheck], outline: Outline) -> str:
    """The text of a new checks/__init__.py, with a task for each draft."""
    imports = "\n".join(_imports(drafts, outline))
    head = "\n\n".join(filter(None, [_DOCSTRING, imports, AUTHORING]))
    tasks = "".join(f"    {_task(each)},\n" for each in drafts)
    return "\n\n".join([f"{head}\n", *(each.source for each in drafts), f"TASKS = [\n{tasks}]\n"])


def with_checks(text: str, drafts: Sequence[DraftCheck], outline: Outline) -> str:
    """The author's checks with these at the end. No line of theirs changes."""
    present = {ast.unparse(node) for node in parse_tree(text).body}
    imports = [each for each in [*_imports(drafts, outline), AUTHORING] if each not in present]
    tasks = f"TASKS = [*TASKS, {', '.join(map(_task, drafts))}]\n"
    blocks = [text.rstrip("\n") + "\n", "".join(f"{each}\n" for each in imports)]
    return "\n\n".join(filter(None, [*blocks, *(each.source for each in drafts), tasks]))


def _imports(drafts: Sequence[DraftCheck], outline: Outline) -> list[str]:
    return list(dict.fromkeys(statement for each in drafts for statement in each.imports(outline)))


def _task(draft: DraftCheck) -> str:
    return f'Task("{draft.name}", [{draft.function}])'
