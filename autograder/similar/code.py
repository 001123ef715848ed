"""Fingerprints of code that survive new names, comments, layout and order.

The code is only split into tokens, so it need not be valid Python.
"""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterator

from autograder.similar.passages import Passage, ngrams

NGRAM = 5

_TOKEN = re.compile(
    r"""[^\W\d]\w*+(?!['"])|\n|\#[^\n]*+|\\\n"""
    r"""|[A-Za-z]{0,2}(?:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)"""
    r"""|\.?\d[\d_]*+\.?\d*+(?:[eE][-+]?\d++)?|\w++|(?:\*\*|//|<<|>>|<-|[-+*/%@&|^<>=!])=?|\S""",
    re.S,
)
_KEYWORDS = frozenset(keyword.kwlist)
_BUILTINS = frozenset(dir(builtins))
_BLOCKS = frozenset({"if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def"})
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "<-", "in"})
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_NAME, _STRING = "name", "'"


def code_passages(source: str) -> Iterator[Passage]:
    """Split code into one passage for each statement.

    Its fingerprints are its runs of tokens, and a link to the statement that last set each of its variables.
    """
    set_by: dict[str, int] = {}
    for first, last, tokens in _statements(source):
        shape, names, targets = _normalise(tokens)
        if len(shape) > 1 and shape[0] not in ("import", "from"):
            whole = hash(tuple(shape))
            links = [hash((set_by[name], whole)) for name in names if name in set_by]
            set_by |= dict.fromkeys(names[:targets], whole)
            yield Passage(range(first, last + 1), [whole, *ngrams(shape, NGRAM), *links])


def _statements(source: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each statement's first line, last line and tokens, without comments."""
    tokens: list[str] = []
    line = first = depth = 0
    for token in _TOKEN.findall(source + "\n"):
        if token[0] == "#":
            continue
        if not depth and (token in "\n;" or (token == ":" and tokens and tokens[0] in _BLOCKS)):
            if tokens:
                yield first, line, tokens
            tokens = []
        elif token not in ("\n", "\\\n"):
            if not tokens:
                first = line
            tokens.append(token)
            if token in _OPENING:
                depth += 1
            elif token in _CLOSING and depth:
                depth -= 1
        if "\n" in token:
            line += token.count("\n")
    if tokens:
        yield first, line - 1, tokens


def _normalise(tokens: list[str]) -> tuple[list[str], list[str], int]:
    """A statement without what is free to choose, its variables, and how many of the first it assigns."""
    shape: list[str] = []
    names: list[str] = []
    targets = depth = 0
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token.isidentifier() and token not in _KEYWORDS:
            if before == "." or (depth and after == "=") or (after == "(" and token in _BUILTINS):
                shape.append(token)
            else:
                shape.append(_NAME)
                names.append(token)
        elif token == "(":
            depth += 1
            if before in _CLOSING or (before.isidentifier() and before not in _KEYWORDS):
                shape.append(token)  # a call: formatters add and remove the other parentheses
        elif token == ")":
            depth -= 1
        elif token[-1] in "'\"" or token[0] in "'\"":
            shape.append(_STRING)
        elif token[0].isdigit() or (token[0] == "." and token[1:]):
            shape.append(_number(token))
        elif token != "," or after not in _CLOSING:
            if token in _ASSIGNMENTS and not targets and not depth:
                targets = 1 if "[" in shape else len(names)
            shape.append(token)
    return shape, names, targets


def _number(token: str) -> str:
    try:
        return repr(float(token))
    except ValueError:
        return token
