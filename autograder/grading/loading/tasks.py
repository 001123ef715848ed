"""Loads an assignment's tasks: the public ones from its `checks`, and private ones from solutions/."""

from __future__ import annotations

import difflib
import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograder.errors import UsageError
from autograder.grading.checks import Check, Task, method_owners
from autograder.grading.loading.authored import load_checks, load_file
from autograder.grading.loading.old_checks import Replacements
from autograder.grading.mistakes.costs import NAMED, UNFINISHED
from autograder.grading.rubric import Rubric


def load_tasks(
    folder: Path, private: Path | None = None, replacements: Replacements | None = None
) -> list[Task]:
    """The TASKS of the package `checks` in a folder, joined by those of the file `private` if it exists."""
    file = folder / "checks" / "__init__.py"
    if not file.is_file():
        raise UsageError(f"{file} is missing: it lists the graded functions, as TASKS")
    tasks = {task.function: task for task in _declared_tasks(file, vars(load_checks(folder, replacements)))}
    if private and private.is_file():
        for task in _declared_tasks(private, load_file(private, folder)):
            tasks[task.function] = _join_tasks(tasks.get(task.function), task, private)
    if private:
        if not tasks:
            raise UsageError(f"{_where(file, 'TASKS')}: TASKS must have a Task for each graded function")
        _require_order(list(tasks.values()), file)
    return list(tasks.values())


def require_known_costs(
    rubric: Rubric, rubric_files: Sequence[Path], tasks: Sequence[Task], authored: Iterable[Path]
) -> None:
    """Refuse a cost for a mistake that no check can name, such as a misspelt one."""
    given = [id for id in rubric.costs if not any(id in task.costs for task in tasks)]
    if not given:
        return
    text = "\n".join(file.read_text("utf-8-sig") for file in authored if file.is_file())
    known = {
        *NAMED,
        *(id for task in tasks for id in task.mistakes),
        *re.findall(r"""["'\[]([\w.-]+)["'\]]""", text),
    }
    for id in given:
        where = next(_where(file, id) for file in reversed(rubric_files) if id in file.read_text("utf-8-sig"))
        if id in UNFINISHED:
            raise UsageError(f"{where}: {id} cannot have a cost, since it stops a check before its end")
        if id not in known:
            hint = "".join(f" (did you mean {near}?)" for near in difflib.get_close_matches(id, known, 1))
            raise UsageError(f"{where}: [costs] has {id}, but no check names such a mistake{hint}")


def _join_tasks(public: Task | None, private: Task, file: Path) -> Task:
    """One task with the public checks of a function, and then its private ones."""
    public = public or replace(private, checks=[], problems={})
    where = f"{_where(file, 'TASKS')}: {private.function}"
    for name, problem in private.problems.items():
        if public.problems.get(name, problem) is not problem:
            raise UsageError(f"{where} already has a public problem named {name!r}")
    if public.problems and private.problems and public.source is not private.source:
        raise UsageError(f"{where} has public problems with another `source`: use `trial.load` for this one")
    return replace(
        public,
        checks=[*public.checks, *(replace(check, private=True) for check in private.checks)],
        problems={**public.problems, **private.problems},
        source=public.source if public.problems else private.source,
        settings={**public.settings, **private.settings},
        costs={**public.costs, **private.costs},
        private_problems=[name for name in private.problems if name not in public.problems],
    )


def _declared_tasks(file: Path, names: Mapping[str, Any]) -> list[Task]:
    """The TASKS among a file's names. Raises UsageError if they are malformed."""
    tasks = names.get("TASKS")
    if not (isinstance(tasks, list | tuple) and all(isinstance(task, Task) for task in tasks)):
        raise UsageError(
            f"{_where(file, 'TASKS')}: TASKS must be a list with a Task for each graded function"
        )
    for task in tasks:
        if not isinstance(task.function, str):
            objection = 'a task begins with the name of its function, in quotes: Task("f", [...])'
        elif "." in task.function:
            owner, _, method = task.function.rpartition(".")
            objection = f'the task of a method is written Task("{method}", [...], method_of="{owner}")'
        elif sum(other.function == task.function for other in tasks) > 1:
            objection = f"{task.function} has two tasks: put all its checks in one"
        elif not (
            isinstance(task.checks, Sequence)
            and task.checks
            and all(isinstance(c, Check) for c in task.checks)
        ):
            objection = f'the task of {task.function} needs a list of checks, each made with @check("its id")'
        else:
            continue
        raise UsageError(f"{_where(file, 'TASKS')}: {objection}")
    return list(tasks)


def _require_order(tasks: Sequence[Task], file: Path) -> None:
    """Raise UsageError if a check depends on a later one, or a public check on a private one."""
    earlier: dict[str, Check] = {}
    for number, task in enumerate(tasks):
        later = [other.function for other in tasks[number:]]
        for check in task.checks:
            if check.id in earlier:
                objection = f"two checks have the id {check.id}"
            elif unknown := [id for id in check.needs if id not in earlier]:
                objection = f"{check.id} needs {unknown[0]!r}, which is not an earlier check in TASKS"
            elif hidden := [id for id in check.needs if earlier[id].private and not check.private]:
                objection = f"{check.id} needs {hidden[0]}, which is private"
            elif unknown := [name for name in check.stand_ins if name in later]:
                objection = (
                    f"{check.id} has the stand-in {unknown[0]!r}, which is not an earlier task in TASKS"
                )
            elif methods := [name for name in check.stand_ins if name in method_owners(tasks)]:
                objection = f"{check.id} has the method {methods[0]} as a stand-in: use `needs` for it"
            else:
                earlier[check.id] = check
                continue
            raise UsageError(f"{place_of(check) or file}: {objection}")


def place_of(check: Check) -> str:
    """The file and line of a check, or "" for one that a kit has made."""
    if not inspect.isfunction(check.judge):
        return ""
    return f"{check.judge.__code__.co_filename}, line {check.judge.__code__.co_firstlineno}"


def _where(file: Path, key: str) -> str:
    """A file, with the line that sets a key if there is one."""
    lines = file.read_text("utf-8-sig").split("\n")
    numbers = [n for n, line in enumerate(lines, 1) if re.match(rf"""[\s"']*{re.escape(key)}\b""", line)]
    return f"{file}, line {numbers[0]}" if numbers else str(file)
