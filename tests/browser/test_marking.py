"""Marking a class by question, in a real browser."""

import csv
import io
import re
from contextlib import closing

import pytest
import requests
from course.term import work
from ordinary.homework import Homework, small
from playwright.sync_api import expect
from support import gradebook, nbgrader

pytestmark = pytest.mark.slow

ESSAY = "question?assignment=assignment1&key=essay"
SHOWN = "#desk[data-shown]:not([data-shown=''])"
SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


def graded(term, **essays):
    for student, essay in essays.items():
        term.put(student, work(essay=essay))
    term.autograde()


def press(page, *keys):
    """Each key once an answer is on the screen, as a person would."""
    for key in keys:
        page.wait_for_selector(SHOWN)
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def write_remark(page, text, points, apply=False):
    if page.locator("#applies").is_visible():
        page.locator("[name=apply]").set_checked(apply)
    page.locator("[name=text]").fill(text)
    page.locator("[name=points]").fill(points)
    page.keyboard.press("Enter")
    expect(page.locator("#editor")).to_be_hidden()


def exported(root):
    nbgrader("export", cwd=root)
    rows = csv.DictReader(io.StringIO((root / "grades.csv").read_text()))
    return {row["student_id"]: float(row["score"]) for row in rows if row["score"]}


def marks(term):
    with gradebook(term.root) as book:
        return {
            each.student_id: book.find_grade("essay", "work", "assignment1", each.student_id).manual_score
            for each in book.assignment_submissions("assignment1")
        }


def test_fifty_answers_in_two_keys_each(term, page, staff):
    graded(term, twin="Number  7", **{f"s{number}": f"Number {number}" for number in range(50)})
    with staff(term.root, page) as address:
        page.get_by_text("assignment1").click()
        expect(page.locator("body")).to_contain_text("51 of 51 to mark")
        page.goto(address + ESSAY)
        expect(page.locator("#place")).to_have_text("Answer 1 of 50")
        for text, points in ("It lacks 2*reg*W.", "-0,5"), ("Wrong.", "-2"):
            press(page, "n")
            write_remark(page, text, points)
        for _ in range(50):
            page.wait_for_selector(SHOWN)
            press(page, str(int(page.locator("#answer").inner_text().split()[1]) % 3), "Enter")
        expect(page.locator("#progress")).to_have_text("51 of 51 done")
        assert "twin" not in page.locator("body").inner_text()
        saved(page)
        page.get_by_text("Edit").first.click()
        write_remark(page, "It lacks the 2*reg*W of $\\nabla R$.", "-1.25")

    expected = {f"s{number}": [10, 8.75, 8][number % 3] for number in range(50)} | {"twin": 8.75}
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        expect(page.locator("#progress")).to_have_text("51 of 51 done")
        expect(page.locator("#remarks")).to_contain_text("−1.25")
    assert exported(term.root) == expected
    nbgrader("generate_feedback", "assignment1", cwd=term.root)
    for student, score in expected.items():
        page.goto((term.root / f"feedback/{student}/assignment1/work.html").as_uri())
        expect(page.locator("h1")).to_have_text(f"Score: {float(score)} / 10.0")
    expect(page.locator(".rows .remark")).to_have_text("−1.25It lacks the 2*reg*W of ∇R.")


def test_two_markers_lose_nothing(term, page, staff):
    graded(term, ann_1="First.", bo_2="Second.")
    with closing(page.context.browser.new_page()) as other, staff(term.root, page, other) as address:
        for each in page, other:
            each.route("**/api/marks?*", lambda route: route.abort())  # neither hears of the other in time
            each.goto(address + ESSAY)
        press(other, "End", "0")
        press(page, "s", "1", "Enter")
        saved(page), saved(other)
        assert sorted(marks(term).values()) == [1, 2]

        press(other, "Home", "0")
        expect(other.locator("#problems")).to_contain_text("Your mark (2) is not saved")
        expect(other.locator("#problems")).to_contain_text("Theirs: 1")
        assert sorted(marks(term).values()) == [1, 2]
        other.get_by_text("Use mine").click()
        saved(other)
        assert sorted(marks(term).values()) == [2, 2]
        page.unroute("**/api/marks?*")
        expect(page.locator("#total")).to_have_text("2 / 2")


def test_neither_a_lost_connection_nor_a_regrade_loses_a_mark(term, page, staff):
    graded(term, ann_1="First.")
    page.on("dialog", lambda dialog: dialog.accept())
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        page.route("**/api/mark?*", lambda route: route.abort())
        press(page, "0", "c", "x", "Enter")
        expect(page.locator("#problems")).to_contain_text("not saved yet: 2")
        page.goto(address)
        assert marks(term) == {"ann_1": None}
        page.unroute("**/api/mark?*")
        page.goto(address + ESSAY)
        expect(page.locator("#comment")).to_have_value("x")
        assert term.export() == {"ann_1": 100}

        press(page, "x")
        saved(page)
        assert term.export() == {}
        press(page, "u")
        saved(page)
        assert term.export() == {"ann_1": 100}

        graded(term, ann_1="Second thoughts.")
        press(page, "s", "1", "Enter")
        expect(page.locator("#problems")).to_contain_text("The answer has changed")
        page.get_by_text("Dismiss").click()
        page.reload()
        expect(page.locator("#flag")).to_contain_text("changed after it was marked")
        assert (marks(term), term.export()) == ({"ann_1": 2}, {})
        press(page, "s", "2", "Enter")  # the same mark again
        saved(page)
        assert term.export() == {"ann_1": 100}


def test_a_comment_that_is_typed_before_the_answer_shows_runs_no_command(term, page, staff):
    graded(term, ann_1="First.")
    term.mark("ann_1", "essay", 0.5)
    with staff(term.root, page) as address:
        page.route("**/api/answer?*", lambda route: route.abort())
        page.goto(address + ESSAY)
        expect(page.locator("#total")).to_have_text("1 / 2")
        page.keyboard.type("cBad matrix, see part 0\n")
        saved(page)
        expect(page.locator("#comment")).to_have_value("Bad matrix, see part 0")
    assert marks(term) == {"ann_1": 1}


def test_a_script_stays_text_and_a_stranger_gets_nothing(term, page, staff):
    graded(term, **{"<img src=x onerror=ran=1>": f"Mine. {SCRIPT}", "ann_1": "Hers."})
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        page.locator("#names").check()
        if "Hers" in page.locator("#answer:not(:empty)").inner_text():
            press(page, "ArrowRight")
        expect(page.locator("#answer")).to_contain_text(f"Mine. {SCRIPT}")
        expect(page.locator("#who")).to_have_text("<img src=x onerror=ran=1>")
        assert page.evaluate("window.ran") is None
        whole = page.locator("#whole").evaluate("link => link.href")
        page.goto(whole)
        expect(page.locator("body")).to_contain_text(f"Mine. {SCRIPT}")
        assert page.evaluate("window.ran") is None

        query = "?assignment=assignment1&key=essay"
        names = "", "question", "report", "similar", "pair", "api/question", "api/marks", "static/mark.js"
        with requests.Session() as stranger:
            stranger.trust_env = False
            replies = [
                stranger.get(url, allow_redirects=False)
                for url in [whole, *(address + name + query for name in names)]
            ]
            replies.append(stranger.put(f"{address}api/mark{query}", json={}, allow_redirects=False))
        assert {reply.status_code for reply in replies} <= {302, 403}
        assert not [reply for reply in replies if "ann_1" in reply.text or "Mine" in reply.text]


def test_an_ordinary_assignment_with_an_override_and_the_reports_links(tmp_path, page, jupyter):
    homework = Homework.make(tmp_path / "stock", {"p1": small()}).copy(tmp_path / "course")
    homework.submit("ann", homework.work(square="square = abs", why="Since $x^2 > 0$."))
    homework.autograde()
    address = f"{jupyter(homework.root)}autograder/"  # any Jupyter server has the pages
    page.goto(f"{address}question?assignment=ps1&key=why")
    expect(page.locator(".model")).to_contain_text("The model answer.")
    expect(page.locator("#answer msup")).to_be_visible()
    press(page, "0")
    saved(page)
    page.goto(f"{address}question?assignment=ps1&key=square_test")
    expect(page.locator("#answer")).to_contain_text("square = abs")
    press(page, "n")
    write_remark(page, "A start.", "+1", apply=True)
    saved(page)
    assert exported(homework.root) == {"ann": 4}
    page.get_by_text("Class report").click()
    expect(page.locator("td.number").nth(-2)).to_have_text("3 was 2")
    page.get_by_role("link", name="ann").last.click()
    expect(page.locator(".rows")).to_contain_text("The staff changed the automatic score from 0 to 1.")
    expect(page.locator(".rows .remark").last).to_have_text("+1A start.")
    assert "model answer" not in page.content()


def test_a_similar_pair_is_shown_side_by_side(term, page, staff):
    copied = f"The margin jumps over the lazy hinge, {' '.join(f'then step{n}' for n in range(30))}."
    graded(term, ann_1=copied, bo_2=copied, **{f"s{number}": f"Number {number}." for number in range(8)})
    term.put("bo_2", work(essay=copied, double=f"def double(x):\n    return 2 * x  # {SCRIPT}"))
    with staff(term.root, page) as address:
        page.goto(f"{address}similar?assignment=assignment1")
        page.locator("td a").first.click()
        expect(page.locator(".pair h2")).to_have_text(["ann_1", "bo_2"])
        expect(page.locator("mark", has_text="lazy hinge")).to_have_count(2)
        expect(page.locator(".pair")).to_contain_text(SCRIPT)


def test_the_links_of_the_report_file_work_in_jupyterlab(term, page, jupyter):
    graded(term, **{"émile 50%": "Mine."})
    nbgrader("generate_feedback", "assignment1", cwd=term.root)
    term.run("report")
    address, folder = jupyter(term.root.parent), term.root.name
    page.goto(f"{address}lab/tree/{folder}/report.html")
    report = page.frame_locator(".jp-HTMLViewer iframe")
    report.get_by_role("link", name="émile").last.click()
    expect(report.frame_locator("iframe").locator("h1")).to_have_text("Score: 8.0 / 10.0")

    page.goto(f"{address}view/{folder}/report.html")
    file = page.locator("iframe").get_attribute("src")
    page.goto(address + file.lstrip("/"), referer=address)  # as in a tab of its own
    page.get_by_role("link", name="émile").last.click()
    expect(page.frame_locator("iframe").locator("h1")).to_have_text("Score: 8.0 / 10.0")

    with requests.Session() as stranger:
        stranger.trust_env = False
        reply = stranger.get(address + file.lstrip("/"), headers={"Accept": "text/html"})
    assert "/login" in reply.url
    assert "class report" not in reply.text


def test_remarks_keep_a_typed_score_and_their_exact_points(term, page, staff):
    graded(term, ann_1="First.")
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        press(page, "n")
        page.locator("[name=apply]").uncheck()
        page.locator("[name=text]").fill("Thin.")
        page.locator("[name=points]").fill("-0.125")
        page.locator("#editor").evaluate("form => (form.requestSubmit(), form.requestSubmit())")
        expect(page.locator("#editor")).to_be_hidden()
        page.get_by_text("Edit").first.click()
        expect(page.locator("[name=points]")).to_have_value("-0.125")
        page.keyboard.press("Escape")
        press(page, "s", "1", "Enter", "1")
        saved(page)
        page.reload()
        expect(page.locator("#remarks [aria-pressed=true]")).to_have_count(1)
        expect(page.locator("#remarks > div")).to_have_count(1)
    assert marks(term) == {"ann_1": 1}


def test_undo_takes_back_an_edit_and_never_makes_a_deleted_remark_full_points(term, page, staff):
    graded(term, ann_1="First.")
    page.on("dialog", lambda dialog: dialog.accept())
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        press(page, "n")
        write_remark(page, "Wrong.", "-2", apply=True)
        page.get_by_text("Edit").first.click()
        write_remark(page, "Wrong.", "-1")
        expect(page.locator("#total")).to_have_text("1 / 2")
        press(page, "u")
        expect(page.locator("#total")).to_have_text("0 / 2")
        press(page, "x")
        page.get_by_text("Edit").first.click()
        page.locator("#delete").click()
        expect(page.locator("#editor")).to_be_hidden()
        press(page, "u", "u")
        saved(page)
        assert marks(term) == {"ann_1": None}


def test_a_click_on_a_remark_counts_right_after_typing(term, page, staff):
    graded(term, ann_1="First.")
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        press(page, "n")
        write_remark(page, "Thin.", "-0.875")
        page.locator("#comment").fill("See me.")
        page.locator("#remarks .remark").click(delay=90)
        expect(page.locator("#total")).to_have_text("1.13 / 2")
        saved(page)
    nbgrader("generate_feedback", "assignment1", cwd=term.root)
    assert "Score: 9.13 /" in (term.root / "feedback/ann_1/assignment1/work.html").read_text()


def test_answers_that_go_on_in_different_files_are_marked_apart(term, page, staff):
    for student in "ann_1", "bo_2":
        term.put(student, f"The scan of {student}", f"{student}.pdf")
    graded(term, ann_1="See my scan.", bo_2="See my scan.")
    with staff(term.root, page) as address:
        page.goto(address + ESSAY)
        expect(page.locator("#place")).to_have_text("Answer 1 of 2")
        with page.expect_download() as download:
            page.get_by_role("link", name="file-1.pdf").click()
        assert download.value.path().read_text() in ("The scan of ann_1", "The scan of bo_2")
        assert not {"ann_1", "bo_2"} & {*re.findall(r"\w+", page.content())}
        press(page, "0", "Enter", "0")  # Enter goes on, and does not follow the link again
        expect(page.locator("#progress")).to_have_text("2 of 2 done")
        saved(page)
    term.put("bo_2", "Another scan", "bo_2.pdf")
    term.autograde()
    assert term.export() == {"ann_1": 100}
