"""The `Task` that authors write, whose problems get CIFAR-10's images unless it names another source."""

from __future__ import annotations

from dataclasses import dataclass

from autograder.cifar10.batch import Images
from autograder.grading import checks


@dataclass(frozen=True)
class Task(checks.Task):
    """A graded function with its checks and problems. The images are read only if a problem uses them."""

    source: checks.Source | None = Images
