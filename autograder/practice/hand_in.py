"""Chooses the files that a student has to hand in, and packs them if there are several."""

from __future__ import annotations

import hashlib
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from autograder.errors import Unreadable
from autograder.files import write_whole
from autograder.grading.loading.kit import RUBRIC
from autograder.intake.documents import Document, read_document
from autograder.intake.files import Upload, is_notebook, is_script, read_upload
from autograder.intake.submission import read_submission
from autograder.intake.template import Template
from autograder.practice import stored

_SUFFIX = "-hand-in"
_ZIP = re.compile(rf"{_SUFFIX}(-\d+)?\.zip$")


@dataclass(frozen=True)
class HandIn:
    """The files to hand in. `main` holds the answers, and is the first of `files`.

    `rivals` are the other files of its folder that hold other work, each with the functions and questions.
    """

    main: Path
    files: dict[str, bytes]
    rivals: dict[str, list[str]]

    @property
    def is_packed(self) -> bool:
        """Whether there are several files, which need a zip."""
        return len(self.files) > 1

    def packed(self) -> bytes:
        """The files as a zip, whose comment shows that nobody has changed it since."""
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for name, data in self.files.items():
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
            archive.comment = _checksum(archive)
        return stream.getvalue()

    def deliver(self) -> Path:
        """Write the zip if one is needed, remove those of earlier runs, and return the file to hand in."""
        folder, stem = self.main.parent, self.main.stem + _SUFFIX
        earlier = [
            file for file in folder.iterdir() if file.name.startswith(stem) and _is_unchanged_zip(file)
        ]
        target = self.main
        if self.is_packed:
            target, number = folder / f"{stem}.zip", 1
            while target not in earlier and (target.exists() or target.is_symlink()):
                number += 1
                target = folder / f"{stem}-{number}.zip"
            write_whole(target, self.packed())
        for file in earlier:
            if file != target:
                file.unlink()
        return target


def choose(path: Path, template: Template) -> HandIn:
    """What to hand in for a notebook or script, or for a folder: its notebook of the handout's name."""
    folder = path if path.is_dir() else path.parent
    upload = _students_files(folder)
    main = path
    if path.is_dir():
        main = folder / template.name
        if not main.exists():
            main = folder / read_submission(upload, template).name
    alone = read_upload(main)
    if alone.error:
        raise Unreadable(alone.error)
    name = main.relative_to(folder).as_posix()
    data = alone.files[main.name]
    document = read_document(name, data, upload, template)
    workspace = document.program.workspace
    named = {*workspace.own, *_shown_files(document)} - workspace.written - {name}
    # Not the workspace's copies, which have lost their comments.
    files = {name: data} | {each: (upload.files | upload.data)[each] for each in sorted(named)}
    return HandIn(main, files, dict(_rivals(document, files)))


def _students_files(folder: Path) -> Upload:
    """The files of a folder, without the handout's own and earlier zips.

    A folder that is too large to read counts as empty, and the notebook is then tried alone.
    """
    upload = read_upload(folder)
    handed_out = (RUBRIC, stored.FILE, stored.TESTS, stored.REQUIREMENTS)

    def theirs(files: Mapping[str, bytes]) -> dict[str, bytes]:
        return {
            name: data for name, data in files.items() if name not in handed_out and not _ZIP.search(name)
        }

    return replace(upload, files=theirs(upload.files), data=theirs(upload.data), zips=())


def _shown_files(document: Document) -> list[str]:
    """The pictures and documents that the student's text cells name."""
    template = document.template
    cells = [cell for cell in document.cells if cell.kind != "code" and cell.source not in template.sources]
    text = unquote("\n".join(cell.source for cell in cells))
    return [
        name for name in document.upload.data if "." in name and name in text and name not in template.files
    ]


def _rivals(main: Document, files: Mapping[str, bytes]) -> Iterator[tuple[str, list[str]]]:
    """Each other file whose work differs from `main`'s, with the functions and questions that do."""
    upload, template = main.upload, main.template
    # What the notebook writes is its own work, and other work only once it has been edited.
    written = {PurePosixPath(file).as_posix(): text for file, text in main.written.items()}
    for name, data in upload.files.items():
        if (
            name in files
            or name in template.files
            or (name in written and data.split() == written[name].encode().split())
            or (is_script(name) and not template.may_be_defined_in(data))
        ):
            continue
        with suppress(Unreadable):
            other = read_document(name, data, upload, template)
            # A script that was exported from the notebook has no written answers.
            work = other.work if is_notebook(name) else other.defined
            differing = [
                each for each in work if other.normalised_work[each] != main.normalised_work.get(each)
            ]
            if differing and (other.recognised or name in written):
                yield name, [each for each in [*template.functions, *template.questions] if each in differing]


def _checksum(archive: zipfile.ZipFile) -> bytes:
    members = [(member.filename, member.CRC, member.file_size) for member in archive.infolist()]
    return b"check_saved " + hashlib.sha256(repr(members).encode()).hexdigest().encode()


def _is_unchanged_zip(file: Path) -> bool:
    """Whether a file is a zip that `deliver` wrote, and that nobody has changed."""
    with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return not file.is_symlink() and archive.comment == _checksum(archive)
    return False
