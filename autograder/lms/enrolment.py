"""Finds or adds the gradebook's student for each upload of a download."""

from __future__ import annotations

import re
import unicodedata

from nbgrader.api import Student

from autograder.course.layout import Course
from autograder.lms.download import Download
from autograder.lms.receipts import Receipt, read_receipts
from autograder.lms.records import Label

# A folder that the course passes over as hidden, or a name that is not one folder.
_NO_FOLDER = re.compile(r"^[.\s]|\s$|[/\\\0]")
_ANONYMOUS_ID = re.compile(r"anon_[A-Za-z0-9]{5}")


def enrol(course: Course, download: Download) -> dict[str, Receipt | None]:
    """Find or add each sender in the gradebook. Return their last receipts, by their ids in nbgrader.

    The order is that of `download.students`. An id outlasts a change of name, and the end of anonymous
    marking, so the marks do too.
    """
    system = download.system
    students: dict[str, Receipt | None] = {}
    with course.gradebook() as gradebook:
        people = {person.id: person for person in gradebook.students}
        ids = {student: person.lms_user_id for student, person in people.items()}
        receipts = read_receipts(course, course.students(), ids)
        receipts = {student: r for student, r in receipts.items() if r.lms == system.NAME}
        by_id = {id: s for s, id in ids.items() if system.LASTING_IDS and not _NO_FOLDER.search(s)}
        by_id |= {receipt.id: student for student, receipt in receipts.items()}
        by_owner = {(label.name, label.id): s for s, r in receipts.items() for label in r.labels(system)}
        by_upload = {r.upload: student for student, r in receipts.items() if r.anonymous and r.upload}
        # Canvas may name a group's upload after another member in the next download.
        by_work = {(label.name, label.upload): s for s, r in receipts.items() for label in r.labels(system)}
        senders = {label.id for (label, _), *_ in download.students}
        by_work = {key: s for key, s in by_work.items() if key[1] and receipts[s].id not in senders}
        for (label, _), *_ in download.students:
            choices = (
                by_upload.get(label.upload),
                by_owner.get((label.name, label.id)),
                by_id.get(label.id),
                by_work.get((label.name, label.upload)),
                _new_id(label),
                f"student_{len(students)}_{label.id}",
            )
            student = next(choice for choice in choices if choice and choice not in students)
            students[student] = earlier = receipts.get(student)
            if student not in people:
                people[student] = Student(id=student)
                gradebook.db.add(people[student])
            if not label.anonymous:
                _describe(people[student], label, earlier)
        for person in people.values():
            _complete_name(person)
        gradebook.db.commit()
    return students


def _new_id(label: Label) -> str:
    """A new student's id, of letters and digits: ids are used in paths, globs, URLs and unquoted CSV."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", label.name).lower())
    return f"{'_'.join(words)[:40] or 'student'}_{label.id}"


def _describe(person: Student, label: Label, earlier: Receipt | None) -> None:
    """Fill in a blank LMS id and name. The name is kept plain: nbgrader's CSV export quotes nothing."""
    if not person.lms_user_id or (earlier and person.lms_user_id == earlier.id):
        person.lms_user_id = label.id
    if not person.first_name and person.last_name in (None, "", person.id):
        kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "'’.-·" else " " for c in label.name)
        first, _, last = " ".join(filter(None, (word.lstrip("-") for word in kept.split()))).rpartition(" ")
        person.first_name, person.last_name = first[:128], last[:128] or person.id


def _complete_name(person: Student) -> None:
    """Set a missing first name to "", or the formgrader prints "None". Canvas's names are one word."""
    if person.first_name is None and (person.lms_user_id or _ANONYMOUS_ID.fullmatch(person.id)):
        person.first_name, person.last_name = "", person.last_name or person.id
