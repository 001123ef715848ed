"""Notices when code in the student's kernel does what the grader would refuse. It hinders nothing."""

from __future__ import annotations

import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from autograder.practice import stored
from autograder.runner.child.emulation import EVENTS, FILE_EVENTS, SandboxEmulator

# What each cell did, by its number in the kernel's history and the line of its statement.
CELL_VIOLATIONS: dict[tuple[int, int], str] = {}

# The code that each module of the student's had when it was last imported, by its file.
IMPORTED: dict[str, CodeType] = {}

_watches: list[Watch] = []
_temporary: set[str] = set()  # the paths that `tempfile` has made up


def kernel() -> Any:
    """The IPython shell that runs this code, or None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


class Watch:
    """Collects in `seen` what the sandbox would refuse, while it is entered.

    Each entry completes "Your function ...".
    """

    def __init__(self, folder: Path) -> None:
        self.sandbox = _sandbox(folder)
        self.seen: dict[str, None] = {}

    def __enter__(self) -> None:
        _listen()
        _watches.append(self)

    def __exit__(self, *_: object) -> None:
        _watches.remove(self)


def watch_cells() -> None:
    """In a kernel, keep CELL_VIOLATIONS and IMPORTED from now on."""
    if kernel():
        _listen()


@cache
def _listen() -> None:
    """Install the audit hook. The cache does so only once, since a hook cannot be removed."""
    shell, sandbox = kernel(), _sandbox(stored.home())
    home = str(stored.home())

    def audit(event: str, args: tuple[Any, ...]) -> None:
        code = args[0] if event == "exec" else None
        if isinstance(code, CodeType) and code.co_name == "<module>" and code.co_filename.startswith(home):
            IMPORTED[code.co_filename] = code
        if event not in EVENTS or not (shell or _watches):
            return
        try:
            objection = (_watches[-1].sandbox if _watches else sandbox).objection(event, args)
        except (OSError, TypeError, ValueError):  # the call itself is about to fail, with a better message
            return
        frames = _frames() if objection else []
        if not frames or any(map(_is_exempt, frames)):
            return
        # A temporary folder is refused once, and not again for each file in it.
        if event in FILE_EVENTS and _is_temporary(args[0], frames) and event != "os.mkdir":
            return
        if _watches:
            _watches[-1].seen[objection] = None
        elif shell and (cells := [frame for frame in frames if frame.f_globals is shell.user_global_ns]):
            CELL_VIOLATIONS[len(shell.history_manager.input_hist_raw) - 1, cells[-1].f_lineno] = objection

    sys.addaudithook(audit)


def _is_exempt(frame: FrameType) -> bool:
    """Whether a frame reads files for no fault of the student's: to import, quote a line or find fonts."""
    is_import = frame.f_code.co_filename.startswith("<frozen importlib")
    return is_import or frame.f_globals.get("__name__") in ("linecache", "matplotlib.font_manager")


def _is_temporary(path: object, frames: list[FrameType]) -> bool:
    """Whether a path is, or lies in, one that `tempfile` chose. A path that it is choosing now is remembered.

    Such paths need no warning: in the grader, `tempfile` uses the notebook's own folder.
    """
    if not isinstance(path, str | os.PathLike):
        return False
    text = os.fsdecode(path)
    if any(frame.f_globals is vars(tempfile) for frame in frames):
        if tempfile.tempdir in (None, text):  # it is looking for its folder, or opening a file without a name
            return True
        if os.path.dirname(text) == tempfile.tempdir:
            _temporary.add(text)
    return text.startswith(tuple(_temporary))


@cache
def _sandbox(folder: Path) -> SandboxEmulator:
    # The grader has this package loaded, wherever it lies here.
    return SandboxEmulator(str(folder), readable=[str(Path(__file__).parents[1])])


def _frames() -> list[FrameType]:
    """The stack, from the innermost frame outwards, up to a cell's statement or the judge."""
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__") != "autograder.runner.child.calling":
        frames.append(frame)
        frame = frame.f_back
    return frames
