"""The cells of an autograded notebook as HTML, for the feedback page and the staff pages."""

from __future__ import annotations

from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from autograder.intake.notebook import Cell, text_of
from autograder.outputs import markup, sanitize


def cell_html(cell: Cell, folder: Path | None = None) -> str:
    """A cell with its outputs. Its text may show the pictures in `folder`."""
    if cell.kind == "markdown":
        return f'<div class="prose">{prose_html(cell, folder)}</div>'
    lines = "".join(f"<span>{escape(line)}\n</span>" for line in cell.source.split("\n"))
    code = f'<pre class="code">{lines}</pre>' if cell.source.strip() else ""
    return code + "".join(
        f'<div class="output">{_output(each)}</div>' for each in sanitize.saved_outputs(cell)
    )


def prose_html(cell: Cell, folder: Path | None = None) -> str:
    """A Markdown cell as HTML, whether or not grading has typeset it already."""
    if cell.source.startswith(sanitize.RENDERED):
        return markup.clean(cell.source)
    return sanitize.typeset(
        cell, sanitize.Pictures(), partial(_read_picture, folder.resolve()) if folder else None
    )


def pictures_html(cell: Cell) -> list[str]:
    """Only the pictures among a cell's outputs."""
    return list(filter(None, (_picture(each.get("data")) for each in sanitize.saved_outputs(cell))))


def _output(output: dict[str, Any]) -> str:
    """One saved output as HTML: its picture, or else its HTML, Markdown or text."""
    data = output["data"] if isinstance(output.get("data"), dict) else {}
    if picture := _picture(data):
        return picture
    if html := text_of(data.get("text/html")):
        return markup.clean(html)
    if prose := text_of(data.get("text/markdown") or data.get("text/latex")):
        return prose_html(Cell("", "markdown", prose))
    text = text_of(data.get("text/plain") or output.get("text"))
    if output.get("output_type") == "error":
        text = "\n".join(map(text_of, output.get("traceback") or [output.get("ename"), output.get("evalue")]))
    return f"<pre>{escape(sanitize.plain_text(text, sanitize.MAX_TEXT))}</pre>"


def _picture(data: object) -> str:
    address = sanitize.Pictures().address(data)
    return f'<img alt="a plot" src="{address}">' if address else ""


def _read_picture(folder: Path, name: str) -> bytes | None:
    """A file's bytes, if it lies within the folder and is small enough to show."""
    try:
        file = (folder / name).resolve()
        is_shown = file.is_relative_to(folder) and file.stat().st_size <= sanitize.MAX_IMAGE_BYTES
        return file.read_bytes() if is_shown else None
    except (OSError, ValueError):
        return None
