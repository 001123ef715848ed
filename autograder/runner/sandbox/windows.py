"""Ties a child's life to the grader's on Windows, which lets a process outlive the one that started it."""

from __future__ import annotations

import os
import sys
import threading

if sys.platform == "win32":
    import _winapi

    def die_with(pid: int) -> None:
        """End this process when another ends. In a virtual environment, the parent is only a launcher."""
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)

        def wait() -> None:
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
