import pytest
from shipped import HOSTILE

from autograder.outputs.gradescope import to_gradescope
from autograder.results import CheckResult, Result


def test_each_check_is_a_test_shown_as_text():
    checks = (
        CheckResult("a", "First", "f", "passed", 1.5, 1.5),
        CheckResult("b", "Second", "f", "blocked", 0, 2, (), HOSTILE),
    )
    results = to_gradescope(Result("x", "graded", 3.5, checks, ("A note.",)))
    assert (results["score"], results["output"]) == (1.5, "1.5 of 3.5 automatic points.\nA note.")
    assert [(t["name"], t["status"], t["score"], t["max_score"]) for t in results["tests"]] == [
        ("a: First", "passed", 1.5, 1.5),
        ("b: Second", "failed", 0, 2),
    ]
    assert {part["output_format"] for part in [results, *results["tests"]]} == {"text"}
    assert results["tests"][1]["output"].startswith(r"\x00\x1b[2J")


@pytest.mark.parametrize(
    ("status", "said"), [("unreadable", "submit again"), ("grader-error", "not your grade")]
)
def test_a_zero_that_is_no_grade_says_so(status, said):
    results = to_gradescope(Result("x", status, 20, error="the cause"))
    assert (results["score"], results["extra_data"]["status"]) == (0, status)
    assert "the cause" in results["output"] and said in results["output"]
