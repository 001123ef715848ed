"""Finds the documents and pictures of a submission, since a written answer may go on in any of them."""

from __future__ import annotations

import base64
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from autograder.course.layout import Course
from autograder.course.store.inputs import MAX_FILE_BYTES, MAX_FILES, file_digest
from autograder.files import visible_files
from autograder.intake.answers import is_document, is_picture

MAX_DOCUMENTS = 50


def find_documents(course: Course, student: str, notebooks: Collection[bytes]) -> dict[str, str]:
    """The digest of each, by its path. Left out are the handout's, and those that these notebooks show."""
    folder, handout = course.submitted(student), course.folder(course.directory.release_directory)

    def is_own(file: Path) -> bool:
        if not (is_document(file.name) or is_picture(file.name)) or file.is_symlink() or not file.is_file():
            return False
        given = handout / file.relative_to(folder)
        is_given = given.is_file() and file_digest(given) == file_digest(file)
        return file.stat().st_size <= MAX_FILE_BYTES and not is_given

    files = islice(visible_files(folder, follow_links=False), MAX_FILES)
    own = sorted(filter(is_own, files), key=lambda file: not is_document(file.name))[:MAX_DOCUMENTS]
    return {
        file.relative_to(folder).as_posix(): file_digest(file)
        for file in own
        if not _is_shown(file, notebooks)
    }


def _is_shown(file: Path, notebooks: Collection[bytes]) -> bool:
    text = base64.b64encode(file.read_bytes())
    return any(b";base64," + text in notebook for notebook in notebooks)
