"""Makes a student's Markdown and outputs harmless: nbgrader's pages show both as they come."""

from __future__ import annotations

import base64
import posixpath
import re
import string
from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import unquote

from autograder.intake.notebook import Cell, text_of
from autograder.outputs import markup
from autograder.outputs.text import without_colours

# Gives the bytes of a file beside the notebook, or None.
ReadFile = Callable[[str], bytes | None]

# Starts a cell that holds HTML in place of Markdown. The classes keep MathJax out of it.
RENDERED = '<div class="tex2jax_ignore mathjax_ignore rendered">'

MAX_TEXT = 20_000
MAX_SOURCE = 200_000
MAX_OUTPUTS = 50
MAX_IMAGE_BYTES = 20 << 20

_IMAGES = {"image/png": "iVBORw0KGg", "image/jpeg": "/9j/"}  # how each begins, in base64
_BASE64 = f"{string.ascii_letters}{string.digits}+/".encode()
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f]")
_INLINE_IMAGE = re.compile(r"data:(image/[a-z]++);base64,([A-Za-z0-9+/=]++)")


class Pictures:
    """Lets through real PNG and JPEG images, up to a total size for the notebook."""

    def __init__(self) -> None:
        self._room = MAX_IMAGE_BYTES

    def take(self, bundle: object) -> dict[str, str]:
        """The image in an output's bundle, as `{type: base64}`. Empty if it has none that is allowed."""
        for kind, signature in _IMAGES.items():
            if isinstance(bundle, dict) and kind in bundle:
                text = text_of(bundle[kind]).replace("\n", "")
                if len(text) <= self._room and text.startswith(signature) and _is_base64(text):
                    self._room -= len(text)
                    return {kind: text}
        return {}

    def address(self, bundle: object) -> str | None:
        """The image that `take` allows, as a `data:` address."""
        return next((f"data:{kind};base64,{text}" for kind, text in self.take(bundle).items()), None)


def _is_base64(text: str) -> bool:
    """Whether the text is valid base64. This is several times quicker than decoding it."""
    rest = text.encode().translate(None, _BASE64).decode()
    return len(text) % 4 == 0 and rest in ("", "=", "==") and text.endswith(rest)


def markdown(cell: Cell, pictures: Pictures, read_file: ReadFile | None = None) -> str:
    """The source of a Markdown cell that shows this one: one line of HTML, with nothing left to parse."""
    html = typeset(cell, pictures, read_file).replace("\n", "&#10;").replace("$", "&#36;")
    return f"{RENDERED}{html}</div>"


def typeset(cell: Cell, pictures: Pictures, read_file: ReadFile | None = None) -> str:
    """The cell's text as HTML, with its attached, inline and neighbouring pictures embedded."""
    saved = cell.saved.get("attachments")
    attached = dict(saved) if isinstance(saved, dict) else {}

    def attach(found: re.Match[str]) -> str:
        name = f"inline-{len(attached)}"
        attached[name] = {found[1]: found[2]}
        return f"attachment:{name}"

    def find(address: str) -> str | None:
        if address.startswith("attachment:"):
            name = address.removeprefix("attachment:")
            return pictures.address(attached.get(name) or attached.get(unquote(name)))
        data = read_file(posixpath.normpath(unquote(address))) if read_file else None
        return pictures.address(dict.fromkeys(_IMAGES, base64.b64encode(data or b"").decode()))

    source = _INLINE_IMAGE.sub(attach, cell.source)
    if cell.kind != "markdown" or len(source) > MAX_TEXT:  # typesetting can take quadratic time
        return f"<pre>{escape(shorten(source, MAX_SOURCE))}</pre>"
    return markup.render(source, find)


def embedded_pictures(html: str) -> list[str]:
    """The base64 text of each picture that the HTML embeds."""
    return [found[2] for found in _INLINE_IMAGE.finditer(html)]


def saved_outputs(cell: Cell) -> list[dict[str, Any]]:
    """The cell's outputs as they were saved, without any that is malformed."""
    saved = cell.saved.get("outputs")
    return [output for output in saved if isinstance(output, dict)] if isinstance(saved, list) else []


def outputs(cell: Cell, pictures: Pictures) -> list[dict[str, Any]]:
    """The cell's saved outputs, as images and plain text."""
    kept: list[dict[str, Any]] = []
    room = MAX_TEXT
    for output in saved_outputs(cell):
        if len(kept) == MAX_OUTPUTS:
            return [*kept, printed("[further outputs are left out]")]
        data = output.get("data")
        if image := pictures.take(data):
            kept.append({"output_type": "display_data", "data": image, "metadata": {"alt": "saved plot"}})
        elif room > 0:
            if output.get("output_type") == "error":
                text = f"{text_of(output.get('ename'))}: {text_of(output.get('evalue'))}"
            else:
                text = text_of(data.get("text/plain") if isinstance(data, dict) else output.get("text"))
            if text:
                kept.append(printed(plain_text(text, room)))
                room -= len(text)
    return kept


def printed(text: str) -> dict[str, Any]:
    """A notebook's output that shows this text."""
    return {"output_type": "stream", "name": "stdout", "text": text if text.endswith("\n") else text + "\n"}


def plain_text(text: str, limit: int) -> str:
    """The start of a program's output, without its colours and control characters."""
    return _CONTROLS.sub("", without_colours(shorten(text, limit)))


def shorten(text: str, limit: int) -> str:
    """The first `limit` characters, and a note of how many were left out."""
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters]"
