"""What tests of every stage share: notebooks to grade, and the installed commands."""

import io
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path

from autograder.course.shipping.notebooks import filled_notebook, model_answers, solved_functions
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

BIN = Path(sys.executable).parent
CASES = Path(__file__).parent / "cases"
UNTIMED = "--rubric", CASES.with_name("untimed.toml")
UNREACHABLE = 1000  # the highest speed-up that a rubric may ask. Only a clock that stands still shows it


def with_speedup(assignment, threshold):
    """At 0 all code is fast enough and at UNREACHABLE none, so that no clock decides the test."""
    return replace(assignment, rubric=replace(assignment.rubric, min_speedup=threshold))


def with_limits(assignment, limits):
    """Return the assignment with other limits on time and memory."""
    return replace(assignment, rubric=replace(assignment.rubric, limits=limits))


def untimed(root, name="assignment1"):
    """Make the rubric of an assignment in a course or a handout ask for no speed-up."""
    rubric = root / name / "rubric.toml"
    text = rubric.read_text()
    if "min_speedup" not in text:
        text += "\n[speed]\nmin_speedup = 0\n"
    rubric.write_text(text.replace("min_speedup = 2.0", "min_speedup = 0"))
    return root


@cache
def builtin():
    return with_speedup(Assignment.load(KIT, "assignment1"), 0)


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


def nbgrader(*args, cwd, status=0):
    """Run nbgrader's command, and return all that it printed."""
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        process = start_nbgrader(*args, cwd=cwd, log=log.name)
        process.join()
        printed = log.read()
    assert status in (None, process.exitcode), f"exit {process.exitcode}\n{printed}"
    return printed


def start_nbgrader(*args, cwd, log=os.devnull):
    """The real command, in a fork of a process that has spent the seconds that nbgrader's imports take."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nbgrader.apps.nbgraderapp"])
    process = context.Process(target=_nbgrader, args=(list(map(str, args)), cwd, log, dict(os.environ)))
    process.start()
    return process


def _nbgrader(args, cwd, log, environment):
    from nbgrader.apps.nbgraderapp import main

    os.setsid()
    os.chdir(cwd)
    os.environ.update(environment)
    for stream in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    sys.argv = ["nbgrader", *args]
    main()


def configure(course, text):
    with (course / "nbgrader_config.py").open("a") as file:
        file.write(f"\n{text}\n")


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def gradebook(course, name="gradebook.db"):
    from nbgrader.api import Gradebook

    return Gradebook(f"sqlite:///{course / name}")


def scores(course, assignment="assignment1", name="gradebook.db"):
    with gradebook(course, name) as book:
        return {each.student_id: each.score for each in book.assignment_submissions(assignment)}


def untimed_scores(course):
    """The scores as if no speed-up were asked, for a command that makes its own rubric."""
    found = scores(course)
    for student in found:
        stored = json.loads((course / "autograded" / student / "assignment1/result.json").read_bytes())
        slow = [check for check in stored["submissions"][0]["checks"] if "too-slow" in check["mistakes"]]
        found[student] += sum(check["max_score"] - check["score"] for check in slow)
    return found


def snapshot(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def autograder(*args, cwd, status=0):
    """Run our command in this process, which has nbgrader loaded already, and return all that it printed."""
    from autograder.cli import main

    with chdir(cwd), redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        code = main(list(map(str, args)))
    assert status in (None, code), f"exit {code}\n{printed.getvalue()}"
    return printed.getvalue()


def formgrader(course):
    """nbgrader's API for a course, set up as the formgrader does it."""
    from nbgrader.apps import NbGraderAPI
    from nbgrader.coursedir import CourseDirectory

    from autograder.course.layout import load_config

    with chdir(course):
        app = load_config()
        app.config.Exchange.root = str(course / "no exchange")
        return NbGraderAPI(CourseDirectory(parent=app, root=str(course)), parent=app, log_level="CRITICAL")
