"""Writes the zip of feedback pages."""

import stat
from datetime import datetime
from pathlib import Path
from typing import Any

from isal import isal_zlib
from stream_zip import ZIP_32, ZIP_64, stream_zip

# Some readers lack Zip64, so it is used only near the limits of a plain zip: 4 GB and 65,535 files.
MAX_PLAIN_BYTES = 3 << 30
MAX_PLAIN_FILES = 65_000


def write_feedback_zip(file: Path, pages: dict[str, Path]) -> None:
    """Write each page into a new zip, under its name."""
    size = sum(page.stat().st_size for page in pages.values())
    method = ZIP_32 if size <= MAX_PLAIN_BYTES and len(pages) <= MAX_PLAIN_FILES else ZIP_64
    now, mode = datetime.now(), stat.S_IFREG | 0o644
    members = ((name, now, mode, method, [page.read_bytes()]) for name, page in pages.items())
    with file.open("wb") as archive:
        archive.writelines(stream_zip(members, chunk_size=1 << 20, get_compressobj=_compressor))


def _compressor() -> Any:
    """Deflate by ISA-L. Most of a page is plots, over which `zipfile` takes ten times as long."""
    return isal_zlib.compressobj(level=2, wbits=-isal_zlib.MAX_WBITS)
