"""Counts the Python lines that a call executes."""

from __future__ import annotations

import functools
import sys
import threading
from collections import Counter
from collections.abc import Callable
from sys import gettrace, settrace
from types import FrameType
from typing import Any

# Printing an array runs Python for each entry, and a debug print is no loop.
_PRINTERS = ("arrayprint.py", "_tensor_str.py", "pprint.py")
_tracer_changes = [0]


class LineCounter:
    """Counts the lines that run inside a `with` block.

    `own` counts the student's lines by (file, line). `library` counts all others, by the student's line that
    led to them. `disturbed` says that the code interfered with the tracing, so the counts are void.
    """

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.own: Counter[tuple[str, int]] = Counter()
        self.library: Counter[tuple[str, int]] = Counter()
        self._current_line = ("", 0)
        self.disturbed = False
        self._is_own = functools.cache(is_own)
        self._printing: FrameType | None = None
        self._open_frames = 0

    def __enter__(self) -> LineCounter:
        _count_tracer_changes()
        self._before = gettrace(), threading.gettrace()
        threading.settrace(self._on_call)
        self._changes = _tracer_changes[0] + 1
        settrace(self._on_call)
        return self

    def __exit__(self, *_: object) -> None:
        changed = _tracer_changes[0] != self._changes
        settrace(self._before[0])
        threading.settrace(self._before[1])
        self.disturbed |= changed or self._open_frames != 0 or not self.own

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        """Choose how a new frame's lines are counted: as the student's, a library's, or not at all."""
        file = frame.f_code.co_filename
        if self._is_own(file):
            self._open_frames += 1
            return self._count_own
        if self._printing:
            return None
        if file.endswith(_PRINTERS):
            self._printing = frame
        return self._count_library

    def _count_own(self, frame: FrameType, event: str, arg: object) -> Any:
        if event == "line":
            self._current_line = frame.f_code.co_filename, frame.f_lineno
            self.own[self._current_line] += 1
        elif event == "return":
            self._open_frames -= 1
            self.disturbed |= not frame.f_trace_lines
        return self._count_own

    def _count_library(self, frame: FrameType, event: str, arg: object) -> Any:
        if self._printing is None:
            self.library[self._current_line] += 1 if event == "line" else 0
        elif event == "return" and frame is self._printing:
            self._printing = None
        return self._count_library


@functools.cache
def _count_tracer_changes() -> None:
    """Count each `sys.settrace` in this thread. So a tracer that is removed and put back is noticed too."""
    thread = threading.get_ident()

    def hook(event: str, args: object) -> None:
        if event == "sys.settrace" and threading.get_ident() == thread:
            _tracer_changes[0] += 1

    sys.addaudithook(hook)
