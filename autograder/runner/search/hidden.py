"""What a student's function holds from before it was called, and an edit of its code does not change."""

from __future__ import annotations

import functools
import gc
import inspect
from collections.abc import Iterable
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
