"""The `Task` that authors write, whose problems get CIFAR-10's images unless it names another source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from autograder.cifar10.batch import Images
from autograder.grading import checks
from autograder.linear.problems import SETTINGS


@dataclass(frozen=True)
class Task(checks.Task):
    """A graded function or class with its checks. The images are read only if a problem uses them."""

    source: checks.Source | None = Images
    # A rubric that was copied from a built-in assignment's may hold these.
    settings: Mapping[str, Any] = field(default_factory=lambda: SETTINGS)
