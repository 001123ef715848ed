"""Provides IPython's shell in a child, for code that uses magics, `display` or `get_ipython`."""

from __future__ import annotations

import json
import linecache
import os
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from autograder.intake.syntax import MAGICS


class Shell(InteractiveShell):
    """An IPython shell that starts no program and no window, and ignores magics that define nothing."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, config=Config(HistoryManager={"enabled": False}))

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name in MAGICS:
            return super().run_line_magic(magic_name, line, _stack_depth + 1)
        return None

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        return super().run_cell_magic(magic_name, line, cell) if magic_name in MAGICS else None

    def safe_execfile_ipy(
        self, fname: str, shell_futures: bool = False, raise_exceptions: bool = False
    ) -> None:
        """`%run` a notebook, which the workspace holds as a list of statements.

        As in the main one, an exception does not stop the next statement. The first is raised at the end.
        """
        if not fname.endswith(".ipynb"):
            super().safe_execfile_ipy(fname, shell_futures, raise_exceptions)
            return
        file, errors, line = os.path.abspath(fname), [], 0
        statements = json.loads(Path(file).read_bytes())
        linecache.cache[file] = (0, None, "\n".join(statements).split("\n"), file)
        for source in statements:
            try:
                exec(compile("\n" * line + source, file, "exec", dont_inherit=True), self.user_ns)
            except Exception as error:
                errors.append(error)
            line += source.count("\n") + 1
        if errors:
            raise errors[0]

    def system(self, cmd: str) -> None:
        pass

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> SList:
        return SList()

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def ask_exit(self) -> None:
        raise SystemExit
