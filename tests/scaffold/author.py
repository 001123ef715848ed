"""What tests of an author's own assignments share: following a page, and practising in a handout."""

import re
import subprocess
import zipfile

import nbformat
from nbclient import NotebookClient
from nbgrader.api import Gradebook
from support import write


def follow(page, folder):
    """Run a page's shell blocks and save its other ones, in order. Returns what the commands print."""
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "sh":
            done = subprocess.run(["bash", "-ec", block], cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, f"{block}\n{done.stdout}\n{done.stderr}"
            printed += done.stdout
        else:
            write(folder / block.splitlines()[0].removeprefix("# "), block)
    return printed


def scores(course, name):
    with Gradebook(f"sqlite:///{course}/gradebook.db", course.name) as gradebook:
        return {found.student_id: found.score for found in gradebook.assignment_submissions(name)}


def practise(handout, name, notebook, folder):
    """Run a notebook in an unzipped handout, and return what each code cell shows, by its id and source."""
    with zipfile.ZipFile(handout) as archive:
        assert not [entry for entry in archive.namelist() if "solutions" in entry]
        archive.extractall(folder)
    notebook = nbformat.read(write(folder / name / f"{name}.ipynb", notebook), 4)
    NotebookClient(notebook, resources={"metadata": {"path": folder / name}}).execute()
    return {
        key: "".join(output.get("text") or output.data["text/plain"] for output in cell.outputs)
        for cell in notebook.cells
        if cell.cell_type == "code"
        for key in (cell.id, cell.source)
    }
