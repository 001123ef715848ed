"""`nbgrader export`: its CSV file leaves blank each grade that is not current."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.apps.exportapp import ExportApp
from nbgrader.converters import NbGraderException
from nbgrader.plugins import CsvExportPlugin

from autograder.course.layout import Course, all_assignments
from autograder.course.seam.converter import reported
from autograder.course.store.standings import read_class
from autograder.errors import UsageError
from autograder.files import replacing
from autograder.outputs.text import printable
from autograder.targets import check_target


def start(app: ExportApp, original: Callable[[], None]) -> None:
    """Stands in for the command's `start`."""
    try:
        with reported(app.log):
            _export(app, original)
    except NbGraderException:
        app.exit(1)


def _export(app: ExportApp, original: Callable[[], None]) -> None:
    """Run the exporter. nbgrader's CSV gets blanks for stale grades, and any other is refused for them."""
    plugin = app.plugin_class(parent=app)
    names = all_assignments(app.coursedir)
    courses = [
        Course(app.coursedir, name, app.config)
        for name in names
        if not plugin.assignment or name in map(str, plugin.assignment)
    ]
    students = set(map(str, plugin.student)) or None
    blank = {
        (course.assignment, student) for course in courses for student in _without_grade(course, students)
    }
    if type(plugin) is not CsvExportPlugin:
        if blank:
            raise UsageError(
                f"{type(plugin).__name__} would export those as grades, so nothing was written: "
                "mend them, or choose others with --assignment and --student"
            )
        return original()
    out = Path(plugin.to or "grades.csv")
    check_target(out, [path for course in courses for path in course.private_paths], tables=True)
    with replacing(out) as draft:
        # The plugin would log the draft's name.
        plugin.to, plugin.log = str(draft), logging.Logger("export", logging.WARNING)
        with Gradebook(app.coursedir.db_url, app.coursedir.course_id) as gradebook:
            plugin.export(gradebook)
        lines = draft.read_bytes().splitlines(keepends=True)
        draft.write_bytes(b"".join(_blanked(line, blank) for line in lines))
    app.log.info("Exported grades to %s", out)


def _without_grade(course: Course, students: set[str] | None) -> list[str]:
    """Log and return the students whose grade in the gradebook is missing, stale, or marked on older work."""
    log, group, found = course.directory.log, read_class(course, students), []
    for student, standing in group.standings.items():
        cause = standing.problem
        if standing.changed:
            cause = f"Changed since it was marked: {', '.join(standing.changed)}."
        elif standing.held:
            cause = f"The grader may have caused the points lost in {', '.join(standing.held)}: mark them."
        if cause:
            log.warning("%s", printable(f"{course.assignment}: {student} has no grade. {cause}"))
            found.append(student)
    if unmarked := sum(bool(standing.awaiting) for standing in group.standings.values()):
        log.warning("%s: %d await marking; their scores are the points so far", course.assignment, unmarked)
    return found


def _blanked(line: bytes, blank: set[tuple[str, str]]) -> bytes:
    """nbgrader quotes nothing, so the columns are counted from both ends, around the names."""
    assignment, _, _, student, *_ = [*line.decode(errors="replace").split(","), "", "", ""]
    if (assignment, student) not in blank:
        return line
    head, _, _, _, max_score = line.rsplit(b",", 4)
    return head + b",,,," + max_score
