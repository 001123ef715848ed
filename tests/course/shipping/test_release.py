import filecmp
import gzip
import json
import zipfile

import pytest
from support import UNREACHABLE, cell, reference, run, write

from autograder.course.shipping.notebooks import model_answers

pytestmark = pytest.mark.slow


def contents(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_handout_holds_only_what_is_listed(course):
    for stray in "notes.txt", "answers.py", "checks/key.txt", "checks/.ipynb_checkpoints/old.py":
        write(course / "assignment1" / stray, "private")
    write(course / "datasets/cifar-10-batches-bin/test_batch.bin", "large")
    run("autograder", "release", "--out", "handout.zip", cwd=course)
    files = contents(course / "handout.zip")
    checks = {f"assignment1/checks/{file.name}" for file in (course / "assignment1/checks").glob("*.py")}
    assert {name for name in files if not name.startswith("assignment1/autograder/")} == checks | {
        ".github/workflows/practice-assignment1.yml",
        "assignment1/lesson.py",
        "assignment1/practice.bin",
        "assignment1/requirements.txt",
        "assignment1/rubric.toml",
        "assignment1/svm.ipynb",
        "assignment1/test_practice.py",
        "datasets/README.md",
        "datasets/cifar10_sample.npz",
    }


def test_the_handout_holds_no_answer(handout_zip, assignment):
    files = contents(handout_zip)
    files["stored"] = gzip.decompress(files.pop("assignment1/practice.bin"))
    text = b"".join(data for name, data in files.items() if not name.endswith(".npz"))
    bodies = [reference(task.function).rpartition('"""')[2] for task in assignment.tasks]
    lines = [
        line.strip() for body in [*bodies, *model_answers(assignment).values()] for line in body.split("\n")
    ]
    telling = [line for line in lines if len(line) > 45]
    assert len(telling) > 10
    assert [
        line for line in telling if line.encode() in text or json.dumps(line)[1:-1].encode() in text
    ] == []


def test_the_same_course_gives_the_same_zip(course, handout_zip):
    run("autograder", "release", "--out", "again.zip", cwd=course)
    assert filecmp.cmp(course / "again.zip", handout_zip, shallow=False)


@pytest.mark.parametrize(
    ("id", "change", "said"),
    [
        ("predict_code", {"source": reference("predict")}, "holds an answer to predict"),
        ("predict_code", {"source": "def predict(W, X):\n    return X @ W"}, "answer to predict"),
        ("kinks", {"source": "A step may cross a hinge."}, "answer to kinks"),
        ("predict_code", {"outputs": [{"output_type": "stream", "name": "stdout", "text": "1"}]}, "outputs"),
    ],
)
def test_a_notebook_that_gives_something_away_is_refused(course, id, change, said):
    file = course / "assignment1/svm.ipynb"
    document = json.loads(file.read_bytes())
    cell(document, id).update(change)
    write(file, document)
    assert said in run("autograder", "release", "--out", "out.zip", cwd=course, status=2).stderr
    assert not (course / "out.zip").exists()


@pytest.mark.parametrize("command", ["release", "gradescope"])
def test_a_reference_that_loses_points_is_refused(course, command):
    edit(course / "assignment1/rubric.toml", "min_speedup = 0", f"min_speedup = {UNREACHABLE}")
    earlier = write(course / "out.zip", "earlier")
    said = run("autograder", command, "--out", earlier, cwd=course, status=2).stderr
    assert "earns 18 of 20" in said and "vectorized.speed" in said
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "said"), [("absent.py", "is not a file"), ("link.py", "link into solutions")]
)
def test_a_bad_name_in_the_allow_list_is_refused(course, name, said):
    (course / "assignment1/link.py").symlink_to(write(course / "solutions/key.py", "KEY = 1"))
    edit(course / "assignment1/rubric.toml", '["lesson.py"]', f'["lesson.py", "{name}"]')
    assert said in run("autograder", "release", "--out", "out.zip", cwd=course, status=2).stderr


@pytest.mark.parametrize(
    ("out", "said"), [("a.zip", "autograder init"), ("svm.ipynb", "must name a .zip"), ("no/a.zip", "exists")]
)
def test_a_wrong_call_says_what_to_do(tmp_path, out, said):
    assert said in run("autograder", "release", "--out", out, cwd=tmp_path, status=2).stderr
