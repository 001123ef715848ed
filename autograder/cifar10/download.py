"""Fetching all of CIFAR-10 from the first mirror that serves the published archive."""

from __future__ import annotations

import hashlib
import http.client
import tempfile
import urllib.request
from pathlib import Path

from autograder.cifar10 import official
from autograder.cifar10.copies import install_copy
from autograder.errors import GraderError

STALL_SECONDS = 30


def download(datasets: Path) -> None:
    """Download, verify and unpack into `datasets`, printing progress. A failure leaves no file behind."""
    datasets.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cifar-10-partial-", dir=datasets) as scratch:
        archive = Path(scratch, "archive.tar.gz")
        for url in official.MIRRORS:
            print(f"Downloading {url}", flush=True)
            try:
                digest = _save(url, archive)
            except (OSError, http.client.HTTPException) as error:
                print(f"\n  failed: {error}")
                continue
            if digest == official.ARCHIVE_SHA256:
                print("\n  verified")
                install_copy(archive, datasets)
                return
            print("\n  failed: what arrived is incomplete, or not the published archive")
    raise GraderError(
        "no mirror delivered CIFAR-10. Try again later, or get it another way and give its path: "
        '`autograder data --from PATH`, or `full="PATH"` in the notebook.'
    )


def _save(url: str, archive: Path) -> str:
    """Write what `url` serves to `archive`, and return its SHA-256."""
    digest, size, shown = hashlib.sha256(), 0, -1
    with urllib.request.urlopen(url, timeout=STALL_SECONDS) as response, archive.open("wb") as file:
        # The size is bounded so that a mirror which never stops cannot fill the disk.
        while size <= official.ARCHIVE_BYTES and (chunk := response.read(1 << 16)):
            size += file.write(chunk)
            digest.update(chunk)
            percent = min(100, 100 * size // official.ARCHIVE_BYTES)
            if percent != shown:
                shown = percent
                print(f"\r  {percent:3}% of {official.ARCHIVE_BYTES / 1e6:.0f} MB", end="", flush=True)
    return digest.hexdigest()
