"""Reads what an author's code imports, and follows that through their helper modules. It runs nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from autograder.grading.loading.authored import find_helper
from autograder.intake.syntax import parse_tree


class Import(NamedTuple):
    """One imported name. `files` are the author's own that it loads: none for a library.

    It is `optional` if it stands inside a `try` or an `if`.
    """

    line: int
    name: str  # dotted, and empty for a relative import
    files: list[Path]
    optional: bool

    @property
    def package(self) -> str:
        """The top-level package that it loads."""
        return self.name.partition(".")[0]


def read_imports(source: str | bytes, folder: Path, file: Path | None = None) -> Iterator[Import]:
    """Every import in code of the assignment in `folder`. Relative ones start from `file`."""
    nodes: list[tuple[ast.AST, bool]] = []
    with suppress(SyntaxError, ValueError):  # running it says so
        nodes.append((parse_tree(source), False))
    for node, optional in nodes:
        is_guard = isinstance(node, ast.Try | ast.If)
        nodes += [(child, optional or is_guard) for child in ast.iter_child_nodes(node)]
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        for alias in node.names:
            name = ".".join(filter(None, [getattr(node, "module", ""), alias.name]))
            parts = name.split(".")
            if level := getattr(node, "level", 0):
                if file and level <= len(file.parents):
                    yield Import(node.lineno, "", _files(file.parents[level - 1], parts), optional)
            else:
                helper = find_helper(parts[0], folder)
                yield Import(node.lineno, name, _files(helper.parent, parts) if helper else [], optional)


def with_helpers(files: Iterable[Path], folder: Path) -> list[Path]:
    """These files, the author's modules that they import, those that these import, and so on."""
    found = list(dict.fromkeys(files))
    for file in found:  # the list grows as it is read
        for each in read_imports(file.read_bytes(), folder, file):
            found += [helper for helper in each.files if helper not in found]
    return found


def _files(place: Path, parts: list[str]) -> list[Path]:
    """The files that importing a dotted name from a folder loads."""
    paths = [place.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)]
    options = [file for path in paths for file in (path / "__init__.py", path.with_name(f"{path.name}.py"))]
    return [file for file in options if file.is_file()]
