"""Warns of the packages, modules and data that a function needs, and that the grader would lack."""

from __future__ import annotations

import ast
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from autograder.intake.files import MAX_DATA_BYTES, is_passed_over
from autograder.intake.statements import DEFINITIONS, Statement
from autograder.intake.syntax import parse_tree
from autograder.practice.origins import trace
from autograder.practice.stored import Practice
from autograder.practice.watch import IMPORTED
from autograder.runner.child.imports import PROVIDED

_STRING = re.compile(r"""["']([^"'\n]{1,200})["']""")
_SEARCH_PATH = re.compile(r"\bpath(?:\.(?:append|insert|extend)\(| *\+?=.*\bsys\.path| *\+=)|\baddsitedir\(")
RUNS_TEXT = re.compile(r"\b(?:get_ipython|exec)\(")


def file_warnings(
    statements: Sequence[Statement], name: str, practice: Practice, *, history: Sequence[Statement]
) -> Iterator[str]:
    """Warn of what the statements behind the function `name` open or import, and so on for those modules.

    `history` has all the statements that the kernel has run.
    """
    sources = [statement.source for statement in statements]
    seen: set[str] = set()
    for number, source in enumerate(sources):  # the list grows as it is read
        for text in _STRING.findall(source):
            with suppress(OSError, ValueError):
                file = (practice.folder / text).resolve()
                is_run = file.suffix == ".py" and RUNS_TEXT.search(source)
                if warning := _path_warning(name, text, file, practice):
                    yield warning
                elif is_run and file.is_relative_to(practice.folder) and text not in seen:
                    seen.add(text)
                    sources.append(file.read_text("utf-8-sig", "replace"))
        for imported in sorted(_imports(source, own_module=number >= len(statements)) - seen):
            seen.add(imported)
            package, module = imported.partition(".")[0], sys.modules.get(imported)
            if not module or package in PROVIDED or package in practice.packages:
                continue
            if not getattr(module, "__file__", None):  # a folder without __init__.py
                continue
            file = Path(module.__file__ or "").resolve()
            if re.search(r"(site|dist)-packages", str(file)):
                yield (
                    f"{name} needs `{package}`, which the grader does not offer. Beside the standard "
                    f"library, you may import {', '.join(practice.packages)}."
                )
            elif not _is_handed_in(file, practice):
                yield f"{name} needs `{file}`, which would not be handed in: move it beside the notebook."
            elif (path := file.relative_to(practice.folder).as_posix()) in practice.template.files:
                if file.read_bytes().split() != practice.template.files[path].split():
                    yield f"{name} needs `{path}`, which you changed. The grader uses the original."
            else:
                top = file.parent if file.stem == "__init__" else file
                root = top.parents[imported.count(".")]
                if text := _absolute_entry(root, history, practice):
                    yield _absolute_path_warning(name, text, root.relative_to(practice.folder))
                sources.append(file.read_text("utf-8-sig", "replace"))
                if _is_stale(module, sources[-1]):
                    yield f"`{path}` has changed since it was imported. Restart the kernel and check again."


def _path_warning(name: str, text: str, file: Path, practice: Practice) -> str:
    """Why the grader would not find the `file` that the string `text` leads to, or else ""."""
    if file.is_relative_to(practice.folder):
        if file.exists() and Path(text).is_absolute():
            return _absolute_path_warning(name, text, file.relative_to(practice.folder))
        if file.is_file() and not _is_handed_in(file, practice):
            return f"{name} needs the file `{text}`, which would not be handed in."
    if text.rstrip("/") == tempfile.gettempdir():
        return f"{name} needs `{text}`, which is outside the notebook's folder."
    return ""


def _absolute_path_warning(name: str, text: str, path: Path) -> str:
    return (
        f"{name} needs `{text}`, which the grader has elsewhere. Give the path from the notebook's "
        f"folder: `{path.as_posix()}`."
    )


def _absolute_entry(root: Path, history: Sequence[Statement], practice: Practice) -> str:
    """The absolute path by which a subfolder was last put on `sys.path`, or "" if it was a relative one."""
    if root == practice.folder or not root.is_relative_to(practice.folder):
        return ""
    for number, statement in reversed([*enumerate(history)]):
        if statement.kind in DEFINITIONS or not _SEARCH_PATH.search(statement.source):
            continue
        above = history[:number]
        behind = [above[each] for read in sorted(statement.reads) for each in trace(above, read)[0]]
        sources = [each.source for each in behind if not _SEARCH_PATH.search(each.source)]
        texts = _STRING.findall("\n".join([statement.source, *sources]))
        if any(root.name in Path(text).parts for text in texts):
            return next((text for text in texts if _leads_to(text, root)), "")
    return ""


def _leads_to(text: str, folder: Path) -> bool:
    """Whether a text is the absolute path of a folder, or of one above it. A lone "/" joins paths."""
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    return path.is_absolute() and len(path.parts) > 1 and folder.is_relative_to(path.resolve())


def _is_handed_in(file: Path, practice: Practice) -> bool:
    if not file.is_relative_to(practice.folder) or not file.is_file():
        return False
    return (
        not is_passed_over(file.relative_to(practice.folder).parts) and file.stat().st_size <= MAX_DATA_BYTES
    )


def _imports(source: str, *, own_module: bool) -> set[str]:
    """The modules that a text imports, with their parent packages."""
    names: set[str] = set()
    if "import" not in source:
        return names
    with suppress(SyntaxError, ValueError):
        tree = parse_tree(source)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for node in ast.walk(tree):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            for alias in node.names:
                parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                parts = (parent + alias.name).split(".")
                bound = alias.asname or alias.name.partition(".")[0]
                # A module's unused import of a package costs nothing.
                if not own_module or bound in used or not _is_installed(parts[0]):
                    names.update(".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return names


def _is_installed(package: str) -> bool:
    return "-packages" in (getattr(sys.modules.get(package), "__file__", None) or "")


def _is_stale(module: ModuleType, source: str) -> bool:
    """Whether a module's functions, methods or numbers differ from what its file says now."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            code = compile(tree, module.__file__ or "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return True
    if IMPORTED.get(code.co_filename) == code:  # then it was code that changed its values
        return False
    written = [code]
    for each in written:  # the list grows as it is read
        written += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    for function in _functions_of(module):
        is_its = function.__code__.co_filename == code.co_filename
        if is_its and "<locals>" not in function.__code__.co_qualname and function.__code__ not in written:
            return True
    numbers = {}
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=int() | float() as number)):
                numbers[name] = number
    return any(repr(vars(module).get(name)) != repr(number) for name, number in numbers.items())


def _functions_of(module: ModuleType) -> list[FunctionType]:
    """The functions that a module's names hold, and the methods of its classes."""
    values = list(vars(module).values())
    for owner in [value for value in values if isinstance(value, type)]:
        for member in vars(owner).values():
            if isinstance(member, property):
                values += [member.fget, member.fset]
            else:
                values.append(member.__func__ if isinstance(member, staticmethod | classmethod) else member)
    return [value for value in values if isinstance(value, FunctionType)]
