"""Carries out a check's operations on some code: in the confined child, in a kernel, or on the reference."""

from __future__ import annotations

import operator
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from autograder.runner.child.calling import ObservedFunction, Outcome, PlaceOf
from autograder.runner.child.objects import ObjectTable, overwrite
from autograder.runner.values import copy_arguments, copy_leaf, map_leaves, plain_copy

# What can be done with an object that stays on the student's side, by the names of its special methods.
OPERATORS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        *(setattr, len, bool, str, repr, next),
        *(operator.getitem, operator.setitem, operator.contains),
        *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
        *(operator.add, operator.sub, operator.mul, operator.truediv, operator.matmul, operator.neg),
    )
}
# The operations that need no state of a Host.
ACTIONS = OPERATORS | {"getattr": getattr, "iter": iter, "overwrite": overwrite}

_UNBOUND = object()


class Host:
    """Performs operations on the `names` that some code has defined, and on the objects that it keeps."""

    def __init__(self, names: dict[str, Any], arrays: str, place: PlaceOf) -> None:
        self._names, self._arrays, self._place = names, arrays, place
        self._objects = ObjectTable()
        self._replaced: list[tuple[dict[str, Any], str, Any]] = []
        self._operations = ACTIONS | {
            "lookup": self._lookup,
            "hold": self._objects.keep,
            "replace": self._replace,
            "restore": self.restore,
        }

    def perform(
        self, action: str, args: tuple[Any, ...], named: dict[str, Any], mode: str, forbidden: Sequence[str]
    ) -> Outcome:
        """Carry out one of the ACTIONS, or "call", "lookup", "hold", "replace" or "restore".

        The first argument of "call" is the object to call.
        """
        if action == "call":
            function, args = self._objects.resolve(args[0]), args[1:]
        else:
            function = self._operations[action]
        observed = ObservedFunction(function, self._arrays, self._place, self._objects)
        return observed.call(args, mode, named=named, forbidden=forbidden)

    def restore(self) -> None:
        """Give the code back its own functions, in place of any stand-ins."""
        while self._replaced:
            names, name, original = self._replaced.pop()
            if original is _UNBOUND:
                names.pop(name, None)
            else:
                names[name] = original

    def _lookup(self, name: str) -> Any:
        if name not in self._names:
            raise NameError(f"name {name!r} is not defined")
        return self._names[name]

    def _replace(self, name: str, stand_in: Callable[..., Any]) -> None:
        """Put a stand-in in a function's place, also in each module of the student's that has imported it."""
        files = [(getattr(module, "__file__", None), module) for module in list(sys.modules.values())]
        modules = [vars(module) for file, module in files if isinstance(file, str) and self._place(file)]
        holders = [self._names, *(names for names in modules if name in names)]
        originals = [names[name] for names in holders if callable(names.get(name))]
        bindings = [(names, name) for names in holders]
        # As after `from layers import affine_forward as affine`.
        bindings += [
            (names, alias)
            for names in (self._names, *modules)
            for alias, value in names.items()
            if any(value is original for original in originals)
        ]
        for names, key in bindings:
            self._replaced.append((names, key, names.get(key, _UNBOUND)))
            names[key] = stand_in


class LocalFunction:
    """A `session.Function` in this process. As across a pipe, neither side can change the other's data."""

    def __init__(self, names: dict[str, Any], function: Any, arrays: str, place: PlaceOf) -> None:
        self._function = ObservedFunction(function, arrays, place)
        self._host = Host(names, arrays, place)

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        if mode != "time":
            calls = [tuple(map(_isolate_callback, copy_arguments(args))) for args in calls]
        with self.setting(mode):
            return [self._function.call(args, mode) for args in calls]

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        args, named = map_leaves(lambda leaf: _isolate_callback(copy_leaf(leaf)), (args, named))
        with self.setting(mode):
            return self._host.perform(action, args, named, mode, forbidden)

    def setting(self, mode: str) -> AbstractContextManager[None]:
        """Return the context that each call runs in. A subclass may override it."""
        return nullcontext()

    def inspect(self) -> Outcome:
        return self._function.inspect()

    def clock(self) -> float:
        return time.perf_counter()


def _isolate_callback(arg: Any) -> Any:
    """Wrap a function so that it gets plain copies of its arguments, as across a pipe. Data is left alone."""
    if not callable(arg):
        return arg

    def stand_in(*args: Any, **named: Any) -> Any:
        try:
            return arg(*plain_copy(args), **plain_copy(named))
        except TypeError as error:
            raise TypeError(str(error).replace(arg.__qualname__, arg.__name__)) from None

    return stand_in
