"""Works out when a submission came, how late that is, and what it costs."""

from __future__ import annotations

import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from dateutil import tz
from nbgrader import api
from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties
from traitlets import TraitError
from traitlets.config import Config

from autograder.course.layout import Course
from autograder.course.store.notes import Notes
from autograder.course.store.records import TIMESTAMP_FILE, parse_receipt, read_arrival, read_receipt
from autograder.course.store.times import EXAMPLE, TimeError, parse_time
from autograder.errors import Unreadable, UsageError

# Canvas says that work is late, but not by how much.
BARELY_LATE = 1.0

_NOTE = "lateness"


@dataclass(frozen=True)
class Lateness:
    """A submission's time in UTC, the seconds by which that missed its deadline, and the points lost."""

    timestamp: datetime | None = None
    seconds: float = 0
    penalty: float | None = None


@dataclass(frozen=True)
class Arrival:
    """How a submission came: its ARRIVAL_FILES, its time in UTC, and how late an LMS says that it is."""

    files: Mapping[str, bytes]
    timestamp: datetime | None
    reported_seconds: float


class LatePolicy:
    """An assignment's due date and the course's late-penalty plugin, with what an LMS said of lateness."""

    def __init__(self, course: Course, gradebook: api.Gradebook) -> None:
        entry = course.entry(gradebook)
        self._course, self._zones = course, time_zones(course.config)
        self._due: datetime | None = entry.duedate
        self._reported = Notes(gradebook.db, entry.id).get(_NOTE)
        self._plugin = _load_plugin(course)

    @property
    def penalises(self) -> bool:
        """Whether lateness can cost points in this course."""
        return self._plugin is not None

    def arrival(self, student: str) -> Arrival:
        """How and when a submission came. Raises Unreadable if its time is in doubt."""
        files = read_arrival(self._course.submitted(student))
        seconds = self._reported_seconds(student, parse_receipt(files))
        if text := files.get(TIMESTAMP_FILE, b"").decode("utf-8-sig", "replace").strip():
            try:
                return Arrival(files, parse_time(text, self._zones), seconds)
            except TimeError as error:
                raise Unreadable(f"{TIMESTAMP_FILE} holds {error}") from None
        if seconds and self._due:
            return Arrival(files, self._due + timedelta(seconds=seconds), seconds)
        if seconds and self.penalises:
            raise Unreadable(
                "the LMS calls it late, and the late penalty needs a due date: "
                f'run `nbgrader db assignment add {self._course.assignment} --duedate "{EXAMPLE}"` with yours'
            )
        return Arrival(files, None, seconds)

    def _reported_seconds(self, student: str, receipt: Mapping[str, object]) -> float:
        """The seconds by which the LMS calls the student's present upload late."""
        if student in self._reported:
            upload, seconds = self._reported[student]
            if upload == receipt.get("digest"):
                return seconds
        return BARELY_LATE if receipt.get("late") else 0

    def apply(
        self,
        student: str,
        score: float,
        timestamp: datetime | None,
        extension: timedelta | None,
        stored: Lateness,
    ) -> Lateness:
        """The lateness of work with this score, marks included. `stored` is what the gradebook has."""
        if timestamp is None:
            # Work that never had a time cannot owe its penalty to us: a script of the instructor's set it.
            return Lateness(penalty=None if stored.timestamp else stored.penalty)
        deadline = self._due + (extension or timedelta()) if self._due else timestamp
        seconds = max(0, (timestamp - deadline).total_seconds())
        if not seconds or self._plugin is None:
            return Lateness(timestamp, seconds)
        try:
            penalty = self._plugin.late_submission_penalty(student, score, seconds)
            return Lateness(timestamp, seconds, penalty and float(min(max(penalty, 0), score)))
        except Exception as error:
            raise UsageError(
                f"the late-penalty plugin failed for {student}: {type(error).__name__}: {error}"
            ) from None


def record_lateness(course: Course, seconds_late: Mapping[str, float]) -> None:
    """Store how late an LMS says that these students' present uploads were; 0 is on time."""
    with course.gradebook() as gradebook:
        notes = Notes(gradebook.db, course.entry(gradebook).id)
        before = notes.get(_NOTE)
        after = dict(before)
        for student, seconds in seconds_late.items():
            after.pop(student, None)
            if seconds:
                after[student] = [read_receipt(course.submitted(student)).get("digest"), seconds]
        if after != before:
            notes.put(_NOTE, after)
            gradebook.db.commit()


def time_zones(config: Config) -> list[tzinfo]:
    """The zones in which the course's exchange writes times, and its formgrader shows them."""
    names = [config.get(section, {}).get("timezone") for section in ("Exchange", "NbGraderAPI")]
    return [zone for name in names if isinstance(name, str) and (zone := tz.gettz(name))]


def _load_plugin(course: Course) -> LateSubmissionPlugin | None:
    """The course's late-penalty plugin, unless it has none that could take a point off."""
    if course.root not in map(Path, sys.path):  # as for nbgrader's commands, it may lie in the course
        sys.path.append(str(course.root))
    try:
        settings = AssignLatePenalties(config=course.config)
        # nbgrader's own plugin logs a line for each call.
        plugin = settings.plugin_class(config=course.config, log=logging.Logger("late", logging.WARNING))
    except (TraitError, ImportError) as error:
        raise UsageError(f"the late-penalty plugin cannot be loaded: {error}") from None
    idle = type(plugin) is LateSubmissionPlugin and plugin.penalty_method == "none"
    return plugin if settings.enabled and not idle else None
