import re

from autograder.outputs.report import histogram, percent, to_html
from autograder.outputs.standing import Standing
from autograder.results import CheckResult, Result


def student(name, *mistakes, message="", **fields):
    status = "failed" if mistakes or message else "passed"
    check = CheckResult("f.value", "Value", "f", status, 4 * (status == "passed"), 4, mistakes, message)
    return Standing(name, "", Result(name, "graded", 4, (check,), notes=(message,)), **fields)


def section(page, title):
    return " ".join(re.sub("<.*?>", " ", page.split(f"<h2>{title}")[1].split("<h2>")[0]).split())


def test_mistakes_are_ranked_with_their_students_and_a_plain_example():
    standings = [
        student("ex1", "rare", "sign", message="Two things."),
        student("ex2", "sign", message="Only the sign."),
        student("ex3", message="It raised."),
        student("ex4"),
    ]
    page = to_html("a1", standings, 6, {"ex2": "feedback/ex2.html"})
    mistakes = section(page, "Mistakes")
    assert "first sign 2 in f.value For example: Only the sign. ex1 ex2 f.value: other failures 1" in mistakes
    assert "f.value 25%" in section(page, "Pass rate")
    assert '<a href="feedback/ex2.html">' in page


def test_a_pass_rate_is_rounded_but_never_to_none_or_all():
    shares = (10, 11), (7, 11), (1, 400), (399, 400), (0, 3), (3, 3)
    assert [percent(*share) for share in shares] == [91, 64, 1, 99, 0, 100]


def test_who_needs_attention():
    standings = [
        Standing("ex1", "", problem="Unreadable: a PDF"),
        student("ex2", awaiting=("essay",)),
        student("ex3", "sign"),
        student("ex4", seconds_late=60),
        student("ex5", flagged=True),
        student("fine"),
    ]
    attention = section(to_html("a1", standings, 6, {}, absent=["ex6"]), "Needs attention")
    assert re.findall(r"ex\d|fine", attention) == ["ex1", "ex2", "ex5", "ex3", "ex4", "ex6"]
    assert "ex1 Unreadable: a PDF" in attention


def test_a_students_text_stays_text():
    text = '"><script>alert(1)</script>{{ 7 * 7 }}'
    standings = [student(text, text, message=text), Standing("ex", text, problem=text)]
    page = to_html("a1", standings, 6, {text: text}, absent=[text])
    assert "<script" not in page
    assert page.count("&#34;&gt;&lt;script&gt;alert(1)&lt;/script&gt;{{ 7 * 7 }}") >= 8


def test_an_empty_class_and_a_rubric_of_no_points():
    assert "Nothing has been submitted yet" in to_html("a1", [], 0, {})
    assert histogram([0], 0)[-1] == 1


def test_full_marks_and_extra_credit_have_a_bar_of_their_own():
    assert histogram([0, 0.29, 0.3, 0.9, 2.99, 3, 3.5], 3) == [2, 1, 0, 1, 0, 0, 0, 0, 0, 1, 2]
