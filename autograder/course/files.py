"""Writing files so that an interruption leaves none of them half done."""

from __future__ import annotations

import os
from pathlib import Path


def write_whole(file: Path, data: bytes, mode: int | None = None) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        if mode is not None:
            partial.chmod(mode)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def make_folder(folder: Path, shared: bool) -> None:
    """With nbgrader's `groupshared`, a folder is the whole group's to write in, and passes its group on."""
    if not folder.is_dir():
        make_folder(folder.parent, shared)
        folder.mkdir(exist_ok=True)
        if shared:
            folder.chmod(folder.stat().st_mode | 0o2770)
