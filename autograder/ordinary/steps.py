"""Sorts a course's preprocessors into those that run before the kernel and those that run after it.

nbgrader's own that read or write the gradebook, cell by cell, are left out: `repair.py` and the ledger do
their work. Any other runs as it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nbgrader import converters
from nbgrader import preprocessors as stock
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from autograder.errors import UsageError
from autograder.ordinary.execute import ExecuteStep

_REPLACED = (
    stock.ClearOutput,
    stock.DeduplicateIds,
    stock.OverwriteKernelspec,
    stock.OverwriteCells,
    stock.CheckCellMetadata,
    stock.AssignLatePenalties,
)


@dataclass(frozen=True)
class Steps:
    """If `after` has a step of the course's own, it also has nbgrader's `SaveAutoGrades`, and `saves`."""

    before: list[Any]
    execution: ExecuteStep
    after: list[Any]
    overwrites: bool
    saves: bool

    @classmethod
    def of(cls, converter: converters.Autograde) -> Steps:
        listed = [*converter.sanitize_preprocessors, *converter.autograde_preprocessors]
        steps = [_instance(each, converter) for each in listed]
        steps = [step for step in steps if _is_enabled(step)]
        running = [number for number, step in enumerate(steps) if isinstance(step, stock.Execute)]
        if len(running) != 1:
            raise UsageError(
                "c.Autograde.autograde_preprocessors must hold nbgrader's Execute, or a subclass, once: "
                "no other step can be confined"
            )
        kind = type(steps[running[0]])
        names = [base.__name__ for base in kind.__mro__]
        config = Config({name: converter.config[name] for name in names if name in converter.config})
        config.merge(
            Config({name: each for name, each in converter.config.Autograde.items() if name in names})
        )
        before, after = (
            [step for step in part if type(step) not in _REPLACED]
            for part in (steps[: running[0]], steps[running[0] + 1 :])
        )
        saves = any(not type(step).__module__.startswith(("nbgrader.", "nbconvert.")) for step in after)
        return cls(
            before=before,
            execution=ExecuteStep(kind, config),
            after=[step for step in after if saves or type(step) is not stock.SaveAutoGrades],
            overwrites=any(type(step) is stock.OverwriteCells for step in steps),
            saves=saves,
        )


def apply(steps: Sequence[Any], notebook: Any, resources: dict[str, Any]) -> Any:
    for step in steps:
        notebook, resources = getattr(step, "preprocess", step)(notebook, resources)
    return notebook


def _instance(step: Any, parent: converters.Autograde) -> Any:
    """A list may hold a class, its dotted name, an instance or a function."""
    step = import_item(step) if isinstance(step, str) else step
    return step(parent=parent) if isinstance(step, type) else step


def _is_enabled(step: Any) -> bool:
    return getattr(step, "enabled", True)
