"""What an assignment's `checks` package imports. docs/own-assignment.md walks through it."""

from autograder.authoring.classifier import Edge, Loss, Reading, Slip, Theory
from autograder.authoring.compare import array, close, describe, example, number, pair, ratio, unchanged
from autograder.authoring.forms import Added, diagnose_penalty
from autograder.authoring.losses import loss_task
from autograder.authoring.task import Task
from autograder.cifar10.batch import Images
from autograder.grading.checks import Mistake, Problem, Wrong, check
from autograder.grading.data import Data
from autograder.grading.trial import Raised, Trial
from autograder.runner.session import Stopped

__all__ = [
    "Added", "Data", "Edge", "Images", "Loss", "Mistake", "Problem", "Raised", "Reading", "Slip", "Stopped",
    "Task", "Theory", "Trial", "Wrong", "array", "check", "close", "describe", "diagnose_penalty", "example",
    "loss_task", "number", "pair", "ratio", "unchanged",
]  # fmt: skip
