"""Typesets LaTeX as MathML, which browsers show without a script or the network."""

from __future__ import annotations

import html
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element

TAGS = """math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle
    msub msubsup msup mtable mtd mtext mtr munder munderover""".split()  # noqa: SIM905
ATTRIBUTES = """accent columnalign display displaystyle fence form linethickness lspace mathvariant maxsize
    minsize movablelimits rspace scriptlevel stretchy width""".split()  # noqa: SIM905

# Macros that call each other grow exponentially.
_DEFINITION = re.compile(r"\\(?:[gex]?def|let|(?:re)?new(?:command|environment)|DeclareMathOperator)\b")
_ALIGNED = re.compile(r"\\(begin|end)\{(?:aligned|align|eqnarray\*?|gather\*?|gathered|split)\}")
_EQUATION = re.compile(r"\\(?:begin|end)\{equation\*?\}|\\(?:nonumber|notag)\b|\\label\{[^{}]*+\}")
_TAG = re.compile(r"\\tag\*?\{([^{}]*+)\}")


@lru_cache(4096)
def typeset(latex: str, *, block: bool) -> str:
    """The formula as HTML. One that cannot be read is shown as it was typed."""
    text = _EQUATION.sub("", _ALIGNED.sub(r"\\\1{align*}", latex))
    text = _TAG.sub(r"\\qquad\\text{(\1)}", text)
    if block and r"\\" in text and r"\begin" not in text:
        text = rf"\begin{{align*}}{text}\end{{align*}}"
    if not _DEFINITION.search(text):
        with suppress(Exception):  # the converter has a class of its own for each error
            formula = convert_to_element(text, display="block" if block else "inline")
            for node in formula.iter():
                node.text = _styled(html.unescape(node.text or ""), node.get("mathvariant", ""))
            return tostring(formula, encoding="unicode", short_empty_elements=False)
    return f"<code>{html.escape(latex)}</code>"


def _styled(text: str, variant: str) -> str:
    """The text in Unicode's bold or double-struck letters, since browsers ignore `mathvariant`."""
    style, letters = variant.upper().replace("BOLD-", "BOLD "), []
    for letter in text:
        name = re.sub("LATIN |GREEK |LETTER ", "", unicodedata.name(letter, ""))
        with suppress(KeyError):
            letter = unicodedata.lookup(f"MATHEMATICAL {style} {name}") if style else letter
        letters.append(letter)
    return "".join(letters)
