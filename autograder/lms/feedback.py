"""Names the feedback pages as an LMS's bulk upload wants them, and zips them."""

import re
import stat
from datetime import datetime
from pathlib import Path
from typing import Any

from isal import isal_zlib
from stream_zip import ZIP_32, ZIP_64, stream_zip

from autograder.lms.matching import Matching
from autograder.lms.records import Row, System

# Some readers lack Zip64, so it is used only near the limits of a plain zip: 4 GB and 65,535 files.
MAX_PLAIN_BYTES = 3 << 30
MAX_PLAIN_FILES = 65_000


def page_names(system: System, matching: Matching, rows: list[Row]) -> tuple[dict[str, str], list[Row]]:
    """The student whose page goes under each name in the zip, and the rows that can have no page."""
    names, nameless = {}, []
    for row in rows:
        owner = matching.owners[row.line.number]
        if name := system.feedback_name(row, owner.label, matching.grouped):
            names[name] = owner.student
        else:
            nameless.append(row)
    return names, nameless


def name_with_notebook(name: str, page: Path) -> str:
    """The name of one of a student's several pages. Canvas would take a number in it for an id."""
    notebook = re.sub(r"[\W_]+", "-", page.stem)
    return f"{name.removesuffix('feedback.html')}of-{notebook}_feedback.html"


def write_feedback_zip(file: Path, pages: dict[str, Path]) -> None:
    """Write each page into a new zip, under its name."""
    size = sum(page.stat().st_size for page in pages.values())
    method = ZIP_32 if size <= MAX_PLAIN_BYTES and len(pages) <= MAX_PLAIN_FILES else ZIP_64
    now, mode = datetime.now(), stat.S_IFREG | 0o644
    members = ((name, now, mode, method, [page.read_bytes()]) for name, page in pages.items())
    with file.open("wb") as archive:
        archive.writelines(stream_zip(members, chunk_size=1 << 20, get_compressobj=_compressor))


def _compressor() -> Any:
    """A deflater from ISA-L. Most of a page is plots, over which `zipfile` takes ten times as long."""
    return isal_zlib.compressobj(level=1, wbits=-isal_zlib.MAX_WBITS)
