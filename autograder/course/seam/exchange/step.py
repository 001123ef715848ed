"""What the two releasing steps share: running the exchange's own code on files of our choosing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbgrader.converters import NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory, abc

from autograder.course.seam.converter import reported


class ExchangeStep:
    """One command of an exchange. `run_exchange` is what the exchange would have done by itself."""

    def __init__(self, exchange: abc.Exchange, factory: ExchangeFactory) -> None:
        self.exchange, self.factory, self.log = exchange, factory, exchange.log
        self.run_exchange = exchange.start

    def start(self) -> None:
        """Carry out the command, in place of the exchange's own `start`."""
        raise NotImplementedError

    @property
    def coursedir(self) -> CourseDirectory:
        """The course as the exchange sees it now."""
        return self.exchange.coursedir

    @contextmanager
    def using_settings(self, **changes: Any) -> Iterator[None]:
        """Show the exchange the course with these settings changed."""
        real = self.coursedir
        self.exchange.coursedir = CourseDirectory(**real.trait_values(config=True) | changes)
        try:
            yield
        finally:
            self.exchange.coursedir = real

    @contextmanager
    def staging(self, **changes: Any) -> Iterator[None]:
        """Show the exchange an empty temporary course, with the real one's id, settings and gradebook."""
        # A course's own layout may hold absolute paths, which would lead out of the temporary folder.
        names = "directory_structure", "release_directory", "feedback_directory"
        layout = {name: CourseDirectory().trait_defaults(name) for name in names}
        with TemporaryDirectory() as root, self.using_settings(root=root, **layout, **changes):
            yield

    def course_folder(self, step: str, student: str = ".") -> Path:
        """The assignment's folder for one of nbgrader's steps, in the course that the exchange sees."""
        return Path(self.coursedir.format_path(step, student, self.coursedir.assignment_id))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Log our own failures, and end with the error that nbgrader expects of an exchange."""
        try:
            with reported(self.log):
                yield
        except NbGraderException as error:
            raise ExchangeError(str(error)) from None
