"""The zip of feedback pages."""

import zipfile
from pathlib import Path


def write_zip(file: Path, pages: dict[str, Path]) -> None:
    # Most of a page is plots, which higher levels take longer over and barely shrink.
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for name, page in pages.items():
            archive.write(page, name)
