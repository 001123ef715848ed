"""Reads a due date rightly or refuses it, in `nbgrader db assignment add` and in the formgrader.

nbgrader's own reading takes `+0100` for a hundred seconds, and a zone that it does not know for UTC.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from nbgrader.apps.dbapp import DbAssignmentAddApp
from tornado.web import HTTPError

from autograder.course.store.lateness import time_zones
from autograder.course.store.times import TimeError, parse_time


def add_assignment(app: DbAssignmentAddApp, original: Callable[[], None]) -> None:
    """Stands in for the command's `start`."""
    if app.duedate:
        try:
            app.duedate = parse_time(app.duedate, time_zones(app.config), date_alone=True).isoformat()
        except TimeError as error:
            app.fail("%s", f"--duedate is {error}")
    original()


def edit_assignment(handler: Any, original: Callable[[str], None], assignment_id: str) -> None:
    """Stands in for the `put` of the formgrader's dialog."""
    sent = handler.get_json_body() if handler.current_user else None
    if sent and sent.get("duedate_notimezone"):
        text = f"{sent['duedate_notimezone']} {sent.get('duedate_timezone') or ''}"
        try:
            due = parse_time(text, time_zones(handler.coursedir.config), date_alone=True)
        except TimeError as error:
            raise HTTPError(400, "%s", f"The due date was not saved. It is {error}") from None
        utc = {"duedate_notimezone": due.isoformat(), "duedate_timezone": "+0000"}
        handler.request.body = json.dumps(sent | utc).encode()
    original(assignment_id)
