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
    """A context manager. `own` is by (file, line) of the student's code; `library` is all other
    lines, by the student's line that led to them."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.own: Counter[tuple[str, int]] = Counter()
        self.library: Counter[tuple[str, int]] = Counter()
        self._at = ("", 0)
        self.disturbed = False
        self._is_own = functools.cache(is_own)
        self._printing: FrameType | None = None
        self._open_frames = 0

    def __enter__(self) -> LineCounter:
        _notice_tracer_changes()
        self._before = gettrace(), threading.gettrace()
        threading.settrace(self._enter)
        self._changes = _tracer_changes[0] + 1
        settrace(self._enter)
        return self

    def __exit__(self, *_: object) -> None:
        changed = _tracer_changes[0] != self._changes
        settrace(self._before[0])
        threading.settrace(self._before[1])
        self.disturbed |= changed or self._open_frames != 0 or not self.own

    def _enter(self, frame: FrameType, event: str, arg: object) -> Any:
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
            self._at = frame.f_code.co_filename, frame.f_lineno
            self.own[self._at] += 1
        elif event == "return":
            self._open_frames -= 1
            self.disturbed |= not frame.f_trace_lines
        return self._count_own

    def _count_library(self, frame: FrameType, event: str, arg: object) -> Any:
        if self._printing is None:
            self.library[self._at] += event == "line"
        elif event == "return" and frame is self._printing:
            self._printing = None
        return self._count_library


@functools.cache
def _notice_tracer_changes() -> None:
    """An audit hook also sees a tracer that is removed and then put back."""
    thread = threading.get_ident()

    def hook(event: str, args: object) -> None:
        if event == "sys.settrace" and threading.get_ident() == thread:
            _tracer_changes[0] += 1

    sys.addaudithook(hook)
