"""The entry point: a course's nbgrader_config.py calls `install`, and nbgrader then uses our code."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from traitlets.config import Config

from autograder.startup import loading

_is_wanted = ContextVar("is_wanted", default=True)


def install(c: Config) -> None:
    """Have nbgrader's commands and its formgrader use the autograder."""
    if _is_wanted.get():
        with loading():
            from autograder.course.seam import patches
        patches.install(c)


@contextmanager
def settings_only() -> Iterator[None]:
    """Load a course's settings without the plugin, whose imports take a third of a second."""
    token = _is_wanted.set(False)
    try:
        yield
    finally:
        _is_wanted.reset(token)
