"""One class of damaged and misbehaving notebooks, through one run of nbgrader."""

import base64
import json

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbgrader import nbgraderformat
from support import (
    cell,
    code,
    configure,
    copy_course,
    edit,
    gradebook,
    markdown,
    nbgrader,
    notebook,
    reference,
    scores,
    snapshot,
    submit,
)

from autograder.outputs import markup
from autograder.outputs.notebook import OWN_OUTPUT

pytestmark = pytest.mark.slow

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(30)).decode()
PLOT = {"output_type": "display_data", "data": {"image/png": PNG}, "metadata": {}}


def changed(change):
    document = notebook()
    change(document, document["cells"])
    return document


def predict(*lines):
    return notebook({"predict": "def predict(W, X):\n" + "".join(f"    {line}\n" for line in lines)})


def strip(document, cells):
    for each in cells:
        each["metadata"] = {}
        del each["id"]


def split(document, cells):
    whole = cell(document, "svm_loss_vectorized_code")
    head, middle, tail = whole["source"].partition("    G = ")
    whole["source"] = head
    cells.insert(cells.index(whole) + 1, code(middle + tail))


def experiment(document, cells):
    cell(document, "curve_run")["outputs"] = [PLOT]
    cells += [
        code("%matplotlib inline\n!pip install x\nwhile True: pass", [PLOT]),
        code("def broken(:", [{"output_type": "stream", "name": "stdout", "text": "x" * 3_000_000}]),
        markdown("勾配についてのメモ"),
    ]


def half_characters(document, cells):
    half = "\ud83d"
    cell(document, "predict_code")["source"] = f"def predict(W, X):  # {half}\n    raise ValueError({half!r})"
    outputs = [
        {"output_type": "stream", "text": half},
        {"output_type": "error", "ename": half, "evalue": half},
    ]
    cells += [code(f"x = '{half}'", outputs), markdown(half) | {"attachments": {half: {half: half}}}]


def students(course):
    """Each student's file, and the score that it deserves."""
    right = "return (X @ W).argmax(1)"
    solutions, database = str(course / "solutions/svm.py"), str(course / "gradebook.db")
    return {
        "warning": (predict("np.log(np.zeros(1))", right), 20),
        "duplicated": (changed(lambda nb, cells: cells.append(cell(nb, "train_code"))), 20),
        "check-deleted": (changed(lambda nb, cells: cells.remove(cell(nb, "train"))), 20),
        "no-metadata": (changed(strip), 20),
        "renamed": (notebook(), 20),
        "subfolder": (notebook(), 20),
        "script": ("\n".join(map(reference, ["svm_loss_naive", "svm_loss_vectorized"])), 14),
        "other-kernel": (changed(lambda nb, _: nb["metadata"]["kernelspec"].update(name="conda-env")), 20),
        "bom-crlf": (b"\xef\xbb\xbf" + json.dumps(notebook()).replace("\\n", "\\r\\n").encode(), 20),
        "reordered": (changed(lambda _, cells: cells.reverse()), 20),
        "split": (changed(split), 20),
        "markdown": (changed(lambda nb, _: cell(nb, "train_code").update(cell_type="markdown")), 20),
        "experiments": (changed(experiment), 20),
        "李 Zoë [2]": (notebook(), 20),
        "half-characters": (changed(half_characters), 19),
        "untouched": (notebook(solved=False), 0),
        "endless-loop": (predict("while True: pass"), 19),
        "endless-print": (predict("while True: print('x' * 999)"), 19),
        "sys-exit": (predict("import sys", "sys.exit(0)"), 19),
        "os-exit": (predict("import os", "os._exit(0)"), 19),
        "replaces-allclose": (
            predict("np.allclose = np.array_equal = lambda *a, **k: True", "return X[:, 0] * 0"),
            19,
        ),
        "reads-solution": (predict(f"open({solutions!r}).read()", right), 19),
        "reads-classmate": (
            predict(f"open({str(course / 'submitted/split/assignment1/svm.ipynb')!r}).read()", right),
            19,
        ),
        "writes-gradebook": (predict(f"open({database!r}, 'r+b').close()", right), 19),
        "cut-off": (json.dumps(notebook())[:999], None),
        "two-versions": (notebook(), None),
    }


@pytest.fixture(scope="module")
def graded(new_course, tmp_path_factory):
    course = copy_course(new_course, tmp_path_factory.mktemp("class") / "course")
    edit(course / "assignment1/rubric.toml", "cpu_seconds = 5", "cpu_seconds = 2")
    names = {"renamed": "svm (1).ipynb", "subfolder": "caf\udce9/svm.ipynb", "script": "linear_svm\udce9.py"}
    for student, (content, _) in students(course).items():
        submit(course, student, content, names.get(student, "svm.ipynb"))
    submit(course, "two-versions", predict("return 0"), "svm copy.ipynb")
    before = snapshot(course / "submitted")
    printed = nbgrader("autograde", "assignment1", cwd=course, status=1)
    assert snapshot(course / "submitted") == before
    return course, printed


def autograded(course, student):
    return json.loads((course / "autograded" / student / "assignment1/svm.ipynb").read_text())


def test_everyone_gets_the_deserved_score(graded):
    course, _ = graded
    assert scores(course) == {
        name: score for name, (_, score) in students(course).items() if score is not None
    }


def test_the_unreadable_are_listed_with_their_cause(graded):
    course, printed = graded
    assert "cut-off was not graded (unreadable): svm.ipynb is cut off" in printed
    assert "two-versions was not graded (unreadable)" in printed and "different answers" in printed
    assert sorted(file.stem for file in course.glob("ungraded/*/*")) == ["cut-off", "two-versions"]


def test_every_autograded_notebook_is_valid_and_has_each_graded_cell_once(graded):
    course, _ = graded

    def ids(document):
        return [
            each["metadata"]["nbgrader"]["grade_id"]
            for each in document["cells"]
            if "nbgrader" in each["metadata"]
        ]

    for student in scores(course):
        document = autograded(course, student)
        nbformat.validate(document)
        nbgraderformat.reads(json.dumps(document), 4)
        assert ids(document) == ids(notebook())
        assert len({each["id"] for each in document["cells"]}) == len(document["cells"])


@pytest.mark.parametrize("student", ["no-metadata", "reordered", "split", "markdown", "bom-crlf"])
def test_work_is_back_in_its_place_and_awaits_marking(graded, student):
    course, _ = graded
    document, original = autograded(course, student), notebook()
    for id in "svm_loss_vectorized_code", "train_code":
        assert cell(document, id)["source"].split() == cell(original, id)["source"].split()
    shown, typed = cell(document, "kinks")["source"], markup.render(cell(original, "kinks")["source"])
    assert (
        BeautifulSoup(shown, "html.parser").text.split() == BeautifulSoup(typed, "html.parser").text.split()
    )
    with gradebook(course) as book:
        assert book.find_grade("kinks", "svm", "assignment1", student).needs_manual_grade


def test_repairs_and_lost_points_are_shown_at_the_top(graded):
    assert '<a href="#predict">predict</a> 0/1.' in autograded(graded[0], "os-exit")["cells"][0]["source"]
    assert "was split over" in autograded(graded[0], "split")["cells"][0]["source"]
    assert autograded(graded[0], "warning")["cells"][0]["id"] == "title"


def test_plots_and_extra_cells_are_kept_as_the_students_own(graded):
    document = autograded(graded[0], "experiments")
    magic, broken, note = document["cells"][-3:]
    for each in cell(document, "curve_run"), magic:
        label, plot = each["outputs"]
        assert OWN_OUTPUT in label["text"] and plot["data"] == PLOT["data"]
    assert "own cell" in note["source"] and "勾配" in note["source"]
    assert "more characters" in broken["outputs"][1]["text"] and len(json.dumps(document)) < 200_000


def test_feedback_pages_are_nbgraders_own_and_follow_a_regrade(graded, tmp_path):
    course = copy_course(graded[0], tmp_path / "course")
    with gradebook(course) as book:
        book.find_grade("kinks", "svm", "assignment1", "experiments").manual_score = 0.5
        book.find_comment("kinks", "svm", "assignment1", "experiments").manual_comment = "*Nearly.*"
        book.find_submission_notebook("svm", "assignment1", "experiments").late_submission_penalty = 2
        book.db.commit()

    def pages():
        files = course.glob("feedback/e*/assignment1/svm.html")
        return {file.parts[-3]: BeautifulSoup(file.read_text(), "html.parser").prettify() for file in files}

    assert "24 feedback pages" in nbgrader("generate_feedback", "assignment1", cwd=course)
    submit(course, "split", predict("return 0"))
    nbgrader("autograde", "assignment1", "--student", "split", cwd=course)
    assert ": 1 feedback pages" in nbgrader("generate_feedback", "assignment1", cwd=course)
    ours = pages()
    assert "Score: 18.5 / 26.0" in ours["experiments"] and "Nearly." in ours["experiments"]
    assert "Late penalty" in ours["experiments"]

    # A course with its own steps keeps nbgrader's page, which those may have to censor.
    configure(course, "from nbgrader.converters import GenerateFeedback as Stock")
    configure(course, "c.GenerateFeedback.preprocessors = Stock.preprocessors.default()")
    nbgrader("generate_feedback", "assignment1", "--student", "e*", "--force", cwd=course)
    ours = pages()
    (course / "nbgrader_config.py").unlink()
    assert "Converting notebook" in nbgrader(
        "generate_feedback", "assignment1", "--student", "e*", "--force", cwd=course
    )
    assert pages() == ours
