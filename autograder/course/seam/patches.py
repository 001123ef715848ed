"""Puts our converters and methods in the place of nbgrader's."""

from __future__ import annotations

import sys
from importlib import import_module

from nbgrader.apps import api, autogradeapp, dbapp, exportapp, generateassignmentapp, generatefeedbackapp
from nbgrader.preprocessors import SaveCells
from traitlets.config import Config

from autograder.course.seam import duedates, exchange, export, formgrader, guard, regenerate, stale_pages
from autograder.course.seam.autograde import Autograde
from autograder.course.seam.feedback import GenerateFeedback
from autograder.course.seam.generate import GenerateAssignment
from autograder.course.seam.methods import replace_method
from autograder.outputs.terminal import tolerate_any_console


def install(c: Config) -> None:
    """Replace nbgrader's converters and some methods where it looks them up. It has no setting for that."""
    guard.mark_loaded(c)
    # Each command has its own module, and the formgrader goes through `api`.
    api.Autograde = autogradeapp.Autograde = Autograde
    api.GenerateAssignment = generateassignmentapp.GenerateAssignment = GenerateAssignment
    api.GenerateFeedback = generatefeedbackapp.GenerateFeedback = GenerateFeedback
    replace_method(exportapp.ExportApp, "start", export.start)
    replace_method(SaveCells, "preprocess", regenerate.save_cells)
    formgrader.install()
    replace_method(dbapp.DbAssignmentAddApp, "start", duedates.add_assignment)
    # Only a formgrader has loaded these, and they are slow to import.
    if handlers := sys.modules.get("nbgrader.server_extensions.formgrader.apihandlers"):
        replace_method(handlers.AssignmentHandler, "put", duedates.edit_assignment)
        stale_pages.install(handlers, import_module("nbgrader.server_extensions.formgrader.handlers"))
    exchange.install()
    tolerate_any_console()
