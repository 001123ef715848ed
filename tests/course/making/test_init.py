import json

import nbformat
import pytest
from support import cell, edit, gradebook, nbgrader, notebook, scores, snapshot, submit, untimed, write

from autograder.course.making.create import init_course
from autograder.course.shipping.notebooks import solved_notebook, student_notebook
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment

pytestmark = pytest.mark.slow


def sources(document):
    return ["".join(each["source"]) for each in document["cells"]]


def test_a_new_course_is_in_the_gradebook_and_releases_our_own_cells(course, assignment):
    nbgrader("generate_assignment", "assignment1", "--force", cwd=course)
    released = json.loads((course / "release/assignment1/svm.ipynb").read_text())
    assert sources(released) == sources(student_notebook(assignment))
    assert released["metadata"]["kernelspec"]["language"] == "python"
    with gradebook(course) as book:
        entry = book.find_assignment("assignment1")
        assert (entry.max_code_score, entry.max_written_score) == (20, 6)
    handed_out = b"".join(snapshot(course / "release").values())
    assert b"G[true] = -G.sum" in (course / "solutions/svm.py").read_bytes()
    assert b"G[true] = -G.sum" not in handed_out
    assert len(handed_out) < 2e6


def test_a_second_init_refreshes_what_is_derived_and_keeps_the_instructors_files(course):
    edit(course / "assignment1/rubric.toml", "predict = 1", "predict = 4")
    edit(course / "solutions/svm.py", "Private:", "Mine:")
    write(course / "pytest.ini", "[pytest]\n")
    write(course / "source/assignment1/hints.txt", "start early")
    (course / "solutions/svm_torch.py").unlink()
    derived = "source/", "release/", "gradebook.db"
    before = {name: data for name, data in snapshot(course).items() if not name.startswith(derived)}
    init_course(course)
    assert snapshot(course).items() >= before.items()
    assert not (course / "solutions/svm_torch.py").exists()
    assert (course / "release/assignment1/hints.txt").read_text() == "start early"
    with gradebook(course) as book:
        assert book.find_grade_cell("predict", "svm", "assignment1").max_score == 4


def test_an_edit_in_source_is_refused_and_not_lost(course):
    file = course / "source/assignment1/svm.ipynb"
    edit(file, "ten kinds", "10 kinds")
    printed = nbgrader("generate_assignment", "assignment1", "--force", cwd=course, status=1)
    assert "was changed by hand" in printed
    assert "10 kinds" in file.read_text()


def test_joining_a_course_keeps_its_settings_and_its_own_assignment1(tmp_path):
    config = "c.CourseDirectory.db_url = 'sqlite:///marks.db'\nc.CourseDirectory.submitted_directory = 'in'"
    write(tmp_path / "nbgrader_config.py", config)
    write(tmp_path / "source/assignment1/theirs.ipynb", "{}")
    before = snapshot(tmp_path)
    with pytest.raises(UsageError, match="--assignment NAME"):
        init_course(tmp_path, "assignment1")
    assert snapshot(tmp_path) == before
    assert init_course(tmp_path) == (tmp_path, [])

    init_course(tmp_path, "svm")
    init_course(untimed(tmp_path, "svm"))
    text = (tmp_path / "nbgrader_config.py").read_text()
    assert text.startswith(config + "\n") and text.count("plugin.install") == 1
    write(tmp_path / "in/ada/svm/svm.ipynb", notebook())
    nbgrader("autograde", "svm", cwd=tmp_path)
    assert scores(tmp_path, "svm", "marks.db") == {"ada": 20}


@pytest.mark.parametrize("name", ["../out", "a*", ""])
def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match="letters, digits"):
        init_course(tmp_path, name)


def test_a_folder_with_odd_characters_makes_a_working_course(tmp_path):
    course, _ = init_course(tmp_path / "Año 1 (l'été)")
    submit(untimed(course), "ada", notebook())
    nbgrader("autograde", "assignment1", cwd=course)
    assert scores(course) == {"ada": 20}


def test_a_graded_cell_that_the_rubric_lacks_is_named(course):
    edit(course / "assignment1/svm.ipynb", '"grade": false', '"grade": true')
    with pytest.raises(UsageError, match="cell 15: it is marked for grading as svm_loss_naive_code"):
        student_notebook(Assignment.load(course, "assignment1"))


def test_the_solved_notebook_follows_the_array_library(assignment, tmp_path):
    torch = Assignment.load(assignment.root, "assignment1", write(tmp_path / "r.toml", 'arrays = "torch"'))
    plain, special = solved_notebook(assignment), solved_notebook(torch)
    nbformat.validate(plain)
    assert "import torch" not in "".join(sources(plain))
    assert (
        cell(special, "torch_import") and "torch.zeros_like" in cell(special, "svm_loss_naive_code")["source"]
    )
    assert cell(special, "train_code") == cell(plain, "train_code")
    assert "YOUR ANSWER HERE" not in sources(plain)


def test_a_solved_function_brings_its_helpers(course):
    with (course / "solutions/svm.py").open("a") as file:
        file.write("\nimport functools\nAXIS = 1\n@functools.cache\ndef axis():\n    return AXIS\n")
        file.write("def predict(W, X):\n    return np.argmax(X @ W, axis())\n")
    source = cell(solved_notebook(Assignment.load(course, "assignment1")), "predict_code")["source"]
    names = {}
    exec(source, names)
    assert names["predict"](names["np"].eye(2), [[0, 1]]).tolist() == [1]
    assert "def train" not in source
