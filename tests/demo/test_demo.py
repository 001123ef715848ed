import pytest
from support import run, scores, snapshot, untimed_scores, write

from autograder.demo.run import run_demo
from autograder.errors import UsageError

pytestmark = pytest.mark.slow


def test_the_demo_grades_its_class_ends_on_the_report_and_can_run_again(tmp_path):
    printed = run("autograder", "demo", cwd=tmp_path).stdout
    course = tmp_path / "demo-course"
    assert untimed_scores(course) == {
        "right": 20,
        "right-but-damaged": 20,
        "wrong-penalty": 19,
        "wrong-true-class": 15,
        "wrong-twice": 16,
        "wrong-uphill": 18,
        "slow": 18,
        "crashing": 19,
        "runaway": 19,
        "unfinished": 6,
        "untouched": 0,
    }
    assert "true-class-updated-once" in printed and "unreadable" in printed
    assert printed.split()[-1] == str(course / "report.html")
    assert (course / "report.html").read_text().count('href="feedback/') >= 11
    page = (course / "feedback/right/assignment1/svm.html").read_text("utf-8")
    assert "A central difference" in page and "Look for:" not in page

    mine = write(course / "notes.txt", "mine")
    run_demo(course)
    assert mine.read_text() == "mine" and len(scores(course)) == 11


def test_the_demo_leaves_another_folder_alone(tmp_path):
    write(tmp_path / "thesis.tex", "years of work")
    with pytest.raises(UsageError, match="is not a demo"):
        run_demo(tmp_path)
    assert list(snapshot(tmp_path)) == ["thesis.tex"]
