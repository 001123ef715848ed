"""Stops `nbgrader autograde` when nbgrader_config.py has not loaded.

nbgrader logs an error in that file and goes on with its defaults, which would run students' code unconfined.
It reads nbgrader_config.json all the same, so that file names the exporter below.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import BaseConverter, NbGraderException
from traitlets.config import Config

from autograder.files import write_whole

GUARD_FILE = "nbgrader_config.json"


class GuardedExporter(NotebookExporter):
    """An exporter that refuses to start unless our plugin is installed."""

    def __init__(self, parent: BaseConverter, **options: Any) -> None:
        require_config(parent)
        super().__init__(parent=parent, **options)


def write_guard(folder: Path) -> None:
    """Name that exporter in the course's nbgrader_config.json, unless the course has its own."""
    file = folder / GUARD_FILE
    settings = json.loads(file.read_bytes()) if file.is_file() else {}
    if "exporter_class" not in settings.setdefault("Autograde", {}):
        settings["Autograde"]["exporter_class"] = f"{__name__}.{GuardedExporter.__name__}"
        write_whole(file, f"{json.dumps(settings, indent=2)}\n".encode())


def mark_loaded(c: Config) -> None:
    """Note in the settings that the plugin is installed. The note is lost if a later line fails."""
    c.AutograderPlugin.loaded = True


def require_config(converter: BaseConverter) -> None:
    """Stop the converter if the course has the guard and its settings did not load."""
    if converter.exporter_class is GuardedExporter and not converter.config.AutograderPlugin.get("loaded"):
        message = (
            "nobody was graded: nbgrader_config.py has an error or lacks the lines of `autograder init`. "
            f"To grade without the autograder, unconfined, remove `exporter_class` from {GUARD_FILE}."
        )
        converter.log.error("%s", message)
        raise NbGraderException(message)
