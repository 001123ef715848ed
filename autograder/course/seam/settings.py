"""The settings `c.Autograder.*` of nbgrader_config.py."""

from __future__ import annotations

import os
from pathlib import Path

from traitlets import Bool, Integer, List, TraitError, Unicode
from traitlets.config import Configurable

from autograder.course.layout import Course
from autograder.errors import UsageError
from autograder.grading.pool import Options
from autograder.runner.kernels.access import Access


class Autograder(Configurable):
    """The kit's own settings in nbgrader_config.py."""

    jobs = Integer(None, allow_none=True, min=1, help="Submissions at once; one a core.").tag(config=True)
    scheduler = Unicode(None, allow_none=True, help="The address of a Dask scheduler.").tag(config=True)
    unconfined = Bool(False, help="Run students' code without confinement.").tag(config=True)
    # The rest is for ordinary assignments.
    readable = List(Unicode(), help="Further files and folders that notebooks may read.").tag(config=True)
    writable = List(Unicode(), help="Further files and folders that they may write.").tag(config=True)
    environment = List(Unicode(), help="The names of further variables that they get.").tag(config=True)
    network = Bool(False, help="Let them use the network.").tag(config=True)
    memory_mb = Integer(Access.memory_mb, min=100, help="For a kernel and its processes.").tag(config=True)

    @classmethod
    def read(cls, parent: Configurable) -> Autograder:
        """Read the settings. An unknown name or a bad value is a UsageError."""
        known = cls.class_trait_names(config=True)
        if unknown := set(parent.config.get(cls.__name__, ())) - set(known):
            raise UsageError(
                f"c.Autograder.{min(unknown)} is no setting: there are {', '.join(sorted(known))}"
            )
        try:
            return cls(parent=parent)
        except TraitError as error:
            raise UsageError(str(error)) from None

    def options(self, private: list[Path]) -> Options:
        """The settings for the pool of workers, whose children must not read `private`."""
        return Options(jobs=self.jobs, scheduler=self.scheduler, unconfined=self.unconfined, private=private)

    def access(self, course: Course) -> Access:
        """What notebooks may use. A relative path starts from the course."""

        def paths(setting: str) -> tuple[str, ...]:
            found = [
                os.path.normpath(course.root / Path(each).expanduser()) for each in getattr(self, setting)
            ]
            for path in map(Path, found):
                if course.root.resolve().is_relative_to(path.resolve()):
                    raise UsageError(f"c.Autograder.{setting} has {path}, which holds the whole course")
                if any(path.resolve().is_relative_to(each.resolve()) for each in course.secret_paths):
                    raise UsageError(
                        f"c.Autograder.{setting} has {path}, which is private: move that elsewhere"
                    )
                if not path.exists() and not self.scheduler:
                    raise UsageError(f"c.Autograder.{setting} has {path}, which does not exist")
            return tuple(found)

        variables = tuple((name, os.environ[name]) for name in self.environment if name in os.environ)
        return Access(paths("readable"), paths("writable"), variables, self.network, self.memory_mb)
