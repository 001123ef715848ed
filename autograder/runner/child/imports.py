"""Restricts a student's imports to the course's packages, so that they mean the same on every machine.

This is a rule of the course, and no guard: confinement does not depend on it.
"""

from __future__ import annotations

import builtins
import dis
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from autograder.runner.child import siblings

# Beside the standard library, the child provides these itself.
PROVIDED = frozenset(["autograder", "__main__", *sys.stdlib_module_names])


class _MissingModule(ModuleType):
    """Stands for a module that cannot be imported. Only code that uses it gets the error."""

    def __init__(self, package: str, scratch: str, members: Iterable[str] = ()) -> None:
        super().__init__(package)
        self.__scratch = scratch
        for member in members:
            name, _, rest = member.partition(".")
            setattr(self, name, _MissingModule(package, scratch, [rest] if rest else ()))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else _not_found(self.__name__, self.__scratch)

    def __call__(self, *args: Any, **named: Any) -> Any:
        raise _not_found(self.__name__, self.__scratch)


def restrict_imports(
    packages: Collection[str] | None,
    *,
    scratch: str,
    modules: Collection[str],
    is_students: Callable[[FrameType], bool],
) -> None:
    """Patch `import` so that the student's frames get only `packages`, or with None whatever is installed.

    `modules` are the files of the student's own.
    """
    real_import, import_module = builtins.__import__, importlib.import_module

    def is_absent(package: str, frame: FrameType) -> bool:
        """Whether a student's frame asks for a package that is not installed or not allowed."""
        if not package or package in PROVIDED or not is_students(frame):
            return False
        try:
            spec = importlib.util.find_spec(package)
        except ValueError:  # the code has put it in sys.modules itself
            return False
        if spec is None:
            return True
        if packages is None or package in packages:
            return False
        return not _is_inside(spec, scratch)

    def is_missing_submodule(module: str) -> bool:
        """Whether this names a part of the student's own package, and that has no such part."""
        package = module.partition(".")[0]
        if package in PROVIDED:
            return False
        with suppress(ValueError):  # it was made, and not found
            spec = importlib.util.find_spec(package)
            if spec and not _is_inside(spec, scratch):
                return False
        return not siblings.exists(module)

    def guarded_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        frame = sys._getframe(1)
        # A library's C code imports in its caller's frame, and is known by the list that it passes.
        if isinstance(fromlist, list) or not is_students(frame):
            return real_import(name, globals, locals, fromlist, level)
        module = siblings.absolute_name(name, level, frame.f_globals.get("__package__"))
        package, _, rest = module.partition(".")
        if is_absent(package, frame) and not level:
            missing = package
        elif is_missing_submodule(module):
            missing = "." * level + name
        else:
            return real_import(module, globals, locals, fromlist)
        others = [Path(file) for file in modules if file != frame.f_globals.get("__file__")]
        is_installed = siblings.exists(package) and missing == package
        if not is_installed and siblings.provide(module, fromlist or (), others):
            return real_import(module, globals, locals, fromlist)
        # A cell's statements fail one by one, but a module or a function would be lost with its import.
        in_cell = frame.f_globals.get("__name__") == "__main__" and frame.f_code.co_name == "<module>"
        if (in_cell and fromlist) or _is_handled(frame) or not (fromlist or missing == package):
            raise _not_found(missing, scratch)
        return _MissingModule(missing, scratch, fromlist or ([rest] if rest else ()))

    def guarded_import_module(name: str, package: str | None = None) -> ModuleType:
        if is_absent(name.partition(".")[0], sys._getframe(1)):
            raise _not_found(name.partition(".")[0], scratch)
        return import_module(name, package)

    builtins.__import__, importlib.import_module = guarded_import, guarded_import_module


def _is_inside(spec: ModuleSpec, folder: str) -> bool:
    places = [spec.origin or "", *(spec.submodule_search_locations or ())]
    return any(place and os.path.abspath(place).startswith(folder) for place in places)


def _is_handled(frame: FrameType | None) -> bool:
    """Whether this import, or one that led to it, is inside a `try` or `with` of the student's."""
    while frame and not frame.f_globals.get("__name__", "").startswith("autograder."):
        if not frame.f_code.co_filename.startswith("<frozen"):
            entries = dis.Bytecode(frame.f_code).exception_entries  # type: ignore[attr-defined]
            if any(entry.start <= frame.f_lasti < entry.end for entry in entries):
                return True
        frame = frame.f_back
    return False


def _not_found(package: str, scratch: str) -> ModuleNotFoundError:
    """Make the error for a missing package, with a hint if a file of that name was handed in."""
    why = "it was not handed in, and is not one of the course's packages"
    for file in sorted(Path(scratch).rglob("*.py")):
        path = file.relative_to(scratch)
        if package in path.with_suffix("").parts:
            why = (
                f"{path.as_posix()} was handed in, but is not on sys.path. The grader has your files in "
                "another place, so give sys.path a path from the notebook's folder, not an absolute one"
            )
            break
    return ModuleNotFoundError(f"No module named {package!r}: {why}", name=package)
