"""Fingerprints of written answers that survive new case, punctuation, wrapping and order."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from autograder.similar.passages import Passage, ngrams

NGRAM = 4

_MARKUP = re.compile(r"data:image/[\w+.-]++;base64,[\w+/=]*+|</?[A-Za-z][\w-]*+(?: ++[\w-]++=[^<>]*+| *+/)?>")
_PICTURE = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)")
_BREAK = re.compile(r"(?<=[.!?])\s++|(?<=[。！？])|\n[ \t]*+(?=\n|[-*+] |\d++[.)] |#)")
# Chinese and Japanese have no spaces, so each character is a word. A LaTeX command is none.
_WORD = re.compile(r"\\[a-z]++|([\u3040-\u9fff]|[^\W_\u3040-\u9fff]++)")


def sentences(source: str) -> list[str]:
    """The sentences of Markdown or HTML, each on one line, without tags or pasted pictures."""
    parts = _BREAK.split(html.unescape(_PICTURE.sub(" ", _MARKUP.sub(" ", source))))
    return [sentence for part in parts if (sentence := " ".join(part.split()))]


def prose_passages(source: str) -> Iterator[Passage]:
    """One passage for each of `sentences(source)`, with its runs of words."""
    for number, sentence in enumerate(sentences(source)):
        words = list(filter(None, _WORD.findall(sentence.casefold())))
        yield Passage(range(number, number + 1), list(ngrams(words, NGRAM)))
