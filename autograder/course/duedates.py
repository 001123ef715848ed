"""`nbgrader db assignment add`: reads a due date rightly, or refuses it.

nbgrader's own reading takes `+0100` for a hundred seconds, and a zone that it does not know for UTC.
"""

from __future__ import annotations

from collections.abc import Callable

from nbgrader.apps.dbapp import DbAssignmentAddApp

from autograder.course.lateness import time_zones
from autograder.course.methods import replace_method
from autograder.course.times import TimeError, parse_time


def install() -> None:
    replace_method(DbAssignmentAddApp, "start", _start)


def _start(app: DbAssignmentAddApp, original: Callable[[], None]) -> None:
    if app.duedate:
        try:
            app.duedate = parse_time(app.duedate, time_zones(app.config), date_alone=True).isoformat()
        except TimeError as error:
            app.fail("%s", f"--duedate is {error}")
    original()
