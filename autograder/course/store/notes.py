"""A table of our own in the gradebook, for what must change in one transaction with nbgrader's rows."""

from __future__ import annotations

import json
from typing import Any

from sqlalchemy import Column, MetaData, String, Table, Text, inspect, select
from sqlalchemy.orm import Session

# Format 1: `value` is a JSON object. nbgrader's own commands, `db upgrade` included, leave the table alone.
_NOTES = Table(
    "autograder_notes",
    MetaData(),
    Column("assignment_id", String(32), primary_key=True),
    Column("name", String(200), primary_key=True),
    Column("value", Text(), nullable=False),
)


class Notes:
    """One assignment's notes, by name. They are committed with the session."""

    def __init__(self, session: Session, assignment_id: str) -> None:
        self._session, self._assignment_id = session, assignment_id

    def get(self, name: str) -> dict[str, Any]:
        """A note, which is empty if there is none of that name."""
        if not inspect(self._session.connection()).has_table(_NOTES.name):
            return {}
        query = select(_NOTES.c.value).filter_by(assignment_id=self._assignment_id, name=name)
        return json.loads(self._session.scalar(query) or "{}")

    def starting(self, prefix: str) -> dict[str, dict[str, Any]]:
        """The notes whose names start so."""
        if not inspect(self._session.connection()).has_table(_NOTES.name):
            return {}
        query = select(_NOTES.c.name, _NOTES.c.value).filter_by(assignment_id=self._assignment_id)
        rows = self._session.execute(query.where(_NOTES.c.name.startswith(prefix, autoescape=True)))
        return {name: json.loads(value) for name, value in rows}

    def put(self, name: str, value: dict[str, Any]) -> None:
        """Replace a note. An empty one is removed."""
        key = {"assignment_id": self._assignment_id, "name": name}
        _NOTES.create(self._session.connection(), checkfirst=True)
        self._session.execute(_NOTES.delete().filter_by(**key))
        if value:
            self._session.execute(_NOTES.insert().values(**key, value=json.dumps(value)))

    def pop(self, name: str) -> dict[str, Any]:
        """Remove a note, and return it."""
        if value := self.get(name):
            self.put(name, {})
        return value
