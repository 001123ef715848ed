"""The command line, nbgrader, pytest, JUnit and Gradescope are doors onto one grade."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest
from nbgrader.api import Gradebook
from shipped import HOSTILE, call, lay_out, with_predict, wrong
from support import notebook, run, submit, write

from autograder.results import Result

pytestmark = pytest.mark.slow


def on_gradescope(bundle_zip, root, submission):
    (lay_out(bundle_zip, root) / "venv").symlink_to(sys.prefix)
    write(root / "submission/svm.ipynb", submission)
    call(root / "run_autograder", cwd=root)
    return json.loads((root / "results/results.json").read_bytes())


def read_result(file):
    return Result.from_dict(json.loads(file.read_bytes())["submissions"][0])


def junit_cases(file):
    """The points and the failure's text of each test case."""
    tree = ElementTree.parse(file)
    assert tree.find(".//testcase/properties") is None  # Jenkins's schema forbids them there
    points = [
        float(each.get("value")) for each in tree.iter("property") if each.get("name").endswith(".score")
    ]
    return list(zip(points, [case.findtext("failure", "") for case in tree.iter("testcase")], strict=True))


def test_every_door_gives_the_same_score_and_diagnoses(course, bundle_zip, tmp_path):
    path = submit(course, "ada", wrong())
    shown = run(
        "autograder", "grade", path, "--course=.", "--json=a.json", "--junit=a.xml", cwd=course
    ).stdout
    result = read_result(course / "a.json")
    assert (result.score, result.mistakes) == (14, ["gradient-not-averaged", "python-loop"])
    assert "14/20" in shown

    run("nbgrader", "autograde", "assignment1", cwd=course)
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        assert gradebook.find_submission("assignment1", "ada").score == 14
    run("pytest", "--junitxml=b.xml", cwd=course, env={"SUBMISSION": str(path)}, status=1)
    gradescope = on_gradescope(bundle_zip, tmp_path / "autograder", wrong())
    assert gradescope["score"] == 14

    doors = {
        "terminal": [(check.score, shown) for check in result.checks],
        "nbgrader": [
            (check.score, check.message)
            for check in read_result(course / "autograded/ada/assignment1/result.json").checks
        ],
        "junit": junit_cases(course / "a.xml"),
        "pytest": junit_cases(course / "b.xml"),
        "gradescope": [(test["score"], test["output"]) for test in gradescope["tests"]],
    }
    for door, verdicts in doors.items():
        for check, (score, text) in zip(result.checks, verdicts, strict=True):
            assert score == check.score, (door, check.id)
            for part in check.diagnosis, check.evidence:  # a suspect line may stand between them
                assert " ".join(part.split()) in " ".join(text.split()), (door, check.id)


def test_a_students_text_stays_text_in_every_output(course, bundle_zip, tmp_path):
    submission = with_predict(f"print({HOSTILE!r}); raise ValueError({HOSTILE!r})")
    path = submit(course, "eve", submission)
    actions = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(course / "summary.md")}
    grade = "grade", path, "--course=.", "--json=a.json", "--junit=a.xml"
    logs = [
        run("autograder", *grade, cwd=course, env=actions),
        run("pytest", "-s", cwd=course, env=actions | {"SUBMISSION": str(path), "CI": "true"}, status=1),
    ]
    gradescope = on_gradescope(bundle_zip, tmp_path / "autograder", submission)["tests"][-2]
    assert gradescope["output_format"] == "text"
    run("nbgrader", "autograde", "assignment1", cwd=course)
    run("nbgrader", "generate_feedback", "assignment1", cwd=course)
    run("autograder", "report", cwd=course)

    assert "<script>alert(1)" in read_result(course / "a.json").checks[-2].message
    texts = [log.stdout + log.stderr for log in logs]
    for text in *texts, junit_cases(course / "a.xml")[-2][1], gradescope["output"]:
        assert "<script>alert(1)" in text and "forged" in text
        assert not re.search(r"[\0-\x09\x0b-\x1f]|##\[|^\s*::(?!error file=)", text, re.M)
    for page in "summary.md", "feedback/eve/assignment1/svm.html":
        assert "&lt;script&gt;alert(1)" in (course / page).read_text()
    for page in "summary.md", "feedback/eve/assignment1/svm.html", "report.html":
        assert "<script>alert(1)" not in (course / page).read_text()


@pytest.mark.parametrize("inside", [False, True], ids=["from the course", "from the submission"])
def test_pytest_loads_no_code_from_a_submission(course, tmp_path, inside):
    folder, mark = submit(course, "eve", notebook()).parent, tmp_path / "ran"
    for name in "conftest.py", "test_mine.py", "plugin.py", "autograder/__init__.py", "numpy.py":
        write(folder / name, f"open({str(mark)!r}, 'w')")
    write(folder / "pytest.ini", "[pytest]\npythonpath = .\naddopts = -p plugin")
    args, cwd = ([course], folder) if inside else ([], course)
    assert "11 passed" in run("pytest", *args, cwd=cwd, env={"SUBMISSION": str(folder)}).stdout
    assert not mark.exists()
    run("pytest", folder, cwd=course, status=None)  # the control
    assert mark.exists()


def test_pytest_asks_for_a_submission(course):
    assert "set SUBMISSION" in run("pytest", cwd=course, env={"SUBMISSION": ""}, status=4).stdout
