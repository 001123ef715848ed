"""A formgrader page that stays open while the course changes stores nothing wrong."""

import pytest
from course.term import work
from playwright.sync_api import expect
from support import configure, gradebook

pytestmark = pytest.mark.slow


def test_an_old_marking_page_and_the_due_date_dialog(term, page, jupyter, tmp_path):
    (tmp_path / "exchange").mkdir()
    configure(term.root, f"c.Exchange.root = {str(tmp_path / 'exchange')!r}")
    term.run("init", ".")
    term.put("ann_1", work())
    term.autograde()
    with gradebook(term.root) as book:
        submission = book.find_submission_notebook("work", "assignment1", "ann_1").id
    address = jupyter(term.root)

    def load():
        page.goto(f"{address}formgrader/submissions/{submission}/")
        page.wait_for_function("formgrader.grades?.loaded")

    def saving():
        return page.expect_response(lambda response: response.request.method == "PUT")

    def enter(mark):
        with saving():
            page.locator("input#essay").fill(mark)
            page.locator("input#essay").press("Tab")

    load()
    term.assign({"double": 8}, {"essay": 12})
    term.autograde()
    for mark, grade in ("2", 100), ("1", 70):  # of the two points that the page shows
        enter(mark)
        assert term.export() == {"ann_1": grade}
        expect(page.locator("input#essay")).to_have_value(mark)

    term.put("ann_1", work(essay="Second thoughts."))
    term.autograde()
    enter("0.5")
    assert term.export() == {}
    load()
    expect(page.locator("input#essay")).to_have_value("3")
    with saving():
        page.locator(".mark-graded:visible").click()
    assert term.export() == {"ann_1": 55}

    term.put("ann_1", work(essay="Third thoughts."))
    term.autograde()
    load()
    assert term.export() == {}
    enter("3")  # the same mark again
    assert term.export() == {"ann_1": 55}

    term.mark("ann_1", "essay", 0.5)  # by somebody else, while the page is open
    with saving():
        page.locator("input#essay_extra_credit").fill("1")
        page.locator("input#essay_extra_credit").press("Tab")
    assert term.export() == {"ann_1": 75}
    expect(page.locator("input#essay")).to_have_value("6")

    for zone, status in ("Europe/Berlin", 200), ("PST", 400):
        page.goto(f"{address}formgrader/manage_assignments")
        page.locator("td.edit a").click()
        page.locator(".modal-duedate").fill("2027-01-03T12:00")
        page.locator(".modal-timezone").fill(zone)
        with saving() as saved:
            page.locator("button.save").click()
        assert saved.value.status == status
        with gradebook(term.root) as book:
            assert str(book.find_assignment("assignment1").duedate) == "2027-01-03 11:00:00"
