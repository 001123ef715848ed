"""Runs an author's code as the notebook would: beside the assignment's helper modules and data.

`import utils` finds utils.py in the assignment's folder, or else in solutions/. Each assignment's modules
are kept in a package of its own, so that two assignments with a utils.py each can share a process.
"""

from __future__ import annotations

import builtins
import hashlib
import importlib
import importlib.util
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from autograder.errors import UsageError
from autograder.runner.child.imports import PROVIDED

# Runs a source text or a code object, and returns the names that it defines.
Run = Callable[[str | bytes | CodeType], dict[str, Any]]

_PREFIX = "authored_"

_folders: dict[str, Path] = {}  # the assignments' folders, by the names of their packages
_replaced: dict[str, Mapping[Path, Path | None]] = {}  # by package, the files to read in place of others
_visits: list[tuple[int, Path]] = []  # the thread and the folder of each open `working_in`
_visits_changed = threading.Condition()
_before_visits = ""  # the working directory to go back to


@contextmanager
def running_as(file: Path, folder: Path) -> Iterator[Run]:
    """Yield a function that runs code as if it were `file`, for the assignment in `folder`.

    The code's exceptions pass through. Call its functions inside the block, where relative paths work:

        with running_as(assignment.reference_file, assignment.folder) as run:
            for source in edited_solutions:
                run(source)["predict"](W, X)
    """
    package = _package(folder)

    def run(code: str | bytes | CodeType) -> dict[str, Any]:
        module = ModuleType(f"{package}.<{file.stem}>")
        vars(module).update(__file__=str(file), __builtins__=_builtins(package))
        sys.modules[module.__name__] = module  # a dataclass looks its module up
        if not isinstance(code, CodeType):
            code = compile(code, str(file), "exec", dont_inherit=True)
        exec(code, vars(module))
        return vars(module)

    with working_in(folder):
        yield run


def load_file(file: Path, folder: Path) -> dict[str, Any]:
    """The names that a file in solutions/ defines. Raises UsageError, with the line, if it fails."""
    try:
        source = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file}, line {line}: it is not UTF-8. Save the file in that encoding") from None
    with _as_usage_error(file, folder), running_as(file, folder) as run:
        return run(source)


def load_checks(folder: Path, replacements: Mapping[Path, Path | None] | None = None) -> ModuleType:
    """Import an assignment's `checks`. It and every helper module are read afresh, in case of an edit.

    `replacements` names the files to read in place of some of its own.
    """
    package = _package(folder)
    _replaced[package] = replacements or {}
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]
    with _as_usage_error(folder / "checks" / "__init__.py", folder), working_in(folder):
        return importlib.import_module(f"{_package(folder)}.checks")


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Make an assignment's folder the working directory, as it is for the notebook.

    A process has only one, so a thread waits while others are in another assignment's.
    """
    global _before_visits
    me = threading.get_ident()
    with _visits_changed:
        _visits_changed.wait_for(lambda: all(thread == me or other == folder for thread, other in _visits))
        if not _visits:
            _before_visits = os.getcwd()
        os.chdir(folder)
        _visits.append((me, folder))
    try:
        yield
    finally:
        with _visits_changed, suppress(OSError):  # as after `sudo -u`, it may be closed to this user
            del _visits[max(number for number, visit in enumerate(_visits) if visit == (me, folder))]
            _visits_changed.notify_all()
            os.chdir(_visits[-1][1] if _visits else _before_visits)


def find_helper(name: str, folder: Path) -> Path | None:
    """The author's module, or the folder of their package, that `import name` means. None for any other."""
    if name in PROVIDED:
        return None
    for place in folder, folder.parent / "solutions":
        if (place / name / "__init__.py").is_file():
            return place / name
        if (place / f"{name}.py").is_file():
            # The solution of an assignment that is called "pandas" does not hide the library.
            is_solution = place != folder and any(folder.parent.glob(f"*/{name}.ipynb"))
            if not (is_solution and is_installed(name)):
                return place / f"{name}.py"
        if any((place / name).rglob("*.py")) and not is_installed(name):
            return place / name
    return None


def is_installed(name: str) -> bool:
    """Whether Python finds a library of this name by itself. A bare folder on its path is none."""
    spec = PathFinder.find_spec(name)
    return spec is not None and spec.origin is not None


def describe_fault(error: BaseException, *authored: Path) -> str:
    """An exception, with the last line that it passed in the instructor's own files or folders."""
    steps = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        text = error.msg
        steps.append((error.filename, error.lineno))
    for package in _folders:
        text = text.replace(f"{package}.", "")
    places = [
        f" ({Path(file).name}, line {line})"
        for file, line in steps
        if any(map(Path(file).is_relative_to, authored))
    ]
    return f"{type(error).__name__}: {text}{''.join(places[-1:])}"


@contextmanager
def _as_usage_error(file: Path, folder: Path) -> Iterator[None]:
    """Turn a failure in loading an author's file into a UsageError that gives its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = describe_fault(error, folder, folder.parent / "solutions")
        raise UsageError(f"{file} cannot be loaded: {cause}") from None


def _package(folder: Path) -> str:
    """Create the package that holds an assignment's modules, unless it exists, and return its name."""
    name = _PREFIX + hashlib.sha256(bytes(folder)).hexdigest()[:12]
    _folders[name] = folder
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if name not in sys.modules:
        _is_helper.cache_clear()
        sys.modules[name] = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=True))
    return name


@cache  # a function may import at each call
def _is_helper(name: str, package: str) -> bool:
    return find_helper(name, _folders[package]) is not None


def _builtins(package: str) -> dict[str, Any]:
    """Python's built-in names, with an `import` that looks among the assignment's modules first."""

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        first = name.partition(".")[0]
        if level or not _is_helper(first, package):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{package}.{first}"]

    return vars(builtins) | {"__import__": import_}


class _Finder:
    """Finds the modules in the assignments' packages."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Find a module in the assignment's folder or in solutions/, or the file that replaces it."""
        package, _, rest = name.partition(".")
        if package not in _folders or not rest:
            return None
        if "." not in rest:
            helper = find_helper(rest, _folders[package])
            path = [str(helper.parent)] if helper else []
        for module in (Path(place, rest.rpartition(".")[2]) for place in path or ()):
            for file, inside in (module / "__init__.py", [str(module)]), (module.with_suffix(".py"), None):
                if other := _replaced.get(package, {}).get(file):
                    loader = _Loader(name, str(other))
                    return spec_from_file_location(
                        name, other, loader=loader, submodule_search_locations=inside
                    )
        specs = (FileFinder(place, (_Loader, [".py"])).find_spec(name) for place in path or ())
        return next(filter(None, specs), None)


class _Loader(SourceFileLoader):
    """Loads a module from its source each time: cached bytecode could miss an edit within a second."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _builtins(self.name.partition(".")[0])
        exec(self.source_to_code(self.get_data(self.path), self.path), vars(module))
