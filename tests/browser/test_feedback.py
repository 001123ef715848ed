"""The feedback page of the SVM assignment, with no network, on a phone."""

import pytest
from playwright.sync_api import expect
from support import CASES, gradebook, nbgrader, notebook, submit

pytestmark = pytest.mark.slow

WRONG = {"svm_loss_vectorized": (CASES / "true_class_updated_once.py").read_text()}


def test_the_page_explains_each_loss_and_typesets_mathematics(course, page):
    answers = {
        "derivation": r"It is $$\frac{1}{N} X^\top G$$ if `m<h`.",
        "kinks": "A kink.",
        "indexing": "Masks.",
    }
    submit(course, "ada", notebook(WRONG, answers))
    nbgrader("autograde", "assignment1", cwd=course)
    with gradebook(course) as book:
        ids = "svm", "assignment1", "ada"
        for cell, score in ("derivation", 0.5), ("predict", 0):
            grade = book.find_grade(cell, *ids)
            grade.manual_score, grade.needs_manual_grade = score, False
        book.find_comment("derivation", *ids).manual_comment = "Add 2*reg*W."
        book.db.commit()
    nbgrader("generate_feedback", "assignment1", cwd=course)
    file = course / "feedback/ada/assignment1/svm.html"
    assert file.stat().st_size < 100_000

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(file.as_uri())
    assert (requested, page.locator("script").count()) == ([file.as_uri()], 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for title, text in {
        "Question 1: the derivation": "Add 2*reg*W.",
        "Question 2: kinks": "Not marked yet.",
        "Question 4: the column view": "No answer was given.",
        "svm_loss_vectorized": "true class",
        "predict": "The staff changed the automatic score from 1 to 0.",
    }.items():
        expect(
            page.locator(".rows tr", has=page.get_by_role("link", name=title, exact=True))
        ).to_contain_text(text)
    above, below = (part.bounding_box() for part in page.locator("mfrac:visible > *").all())
    assert above["y"] + above["height"] <= below["y"]
