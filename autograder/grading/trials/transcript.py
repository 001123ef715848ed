"""Writes a check's calls out as Python, so that a student can repeat them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograder.grading.trials.handles import Call, RemoteObject, result_name
from autograder.grading.values.display import show

MAX_CALLS = 14
MAX_CHARACTERS = 3000  # which leaves room in a message for the results
WIDTH = 90

_FORMS = {
    "setitem": "{0}[{1}] = {2}",
    "getitem": "{0}[{1}]",
    "contains": "{1} in {0}",
    "overwrite": "{0} = {1}",
    "neg": "-{0}",
    **{"eq": "{0} == {1}", "ne": "{0} != {1}", "lt": "{0} < {1}", "le": "{0} <= {1}"},
    **{"gt": "{0} > {1}", "ge": "{0} >= {1}", "add": "{0} + {1}", "sub": "{0} - {1}"},
    **{"mul": "{0} * {1}", "truediv": "{0} / {1}", "matmul": "{0} @ {1}"},
}


def transcript(calls: Sequence[Call], start: int, end: int) -> str:
    """The calls from `start` up to `end`, after the earlier ones that made the objects which they use."""
    first = min([start, *(call.since for call in calls[start:end])])
    used = {
        remote.label.partition(".")[0].partition("[")[0]
        for call in calls[first:end]
        for remote in _remote_arguments(call)
    }
    lines = [_statement(call, used) for call in calls[first:end] if call.action not in ("replace", "restore")]
    if len(lines) > MAX_CALLS:
        lines[2 : 2 - MAX_CALLS] = [f"# ... and {len(lines) - MAX_CALLS} more ..."]
    while len(lines) > 1 and sum(map(len, lines)) > MAX_CHARACTERS:
        if lines[0] == "# ...":
            del lines[1]
        else:
            lines[0] = "# ..."
    return "\n".join(lines)[:MAX_CHARACTERS]


def _remote_arguments(call: Call) -> list[RemoteObject]:
    return [arg for arg in (*call.args, *call.named.values()) if isinstance(arg, RemoteObject)]


def _statement(call: Call, used: set[str]) -> str:
    """One call as a line of Python. Its result gets a name if that is among those `used` later."""
    if call.action == "call":
        target = f"{result_name(call)} = " if result_name(call) in used else ""
        return _call(target + call.args[0].label, call.args[1:], call.named)
    if call.action == "setattr":
        head = f"{call.args[0].label}.{call.args[1]} = "
        return head + _argument(call.args[2], len(head))
    if call.action in _FORMS:
        return _FORMS[call.action].format(*(_argument(arg, 4) for arg in call.args))
    return _call(call.action, call.args, {})


def _call(head: str, args: Sequence[Any], named: dict[str, Any]) -> str:
    items = [_argument(arg, 4) for arg in args]
    items += [f"{key}={_argument(arg, 5 + len(key))}" for key, arg in named.items()]
    line = f"{head}({', '.join(items)})"
    if "\n" not in line and len(line) <= WIDTH:
        return line
    return f"{head}(\n" + "".join(f"    {item},\n" for item in items) + ")"


def _argument(value: Any, indent: int) -> str:
    if isinstance(value, RemoteObject):
        return value.label
    if isinstance(value, np.random.Generator):
        return "rng"
    if callable(value):
        return getattr(value, "__name__", "function")
    return show(value, indent)
