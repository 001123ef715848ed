"""The seam: a course's nbgrader_config.py calls `install`, and nbgrader then uses our converters."""

from __future__ import annotations

from nbgrader.apps import api, autogradeapp, generateassignmentapp, generatefeedbackapp
from traitlets.config import Config

from autograder.course.autograde import Autograde
from autograder.course.exchange import ReleaseAssignment
from autograder.course.feedback import GenerateFeedback
from autograder.course.generate import GenerateAssignment


def install(c: Config) -> None:
    """nbgrader has no setting for its converters, so they are replaced where it looks them up."""
    # Each command has its own module, and the formgrader goes through `api`.
    api.Autograde = autogradeapp.Autograde = Autograde
    api.GenerateAssignment = generateassignmentapp.GenerateAssignment = GenerateAssignment
    api.GenerateFeedback = generatefeedbackapp.GenerateFeedback = GenerateFeedback
    c.ExchangeFactory.setdefault("release_assignment", ReleaseAssignment)
