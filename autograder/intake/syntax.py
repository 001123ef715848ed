"""Turns the text of a cell into plain Python, line for line."""

from __future__ import annotations

import ast
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

# The magics that can change what a name holds. All others, and shell lines, are ignored.
MAGICS = frozenset(
    ["time", "prun", "capture", "run", "pylab", "env", "set_env", "cd", "reset", "reset_selective", "xdel"]
)
# IPython reads a text again for each magic in it. A longer cell is given to it block by block.
MAX_IPYTHON_CHARACTERS = 10_000

# Each closing quote is optional, so that no text is scanned twice.
_STRING = "|".join(
    [
        *(rf"{q * 3}(?:[^{q}\\]+|\\[\s\S]|{q}(?!{q}{q}))*(?:{q * 3})?" for q in "\"'"),
        *(rf"{q}(?:[^{q}\\\n]+|\\[\s\S])*{q}?" for q in "\"'"),
    ]
)
_COMMENT = re.compile(rf"({_STRING})|#.*")
_SPACING = re.compile(rf"({_STRING}|#.*)|[\s\\]+")
_TIMED = re.compile(r"\A(\s*+)%%(?:time|capture|prun)\b.*|^([ \t]*+)%time[ \t]+", re.M)
_MAY_BE_IPYTHON = re.compile(r"^[ \t]*+(?:[%!?]|>>>|In \[)|=[ \t]*+[%!]|\?[ \t]*+$|\A\n*+[ \t]", re.M)
_IGNORED = re.compile(
    r"get_ipython\(\)\.(?:system\(|getoutput\(|(?:run_line_|run_cell_)?magic\(u?['\"]"
    rf"(?!(?:{'|'.join(sorted(MAGICS))})\b))"
)

_COLAB = "# Commented out IPython magic to ensure Python compatibility.\n"
_EXPORTED_MAGIC = re.compile(
    rf"^get_ipython\(\)\.run_cell_magic(\(.*\))$|^{re.escape(_COLAB)}(# %%.*(?:\n#.*)*)", re.M
)
# In Python 3.11, two threads that parse at once, as on a Dask worker, can raise a SystemError.
_PARSING = threading.Lock()


def parse_tree(source: str | bytes) -> ast.Module:
    """`ast.parse`, for one thread at a time and without the compiler's warnings."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def without_comments(source: str) -> str:
    """Code without its comments. Every line keeps its number."""
    return _COMMENT.sub(r"\1", source) if "#" in source else source


def without_spacing(source: str) -> str:
    """Code without the white space between its words. Strings and comments stay as they are."""
    return "".join(filter(None, _SPACING.split(source)))


@lru_cache(maxsize=200)  # mending a broken cell asks for the same blocks again and again
def _transformed(code: str) -> str | None:
    """What IPython makes of a cell, or None if it fails or would lose a definition."""
    # Not at the top: it takes longer to import than most notebooks take to grade.
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        with warnings.catch_warnings(action="ignore"):
            python = TransformerManager().transform_cell(code)
    except Exception:  # IPython itself reports any exception here as the cell's error
        return None
    # After a bracket that is never closed, it takes all lines up to a "?" for one request for help.
    return None if "pinfo" in python and python.count("def ") < code.count("def ") else python


def translations(source: str, *, ipython: bool) -> Iterator[str]:
    """The ways to read a cell as plain Python, the cheapest first. The first that parses counts."""
    bare = without_comments(source)
    yield bare
    if bare != source:
        yield source  # since Python 3.12, an f-string may hold a "#" between its own kind of quotes
    # IPython would run timed code as one piece, and under a file name of its own.
    untimed = _TIMED.sub(r"\1\2", textwrap.dedent(bare))
    if untimed != bare:
        yield untimed
    if ipython and len(untimed) <= MAX_IPYTHON_CHARACTERS and _MAY_BE_IPYTHON.search(untimed):
        code = untimed.lstrip("\n")
        if python := _transformed(code):
            yield "\n" * (len(untimed) - len(code)) + python


def is_ignored(statement: str) -> bool:
    """Whether a statement is IPython's form of a shell line, or of a magic that defines nothing."""
    return bool(_IGNORED.match(statement))


def split_export(script: str) -> Iterator[tuple[str, str]]:
    """Cut a script around the cell magics that nbconvert or Colab wrapped up, and unwrap those.

    Yields (label, text). A text without a label has the script's own line numbers.
    """
    if "magic" not in script:
        yield "", script
        return
    if _COLAB in script:
        script = re.sub(r"^# (%time )", r"\1", script, flags=re.M)
    start = line = 0
    for match in _EXPORTED_MAGIC.finditer(script):
        yield "", "\n" * line + script[start : match.start()]
        line += script.count("\n", start, match.start())
        if match[2]:
            yield "", "\n" * (line + 1) + re.sub(r"^# ?", "", match[2], flags=re.M)
        else:
            with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                name, options, body = ast.literal_eval(match[1])
                yield f" (the cell in line {line + 1})", f"%%{name} {options}\n{body}"
        line += match[0].count("\n")
        start = match.end()
    yield "", "\n" * line + script[start:]
