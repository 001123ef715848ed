"""The graded methods and functions of the nearest-neighbour lesson, with their checks."""

from autograder.authoring import Task

from . import distances, folds, vote

CLASS = "KNearestNeighbor"

TASKS = [
    Task("compute_distances_two_loops", distances.TWO_LOOPS, method_of=CLASS),
    Task("compute_distances_one_loop", distances.ONE_LOOP, method_of=CLASS),
    Task("compute_distances_no_loops", distances.NO_LOOPS, method_of=CLASS),
    Task("predict_labels", [vote.nearest, vote.majority, vote.ties], method_of=CLASS),
    Task("cross_validate", [folds.folds, folds.accuracies]),
]
