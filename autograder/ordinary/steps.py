"""Sorts a course's preprocessors into those that run before the kernel and those that run after it.

nbgrader's own that read or write the gradebook, cell by cell, are left out: `repair.py` and the store do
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
    """A course's preprocessors, around the one that runs the notebook.

    `overwrites` says that locked cells get the instructor's text back. If `after` has a step of the course's
    own, `saves` is set, and `after` also has nbgrader's `SaveAutoGrades`.
    """

    before: list[Any]
    execution: ExecuteStep
    after: list[Any]
    overwrites: bool
    saves: bool

    @classmethod
    def of(cls, converter: converters.Autograde) -> Steps:
        """Sort the converter's preprocessors. Raises UsageError unless just one is an `Execute`."""
        listed = [*converter.sanitize_preprocessors, *converter.autograde_preprocessors]
        steps = [_instance(each, converter) for each in listed]
        steps = [step for step in steps if getattr(step, "enabled", True)]
        running = [number for number, step in enumerate(steps) if isinstance(step, stock.Execute)]
        if len(running) != 1:
            raise UsageError(
                "c.Autograde.autograde_preprocessors must hold nbgrader's Execute, or a subclass, once: "
                "no other step can be confined"
            )
        (position,) = running
        kind = type(steps[position])
        before = [step for step in steps[:position] if type(step) not in _REPLACED]
        after = [step for step in steps[position + 1 :] if type(step) not in _REPLACED]
        saves = any(not type(step).__module__.startswith(("nbgrader.", "nbconvert.")) for step in after)
        return cls(
            before=before,
            execution=ExecuteStep(kind, _config_of(kind, converter.config)),
            after=[step for step in after if saves or type(step) is not stock.SaveAutoGrades],
            overwrites=any(type(step) is stock.OverwriteCells for step in steps),
            saves=saves,
        )


def resources_for(student: str, assignment: str, notebook: str, db_url: str) -> dict[str, Any]:
    """The `resources` that nbgrader gives its preprocessors."""
    return {
        "unique_key": notebook,
        "metadata": {"name": notebook},
        "nbgrader": {"student": student, "assignment": assignment, "notebook": notebook, "db_url": db_url},
    }


def apply(steps: Sequence[Any], notebook: Any, resources: dict[str, Any]) -> Any:
    """Pass a notebook through these preprocessors, in order."""
    for step in steps:
        notebook, resources = getattr(step, "preprocess", step)(notebook, resources)
    return notebook


def _instance(step: Any, parent: converters.Autograde) -> Any:
    """The preprocessor for an entry of the list: a class, its dotted name, an instance or a function."""
    step = import_item(step) if isinstance(step, str) else step
    return step(parent=parent) if isinstance(step, type) else step


def _config_of(kind: type, whole: Config) -> Config:
    """The sections of a course's config that apply to this class and its bases."""
    names = [base.__name__ for base in kind.__mro__]
    config = Config({name: whole[name] for name in names if name in whole})
    config.merge(Config({name: each for name, each in whole.Autograde.items() if name in names}))
    return config
