"""What a student's notebook calls: the official checks, on public problems, for no points."""

from autograder.practice.live import check, on_arrays
from autograder.practice.saved import check_saved

__all__ = ["check", "check_saved", "on_arrays"]
