"""What a student's notebook calls: the official checks, on public problems, for no points."""

from autograder.practice.live import check, on_arrays
from autograder.practice.saved import check_saved
from autograder.practice.watch import watch_cells
from autograder.runner.child.methods import method_of

__all__ = ["check", "check_saved", "method_of", "on_arrays"]

watch_cells()
