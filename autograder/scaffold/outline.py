"""Sorts a solution's statements: what students write, what they are given, and what stays private."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.grading.loading.helpers import read_imports
from autograder.intake.statements import DEFINITIONS, parse
from autograder.intake.syntax import parse_tree
from autograder.scaffold.stubs import DefinitionNode, Stubs, is_private, is_visible, is_written, names_in


@dataclass(frozen=True)
class NotebookPart:
    """Code for the notebook: the stub of a graded name, or a constant or class that is given."""

    name: str
    source: str
    graded: bool


@dataclass(frozen=True)
class Outline:
    """What a solution gives its notebook.

    `imports` pairs each imported name with its statement, and `definitions` has every `def` and `class`.
    `parts` are in the notebook's order. `withheld` are the names without an underscore that are in none.
    """

    docstring: str
    imports: list[tuple[str, str]]
    definitions: dict[str, DefinitionNode]
    parts: list[NotebookPart]
    withheld: list[str]

    @property
    def graded(self) -> list[str]:
        """The names that students write."""
        return [part.name for part in self.parts if part.graded]


def read_outline(file: Path, folder: Path, values: Mapping[str, Any]) -> Outline:
    """Outline the solution in `file`, for the assignment in `folder`. Running it defines `values`."""
    text = file.read_text("utf-8-sig")
    tree = parse_tree(text)
    body = [node for node in tree.body if not ast.unparse(node).startswith("if __name__ ==")]
    definitions = {node.name: node for node in body if isinstance(node, DEFINITIONS)}
    constants = _constants(body, text)
    exported = values.get("__all__", [name for name in definitions if not re.match(r"main$|test_", name)])
    public = {name: node for name, node in definitions.items() if name in exported and not is_private(name)}
    imports = list(dict.fromkeys(_public_imports(body, file, folder)))

    stubs = Stubs(text=text, values=values, definitions=definitions, known={*dict(imports), *public})
    graded = [name for name, node in public.items() if _is_exercise(node, stubs)]
    stubs.graded = graded
    given = _given_constants(constants, list(public.values()), stubs)
    sources = {name: ast.unparse(constants[name]) for name in given}
    sources |= {name: stubs.of(node) for name, node in public.items()}
    nodes = {**constants, **definitions}
    return Outline(
        docstring=ast.get_docstring(tree) or "",
        imports=imports,
        definitions=definitions,
        parts=[
            NotebookPart(name, sources[name], name in graded) for name in _in_order(sources, nodes, graded)
        ],
        withheld=[name for name in nodes if name not in sources and not name.startswith("_")],
    )


def _is_exercise(node: DefinitionNode, stubs: Stubs) -> bool:
    """Whether students write it. A class with no method to write, such as a record, is given."""
    if not isinstance(node, ast.ClassDef):
        return True
    return any(is_written(part) and is_visible(part) for part in stubs.members(node))


def _public_imports(body: Sequence[ast.stmt], file: Path, folder: Path) -> Iterator[tuple[str, str]]:
    """Each name that the solution imports and uses, but for private ones, with a statement to import it."""
    used = {name for node in body for name in names_in(node)}
    used |= {word for node in body for text in _docstrings(node) for word in re.findall(r"(\w+)\.\w", text)}
    for node in [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]:
        for alias in node.names:
            origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            statement = f"{origin}import {ast.unparse(alias)}"
            name = alias.asname or alias.name.partition(".")[0]
            files = [each for found in read_imports(statement, folder) for each in found.files]
            is_secret = re.search(r"\b_(?!_)", statement) or any(file.parent in f.parents for f in files)
            if not is_secret and (name in used or name == "*" or "__future__" in origin):
                yield name, statement


def _constants(body: Sequence[ast.stmt], text: str) -> dict[str, ast.Assign | ast.AnnAssign]:
    """The names that one plain assignment sets, and that nothing changes afterwards."""
    touched = [name for each in parse(text) or () for name in each.binds | each.changes]
    constants: dict[str, ast.Assign | ast.AnnAssign] = {}
    for node in body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if touched.count(name) == 1:
                    constants[name] = node
    return constants


def _given_constants(
    constants: Mapping[str, ast.Assign | ast.AnnAssign], public: Sequence[DefinitionNode], stubs: Stubs
) -> list[str]:
    """The constants that students get, which also join `stubs.known`: those that an interface names.

    One that only a body uses may be part of the answer.
    """
    wanted = {name for node in public for name in stubs.mentioned(node)}
    for name, node in reversed([*constants.items()]):
        if name in wanted:
            wanted |= names_in(node)
    given = []
    for name, node in constants.items():
        if name in wanted and not name.startswith("_") and stubs.can_give(node):
            given.append(name)
            stubs.known.add(name)
    return given


def _in_order(shown: Collection[str], nodes: Mapping[str, ast.stmt], graded: Collection[str]) -> list[str]:
    """The solution's order, but with each name below those that it needs, and given ones early."""
    needs = {}
    for name in shown:
        reached = [name]
        for each in reached:  # the list grows as it is read
            reached += [other for other in names_in(nodes[each]) if other in nodes and other not in reached]
        needs[name] = set(reached[1:])
    waiting, placed = sorted(shown, key=lambda name: nodes[name].lineno), []
    while waiting:
        ready = [name for name in waiting if needs[name].isdisjoint(waiting)] or waiting[:1]
        placed.append(min(ready, key=lambda name: name in graded))
        waiting.remove(placed[-1])
    return placed


def _docstrings(node: ast.AST) -> list[str]:
    return [ast.get_docstring(part) or "" for part in ast.walk(node) if isinstance(part, DEFINITIONS)]
