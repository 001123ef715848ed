"""Makes a student's Markdown and outputs harmless: nbgrader's pages show both as they come."""

from __future__ import annotations

import html
import re
import string
from typing import Any

from autograder.intake.notebook import Cell, text_of

MAX_TEXT = 20_000
MAX_SOURCE = 200_000
MAX_OUTPUTS = 50
MAX_IMAGE_BYTES = 20 << 20

_IMAGES = {"image/png": "iVBORw0KGg", "image/jpeg": "/9j/"}  # how each begins, in base64
_BASE64 = f"{string.ascii_letters}{string.digits}+/".encode()
_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\0-\x08\x0b-\x1f]")
_MATHEMATICS = re.compile(r"\$\$[^$]+\$\$|\$[^$\n]+\$")
_ATTACHED = re.compile(r"!\[[\w .-]*\]\(attachment:([\w .%-]+)\)")
# A tag; an image, which would be fetched; a link or a link's definition with a scheme that is not
# the web's; and the macros by which MathJax makes links, styles or further macros.
_LIVE = re.compile(
    r"<[A-Za-z/!?]|!\[|\][(:][\s<>]*+(?!https?://)[^\s:]{0,60}:"
    r"|\\(?:href|style|class|cssId|require|unicode|bbox|mmlToken|def|let"
    r"|(?:re)?new(?:command|environment)|DeclareMathOperator)(?![A-Za-z])"
)


class Pictures:
    """Lets through real PNG and JPEG images, up to a total size for the notebook."""

    def __init__(self) -> None:
        self._room = MAX_IMAGE_BYTES

    def take(self, bundle: object) -> dict[str, str]:
        for kind, signature in _IMAGES.items():
            if isinstance(bundle, dict) and kind in bundle:
                text = text_of(bundle[kind]).replace("\n", "")
                if len(text) <= self._room and text.startswith(signature) and _is_base64(text):
                    self._room -= len(text)
                    return {kind: text}
        return {}


def _is_base64(text: str) -> bool:
    """Several times quicker than decoding it."""
    rest = text.encode().translate(None, _BASE64).decode()
    return len(text) % 4 == 0 and rest in ("", "=", "==") and text.endswith(rest)


def markdown(cell: Cell, pictures: Pictures) -> str:
    """The cell as Markdown that can only be text, mathematics, links to the web and its own images."""
    source = shorten(cell.source, MAX_SOURCE)
    if cell.kind != "markdown" or len(source) > MAX_TEXT:  # typesetting can take quadratic time
        return fenced(source)
    # Images are written into the text, where both Jupyter and nbgrader's pages find them.
    attached = cell.saved.get("attachments")
    attached = dict(attached) if isinstance(attached, dict) else {}
    images = "".join(
        f"\n\n![attached image](data:{kind};base64,{data})"
        for name in _ATTACHED.findall(source)
        for kind, data in pictures.take(attached.pop(name.replace("%20", " "), None)).items()
    )
    text = _ATTACHED.sub("(attached image)", source)
    text = _MATHEMATICS.sub(lambda found: re.sub("<(?=[A-Za-z/!?])", r"\\lt ", found[0]), text)
    return (fenced(source) if _LIVE.search(html.unescape(text)) else text) + images


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def outputs(cell: Cell, pictures: Pictures) -> list[dict[str, Any]]:
    """The cell's saved outputs, as images and plain text."""
    saved = cell.saved.get("outputs")
    saved = saved if isinstance(saved, list) else []
    kept: list[dict[str, Any]] = []
    room = MAX_TEXT
    for output in saved:
        if not isinstance(output, dict):
            continue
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
                kept.append(printed(_COLOURS.sub("", shorten(text, room))))
                room -= len(text)
    return kept


def printed(text: str) -> dict[str, Any]:
    return {"output_type": "stream", "name": "stdout", "text": text if text.endswith("\n") else text + "\n"}


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters]"
