"""What a student's function holds from before it was called, and an edit of its code does not change."""

from __future__ import annotations

import functools
import gc
import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

from autograder.runner.calling import Place

_CACHE = type(functools.cache(len))


def find_caches(place: Place) -> list[Any]:
    """The student's functions that are under `functools.cache` or `lru_cache`."""
    caches = [each for each in gc.get_objects() if type(each) is _CACHE]
    codes = [getattr(inspect.unwrap(cache), "__code__", None) for cache in caches]
    return [cache for cache, code in zip(caches, codes, strict=True) if code and place(code.co_filename)]


def encloses_setting(function: FunctionType) -> bool:
    """Whether a closure holds a number or a string, which some line outside it has chosen."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the cell is empty
            if isinstance(cell.cell_contents, Number | str):
                return True
    return False


def names_partial(codes: Iterable[CodeType], namespaces: Iterable[dict[str, Any]]) -> bool:
    """Whether some code names a global `functools.partial`, whose arguments a line outside it has chosen."""
    used = {name for code in codes for name in code.co_names}
    return any(isinstance(names.get(name), functools.partial) for names in namespaces for name in used)


def other_settings(functions: Sequence[FunctionType], names: Iterable[str]) -> Iterator[None]:
    """Give each numeric default, and each global number of these names, a few other values in turn.

    All is as it was once the last has been tried.
    """
    for function in functions:
        defaults = function.__defaults__ or ()
        for position, default in enumerate(defaults):
            for other in _near(default):
                function.__defaults__ = (*defaults[:position], other, *defaults[position + 1 :])
                yield
            function.__defaults__ = defaults
    tables = [*{id(each.__globals__): each.__globals__ for each in functions}.values()]
    tables += [each.__kwdefaults__ for each in functions if each.__kwdefaults__]
    for name in names:
        for table in (each for each in tables if name in each):
            value = table[name]
            for other in _near(value):
                table[name] = other
                yield
            table[name] = value


def _near(value: Any) -> list[float]:
    """What may have been meant by a number or a switch."""
    if isinstance(value, bool):
        return [not value]
    if not isinstance(value, int | float):
        return []
    others = [value + 1, value - 1, 0, 1, 2, -value, 0.5, 2 * value]
    return [other for other in dict.fromkeys(others) if other != value]
