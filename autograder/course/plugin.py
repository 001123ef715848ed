"""The entry point: a course's nbgrader_config.py calls `install`, and nbgrader then uses our code."""

from traitlets.config import Config

from autograder.startup import loading


def install(c: Config) -> None:
    """Have nbgrader's commands and its formgrader use the autograder."""
    with loading():
        from autograder.course.seam import patches
    patches.install(c)
