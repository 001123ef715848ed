"""The solution in a child of its own, with the helper modules and data that it names."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from autograder.grading.assignment import Assignment
from autograder.intake.files import Upload
from autograder.intake.workspace import build_workspace
from autograder.runner.processes import Runner
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Session, Stopped


class ConfinedReference:
    """Runs the solution in a confined child, to be timed or to stand in for a student's function.

    The child starts with the first `pick`. `runner` is the one that runs the students' code.
    """

    def __init__(self, assignment: Assignment, runner: Runner) -> None:
        self._assignment, self._runner = assignment, runner
        self._own_runner: Runner | None = None
        self._session = Session(runner, assignment.rubric.limits)

    def pick(self, name: str) -> Session:
        """A session that calls the solution's function of this name, or the class of such a method."""
        source = self._assignment.solution.read_text("utf-8-sig")
        if not self._session.usable:
            self._start(source)
        self._session.load(self._assignment.template.owners.get(name, name), [("reference", 1, source)])
        return self._session

    def make_stand_in(self, name: str) -> Callable[..., Any]:
        """The solution's function, for a student's code to call. It runs confined, within the limits."""
        signature = inspect.signature(self._assignment.reference[name])

        def stand_in(*args: Any, **named: Any) -> Any:
            bound = signature.bind(*args, **named)
            bound.apply_defaults()
            try:
                (outcome,) = self.pick(name).call([bound.args])
            except Stopped as stopped:
                raise TypeError(f"with these arguments, {name} {stopped}") from None
            if outcome.error:
                raise TypeError(f"with these arguments, {name} raises {outcome.error}: {outcome.detail}")
            return outcome.value

        return stand_in

    def close(self) -> None:
        """End the child, and the runner if it has one of its own."""
        try:
            self._session.close()
        finally:
            if self._own_runner:
                self._own_runner.close()

    def _start(self, source: str) -> None:
        """Start the child. If the solution needs files, it gets a runner of its own."""
        assignment, name = self._assignment, self._assignment.solution.name
        upload = Upload(name, assignment.private_helpers)
        workspace = build_workspace(
            source, name=name, upload=upload, written={}, template=assignment.template
        )
        if not workspace.own and not workspace.ours:
            self._session.start()
            return
        # A runner's children share one scratch folder, where a student could read or change these files.
        if not self._own_runner:
            self._own_runner = open_runner(self._runner.settings, self._runner.confinement == "none")
            self._session = Session(self._own_runner, assignment.rubric.limits)
        self._session.start(workspace)
