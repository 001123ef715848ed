"""Finds state that outlives a call, and that no edit of a function changes: caches, defaults and globals."""

from __future__ import annotations

import gc
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from numbers import Number
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from autograder.runner.child.calling import PlaceOf

MAX_VALUES = 100  # that are tried for one setting

_CACHE = type(cache(len))
_DATA = int, float, list, tuple, dict, set, np.ndarray


def find_caches(place: PlaceOf) -> list[Any]:
    """The student's functions that are under `functools.cache` or `lru_cache`."""
    caches = [each for each in gc.get_objects() if type(each) is _CACHE]
    codes = [getattr(inspect.unwrap(each), "__code__", None) for each in caches]
    return [each for each, code in zip(caches, codes, strict=True) if code and place(code.co_filename)]


def encloses_setting(function: FunctionType) -> bool:
    """Whether a closure holds a number or a string, which some line outside it has chosen."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the cell is empty
            if isinstance(cell.cell_contents, Number | str):
                return True
    return False


def uses_partial(codes: Iterable[CodeType], namespaces: Iterable[dict[str, Any]]) -> bool:
    """Whether some code names a global `functools.partial`, whose arguments a line outside it has chosen."""
    used = {name for code in codes for name in code.co_names}
    return any(isinstance(names.get(name), partial) for names in namespaces for name in used)


class Setting(NamedTuple):
    """The getter and setter of a value chosen outside every function: a default, global or attribute."""

    get: Callable[[], Any]
    set: Callable[[Any], None]


def find_settings(functions: Sequence[FunctionType], names: Sequence[str], place: PlaceOf) -> list[Setting]:
    """The functions' defaults, and the globals and their attributes that have one of these names."""
    namespaces = {id(each.__globals__): each.__globals__ for each in functions}.values()
    owners = {id(each): each for space in namespaces for each in _owners(space, place)}.values()
    # A dataclass keeps its defaults in an `__init__` that has no text.
    made = [vars(owner).get("__init__") for owner in owners]
    with_defaults = dict.fromkeys([*functions, *(each for each in made if isinstance(each, FunctionType))])
    attributes = [(owner, name) for owner in owners for name in names if name in vars(owner)]
    attributes += [(each, name) for each in with_defaults for name in ("__defaults__", "__kwdefaults__")]
    settings = [Setting(partial(getattr, *each), partial(_set_attribute, *each)) for each in attributes]
    settings += [
        Setting(partial(space.get, name), partial(space.__setitem__, name))
        for space in namespaces
        for name in names
    ]
    return [setting for setting in settings if isinstance(setting.get(), _DATA)]


def vary_settings(settings: Sequence[Setting]) -> Iterator[None]:
    """Give each setting a few other values, and yield after each. Exhaust it to restore them all."""
    for setting in settings:
        value = setting.get()
        for other in itertools.islice(_alternatives(value), MAX_VALUES):
            setting.set(other)
            yield
        setting.set(value)


def _owners(namespace: dict[str, Any], place: PlaceOf) -> Iterator[Any]:
    """The student's modules, classes and objects among some globals."""
    module = namespace.get("__name__", "builtins")
    for value in namespace.values():
        if isinstance(value, ModuleType):
            if place(vars(value).get("__file__") or ""):
                yield value
        elif isinstance(value, type):
            yield from (each for each in value.__mro__[:-1] if each.__module__ == module)
        elif isinstance(value, SimpleNamespace) or (
            type(value).__module__ == module and hasattr(value, "__dict__")
        ):
            yield value


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    """`setattr`, even for a frozen dataclass."""
    (type if isinstance(owner, type) else object).__setattr__(owner, name, value)


def _alternatives(value: Any) -> Iterator[Any]:
    """The values that may have been meant instead of a number, a flag or a collection of them."""
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        others = [value + 1, value - 1, 0, 1, 2, -value, 0.5, 2 * value, value / 2]
        yield from (other for other in dict.fromkeys(others) if other != value)
    elif isinstance(value, dict):
        yield from (value | {key: other} for key, item in value.items() for other in _alternatives(item))
    elif isinstance(value, np.ndarray) and value.ndim and value.size <= MAX_VALUES:
        yield value.T
        for other in _alternatives(value.tolist()):
            with suppress(ValueError):  # its rows now differ in length
                yield np.array(other)
    elif type(value) in (list, tuple) and value:
        yield from (value[::-1], value[1:], value[:-1])
        if all(isinstance(item, int | float) for item in value):
            for factor, term in (-1, 0), (2, 0), (0.5, 0), (1, 1), (1, -1), (0, 1):
                yield type(value)(factor * item + term for item in value)
        for position, item in enumerate(value):
            yield from (
                type(value)([*value[:position], other, *value[position + 1 :]])
                for other in _alternatives(item)
            )
