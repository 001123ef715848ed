"""Scripts: the calls that a check makes, recorded so that they can be varied and run on other code."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import CellType, FunctionType
from typing import Any

from autograder.grading.trials.handles import Call, RemoteObject, result_name
from autograder.grading.trials.transcript import transcript
from autograder.runner.child.calling import Outcome
from autograder.runner.child.host import LocalFunction
from autograder.runner.child.objects import WHOLE
from autograder.runner.values import all_leaves, copy_arguments, map_leaves
from autograder.runner.wire import Reference

_numbers = itertools.count()  # no two scripts give an object the same number, so that they can be joined


@dataclass(frozen=True)
class Operation:
    """One operation of a `Host`. A `RemoteObject` among its arguments is an object from an earlier step.

    `gives` names the objects in its result by their places there. `error` is what it raised when recorded.
    """

    action: str
    args: tuple[Any, ...]
    named: dict[str, Any] = field(default_factory=dict)
    gives: dict[Any, RemoteObject] = field(default_factory=dict)
    error: str = ""

    @property
    def name(self) -> str:
        """The function or method that is called, without its object."""
        return self.args[0].label.rpartition(".")[2] if self.action == "call" else self.action

    @property
    def uses(self) -> list[RemoteObject]:
        """The objects among its arguments."""
        return [leaf for leaf in all_leaves((self.args, self.named)) if isinstance(leaf, RemoteObject)]

    def converted(self, convert: Callable[[Any], Any]) -> Operation:
        """The step with `convert` applied to each of its arguments."""
        named = {key: convert(arg) for key, arg in self.named.items()}
        return replace(self, args=tuple(map(convert, self.args)), named=named)


Script = tuple[Operation, ...]


class Recorder:
    """Passes a check's calls on to some code, and keeps them. Timed calls are too large to be of use."""

    def __init__(self, code: LocalFunction, function: str) -> None:
        self._code, self._function = code, function
        self._scripts: list[Script] = []
        self._steps: list[Operation] = []
        self._kept: dict[int, RemoteObject] = {}
        self.inspect, self.clock = code.inspect, code.clock

    def take(self) -> list[Script]:
        """The scripts since this was last called: each call of a problem, and each use of `trial.code`."""
        scripts, self._scripts, self._steps = [*self._scripts, *_separate(self._steps)], [], []
        return scripts

    def call(self, calls: Sequence[tuple[Any, ...]], mode: str = "") -> list[Outcome]:
        """As `Function.call`. Each call becomes a script of its own."""
        given = [_snapshot(args) for args in calls] if mode in ("", "count") else []
        outcomes = self._code.call(calls, mode)
        for args, outcome in zip(given, outcomes, strict=False):
            function = _new_object(self._function, "function")
            lookup = Operation("lookup", (self._function,), gives={(WHOLE,): function})
            self._scripts.append((lookup, Operation("call", (function, *args), error=outcome.error)))
        return outcomes

    def perform(
        self,
        action: str,
        args: tuple[Any, ...],
        named: dict[str, Any],
        mode: str = "",
        forbidden: Sequence[str] = (),
    ) -> Outcome:
        """As `Function.perform`. The operation becomes a step of the scripts that `take` gives."""
        given = map_leaves(self._as_remote, _snapshot((args, named)))
        outcome = self._code.perform(action, args, named, mode, forbidden)
        step = Operation(action, given[0], given[1], error=outcome.error)
        label = _label(step)
        for place, reference in _objects(outcome).items():
            name = label if place in (WHOLE, (WHOLE,)) else f"{label}[{place}]"
            step.gives[place] = self._kept[reference.number] = _new_object(name, reference.kind)
        if mode != "time":
            self._steps.append(step)
        return outcome

    def _as_remote(self, leaf: Any) -> Any:
        return self._kept[leaf.number] if isinstance(leaf, Reference) else leaf


def run_script(script: Script, code: LocalFunction) -> Iterator[Outcome]:
    """Yield each step's outcome. One that lacks an object from an earlier step fails with a LookupError."""
    objects: dict[RemoteObject, Reference] = {}
    cells: dict[int, CellType] = {}

    def resolve(leaf: Any) -> Any:
        return objects[leaf] if isinstance(leaf, RemoteObject) else _with_own_state(leaf, cells)

    for step in script:
        try:
            args, named = map_leaves(resolve, (step.args, step.named))
        except KeyError as error:
            yield Outcome(error="LookupError", detail=f"there is no {error.args[0].label}")
            continue
        outcome = code.perform(step.action, args, named)
        found = _objects(outcome)
        objects.update({kept: found[place] for place, kept in step.gives.items() if place in found})
        yield outcome


def script_text(script: Script) -> str:
    """The script as Python. Of the steps that only read a name or an attribute, just the last is shown."""
    shown = [step for step in script if step.action not in ("lookup", "getattr")]
    text = transcript(
        [Call(step.action, step.args, step.named, Outcome(), 0) for step in shown], 0, len(shown)
    )
    last = script[-1]
    return f"{text}\n{_label(last)}".strip() if last.action in ("lookup", "getattr") else text


def _snapshot(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """A copy of some arguments that no later call can change."""
    cells: dict[int, CellType] = {}
    return map_leaves(lambda leaf: _with_own_state(leaf, cells), copy_arguments(args))


def _with_own_state(value: Any, cells: dict[int, CellType]) -> Any:
    """A copy of a function that a check passes, so that what it notes of its calls reaches no later run.

    Functions that are copied with the same `cells` still share their variables. Other values are kept.
    """
    if not isinstance(value, FunctionType) or not value.__closure__:
        return value
    for cell in value.__closure__:
        if id(cell) not in cells:
            cells[id(cell)] = CellType()
            with suppress(ValueError):  # the variable has no value yet
                held = cell.cell_contents
                is_container = isinstance(held, list | dict | set)
                cells[id(cell)].cell_contents = (
                    copy.copy(held) if is_container else _with_own_state(held, cells)
                )
    closure = tuple(cells[id(cell)] for cell in value.__closure__)
    function = FunctionType(value.__code__, value.__globals__, value.__name__, value.__defaults__, closure)
    function.__kwdefaults__ = value.__kwdefaults__
    return function


def _separate(steps: Sequence[Operation]) -> list[Script]:
    """Group the steps that share objects. One whose object was not recorded is left out."""
    groups: dict[int, list[int]] = {}
    makers: dict[RemoteObject, int] = {}
    for number, step in enumerate(steps):
        if all(kept in makers for kept in step.uses):
            earlier = {member for kept in step.uses for member in groups[makers[kept]]}
            group = sorted({number, *earlier})
            groups |= dict.fromkeys(group, group)
            makers |= dict.fromkeys(step.gives.values(), number)
    return [
        tuple(steps[member] for member in group)
        for last, group in sorted(groups.items())
        if last == group[-1]
    ]


def _objects(outcome: Outcome) -> dict[Any, Reference]:
    """The objects that a result refers to: its containers by their places, and the rest by their order."""
    references = [leaf for leaf in all_leaves(outcome.value) if isinstance(leaf, Reference)]
    if isinstance(outcome.value, Reference):
        return {(WHOLE,): outcome.value}
    found: dict[Any, Reference] = {place: Reference(number, "") for place, number in outcome.kept.items()}
    return found | {(order,): reference for order, reference in enumerate(references)}


def _new_object(label: str, kind: str) -> RemoteObject:
    return RemoteObject(Reference(next(_numbers), kind), label, since=0)


def _label(step: Operation) -> str:
    """What a script's text calls the result of a step."""
    if step.action == "lookup":
        return step.args[0]
    if step.action == "getattr":
        return f"{step.args[0].label}.{step.args[1]}"
    return result_name(Call(step.action, step.args, {}, Outcome(), 0)) if step.action == "call" else "result"
