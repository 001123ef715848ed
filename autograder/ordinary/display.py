"""Makes what a student wrote in a notebook, and what their code displayed, harmless on nbgrader's pages."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import nbformat

from autograder.intake.notebook import Cell, text_of
from autograder.ordinary.template import NotebookTemplate
from autograder.outputs import markup, sanitize
from autograder.outputs.notebook import saved_grade_id


def sanitize_notebook(notebook: Any, template: NotebookTemplate, files: Mapping[str, bytes]) -> None:
    """Make the student's text and all outputs harmless, in place. The instructor's text stays."""
    given = {cell.source: cell.saved.get("attachments") for cell in template.handout}
    given |= {slot.source: given.get(slot.source) for slot in template.slots.values()}
    pictures = sanitize.Pictures()
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [_output(output, pictures) for output in cell.outputs]
            continue
        attached = dict(cell.pop("attachments", {}))
        if cell.source not in given:
            own = Cell("", cell.cell_type, cell.source, {"attachments": attached})
            cell.source = sanitize.markdown(own, pictures, files.get)
            cell.cell_type = "markdown"
        elif given[cell.source]:
            cell.attachments = nbformat.from_dict(given[cell.source])


def hide_folder(notebook: Any, folder: str) -> None:
    """Take the working folder out of errors and printed text, since it is named after the student."""
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            for name in {"text", "evalue"} & output.keys():
                output[name] = text_of(output[name]).replace(folder, "…")
            if "traceback" in output:
                output.traceback = [text_of(line).replace(folder, "…") for line in output.traceback]


def shown_beside(notebook: Any, template: NotebookTemplate, id: str) -> list[Any]:
    """What a marker sees of a harmless answer beyond its text: pictures, outputs, and own cells below."""
    given = {"", *(cell.source for cell in template.handout)}
    ids = [saved_grade_id(cell) for cell in notebook.cells]
    answer, *rest = notebook.cells[ids.index(id) :]
    below = [*takewhile(lambda cell: "nbgrader" not in cell.metadata and cell.source not in given, rest)]
    outputs = [output for cell in [answer, *below] for output in cell.get("outputs", ())]
    results = [output.get("data") or output.get("text") for output in outputs]
    return [*sanitize.embedded_pictures(answer.source), *(cell.source for cell in below), *results]


def _output(output: Any, pictures: sanitize.Pictures) -> Any:
    """Cut a rich output down to its picture, its text, and its HTML or Markdown without anything live."""
    if "data" in output:
        data = output.data
        kept = {"text/plain": text_of(data.get("text/plain"))} | pictures.take(data)
        if "image/svg+xml" in data:  # in an <img>, its scripts do not run
            svg = base64.b64encode(text_of(data["image/svg+xml"]).encode()).decode()
            kept["text/html"] = f'<img alt="picture" src="data:image/svg+xml;base64,{svg}">'
        elif "text/html" in data:
            kept["text/html"] = markup.clean(text_of(data["text/html"]))
        elif typeset := text_of(data.get("text/markdown") or data.get("text/latex")):
            kept["text/html"] = sanitize.markdown(Cell("", "markdown", typeset), pictures)
        output.data, output.metadata = kept, {}
    return output
