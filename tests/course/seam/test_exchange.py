"""nbgrader's own exchange from release to fetched feedback, and how another one stays in charge."""

import json
import shutil
from types import SimpleNamespace

import pytest
from support import (
    cell,
    configure,
    edit,
    gradebook,
    nbgrader,
    notebook,
    reference,
    run,
    scores,
    snapshot,
    submit,
    write,
)

from autograder.cifar10.batch import SAMPLE
from autograder.course.seam.exchange.feedback import MAX_COPIES
from autograder.datasets import DELIVERED

pytestmark = pytest.mark.slow

WRONG = {"predict": "def predict(W, X):\n    return (X @ W).argmin(1)"}

# An exchange that keeps what it is given in `sent/`, through nbgrader's own copying and its filters.
OTHER_EXCHANGE = """
from nbgrader.exchange import default

class Release(default.ExchangeReleaseAssignment):
    def ensure_root(self): pass
    def init_dest(self): self.dest_path = "sent"

get_config().ExchangeFactory.release_assignment = Release
"""


@pytest.fixture
def exchange(course, tmp_path):
    """The course with its assignment released, and what its students do."""
    root = tmp_path / "exchange"
    settings = f"c.Exchange.root = {str(root)!r}\nc.CourseDirectory.course_id = 'course'\n"
    configure(course, settings)
    nbgrader("release_assignment", "assignment1", cwd=course)

    def fetch(student):
        home = tmp_path / student
        write(home / "nbgrader_config.py", f"{settings}c.Exchange.cache = {str(home / 'cache')!r}")
        nbgrader("fetch_assignment", "assignment1", cwd=home)
        return home

    def hand_in(student, files):
        home = tmp_path / student if (tmp_path / student).exists() else fetch(student)
        (home / "assignment1/svm.ipynb").unlink()
        for name, content in files.items():
            write(home / "assignment1" / name, content)
        nbgrader("submit", "assignment1", "--student", student, cwd=home)

    def feedback(student):
        nbgrader("fetch_feedback", "assignment1", cwd=tmp_path / student)
        pages = sorted((tmp_path / student).glob("assignment1/feedback/*/*.html"))
        return {page.name: page.read_text() for page in pages}

    return SimpleNamespace(root=root, fetch=fetch, hand_in=hand_in, feedback=feedback)


def grade(course):
    for command in "collect", "autograde", "generate_feedback":
        nbgrader(command, "assignment1", cwd=course)


def test_a_round_trip_through_the_exchange(course, exchange):
    home, data = exchange.fetch("ada"), exchange.root / "course/datasets"
    assert (home / "assignment1/datasets.txt").read_text().strip() == str(data)
    assert {file.name: file.stat().st_mode & 0o004 for file in data.iterdir()} == {"README.md": 4, SAMPLE: 4}

    # The lesson's experiments are tested elsewhere; its images and its checks are what matter here.
    fetched = json.loads((home / "assignment1/svm.ipynb").read_text())
    fetched["cells"] = [
        c for c in fetched["cells"] if c["id"] in ("imports", "load") or "nbgrader" in c["metadata"]
    ]
    work = notebook(WRONG)
    for each in fetched["cells"]:
        each["source"] = cell(work, each["id"])["source"]
    file = write(home / "assignment1/svm.ipynb", fetched)
    printed = nbgrader("validate", file, cwd=home)
    assert "VALIDATION FAILED ON 1 CELL" in printed and "check(predict)" in printed
    edit(file, "argmin", "argmax")
    assert "Success" in nbgrader("validate", file, cwd=home)

    nbgrader("submit", "assignment1", cwd=home)
    for command in "collect", "autograde", "generate_feedback", "release_feedback":
        nbgrader(command, "assignment1", cwd=course)
    nbgrader("fetch_feedback", "assignment1", cwd=home)
    assert list(scores(course).values()) == [20]
    assert sum(map(len, snapshot(course / "submitted").values())) < 3e6
    (page,) = home.glob("assignment1/feedback/*/svm.html")
    assert "Score: 20.0 / 26.0" in page.read_text()
    assert [file.stat().st_mode & 0o004 for file in (exchange.root / "course/feedback").iterdir()] == [4]


@pytest.mark.parametrize("where", ["the machine's settings", "above our lines", "below our lines"])
def test_another_exchange_stays_in_charge_and_carries_the_data(course, tmp_path, where):
    config = course / "nbgrader_config.py"
    configure(course, f"c.Exchange.root = {str(tmp_path / 'local')!r}")
    configure(course, "c.CourseDirectory.max_file_size = 2000")
    if where == "the machine's settings":
        write(tmp_path / "etc/nbgrader_config.py", OTHER_EXCHANGE)
    elif where == "above our lines":
        write(config, OTHER_EXCHANGE + config.read_text())
    else:
        configure(course, OTHER_EXCHANGE)
    released = snapshot(course / "release/assignment1")
    env = {"JUPYTER_CONFIG_PATH": str(tmp_path / "etc")}
    run("nbgrader", "release_assignment", "assignment1/", cwd=course, env=env)
    assert not (tmp_path / "local").exists()
    assert snapshot(course / "sent").items() >= released.items()
    assert snapshot(course / "sent" / DELIVERED) == snapshot(course / "datasets")
    assert snapshot(course / "release/assignment1") == released


def test_releasing_keeps_nbgraders_own_refusals_and_options(course, exchange):
    assert "add --force" in nbgrader("release_assignment", "assignment1", cwd=course, status=1)
    write(course / "release/assignment1/more.txt", "more")
    nbgrader("release_assignment", "assignment1", "--force", cwd=course)
    assert (exchange.root / "course/outbound/assignment1/more.txt").is_file()
    write(course / "release/other/sums.ipynb", notebook())
    nbgrader("release_assignment", "other", cwd=course)
    assert list(snapshot(exchange.root / "course/outbound/other")) == ["sums.ipynb"]
    shutil.rmtree(course / "release/assignment1")
    printed = nbgrader("release_assignment", "assignment1", "--force", cwd=course, status=1)
    assert "generate_assignment" in printed and "Traceback" not in printed


def test_the_page_arrives_whatever_the_work_is_called(course, exchange, tmp_path):
    script = "\n\n".join(map(reference, ["svm_loss_naive", "svm_loss_vectorized"]))
    scratch = notebook() | {"cells": []}
    work = {
        "copy": {"svm-Copy1.ipynb": notebook()},
        "odd": {"Zoë [1] v.2.ipynb": notebook(WRONG), "a\nb.ipynb": scratch},
        "nested": {"mine/svm.ipynb": notebook(), "svm.ipynb": notebook(solved=False)},
        "script": {"linear_svm.py": script, "Untitled.ipynb": scratch},
        "many": {"svm.ipynb": notebook()} | {f"{number}.ipynb": scratch for number in range(2 * MAX_COPIES)},
    }
    for student, files in work.items():
        exchange.hand_in(student, files)
    exchange.hand_in("tidy", {"linear_svm.py": script})
    grade(course)
    printed = nbgrader("release_feedback", "assignment1", cwd=course)
    assert "tidy cannot fetch feedback" in printed and printed.count("cannot fetch") == 1
    pages = {student: exchange.feedback(student) for student in work}
    for student in work:
        (page,) = set(pages[student].values())
        assert page == (course / "feedback" / student / "assignment1/svm.html").read_text()
        assert scores(course)[student] > 0
    assert list(pages["copy"]) == ["svm-Copy1.html"] and "Zoë [1] v.2.html" in pages["odd"]
    assert len(pages["many"]) == MAX_COPIES + 1
    assert "feedback already fetched" in nbgrader("list", "--cached", cwd=tmp_path / "copy")


def test_work_that_came_another_way_is_named_and_passed_over(course, exchange):
    for student in "ada", "zoe":
        exchange.hand_in(student, {"svm.ipynb": notebook()})
    others = {
        "by-hand": {},
        "dated": {"timestamp.txt": "2030-01-01 11:00:00 UTC"},
        "moodle": {"collected.json": {"late": False}},
        "no-secret": {"timestamp.txt": "2030-01-01 11:00:00 UTC", "submission_secret.txt": ""},
    }
    for student, files in others.items():
        for name, content in ({"svm.ipynb": notebook()} | files).items():
            submit(course, student, content, name)
    submit(course, "left", notebook())
    grade(course)
    shutil.rmtree(course / "submitted/left")
    printed = nbgrader("release_feedback", "assignment1", cwd=course)
    assert "left was passed over. The submission is gone" in printed
    for student in others:
        assert f"{student} was passed over. The work did not come through this exchange" in printed
    assert "svm.html" in exchange.feedback("ada") and "svm.html" in exchange.feedback("zoe")


@pytest.mark.parametrize("pattern", ["assignment1", "assign*"])
def test_no_stale_page_is_released(course, exchange, pattern):
    for student in "again", "marked", "replaced":
        exchange.hand_in(student, {"svm.ipynb": notebook()})
    grade(course)
    exchange.hand_in("again", {"svm.ipynb": notebook(WRONG)})
    nbgrader("collect", "assignment1", "--update", cwd=course)
    submit(course, "replaced", notebook(WRONG))
    with gradebook(course) as book:
        grades = book.find_submission_notebook("svm", "assignment1", "marked").grades
        answer = next(grade for grade in grades if grade.auto_score is None)
        answer.manual_score, answer.needs_manual_grade = 1, False
        book.db.commit()

    printed = nbgrader("release_feedback", pattern, cwd=course, status=1)
    for student in "again", "replaced":
        (line,) = (line for line in printed.splitlines() if f"{student} was passed over" in line)
        assert "nbgrader autograde" in line
        assert not exchange.feedback(student)
    assert "Score: 21.0 / 26.0" in exchange.feedback("marked")["svm.html"]

    nbgrader("autograde", "assignment1", cwd=course)
    nbgrader("release_feedback", pattern, cwd=course)
    for student in "again", "replaced":
        assert "Score: 19.0 / 26.0" in exchange.feedback(student)["svm.html"]


def test_whose_feedback_is_released(course, exchange):
    students = "ada", "al", "ann", "bob"
    for student in students:
        exchange.hand_in(student, {"svm.ipynb": notebook()})
    configure(
        course, "c.CourseDirectory.directory_structure = '{nbgrader_step}/{assignment_id}/{student_id}'"
    )
    for command in "collect", "autograde":
        nbgrader(command, "assignment1", cwd=course)
    nbgrader("generate_feedback", "assignment1", "--CourseDirectory.student_id_exclude=ann", cwd=course)
    options = "--student=a*", "--CourseDirectory.student_id_exclude=al"
    printed = nbgrader("release_feedback", "assignment1", *options, cwd=course)
    assert "ann was passed over. Run `nbgrader generate_feedback assignment1`" in printed
    assert [student for student in students if exchange.feedback(student)] == ["ada"]


def test_other_assignments_feedback_is_released_under_a_wildcard(course, exchange):
    with gradebook(course) as book:
        book.add_assignment("other")
    for name in "sums.html", "timestamp.txt", "submission_secret.txt":
        write(course / "feedback/ada/other" / name, "theirs")
    nbgrader("release_feedback", "*", cwd=course)
    assert list(snapshot(exchange.root / "course/feedback").values()) == [b"theirs"]
