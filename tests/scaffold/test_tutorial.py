import pytest
from scaffold.author import follow, practise, scores

from autograder.course.shipping.notebooks import solved_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow


def test_the_page_leads_to_a_graded_class(tmp_path):
    course = tmp_path / "course"
    course.mkdir()
    printed = follow(KIT / "docs" / "own-assignment.md", course)
    assert "nearest/nearest.ipynb: added nearest" in printed
    assert "You return the squares of the distances." in printed
    assert scores(course, "nearest") == {"s1": 10, "s2": 5}
    assert "root-missing" in (course / "report.html").read_text("utf-8")
    assert not (course / "assignment1").exists() and not (course / "datasets").exists()
    solved = solved_notebook(Assignment.load(course, "nearest"))
    shown = practise(course / "nearest.zip", "nearest", solved, tmp_path / "student")
    assert "10 of 10 automatic points" in shown["check_saved()"]
