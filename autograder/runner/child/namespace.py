"""Runs a student's statements in a child, as a notebook's kernel would."""

from __future__ import annotations
import __future__

import importlib
import linecache
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from autograder.runner.child.calling import ObservedFunction, Outcome, error_outcome
from autograder.runner.child.host import Host
from autograder.runner.child.imports import restrict_imports
from autograder.runner.child.methods import method_of, with_methods
from autograder.runner.child.thread_pool import keep_thread_pools_in_memory
from autograder.runner.search import MODULE
from autograder.runner.values import adapt

_PREFIX = "<submitted>"
_PRACTICE = "autograder.practice"


def import_library(name: str) -> None:
    """Import one of the handout's libraries. If that fails, the code that uses it finds out."""
    if name == "IPython":
        from autograder.runner.child.shell import Shell

        Shell.instance()
    elif not name.startswith(_PRACTICE):
        with suppress(Exception):
            importlib.import_module(name)


class Namespace:
    """The student's `__main__` module, in which statements run and from which a function is picked."""

    def __init__(self, arrays: str, packages: Sequence[str] | None = None) -> None:
        self._arrays, self._packages = arrays, packages
        self._module = ModuleType("__main__")
        self._stubs: dict[str, object] = {}
        self._owners: Mapping[str, str] = {}  # the class of each graded method
        self._places: dict[str, str] = {}  # of the student's modules, by their files
        self._lines: dict[str, list[str]] = {}
        self.host = Host(vars(self._module), arrays, self._place)
        # Each is done once, so a fork server that calls this spares its children the work.
        keep_thread_pools_in_memory()
        _paths_to_package()

    def enter(
        self, *, main: str, modules: Sequence[str], libraries: Sequence[str], owners: Mapping[str, str]
    ) -> None:
        """Set up the working directory, `sys.path` and the import rules as for running the file `main`.

        It and the student's `modules` are paths in the scratch folder. `owners` names each graded method's
        class.
        """
        self._owners = owners
        for name in libraries:
            import_library(name)
        if "IPython" in libraries:
            from autograder.runner.child.shell import Shell

            self._module = Shell.instance().user_module
        sys.modules["__main__"] = self._module
        scratch = Path.cwd()
        self._places = {str(scratch / name): name for name in modules}
        _imitate_handout_package(scratch, self._arrays)
        restrict_imports(
            self._packages, scratch=str(scratch), modules=self._places, is_students=self._is_students
        )

        folders = [scratch / folder for folder in Path(main).parents]
        with suppress(OSError):  # it is there only if a file was put in it
            os.chdir(folders[0])
        # As in a kernel, a student's module hides an installed package but not the standard library.
        installed = [number for number, path in enumerate(sys.path) if path.endswith("-packages")]
        at = min(installed, default=len(sys.path))
        sys.path[at:at] = map(str, folders)
        sys.dont_write_bytecode = True
        if main.endswith(".py"):
            package = [*takewhile(str.isidentifier, reversed(Path(main).parent.parts))]
            self._module.__file__, self._module.__package__ = str(scratch / main), ".".join(package[::-1])

    def run(self, place: str, line: int, source: str, *, stub: str = "") -> Outcome:
        """Run a statement. If it fails, the names that it rebound get their earlier values back.

        The value is whether it left a new thread running.
        """
        names = vars(self._module)
        if stub and callable(names.get(stub)):
            return Outcome()
        file = _PREFIX + place
        self._cache_source(file, line, source)
        before, threads = names.copy(), threading.active_count()
        try:
            # An annotation may name what only the student's kernel has.
            flags = __future__.annotations.compiler_flag
            exec(compile("\n" * (line - 1) + source, file, "exec", flags, dont_inherit=True), names)
        except BaseException as error:
            names.update(before)
            return error_outcome(error, self._place)
        if stub:
            self._stubs[stub] = names.get(stub)
        return Outcome(threading.active_count() > threads)

    def pick(self, name: str) -> tuple[ObservedFunction | None, Outcome]:
        """Look up the function to call. The outcome is a NameError or, for a stub, a NotImplementedError."""
        self.host.restore()
        self.host = Host(vars(self._module), self._arrays, self._place)
        function = with_methods(vars(self._module), self._owners).get(name)
        if not callable(function):
            return None, Outcome(error="NameError", detail=f"{name} is not defined as a function")
        if function is self._stubs.get(name):
            return None, Outcome(error="NotImplementedError")
        return ObservedFunction(function, self._arrays, self._place), Outcome()

    @cached_property
    def search(self) -> Any:
        """The `Search` for a faulty line. Its module has to be among the libraries given to `enter`."""
        return sys.modules[MODULE].Search(vars(self._module), self._arrays, self._place)

    def _cache_source(self, file: str, line: int, source: str) -> None:
        """Put a statement's text at its line in `linecache`, from where messages and the search quote it."""
        lines, added = self._lines.setdefault(file, []), source.split("\n")
        end = line - 1 + len(added)
        lines += [""] * (end - len(lines))
        lines[line - 1 : end] = added
        linecache.cache[file] = (0, None, lines, file)

    def _is_students(self, frame: FrameType) -> bool:
        return frame.f_globals is vars(self._module) or self._place(frame.f_code.co_filename) is not None

    def _place(self, file: str) -> str | None:
        """Name the student's cell or module that a code file is, or return None for any other."""
        if file.startswith(_PREFIX):
            return file.removeprefix(_PREFIX)
        return self._places.get(os.path.abspath(file)) if self._places else None


@cache
def _paths_to_package() -> frozenset[str]:
    """Find the entries of sys.path for the checkout, course or student's folder that this package lies in."""
    around = os.path.dirname(sys.modules["autograder"].__path__[0])
    if around.endswith("-packages"):
        return frozenset()
    return frozenset(path for path in sys.path if os.path.realpath(path) == os.path.realpath(around))


def _imitate_handout_package(scratch: Path, arrays: str) -> None:
    """Make this package look like the handout's copy does to a notebook, less its checks and its data.

    Confined or not, the code then reaches only the modules that are loaded already.
    """
    package = sys.modules["autograder"]
    sys.path[:] = [path for path in sys.path if path not in _paths_to_package()]
    package.__path__ = []
    for name in [name for name in sys.modules if name.startswith("autograder.")]:
        sys.modules[name].__file__ = os.path.join(scratch, *name.split(".")) + ".py"

    def skipped(*args: Any, **named: Any) -> None:
        """Do nothing, since the grader runs the checks itself."""

    functions: dict[str, Callable[..., Any]] = {
        "check": skipped,
        "check_saved": skipped,
        "method_of": method_of,
        "on_arrays": partial(adapt, arrays=arrays),
    }
    practice = sys.modules[_PRACTICE] = vars(package)["practice"] = ModuleType(_PRACTICE)
    vars(practice).update(functions)
