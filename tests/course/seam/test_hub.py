"""A course on a real JupyterHub, whose exchange is ngshare."""

import sys
from importlib.util import find_spec

import pytest
from course.hub import HOST, NGSHARE_PACKAGES, Hub
from shipped import call, need
from support import (
    cell,
    code,
    configure,
    copy_course,
    gradebook,
    nbgrader,
    notebook,
    reference,
    scores,
    snapshot,
    submit,
    write,
)

from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

# The hub's users are all one account here, so the kernel itself is kept from the others' files.
WALL = """
import os, sys

def refuse(event, args):
    if event == "open" and not isinstance(args[0], int):
        if os.path.realpath(os.fsdecode(args[0])).startswith({closed!r}):
            raise PermissionError(args[0])

sys.addaudithook(refuse)
for folder in {closed!r}[:2]:
    try:
        open(folder + "/cifar10_sample.npz")
    except PermissionError:
        print("closed")
"""


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    for package in "jupyterhub", "ngshare_exchange", "configurable_http_proxy":
        need(find_spec(package), package)
    need(NGSHARE_PACKAGES.is_dir(), "ngshare, as .ci/run installs it")
    with Hub(tmp_path_factory.mktemp("hub"), ["teacher", "ada", "bob", "cy"]).running() as hub:
        yield hub


def make_course(hub, new_course, name, students):
    course = copy_course(new_course, hub.home("teacher") / name)
    configure(course, f"c.CourseDirectory.course_id = {name!r}")
    # Were nbgrader's own exchange used by mistake, it would be here.
    configure(course, f"c.Exchange.root = {str(hub.folder / 'local')!r}")
    hub.add_course(name, students)
    return course


def run_without_the_course(hub, user, course):
    """Run the lesson's start and a check in the student's folder, and return what they showed."""
    closed = (
        course / "datasets",
        KIT / "datasets",
        KIT / "autograder",
        hub.home("teacher"),
        hub.folder / "files",
    )
    work, folder = notebook(), hub.home(user) / "assignment1"
    cells = [
        code(WALL.format(closed=tuple(str(path.resolve()) for path in closed))),
        *(cell(work, id) for id in ("imports", "load")),
        code("print(data.train_images.shape, data.train_labels[:5])"),
        code("print(check_saved())"),
    ]
    file = write(folder / ".trial.ipynb", work | {"cells": cells})
    command = sys.executable, "-m", "nbconvert", "--to=markdown", "--execute", "--no-input", "--stdout", file
    shown = call(*command, cwd=hub.home(user), env=hub.environment(user)).stdout
    file.unlink()
    return shown


def test_from_fetch_to_feedback_with_the_buttons(hub, new_course):
    course = make_course(hub, new_course, "course", ["ada"])
    write(
        hub.home("teacher") / "nbgrader_config.py",
        f"c = get_config()\nc.CourseDirectory.root = {str(course)!r}\n"
        f"load_subconfig('nbgrader_config.py', {str(course)!r})\n",
    )
    for user in "teacher", "ada":
        hub.start_server(user)
    assert hub.addresses() == {HOST}

    def formgrader(action):
        answer = hub.request("teacher", "POST", f"/user/teacher/formgrader/api/{action}")
        assert answer["success"], answer
        return answer["log"]

    def assignment_list(action):
        ids = {"course_id": "course", "assignment_id": "assignment1"}
        answer = hub.request("ada", "POST", f"/user/ada/assignments/{action}", json=ids)
        assert answer["success"], answer
        return answer["value"]

    formgrader("assignment/assignment1/release")
    assert not (hub.folder / "local").exists()
    assignment_list("fetch")
    folder = hub.home("ada") / "assignment1"
    write(folder / "svm.ipynb", notebook())
    shown = run_without_the_course(hub, "ada", course)
    assert shown.count("closed") == 2
    assert "(4000, 32, 32, 3) [6 9 9 4 1]" in shown and ("20 of 20" in shown or "18 of the 18" in shown)

    (folder / "svm.ipynb").rename(folder / "svm-Copy1.ipynb")
    assignment_list("submit")
    formgrader("assignment/assignment1/collect")
    assert sum(map(len, snapshot(course / "submitted").values())) < 3e6
    formgrader("submission/assignment1/ada/autograde")
    assert scores(course) == {"ada": 20}
    formgrader("assignment/assignment1/generate_feedback")
    with gradebook(course) as book:
        grades = book.find_submission_notebook("svm", "assignment1", "ada").grades
        answer = next(grade for grade in grades if grade.auto_score is None)
        answer.manual_score, answer.needs_manual_grade = 1, False
        book.db.commit()
    formgrader("assignment/assignment1/release_feedback")

    (submitted,) = (entry for entry in assignment_list("fetch_feedback") if entry["status"] == "submitted")
    assert submitted["submissions"][0]["has_local_feedback"]
    (page,) = folder.glob("feedback/*/svm-Copy1.html")
    assert "Score: 21.0 / 26.0" in page.read_text()


def test_from_fetch_to_feedback_with_the_commands(hub, new_course):
    course = make_course(hub, new_course, "commands", ["bob", "cy"])
    nbgrader("generate_assignment", "assignment1", "--force", cwd=course)
    hub.nbgrader("teacher", "release_assignment", "assignment1", cwd=course)
    assert not (hub.folder / "local").exists()
    script = "\n\n".join(map(reference, ["svm_loss_naive", "svm_loss_vectorized"]))
    for student, name, work in ("bob", "mine/svm.ipynb", notebook()), ("cy", "linear_svm.py", script):
        hub.nbgrader(student, "fetch_assignment", "assignment1", "--course=commands")
        (hub.home(student) / "assignment1/svm.ipynb").unlink()
        write(hub.home(student) / "assignment1" / name, work)
        hub.nbgrader(student, "submit", "assignment1", "--course=commands")
    hub.nbgrader("teacher", "collect", "assignment1", cwd=course)

    # Neither is known to ngshare, and both come first.
    for student in "abe", "al":
        submit(course, student, notebook())
    submit(course, "al", "2030-01-01 11:00:00 UTC", "timestamp.txt")
    for command in "autograde", "generate_feedback":
        nbgrader(command, "assignment1", cwd=course)
    printed = hub.nbgrader("teacher", "release_feedback", "assignment1", cwd=course, status=1)
    assert "abe was passed over" in printed and "al was passed over" in printed
    assert "Traceback" not in printed
    for student in "bob", "cy":
        hub.nbgrader(student, "fetch_feedback", "assignment1", "--course=commands")
        (page,) = hub.home(student).glob("assignment1/feedback/*/svm.html")
        assert scores(course)[student] > 0
        assert f"Score: {scores(course)[student]} / 26.0" in page.read_text()


def test_an_upload_that_ngshare_refuses_is_a_failure(hub, new_course):
    course = make_course(hub, new_course, "refused", ["cy"])
    printed = hub.nbgrader("cy", "release_assignment", "assignment1", cwd=course, status=1)
    assert "Permission denied" in printed and "assignment1 was not released" in printed
