"""Lists files, and writes them so that a failure or an interruption leaves none half done."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_SUFFIX = ".partial"
_CACHES = "__pycache__", ".ipynb_checkpoints", ".DS_Store"


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a hidden draft to write, which takes the file's place if the block ends without an error."""
    draft = file.with_name(f".{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(file: Path, data: bytes, mode: int | None = None) -> None:
    """Write a file in one step, making its folder if need be."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as draft:
        draft.write_bytes(data)
        if mode is not None:
            draft.chmod(mode)


def visible_files(root: Path, follow_links: bool = True, hidden: bool = False) -> Iterator[Path]:
    """Yield the files below a folder, level by level and by name, without caches.

    Hidden files are left out unless `hidden` is set. Without `follow_links`, each link counts as a file.
    """
    folders = [root] if root.is_dir() else []
    for folder in folders:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name in _CACHES or (entry.name.startswith(".") and not hidden):
                continue
            if entry.is_dir(follow_symlinks=follow_links):
                folders.append(Path(entry))
            elif entry.is_file() or not follow_links:
                yield Path(entry)


def make_folder(folder: Path, shared: bool) -> None:
    """Make a folder and its parents. A `shared` one is the group's to write in, and passes its group on."""
    if not folder.is_dir():
        make_folder(folder.parent, shared)
        folder.mkdir(exist_ok=True)
        if shared:
            folder.chmod(folder.stat().st_mode | 0o2770)
