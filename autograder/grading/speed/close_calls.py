"""Keeps speed-ups that were too close to call, so that the same code gets the same verdict in one course."""

from __future__ import annotations

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path


class CloseCalls:
    """Remembers the first speed-up of each piece of code: in a folder that processes share, or in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._ratios: dict[str, float] = {}

    def settle(self, code: str, ratio: float) -> float:
        """The first speed-up that was measured for this code. If there is none yet, that is `ratio`."""
        if self._folder is None:
            return self._ratios.setdefault(code, ratio)
        file = self._folder / hashlib.sha256(code.encode(errors="replace")).hexdigest()[:24]
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self._folder) as draft:
            print(ratio, file=draft, flush=True)
            os.chmod(draft.name, 0o664)
            with suppress(OSError):  # another was first, or this disk has no links
                os.link(draft.name, file)
        return float(file.read_text()) if file.is_file() else ratio
