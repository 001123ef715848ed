"""Makes what a student wrote in a notebook, and what their code displayed, harmless on nbgrader's pages."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from typing import Any

import nbformat
import nh3

from autograder.intake.notebook import Cell, text_of
from autograder.ordinary.template import Template
from autograder.outputs import inert

_LINKED_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\((?:\./)?([\w ./-]{1,200}\.(png|jpe?g))\)", re.I)


def make_inert(notebook: Any, template: Template, files: Mapping[str, bytes]) -> None:
    """Change the notebook in place. Text that is the instructor's stays as it is."""
    given = {cell.source: cell.saved.get("attachments") for cell in template.handout}
    given |= {slot.source: given.get(slot.source) for slot in template.slots.values()}
    pictures = inert.Pictures()
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [_output(output, pictures) for output in cell.outputs]
            continue
        attached = dict(cell.pop("attachments", {}))
        if cell.source not in given:
            source = _with_images(cell.source, files, attached)
            cell.source = inert.markdown(
                Cell("", cell.cell_type, source, {"attachments": attached}), pictures
            )
            cell.cell_type = "markdown"
        elif given[cell.source]:
            cell.attachments = nbformat.from_dict(given[cell.source])


def _with_images(source: str, files: Mapping[str, bytes], attached: dict[str, Any]) -> str:
    """The text with the submitted pictures that it shows turned into attachments."""

    def attach(found: re.Match[str]) -> str:
        if found[1] not in files or len(attached) > inert.MAX_OUTPUTS:
            return found[0]
        name, kind = f"file-{len(attached)}", "png" if found[2].lower() == "png" else "jpeg"
        attached[name] = {
            f"image/{kind}": base64.b64encode(files[found[1]][: inert.MAX_IMAGE_BYTES]).decode()
        }
        return f"![](attachment:{name})"

    return _LINKED_IMAGE.sub(attach, source)


def _output(output: Any, pictures: inert.Pictures) -> Any:
    """Of a rich output there remain its picture, its text, and its HTML or Markdown without anything live."""
    if "data" in output:
        data = output.data
        kept = {"text/plain": text_of(data.get("text/plain"))} | pictures.take(data)
        if "image/svg+xml" in data:  # in an <img>, its scripts do not run
            svg = base64.b64encode(text_of(data["image/svg+xml"]).encode()).decode()
            kept["text/html"] = f'<img alt="picture" src="data:image/svg+xml;base64,{svg}">'
        elif "text/html" in data:
            kept["text/html"] = nh3.clean(text_of(data["text/html"]), tags=nh3.ALLOWED_TAGS - {"img"})
        elif typeset := text_of(data.get("text/markdown") or data.get("text/latex")):
            kept["text/markdown"] = inert.markdown(Cell("", "markdown", typeset), pictures)
        output.data, output.metadata = kept, {}
    return output
