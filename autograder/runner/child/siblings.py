"""Finds a student's module that is imported through a package whose folder was not handed in.

The files of a package `course` say `from course.layers import *` or `from ..layers import *`. Handed in
from inside that folder, or side by side, they still mean the `layers.py` that is among them.
"""

from __future__ import annotations

import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

_ABOVE = "_handed_in"  # the package above the top one, for a relative import that goes so far


def absolute_name(name: str, level: int, package: str | None) -> str:
    """Return the full name of the module that an import statement in `package` means."""
    try:
        return importlib.util.resolve_name("." * level + name, package)
    except ImportError:
        return f"{_ABOVE}.{name}".rstrip(".")


def exists(module: str) -> bool:
    """Whether a module can be found. The packages above it are imported."""
    parent = module.rpartition(".")[0]
    if module in sys.modules:
        return True
    if parent and not (exists(parent) and hasattr(importlib.import_module(parent), "__path__")):
        return False
    return importlib.util.find_spec(module) is not None


def provide(module: str, members: Sequence[str], files: Sequence[Path]) -> bool:
    """Load from `files` a module that does not exist, or else its `members`. False if they do not have it."""
    if "." in module and (file := _only_file(module, files)):
        # `from sklearn.utils import shuffle` does not mean just any utils.py.
        words = set(re.findall(r"\w+", file.read_bytes().decode("latin-1")))
        if words.issuperset(set(members) - {"*"}):
            _load(module, file)
            return True
    found = {f"{module}.{member}": file for member in members if (file := _only_file(member, files))}
    if not found or len(found) < len(members):
        return False
    for name, file in found.items():
        _load(name, file)
    return True


def _only_file(module: str, files: Sequence[Path]) -> Path | None:
    found = [file for file in files if file.name == f"{module.rpartition('.')[2]}.py"]
    return found[0] if len(found) == 1 else None


def _load(name: str, file: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = _register(importlib.util.module_from_spec(spec))
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _register(module: ModuleType) -> ModuleType:
    """Enter a module under its name, with empty packages above it where there are none."""
    parent, _, last = module.__name__.rpartition(".")
    if parent:
        if not exists(parent):
            _register(ModuleType(parent)).__path__ = []
        setattr(importlib.import_module(parent), last, module)
    sys.modules[module.__name__] = module
    return module
