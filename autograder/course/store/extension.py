"""Gives one student more time, before or after they hand in."""

from __future__ import annotations

import difflib
import re
from datetime import datetime, timedelta

from nbgrader import api

from autograder.course.layout import Course
from autograder.course.store.times import EXAMPLE
from autograder.errors import UsageError


def extend(course: Course, who: str, deadline: timedelta | datetime) -> tuple[str, datetime]:
    """Set a student's extension, as a length or by its end in UTC. Returns their id and their deadline."""
    with course.gradebook() as gradebook:
        entry = course.entry(gradebook)
        if entry.duedate is None:
            raise UsageError(
                f"{course.assignment} has no due date to extend. Set yours with "
                f'`nbgrader db assignment add {course.assignment} --duedate "{EXAMPLE}"`'
            )
        extension = deadline if isinstance(deadline, timedelta) else deadline - entry.duedate
        if extension < timedelta():
            raise UsageError(f"{deadline} UTC is before the due date, {entry.duedate} UTC")
        student = _find_student(course, gradebook, who)
        gradebook.update_or_create_student(student)
        # nbgrader keeps an extension with the submission, so one that is still to come gets an empty row.
        key = {"student_id": student, "assignment_id": entry.id}
        submission = gradebook.db.query(api.SubmittedAssignment).filter_by(**key).one_or_none()
        submission = submission or api.SubmittedAssignment(**key)
        submission.extension = extension or None
        gradebook.db.add(submission)
        gradebook.db.commit()
        return student, entry.duedate + extension


def _find_student(course: Course, gradebook: api.Gradebook, who: str) -> str:
    """The id of the one student who has this id, or else this name, email address or id in the LMS."""
    known: dict[str, list[str | None]] = {student: [] for student in course.students()}
    for person in gradebook.students:
        name = " ".join(filter(None, (person.first_name, person.last_name)))
        known[person.id] = [name, person.email, person.lms_user_id]
    if who in known:
        return who
    folded = {s: {name.casefold() for name in [s, *names] if name} for s, names in known.items()}
    found = [student for student, names in folded.items() if who.casefold() in names]
    found = found or [student for student, names in folded.items() if names & _run_together(who)]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"{who!r} could be {' or '.join(sorted(found))}: give the id")
    near = [student for student in sorted(known) if who.casefold() in student.casefold()]
    near = near[:5] or difflib.get_close_matches(who, known)
    raise UsageError(
        f"the course has no student {who!r}. "
        + (f"Did you mean {' or '.join(near)}? " if near else "")
        + "A group is one student, with its folder's name. "
        + "Add a student who has handed in nothing yet with `nbgrader db student add ID`"
    )


def _run_together(name: str) -> set[str]:
    """The ways in which Canvas may have written a name: as one word, with the family name first."""
    words = re.findall(r"[^\W_]+", name.casefold())
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}
