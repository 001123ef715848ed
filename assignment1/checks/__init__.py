"""This assignment's checks: one task for each graded function."""

from autograder.authoring import loss_task

from .grid_search import GRID_SEARCH
from .hinge import HINGE
from .l1_penalty import L1_PENALTY
from .predict import PREDICT
from .train import TRAIN

TASKS = [
    loss_task("svm_loss_naive", "naive", HINGE, loops=True),
    loss_task("svm_loss_vectorized", "vectorized", HINGE, faster_than="svm_loss_naive"),
    L1_PENALTY,
    TRAIN,
    PREDICT,
    GRID_SEARCH,
]
