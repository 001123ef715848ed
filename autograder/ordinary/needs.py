"""Tells from a notebook's errors what confinement kept from it, and names the setting that opens that."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from autograder.runner.kernels.access import HOME, WORK, Access

MAX_LINES = 200

_REFUSED = re.compile("Permission denied|not permitted|Read-only|No such file|not found|does not exist", re.I)
_UNWRITABLE = re.compile("Read-only|Permission denied")
_PATH = re.compile(r"""'([^'\n]{1,300})'|"([^"\n]{1,300})"|((?:\.\.|~)?/[^\s'":,]{1,300})""")
_NETWORK = re.compile("Network is unreachable|name resolution|Name or service not known|URLError|gaierror")
_SCRATCH = re.compile(rf".*/autograder-\w+/({WORK}|{HOME})(?:/|$)(.*)")
_MODULE = re.compile(r"No module named '(\w+)'")


@dataclass(frozen=True)
class AccessAdvisor:
    """Names the settings that would open what a confined notebook needed.

    `folder` is where in the course's `root` nbgrader would have run it. The `private` paths are never
    suggested.
    """

    root: Path
    folder: Path
    access: Access
    private: Sequence[Path]

    def needs(self, notebook: Any) -> list[str]:
        """A line of nbgrader_config.py, or a remark, for each closed thing that the errors mention."""
        return list(dict.fromkeys(need for line in _complaints(notebook) for need in self._of_line(line)))

    def mentioned(self, notebook: Any) -> list[str]:
        """A line of nbgrader_config.py for each closed path or variable that the code names.

        This is for errors that do not say what they missed.
        """
        code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
        found = [need for path in self._paths(code) for need in self._of_path(path, was_refused=False)]
        quoted = {single or double for single, double, _ in _PATH.findall(code)}
        found += [_variable(name) for name in sorted(quoted) if self._is_withheld(name)]
        return list(dict.fromkeys(found))

    def _of_line(self, line: str) -> Iterator[str]:
        """The settings that one line of an error suggests the notebook needs."""
        if _NETWORK.search(line) and not self.access.network:
            yield "c.Autograder.network = True"
        elif "Operation not permitted" in line and not any(self._paths(line)):
            yield f"a system call that only c.Autograder.unconfined = True allows here ({line[:80]})"
        elif line.startswith("KeyError: '") and self._is_withheld(name := line.split("'")[1]):
            yield _variable(name)
        elif module := _MODULE.search(line):
            yield from self._of_module(module[1])
        elif _REFUSED.search(line):
            for path in self._paths(line):
                yield from self._of_path(path, was_refused=bool(_UNWRITABLE.search(line)))

    def _of_module(self, name: str) -> Iterator[str]:
        with suppress(ImportError, ValueError):
            if (spec := find_spec(name)) and spec.origin and os.path.isfile(spec.origin):
                folder = Path(spec.origin).parent
                if spec.submodule_search_locations:  # a package, whose origin is its __init__.py
                    folder = folder.parent
                if not self.root.is_relative_to(folder) and not self._is_private(folder / name):
                    yield f"c.Autograder.readable = [{str(folder)!r}]"

    def _of_path(self, path: Path, was_refused: bool) -> Iterator[str]:
        """The setting that would open a path to the notebook, unless it is the course's or is open."""
        if path.is_relative_to(self.folder) or self._is_private(path) or self.root.is_relative_to(path):
            return
        is_open = any(map(path.is_relative_to, self.access.readable))
        if os.path.exists(path) and not is_open:
            yield f"c.Autograder.readable = [{str(path)!r}]"
        elif (
            was_refused
            and os.path.isdir(path.parent)
            and not any(map(path.is_relative_to, self.access.writable))
        ):
            yield f"c.Autograder.writable = [{str(path if os.path.exists(path) else path.parent)!r}]"

    def _paths(self, text: str) -> Iterator[Path]:
        """The paths in a text that lead out of the working folder, as nbgrader's kernel would find them."""
        for name in map("".join, _PATH.findall(text)):
            if inside := _SCRATCH.fullmatch(name):
                name = str((self.root if inside[1] == WORK else Path.home()) / inside[2])
            if name.startswith(("/", "~/", "..")) and "\0" not in name and name.isprintable():
                yield Path(os.path.normpath(self.folder / os.path.expanduser(name)))

    def _is_private(self, path: Path) -> bool:
        return any(path.is_relative_to(each) or each.is_relative_to(path) for each in self.private)

    def _is_withheld(self, name: str) -> bool:
        return (
            name in os.environ and name not in dict(self.access.environment) and name not in ("HOME", "PATH")
        )


def missing_modules(notebook: Any) -> set[str]:
    """The modules that the notebook's errors say could not be imported."""
    return {name for line in _complaints(notebook) for name in _MODULE.findall(line)}


def _variable(name: str) -> str:
    return f"c.Autograder.environment = [{name!r}]"


def _complaints(notebook: Any) -> list[str]:
    """The notebook's errors, and what its programs printed about files."""
    lines = []
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if output.output_type == "error":
            lines.append(f"{output.ename}: {output.evalue}"[:1000])
        elif output.output_type == "stream":
            lines += [line[:1000] for line in output.text[:10_000].splitlines() if _REFUSED.search(line)]
    return lines[:MAX_LINES]
