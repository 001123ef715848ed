"""Finds what a function owes to the student's kernel, and so would lack in the grade. It runs no code."""

from __future__ import annotations

import ast
import re
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from autograder.errors import Unreadable
from autograder.intake.classes import with_graded_methods
from autograder.intake.documents import read_document
from autograder.intake.files import MAX_DATA_BYTES, Upload, is_passed_over
from autograder.intake.statements import DEFINITIONS, IMPORTS, Statement, parse
from autograder.practice.origins import trace
from autograder.practice.stored import Practice
from autograder.practice.watch import CELL_TRESPASSES, IMPORTED, kernel
from autograder.runner.child.emulation import BETWEEN_PROCESSES
from autograder.runner.child.imports import PROVIDED
from autograder.runner.child.methods import with_methods

MAX_WARNINGS = 4

_STRING = re.compile(r"""["']([^"'\n]{1,200})["']""")
_SEARCH_PATH = re.compile(r"\bpath(?:\.(?:append|insert|extend)\(| *\+?=.*\bsys\.path| *\+=)|\baddsitedir\(")
_RUNS_TEXT = re.compile(r"\b(?:get_ipython|exec)\(")
_SURROUNDINGS = re.compile(r"\bos\.(?:environ|getenv)\b|(?<![\w.])input\(")
# Python raises no audit event for these.
_CHANNELS = re.compile(
    r"\bos\.pipe\(|(?:\b(?:multiprocessing|mp)\.|from multiprocessing import .*\b)"
    r"(?:Pipe|(?:Simple|Joinable)?Queue|R?Lock|(?:Bounded)?Semaphore|Event|Condition|Barrier|Value|Array)\b"
)


@dataclass(frozen=True)
class Doubts:
    """`remarks` need nothing more than saving."""

    warnings: Sequence[str] = ()
    remarks: Sequence[str] = ()


class _Run(NamedTuple):
    """A statement that the kernel ran, in the cell In[`cell`]."""

    statement: Statement
    cell: int


def find_doubts(
    function: Callable[..., Any], *, name: str, practice: Practice, trespasses: Iterable[str]
) -> Doubts:
    """`name` is the graded one, and `trespasses` are what the function was seen to do."""
    found = [f"{name} {trespass}. The grader refuses that." for trespass in trespasses]
    shell, remarks = kernel(), []
    owners = practice.template.owners
    if shell and with_methods(shell.user_ns, owners).get(name) is not function:
        found.append(f"The grade looks for the name `{name}`, which does not hold what was checked here.")
    elif shell:
        history = [
            _Run(with_graded_methods(statement, owners), count)
            for count, source in enumerate(shell.history_manager.input_hist_raw)
            for statement in _parse_cell(source)
        ]
        everything = [run.statement for run in history]
        numbers, unset = trace(everything, name)
        runs = [history[number] for number in numbers]
        statements = [run.statement for run in runs]
        found += _from_lesson(statements, name, practice)
        found += _from_outside(
            [run for run in runs if run.statement.compact not in practice.template.lesson], name
        )
        found += _from_files(statements, name, practice, history=everything)
        # A magic, `exec` or `import *` may have set any name, but for IPython's own.
        if any("*" in each.binds or _RUNS_TEXT.search(each.source) for each in statements):
            unset &= shell.user_ns_hidden.keys()
        given = sorted(each for each in unset if each in shell.user_ns and not _is_everywhere(each))
        found += [f"{name} needs `{each}`, which no cell sets." for each in given]
        saved = _compare_with_saved(statements, name, practice)
        found, remarks = [*found, *saved.warnings], list(saved.remarks)
    return Doubts(warnings=list(dict.fromkeys(found))[:MAX_WARNINGS], remarks=remarks)


@cache  # a day's history is longer than the cache of `parse`
def _parse_cell(source: str) -> tuple[Statement, ...]:
    return parse(source) or ()


def _is_everywhere(name: str) -> bool:
    return name in ("get_ipython", "exit", "quit") or re.fullmatch(r"__\w+__", name) is not None


def _from_lesson(statements: Sequence[Statement], name: str, practice: Practice) -> Iterator[str]:
    """Only where the student's own code touches the lesson's, since one such name leads to many."""
    lesson = [each for each in statements if each.compact in practice.template.lesson]
    read = {read for each in statements if each not in lesson for read in each.reads}
    names = read & {bound for each in lesson if each.kind not in IMPORTS for bound in each.binds}
    stubs = [each for cell in practice.template.statements.values() for each in cell if each.stub]
    in_stubs = {read for each in stubs for read in each.reads}
    data = [each for each in lesson if not _is_given(each, in_stubs)]
    if names := {each for each in names if any(lesson[number] in data for number in trace(lesson, each)[0])}:
        yield (
            f"{name} needs {_listed(names)} from a cell of the lesson. The grader does not run the lesson "
            "as you did, so take data from the function's arguments."
        )


def _is_given(statement: Statement, in_stubs: Collection[str]) -> bool:
    """Whether a statement of the lesson is there for students' code: a definition, or a constant."""
    if statement.kind not in (ast.Assign, ast.AnnAssign):
        return statement.kind in (*DEFINITIONS, *IMPORTS)
    # A call that makes `X` or `W` is likelier to load data.
    shortest = 3 if statement.may_be_slow else 1
    return bool(statement.binds) and all(
        name in in_stubs or (name.isupper() and len(name) >= shortest) for name in statement.binds
    )


def _from_outside(runs: Sequence[_Run], name: str) -> Iterator[str]:
    for statement, cell in runs:
        lines = [*range(statement.line, statement.line + statement.source.count("\n") + 1)]
        if statement.may_be_slow and kernel().history_manager.input_hist_raw[cell].startswith("%%"):
            lines.append(1)  # a cell magic runs its whole cell from there
        for line in lines:
            if trespass := CELL_TRESPASSES.get((cell, line)):
                where = f"cell In[{cell}], line {statement.line}"
                yield f"{name} needs {where}, which {trespass}. The grader refuses that."
        if _CHANNELS.search(statement.source):
            yield f"{name} {BETWEEN_PROCESSES}. The grader refuses that: use `threading` or `queue`."
        if reading := _SURROUNDINGS.search(statement.source):
            yield f"{name} needs `{reading[0].rstrip('(')}`, which has nothing of yours in the grader."


def _from_files(
    statements: Sequence[Statement], name: str, practice: Practice, *, history: Sequence[Statement]
) -> Iterator[str]:
    """The packages, modules and data that the statements name, and those that the modules name."""
    sources = [statement.source for statement in statements]
    seen: set[str] = set()
    for number, source in enumerate(sources):
        for text in _STRING.findall(source):
            with suppress(OSError, ValueError):
                file = (practice.folder / text).resolve()
                inside = file.is_relative_to(practice.folder)
                if inside and file.exists() and Path(text).is_absolute():
                    yield _elsewhere(name, text, file.relative_to(practice.folder))
                elif inside and file.is_file() and not _is_handed_in(file, practice):
                    yield f"{name} needs the file `{text}`, which would not be handed in."
                elif inside and file.suffix == ".py" and _RUNS_TEXT.search(source) and text not in seen:
                    seen.add(text)
                    sources.append(file.read_text("utf-8-sig", "replace"))
                elif text.rstrip("/") == tempfile.gettempdir():
                    yield f"{name} needs `{text}`, which is outside the notebook's folder."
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
                root = file.parents[imported.count(".") + (file.stem == "__init__")]
                if root.is_relative_to(practice.folder) and (
                    text := _absolute_entry(root, history, practice)
                ):
                    yield _elsewhere(name, text, root.relative_to(practice.folder))
                sources.append(file.read_text("utf-8-sig", "replace"))
                if _is_stale(module, sources[-1]):
                    yield f"`{path}` has changed since it was imported. Restart the kernel and check again."


def _elsewhere(name: str, text: str, path: Path) -> str:
    return (
        f"{name} needs `{text}`, which the grader has elsewhere. Give the path from the notebook's "
        f"folder: `{path.as_posix()}`."
    )


def _absolute_entry(root: Path, history: Sequence[Statement], practice: Practice) -> str:
    """The absolute path by which a subfolder was last put on `sys.path`, or "" if it was a relative one."""
    if root == practice.folder:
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
    """The modules that a text imports, but for those that it has a way of doing without."""
    names: set[str] = set()
    if "import" not in source:
        return names
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for node in ast.walk(tree):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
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


def _compare_with_saved(statements: Sequence[Statement], name: str, practice: Practice) -> Doubts:
    """Whether the saved notebook makes the function from the same statements, where the grade looks at it."""
    file = practice.template.name
    try:
        data = (practice.folder / file).read_bytes()
        program = read_document(file, data, Upload(file), practice.template).program
    except (OSError, Unreadable):
        return Doubts(warnings=[f"`{file}` is missing or cannot be read, and it is what you hand in."])
    steps = [step.statement for step in program.steps if not step.statement.error]
    ran = _tally(statements, practice.template.lesson)
    for position in [*program.checks.get(name, ()), len(program.steps)]:
        above = [step.statement for step in program.steps[:position] if not step.statement.error]
        if _tally([above[number] for number in trace(above, name)[0]], practice.template.lesson) == ran:
            return Doubts()
    saved = {step.compact for step in steps}
    lacking = [each for each in statements if each.compact in ran and each.compact not in saved]
    names = {bound for each in lacking for bound in each.binds or each.changes}
    if name in names:
        return Doubts(remarks=[f"Not saved yet: {_listed(names)}. Only the saved `{file}` is graded."])
    if lacking:
        return Doubts(
            warnings=[
                f"{name} needs {_listed(names) or 'a line'} from a cell that the saved `{file}` lacks, or "
                "has in another form. Save the notebook; if you deleted or changed that cell, put it back."
            ]
        )
    return Doubts(
        warnings=[
            f"The cells behind {name} were run in another order, or more or less often, than they stand in "
            f"`{file}`. Save, restart the kernel and run all cells, to check what will be graded."
        ]
    )


def _tally(statements: Iterable[Statement], lesson: Collection[str]) -> Counter[str]:
    """The student's own statements. An import does the same however often it runs."""
    own = [each for each in statements if each.compact not in lesson]
    imports = {each.compact for each in own if each.kind in IMPORTS}
    return Counter([*imports, *(each.compact for each in own if each.kind not in IMPORTS)])


def _listed(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names)[:5])
