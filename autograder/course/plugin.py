"""The seam: a course's nbgrader_config.py calls `install`, and nbgrader then uses our code."""

from __future__ import annotations

from nbgrader.apps import api, autogradeapp, exportapp, generateassignmentapp, generatefeedbackapp
from traitlets.config import Config

from autograder.course import duedates, exchange, export, formgrader
from autograder.course.autograde import Autograde
from autograder.course.feedback import GenerateFeedback
from autograder.course.generate import GenerateAssignment
from autograder.course.methods import replace_method
from autograder.outputs.terminal import tolerate_any_console


def install(c: Config) -> None:
    """nbgrader has no setting for its converters, so they are replaced where it looks them up."""
    # Each command has its own module, and the formgrader goes through `api`.
    api.Autograde = autogradeapp.Autograde = Autograde
    api.GenerateAssignment = generateassignmentapp.GenerateAssignment = GenerateAssignment
    api.GenerateFeedback = generatefeedbackapp.GenerateFeedback = GenerateFeedback
    replace_method(exportapp.ExportApp, "start", export.start)
    formgrader.install()
    duedates.install()
    exchange.install()
    tolerate_any_console()
