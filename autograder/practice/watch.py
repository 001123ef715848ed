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
CELL_TRESPASSES: dict[tuple[int, int], str] = {}

# The code that each module of the student's had when it was last imported, by its file.
IMPORTED: dict[str, CodeType] = {}

_open: list[Watch] = []
_temporary: set[str] = set()  # the paths that `tempfile` has made up


def kernel() -> Any:
    """The IPython shell that runs this code, or None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


class Watch:
    """While it is entered, `seen` gains each objection. They complete "Your function ..."."""

    def __init__(self, folder: Path) -> None:
        self.fence = _fence(folder)
        self.seen: dict[str, None] = {}

    def __enter__(self) -> None:
        _listen()
        _open.append(self)

    def __exit__(self, *_: object) -> None:
        _open.remove(self)


def watch_cells() -> None:
    """In a kernel, keep CELL_TRESPASSES and IMPORTED from now on."""
    if kernel():
        _listen()


@cache
def _listen() -> None:
    shell, fence = kernel(), _fence(stored.home())
    home = str(stored.home())

    def audit(event: str, args: tuple[Any, ...]) -> None:
        code = args[0] if event == "exec" else None
        if isinstance(code, CodeType) and code.co_name == "<module>" and code.co_filename.startswith(home):
            IMPORTED[code.co_filename] = code
        if event not in EVENTS or not (shell or _open):
            return
        try:
            objection = (_open[-1].fence if _open else fence).objection(event, args)
        except (OSError, TypeError, ValueError):  # the call itself is about to fail, with a better message
            return
        frames = _frames() if objection else []
        # A library may read its settings while it is imported. A traceback quotes files.
        if not frames or any(frame.f_code.co_filename.startswith("<frozen importlib") for frame in frames):
            return
        if any(
            frame.f_globals.get("__name__") in ("linecache", "matplotlib.font_manager") for frame in frames
        ):
            return
        # A temporary folder is refused once, and not again for each file in it.
        if event in FILE_EVENTS and _is_temporary(args[0], frames) and event != "os.mkdir":
            return
        if _open:
            _open[-1].seen[objection] = None
        elif shell and (cells := [frame for frame in frames if frame.f_globals is shell.user_global_ns]):
            CELL_TRESPASSES[len(shell.history_manager.input_hist_raw) - 1, cells[-1].f_lineno] = objection

    sys.addaudithook(audit)


def _is_temporary(path: object, frames: list[FrameType]) -> bool:
    """Whether `tempfile` chose a path, now or earlier. In the grader it chooses the notebook's folder."""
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
def _fence(folder: Path) -> SandboxEmulator:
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
