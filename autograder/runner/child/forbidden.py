"""Notices when a student's code calls a function that the exercise rules out."""

from __future__ import annotations

import builtins
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

Calls = dict[str, tuple[str, int]]


def locate(name: str) -> tuple[Any, str]:
    """Find the owner and attribute of a function such as "numpy.linalg.norm", "sorted" or "list.sort"."""
    if hasattr(builtins, name.partition(".")[0]):
        name = f"builtins.{name}"
    owner, _, attribute = name.rpartition(".")
    return pkgutil.resolve_name(owner), attribute


@contextmanager
def watch_calls(names: Sequence[str], is_own: Callable[[str], Any]) -> Iterator[Calls]:
    """Yield a dict that gains the file and line where the student's code first calls each named function.

    A library may call them freely.
    """
    calls: Calls = {}
    methods: dict[str, str] = {}

    def record(name: str, frame: FrameType) -> None:
        if is_own(frame.f_code.co_filename):
            calls.setdefault(name, (frame.f_code.co_filename, frame.f_lineno))

    def profile(frame: FrameType, event: str, callee: Any) -> None:
        if event == "c_call" and callee.__qualname__ in methods:
            record(methods[callee.__qualname__], frame)

    with ExitStack() as undo:
        for name in names:
            owner, attribute = locate(name)
            real = getattr(owner, attribute)
            spy = _Spy(name, real, record)
            try:
                setattr(owner, attribute, spy)
            except TypeError:  # a type that is written in C
                methods[real.__qualname__] = name
                continue
            undo.callback(setattr, owner, attribute, real)
            for names_of_module in _own_modules(is_own):  # as after `from numpy.linalg import norm`
                for alias in [alias for alias, value in names_of_module.items() if value is real]:
                    names_of_module[alias] = spy
                    undo.callback(names_of_module.__setitem__, alias, real)
        if methods:
            undo.callback(sys.setprofile, sys.getprofile())
            sys.setprofile(profile)
        yield calls


class _Spy:
    """Behaves as a function or method does, and reports who calls it."""

    def __init__(self, name: str, real: Any, record: Callable[[str, FrameType], None]) -> None:
        self._name, self._real, self._record = name, real, record

    def __call__(self, *args: Any, **named: Any) -> Any:
        self._record(self._name, sys._getframe(1))
        return self._real(*args, **named)

    def __get__(self, instance: object, owner: type | None = None) -> _Spy:
        bind = getattr(self._real, "__get__", None)
        return _Spy(self._name, bind(instance, owner), self._record) if bind else self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _own_modules(is_own: Callable[[str], Any]) -> Iterator[dict[str, Any]]:
    """Yield the globals of each of the student's modules."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name == "__main__" or (isinstance(file, str) and is_own(file)):
            yield vars(module)
