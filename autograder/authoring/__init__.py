"""What an assignment's checks import. docs/authoring.md describes each name."""

from autograder.authoring.task import Task
from autograder.cifar10.batch import Images
from autograder.grading.checks import Mistake, NotAttempted, Problem, Raised, Wrong, check
from autograder.grading.loading.data import Data
from autograder.grading.mistakes.diagnosis import diagnose
from autograder.grading.trials.trial import Trial
from autograder.grading.values.compare import array, close, describe, number, pair, ratio, unchanged
from autograder.grading.values.display import example
from autograder.linear.losses import loss_task
from autograder.linear.problems import Edge, Loss
from autograder.runner.session import Stopped

__all__ = [
    "Data", "Edge", "Images", "Loss", "Mistake", "NotAttempted", "Problem", "Raised", "Stopped", "Task",
    "Trial", "Wrong", "array", "check", "close", "describe", "diagnose", "example", "loss_task", "number",
    "pair", "ratio", "unchanged",
]  # fmt: skip


def __getattr__(name: str) -> object:
    """Give the upgrade step to checks that were written for version 0.1.0."""
    if name in ("Added", "Reading", "Slip", "Theory", "diagnose_penalty"):
        raise ImportError(
            f"{name} is gone, since checks that predict wrong results give the right one away. Take that "
            "code out, write each mistake as an edit of the solution in solutions/NAME_mistakes.toml, and "
            'run `autograder init .`. The changelog has the steps, under "Mistakes"'
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
