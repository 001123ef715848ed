"""Finds what a function depends on in the student's kernel, and would lack in the grade. It runs no code."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from autograder.errors import Unreadable
from autograder.intake.classes import with_graded_methods
from autograder.intake.documents import read_document
from autograder.intake.files import Upload
from autograder.intake.statements import DEFINITIONS, IMPORTS, Statement, parse
from autograder.practice.needed_files import RUNS_TEXT, file_warnings
from autograder.practice.origins import trace
from autograder.practice.stored import Practice
from autograder.practice.watch import CELL_VIOLATIONS, kernel
from autograder.runner.child.emulation import BETWEEN_PROCESSES
from autograder.runner.child.methods import with_methods

MAX_WARNINGS = 4

_SURROUNDINGS = re.compile(r"\bos\.(?:environ|getenv)\b|(?<![\w.])input\(")
# Python raises no audit event for these.
_CHANNELS = re.compile(
    r"\bos\.pipe\(|(?:\b(?:multiprocessing|mp)\.|from multiprocessing import .*\b)"
    r"(?:Pipe|(?:Simple|Joinable)?Queue|R?Lock|(?:Bounded)?Semaphore|Event|Condition|Barrier|Value|Array)\b"
)


@dataclass(frozen=True)
class Advice:
    """What to tell a student beside the verdicts. `remarks` need nothing more than saving."""

    warnings: Sequence[str] = ()
    remarks: Sequence[str] = ()


class _Executed(NamedTuple):
    """A statement that the kernel ran, in the cell In[`cell`]."""

    statement: Statement
    cell: int


def find_hidden_state(
    function: Callable[..., Any], *, name: str, practice: Practice, violations: Iterable[str]
) -> Advice:
    """Say why a function that was just checked might behave otherwise in the grade.

    `name` is the graded one, and `violations` are what it was seen to do that the sandbox refuses.
    """
    found = [f"{name} {violation}. The grader refuses that." for violation in violations]
    shell, advice = kernel(), Advice()
    if shell and with_methods(shell.user_ns, practice.template.owners).get(name) is not function:
        found.append(f"The grade looks for the name `{name}`, which does not hold what was checked here.")
    elif shell:
        advice = _examine_history(name, practice)
    return replace(advice, warnings=list(dict.fromkeys([*found, *advice.warnings]))[:MAX_WARNINGS])


def _examine_history(name: str, practice: Practice) -> Advice:
    """Look at the statements in the kernel's history that gave a name its value."""
    template = practice.template
    history = [
        _Executed(with_graded_methods(statement, template.owners), count)
        for count, source in enumerate(kernel().history_manager.input_hist_raw)
        for statement in _parse_cell(source)
    ]
    everything = [each.statement for each in history]
    numbers, unset = trace(everything, name)
    statements = [everything[number] for number in numbers]
    own = [history[number] for number in numbers if everything[number].compact not in template.lesson]
    found = [
        *_lesson_warnings(statements, name, practice),
        *_sandbox_warnings(own, name),
        *file_warnings(statements, name, practice, history=everything),
        *_unset_warnings(statements, name, unset),
    ]
    saved = _compare_with_saved(statements, name, practice)
    return replace(saved, warnings=[*found, *saved.warnings])


@cache  # a day's history is longer than the cache of `parse`
def _parse_cell(source: str) -> tuple[Statement, ...]:
    return parse(source) or ()


def _unset_warnings(statements: Sequence[Statement], name: str, unset: set[str]) -> Iterator[str]:
    """Warn of the `unset` names that the kernel has, although no cell sets them."""
    shell = kernel()
    # A magic, `exec` or `import *` may have set any name, but for IPython's own.
    if any("*" in each.binds or RUNS_TEXT.search(each.source) for each in statements):
        unset = unset & shell.user_ns_hidden.keys()
    for each in sorted(unset):
        is_everywhere = each in ("get_ipython", "exit", "quit") or re.fullmatch(r"__\w+__", each)
        if each in shell.user_ns and not is_everywhere:
            yield f"{name} needs `{each}`, which no cell sets."


def _lesson_warnings(statements: Sequence[Statement], name: str, practice: Practice) -> Iterator[str]:
    """Warn of the lesson's data that the statements read.

    Only the names that the student's own code reads are listed, since one such name leads to many.
    """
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


def _sandbox_warnings(runs: Sequence[_Executed], name: str) -> Iterator[str]:
    """Warn of the statements that do what the sandbox refuses, or that read the environment."""
    for statement, cell in runs:
        lines = [*range(statement.line, statement.line + statement.source.count("\n") + 1)]
        if statement.may_be_slow and kernel().history_manager.input_hist_raw[cell].startswith("%%"):
            lines.append(1)  # a cell magic runs its whole cell from there
        for line in lines:
            if violation := CELL_VIOLATIONS.get((cell, line)):
                where = f"cell In[{cell}], line {statement.line}"
                yield f"{name} needs {where}, which {violation}. The grader refuses that."
        if _CHANNELS.search(statement.source):
            yield f"{name} {BETWEEN_PROCESSES}. The grader refuses that: use `threading` or `queue`."
        if reading := _SURROUNDINGS.search(statement.source):
            yield f"{name} needs `{reading[0].rstrip('(')}`, which has nothing of yours in the grader."


def _compare_with_saved(statements: Sequence[Statement], name: str, practice: Practice) -> Advice:
    """Warn unless the saved notebook makes the function from the same statements as the kernel did."""
    file = practice.template.name
    try:
        data = (practice.folder / file).read_bytes()
        program = read_document(file, data, Upload(file), practice.template).program
    except (OSError, Unreadable):
        return Advice(warnings=[f"`{file}` is missing or cannot be read, and it is what you hand in."])
    steps = [step.statement for step in program.steps if not step.statement.error]
    ran = _tally(statements, practice.template.lesson)
    for position in [*program.checks.get(name, ()), len(program.steps)]:
        above = [step.statement for step in program.steps[:position] if not step.statement.error]
        if _tally([above[number] for number in trace(above, name)[0]], practice.template.lesson) == ran:
            return Advice()
    saved = {step.compact for step in steps}
    lacking = [each for each in statements if each.compact in ran and each.compact not in saved]
    names = {bound for each in lacking for bound in each.binds or each.changes}
    if name in names:
        return Advice(remarks=[f"Not saved yet: {_listed(names)}. Only the saved `{file}` is graded."])
    if lacking:
        return Advice(
            warnings=[
                f"{name} needs {_listed(names) or 'a line'} from a cell that the saved `{file}` lacks, or "
                "has in another form. Save the notebook; if you deleted or changed that cell, put it back."
            ]
        )
    return Advice(
        warnings=[
            f"The cells behind {name} were run in another order, or more or less often, than they stand in "
            f"`{file}`. Save, restart the kernel and run all cells, to check what will be graded."
        ]
    )


def _tally(statements: Iterable[Statement], lesson: Collection[str]) -> Counter[str]:
    """Count the student's own statements. An import counts once, however often it runs."""
    own = [each for each in statements if each.compact not in lesson]
    imports = {each.compact for each in own if each.kind in IMPORTS}
    return Counter([*imports, *(each.compact for each in own if each.kind not in IMPORTS)])


def _listed(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names)[:5])
