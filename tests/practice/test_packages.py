"""The rubric's `packages`. PyYAML stands for a package that is installed here, and not promised."""

import json
from contextlib import closing

import pytest
from assignment1.students import PREDICT, edit
from support import autograder, notebook, write

from autograder.course.shipping.gradescope import bundle_files
from autograder.course.shipping.handout import handout_files
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.intake.files import Upload, read_upload
from autograder.practice import check_saved

pytestmark = pytest.mark.slow

LISTED = 'packages = ["numpy", "matplotlib", "tqdm", "past", "future"]'
USES_YAML = "import yaml" + edit(PREDICT, "argmax(1) => argmax(yaml.safe_load('1'))")
HELPED = "from helpers import scores" + edit(PREDICT, "X @ W => scores(W, X)")
SCORES = "\ndef scores(W, X):\n    return X @ W\n"


def with_packages(course, line):
    rubric = course / "assignment1/rubric.toml"
    rubric.write_text(edit(rubric.read_text(), f"{LISTED} => {line}"))
    return Assignment.load(course, "assignment1")


def grade(assignment, source):
    with closing(Grader(assignment)) as grader:
        return grader.grade(Upload("s", {"svm.ipynb": json.dumps(notebook({"predict": source})).encode()}))[0]


@pytest.mark.parametrize(
    ("source", "module", "score"),
    [
        (USES_YAML, "", 19),
        ("from yaml import safe_load" + edit(PREDICT, "argmax(1) => argmax(safe_load('1'))"), "", 19),
        ("import importlib" + edit(PREDICT, "s = X => importlib.import_module('yaml'); s = X"), "", 19),
        (HELPED, "import yaml" + edit(SCORES, "X @ W => X @ W * yaml.safe_load('1')"), 19),
        ("import yaml, math" + edit(PREDICT, "X @ W => X @ W * math.e"), "", 20),
        (edit(PREDICT, "s = X => import yaml.loader as loader; s = X"), "", 20),
        (HELPED, "import yaml\nfrom nobody.has import it" + SCORES, 20),
        (
            HELPED,
            "try:\n    from yaml import scores\nexcept ImportError:" + SCORES.replace("\n", "\n    "),
            20,
        ),
        (
            "from tqdm import tqdm\nfrom past.builtins import xrange"
            + edit(PREDICT, "(1) => (xrange(2)[1])"),
            "",
            20,
        ),
    ],
)
def test_an_unpromised_package_costs_only_where_it_is_needed(folder, grader, source, module, score):
    write(folder / "svm.ipynb", notebook({"predict": source}))
    write(folder / "helpers.py", module)
    report = check_saved()
    assert f"{score} of 20" in repr(report)
    assert ("not one of the course's packages" in repr(report)) == (score < 20)
    assert grader.grade(read_upload(folder))[0].score == score


def test_a_promised_package_is_allowed_and_installed_everywhere(course):
    assignment = with_packages(course, 'packages = ["yaml"]')
    assert grade(assignment, USES_YAML).score == 20
    handout = handout_files(assignment)
    assert b"pyyaml" in handout["assignment1/requirements.txt"].split()
    assert b" pyyaml" in handout[".github/workflows/practice-assignment1.yml"]
    assert b"pyyaml" in bundle_files(assignment)["requirements.txt"].split()


def test_a_rubric_without_the_key_takes_no_points_and_promises_only_the_default(course, monkeypatch):
    assignment = with_packages(course, "")
    assert grade(assignment, USES_YAML).score == 20
    monkeypatch.chdir(assignment.folder)
    assert "19 of 20" in repr(check_saved(write(course / "svm.ipynb", notebook({"predict": USES_YAML}))))


def test_a_promised_package_that_the_grader_lacks_costs_no_student_anything(course):
    result = grade(with_packages(course, 'packages = ["nobody_has_this"]'), PREDICT)
    assert (result.status, result.score) == ("grader-error", None) and "nobody_has_this" in result.error
    assert "nobody_has_this" in autograder("release", "--out", "handout.zip", cwd=course, status=2)


def test_a_promised_package_that_the_student_lacks_is_named(folder):
    rubric = folder / "rubric.toml"
    rubric.write_text(edit(rubric.read_text(), '"tqdm" => "nobody_has_this"'))
    write(folder / "svm.ipynb", notebook({"predict": USES_YAML.replace("yaml", "nobody_has_this")}))
    assert "The grader has `nobody_has_this`" in repr(check_saved())


@pytest.mark.parametrize("value", ['"numpy"', '["scikit-learn"]', '["numpy>=2"]', "[1]"])
def test_the_list_takes_names_as_they_are_imported(course, value):
    with pytest.raises(UsageError, match="names as they are imported"):
        with_packages(course, f"packages = {value}")
