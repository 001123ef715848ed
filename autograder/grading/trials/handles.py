"""Lets a check use code that runs elsewhere as if it were at hand.

Plain data crosses by value. Anything else stays where it is, and the check gets a `Handle` for it.
"""

from __future__ import annotations

import copy
import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from autograder.grading.checks import Raised, value_of
from autograder.runner import wire
from autograder.runner.child.calling import Outcome, arguments_by_key
from autograder.runner.child.host import OPERATORS
from autograder.runner.child.objects import WHOLE, is_mutable, overwrite
from autograder.runner.session import Function, Stopped
from autograder.runner.values import map_leaves, plain_copy

MAX_CALLS = 20_000  # in one check
MAX_WATCHED = 8  # of the attributes and results last read, a change in place reaches the object
_NO_CALL = sys.maxsize  # what a name of the notebook's goes back to

# A function's name, and the position or keyword of one of its arguments.
Argument = tuple[str, int | str]


@dataclass(frozen=True)
class Call:
    """One operation, as a failed check shows it. `since` is the number of the first that led to it."""

    action: str
    args: tuple[Any, ...]
    named: dict[str, Any]
    outcome: Outcome
    since: int

    @property
    def name(self) -> str:
        """The name of the function or method that was called, without its object."""
        return self.args[0].label.rpartition(".")[2]


@dataclass(frozen=True)
class RemoteObject:
    """An object that stays with the code under test: its reference, and what to call it in messages.

    `since` is the number of the first call that led to it.
    """

    reference: wire.Reference
    label: str
    since: int


@dataclass
class _LocalCopy:
    """A container that crossed by value, with what it held then."""

    value: Any
    content: bytes
    remote: RemoteObject


class CodeClient:
    """Sends a check's operations to the code under test, and keeps a log of them in `calls`.

    A change that the code makes to an argument is made to the check's copy too, if it is one of `in_place`.
    With None for that, every change is.
    """

    def __init__(self, function: Function, in_place: Collection[Argument] | None = None) -> None:
        self._function, self.in_place = function, in_place
        self.calls: list[Call] = []
        self.mode = ""
        self.forbidden: list[str] = []
        self.names_read: set[str] = set()
        self._results: dict[int, _LocalCopy] = {}
        self._watched: deque[_LocalCopy] = deque(maxlen=MAX_WATCHED)

    def lookup(self, name: str) -> Any:
        """Read one of the code's global names."""
        return self._read("lookup", (name,), name)

    def attribute(self, handle: Handle, name: str) -> Any:
        """Read an attribute of one of its objects."""
        return self._read("getattr", (handle, name), f"{_remote(handle).label}.{name}")

    def perform(self, action: str, args: Sequence[Any], named: dict[str, Any] | None = None) -> Any:
        """Carry out an operation of runner/child/host.py, and give its result."""
        named = named or {}
        if len(self.calls) == MAX_CALLS:  # as when it goes through an iterator that never ends
            raise Stopped("time-limit", f"kept a check busy for more than {MAX_CALLS:,} calls")
        call = self._send(action, args, named)
        self.calls.append(call)
        since = min(call.since, len(self.calls) - 1)
        label = result_name(call) if action == "call" else "result"
        value = self._with_handles(value_of(call.outcome), label, since)
        if action == "call":
            self._copy_remote_changes(call, arguments_by_key(args[1:], named))
        copies = self._remember(value, call.outcome, label, since, wanted=_is_container)
        self._watched += [local for local in copies if is_mutable(local.value)]
        return value

    def label_of(self, value: Any) -> str:
        """What a container that the code has returned is called, or "" for any other value."""
        return self._results[id(value)].remote.label if id(value) in self._results else ""

    def _read(self, action: str, args: Sequence[Any], label: str) -> Any:
        self.names_read.add(args[-1])
        call = self._send(action, args, {})
        value = self._with_handles(value_of(call.outcome), label, call.since)
        self._watched += self._remember(value, call.outcome, label, call.since, wanted=is_mutable)
        return value

    def _send(self, action: str, args: Sequence[Any], named: dict[str, Any]) -> Call:
        """Send one operation, with references in place of remote objects, and return its record."""
        self._send_local_changes()
        shown = tuple(map(self._argument, args)), {key: self._argument(arg) for key, arg in named.items()}
        starts = [_NO_CALL]

        def sent(item: Any) -> Any:
            if not isinstance(item, RemoteObject):
                return item
            starts.append(item.since)
            return item.reference

        mode = self.mode if action == "call" else ""
        sent_args, sent_named = map_leaves(sent, shown)
        outcome = self._function.perform(action, sent_args, sent_named, mode, self.forbidden)
        return Call(action, *shown, outcome, since=min(starts))

    def _argument(self, value: Any) -> Any:
        """A snapshot of an argument. A container that comes back as it left is the student's own again."""
        local = self._results.get(id(value))
        if local and local.content == _content(value):
            return local.remote
        return plain_copy(value, _as_argument)

    def _with_handles(self, value: Any, label: str, since: int) -> Any:
        """Replace each reference in a result with a handle."""

        def handle(item: Any) -> Any:
            if not isinstance(item, wire.Reference):
                return item
            return Handle(self, RemoteObject(item, label if item is value else f"<part of {label}>", since))

        return map_leaves(handle, value)

    def _remember(
        self, value: Any, outcome: Outcome, label: str, since: int, wanted: Callable[[Any], bool]
    ) -> list[_LocalCopy]:
        """Note which objects on the other side the `wanted` parts of a value are copies of."""
        copies = []
        for place, number in outcome.kept.items():
            if wanted(part := _part(value, place)) and self.mode != "time":
                name = label if place == WHOLE else f"{label}[{place}]"
                remote = RemoteObject(wire.Reference(number, type(part).__name__), name, since)
                copies.append(_LocalCopy(part, _content(part), remote))
                self._results[id(part)] = copies[-1]
        return copies

    def _send_local_changes(self) -> None:
        """Pass on what the check has done to attributes and results, as by `model.params["W"] = W`."""
        for local in list(self._watched):
            if (content := _content(local.value)) != local.content:
                value, local.content = plain_copy(local.value, _as_argument), content
                self.perform("overwrite", (local.remote, value))

    def _copy_remote_changes(self, call: Call, given: dict[int | str, Any]) -> None:
        """Make the changes that a call made to its arguments in the check's own objects too."""
        for key, after in call.outcome.after.items():
            if key in given and (self.in_place is None or (call.name, key) in self.in_place):
                before = given[key]
                if type(after) is type(before) and is_mutable(before):
                    overwrite(before, self._with_handles(after, "an argument", call.since))
                    if local := self._results.get(id(before)):
                        local.content = _content(before)


class Code:
    """The names that the code under test defines, as attributes."""

    def __init__(self, client: CodeClient) -> None:
        self.__client = client

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__client.lookup(name)


class Handle:
    """An object that stays with the code under test. It can be called, read, changed and passed back."""

    __slots__ = ("__client", "__remote")

    def __init__(self, client: CodeClient, remote: RemoteObject) -> None:
        object.__setattr__(self, "_Handle__client", client)
        object.__setattr__(self, "_Handle__remote", remote)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        return self.__client.perform("call", (self, *args), named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # as when NumPy asks whether this is an array
            raise AttributeError(name)
        return self.__client.attribute(self, name)

    def __iter__(self) -> Iterator[Any]:
        iterator = self.__client.perform("iter", (self,))
        while True:
            try:
                yield self.__client.perform("next", (iterator,))
            except Raised as raised:
                if raised.outcome.error != "StopIteration":
                    raise
                return

    def __deepcopy__(self, memo: object) -> Handle:
        """Return this same handle: the object that it stands for is not copied."""
        return self

    def __hash__(self) -> int:
        return hash(self.__remote.reference)


class _NoLength(Raised, TypeError):
    """The TypeError of `len(handle)`. `list(handle)` asks for a length, and ignores only that type."""


def _forward(action: str) -> None:
    """Give `Handle` the special method of an operator, which sends it to the remote object."""

    def method(handle: Any, *args: Any) -> Any:
        try:
            return handle._Handle__client.perform(action, (handle, *args))
        except Raised as raised:
            if action == "len" and raised.outcome.error == "TypeError":
                raise _NoLength(raised.outcome) from None
            raise

    setattr(Handle, f"__{action}__", method)


for _action in OPERATORS:
    _forward(_action)


def result_name(call: Call) -> str:
    """What a failed check calls the result of a call: `stack` for that of `Stack()`."""
    name = call.name
    return name.lower() if name[:1].isupper() else f"{name.strip('<>')}_result"


def snapshot_of(value: Any) -> Any:
    """A copy of a value that has references in place of its handles."""
    return plain_copy(
        value, lambda item: _remote(item).reference if isinstance(item, Handle) else _opaque(item)
    )


def _opaque(item: Any) -> Any:
    return item if isinstance(item, wire.Opaque) else wire.Opaque(type(item).__name__)


def _remote(handle: Any) -> RemoteObject:
    return handle._Handle__remote


def _as_argument(item: Any) -> Any:
    """What crosses for an argument that is no plain data."""
    if isinstance(item, Handle):
        return _remote(item)
    if isinstance(item, np.random.Generator):
        return np.random.Generator(copy.deepcopy(item.bit_generator))
    if isinstance(item, PurePath):  # the code runs beside the assignment's files, wherever that is
        return Path(os.path.relpath(item)).as_posix() if item.is_absolute() else item.as_posix()
    if isinstance(item, RemoteObject) or (callable(item) and not isinstance(item, type)):
        return item
    raise TypeError(
        f"a {type(item).__name__} cannot be passed to the student's code. Pass plain data or a function, "
        "or make the object on that side, from a name in `trial.code`"
    )


def _is_container(value: Any) -> bool:
    return isinstance(value, tuple | list | dict | set)


def _content(value: Any) -> bytes:
    return wire.dumps(snapshot_of(value))


def _part(value: Any, place: Any) -> Any:
    """The part of a result that the other side says it has kept, or None if there is no such part."""
    if place == WHOLE:
        return value
    is_item = isinstance(value, tuple | list) and type(place) is int and 0 <= place < len(value)
    return value[place] if is_item else None
