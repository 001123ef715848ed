"""Emulates the sandbox with Python's audit events, so that practice refuses the same on any system.

It keeps honest code from counting on what the grader lacks. It stops nobody who tries to get past it.
"""

from __future__ import annotations

import errno
import importlib
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NoReturn

from autograder.runner.sandbox.files import readable_paths

BETWEEN_PROCESSES = "makes a pipe, queue or lock for use between processes"
_PROGRAM, _NETWORK = "starts another program", "uses the network"
_REFUSED = {
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.exec"], _PROGRAM),
    **dict.fromkeys(["os.posix_spawn", "os.spawn", "os.startfile", "_winapi.CreateProcess"], _PROGRAM),
    **dict.fromkeys(["socket.__new__", "socket.getaddrinfo", "socket.gethostbyname"], _NETWORK),
    **dict.fromkeys(["os.chmod", "os.link", "os.symlink", "os.utime"], "changes a file's attributes"),
    "os.kill": "sends a signal",
}
_READ_EVENTS = ("os.listdir", "os.scandir")
_WRITE_EVENTS = ("os.remove", "os.rename")
FILE_EVENTS = frozenset([*_READ_EVENTS, *_WRITE_EVENTS, "open", "os.mkdir"])
EVENTS = frozenset([*_REFUSED, *FILE_EVENTS])


class SandboxEmulator:
    """Decides what the sandbox would refuse.

    Code may use the files in `folder`, and read those of Python, its libraries and `readable`.
    """

    def __init__(self, folder: str, readable: Iterable[str] = ()) -> None:
        self._writable = _prefixes([folder, os.devnull])
        self._readable = self._writable + _prefixes([*readable_paths(), *readable])

    def objection(self, event: str, args: tuple[Any, ...]) -> str:
        """Say why the grader would refuse one of the EVENTS, or return "". It completes "Your code ..."."""
        if event in _REFUSED:
            return _REFUSED[event]
        if isinstance(args[0], int):  # a file that is open already
            return ""
        path = os.path.abspath(os.fsdecode(args[0] or "."))
        if event == "os.mkdir":
            return "" if os.path.exists(path) else "makes a folder"
        writes = event in _WRITE_EVENTS or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        allowed = self._writable if writes else self._readable
        # On macOS the temporary folder is reached through a link.
        if _prefix(path).startswith(allowed) or _prefix(os.path.realpath(path)).startswith(allowed):
            return ""
        # Looking for a file that is not there, as imports do, fails by itself.
        if not writes and not os.path.exists(path):
            return ""
        return f"uses {path}, which is outside the notebook's folder"


def emulate_sandbox(scratch: str) -> None:
    """Make all that the sandbox would refuse raise PermissionError in this process, from now on."""
    emulator = SandboxEmulator(scratch, readable=filter(None, sys.path))

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in EVENTS and (objection := emulator.objection(event, args)):
            raise PermissionError(errno.EPERM, f"The grader refuses code that {objection}")

    def refuse(*_: object, **__: object) -> NoReturn:
        """Refuse a pipe or a lock. `multiprocessing` makes one first, and a process may raise no event."""
        raise PermissionError(errno.EPERM, f"The grader refuses code that {BETWEEN_PROCESSES}")

    os.pipe = refuse
    with suppress(ImportError):  # some systems have no semaphores
        importlib.import_module("multiprocessing.synchronize").SemLock.__init__ = refuse
    sys.addaudithook(audit)


def _prefixes(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple({_prefix(form(path)) for path in paths for form in (os.path.abspath, os.path.realpath)})


def _prefix(path: str) -> str:
    return os.path.join(os.path.normcase(path), "")
