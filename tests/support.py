"""What tests of every stage share: notebooks to grade, and the installed commands."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from autograder.course.notebooks import filled_notebook, model_answers, solved_functions
from autograder.grading.assignment import KIT, Assignment

BIN = Path(sys.executable).parent
CASES = Path(__file__).parent / "cases"


@cache
def builtin():
    return Assignment.load(KIT, "assignment1")


def reference(name):
    """The source of one right function, with its imports."""
    return solved_functions(builtin())[name]


def notebook(functions=None, answers=None, solved=True):
    """A notebook with these sources in the stubs' cells. The rest are right, or stubs if not `solved`."""
    right, model = (solved_functions(builtin()), model_answers(builtin())) if solved else ({}, {})
    return filled_notebook(builtin(), right | (functions or {}), model if answers is None else answers)


def cell(notebook, id):
    return next(cell for cell in notebook["cells"] if cell.get("id") == id)


def code(source, outputs=()):
    return {
        "cell_type": "code",
        "metadata": {},
        "source": source,
        "outputs": list(outputs),
        "execution_count": None,
    }


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def write(path, content):
    """Save a notebook, text or bytes, making the folders on the way."""
    content = json.dumps(content, indent=1) if isinstance(content, dict) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def submit(course, student, content, name="svm.ipynb", assignment="assignment1"):
    return write(course / "submitted" / student / assignment / name, content)


def copy_course(course, to):
    """The images are large and only ever read, so the copy links to them."""
    return shutil.copytree(
        course, to, copy_function=lambda a, b: os.link(a, b) if a.endswith(".npz") else shutil.copy2(a, b)
    )


def run(command, *args, cwd, status=0, env=None):
    """Run an installed command, and insist on its exit status unless that is None."""
    done = subprocess.run(
        [BIN / command, *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=900,
        check=False,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done
