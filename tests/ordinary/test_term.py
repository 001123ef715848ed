"""An ordinary assignment through a term: collecting, marking, changes, deadlines and the export."""

import csv
import io
import json
import shutil
import zipfile

import nbformat
import pytest
from bs4 import BeautifulSoup
from ordinary.homework import OURS, Homework, asserts, prose, small, task
from support import autograder, edit, formgrader, gradebook, nbgrader, write

pytestmark = pytest.mark.slow

ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,ps1 (7)
    Points Possible,,,,,6
ann,1,,ann,A,
bo,2,,bo,A,
"""
LATE = "c.LateSubmissionPlugin.penalty_method = 'zero'"


def mark(homework, student, points=1, notebook="p1", cell="why"):
    with gradebook(homework.root) as book:
        grade = book.find_grade(cell, notebook, "ps1", student)
        grade.manual_score, grade.needs_manual_grade = points, False
        book.db.commit()


def ours(homework, *args):
    return autograder(*args, "--assignment", "ps1", cwd=homework.root)


def exported(homework):
    nbgrader("export", cwd=homework.root)
    rows = csv.DictReader(io.StringIO((homework.root / "grades.csv").read_text()))
    return {
        row["student_id"]: row["score"] and float(row["score"]) for row in rows if row["assignment"] == "ps1"
    }


def collect(homework, **uploads):
    with zipfile.ZipFile(homework.root / "download.zip", "w") as download:
        for name, notebook in uploads.items():
            download.writestr(f"{name}.ipynb", json.dumps(notebook))
    ours(homework, "collect", "download.zip")


def roster(homework):
    write(homework.root / "roster.csv", ROSTER)
    ours(homework, "export", "roster.csv", "--out", "filled.csv")
    return [line.split(",")[5] for line in (homework.root / "filled.csv").read_text().splitlines()[2:]]


def test_from_the_download_to_the_roster(homework):
    collect(homework, ann_1_10_p1=homework.work(), bo_2_11_p1=homework.work(solve=slice(1)))
    assert "can make them pass" in homework.autograde()
    assert any("can make them pass" in note for note in homework.result("ann_1")["notes"])
    assert roster(homework) == ["", "2.00"]
    mark(homework, "ann_1")
    assert roster(homework) == ["6.00", "2.00"]
    with zipfile.ZipFile(homework.root / "filled-feedback.zip") as pages:
        assert "Score: 6.0 / 6.0" in pages.read("ann_1_10_feedback.html").decode()
    ours(homework, "report")
    report = (homework.root / "report.html").read_text()
    assert "square_test" in report and "Repairs" not in report and report.count("can make them pass") == 1
    assert "2 already graded" in homework.autograde()

    collect(
        homework, ann_1_12_p1=homework.work(square="square = abs"), bo_2_11_p1=homework.work(solve=slice(1))
    )
    assert exported(homework) == {"ann_1": "", "bo_2": 2}
    assert formgrader(homework.root).get_autograded_students("ps1") == {"bo_2"}
    homework.autograde()
    assert roster(homework) == ["3.00", "2.00"]  # the answer is the same, and keeps its mark

    edit(homework.root / "source/ps1/p1.ipynb", "square(3) == 9", "square(1) == 1")
    nbgrader("generate_assignment", "ps1", "--force", cwd=homework.root)
    assert exported(homework) == {"ann_1": "", "bo_2": ""}
    homework.autograde()
    assert exported(homework) == {"ann_1": 6, "bo_2": 2}
    write(homework.root / "source/ps1/data.txt", "new")
    assert exported(homework) == {"ann_1": "", "bo_2": ""}


def test_several_notebooks_with_a_deadline(tmp_path):
    homework = Homework.make(tmp_path / "stock", {"p1": small(), "p2": small()}, config=LATE).copy(
        tmp_path / "ours"
    )
    nbgrader("db", "assignment", "add", "ps1", "--duedate", "2027-03-01 12:00:00 UTC", cwd=homework.root)
    collect(
        homework, ann_1_10_p1=homework.work(), ann_1_11_p2=homework.work("p2"), bo_2_12_p2=homework.work("p2")
    )
    homework.submit("ann_1", "2027-03-02 12:00:00 UTC", "timestamp.txt")
    homework.autograde()
    for student, notebook in ("ann_1", "p1"), ("ann_1", "p2"), ("bo_2", "p2"):
        mark(homework, student, notebook=notebook)
    assert exported(homework) == {"ann_1": 0, "bo_2": 6}
    ours(homework, "extend", "ann_1", "--days", "2")
    assert exported(homework) == {"ann_1": 12, "bo_2": 6}
    assert roster(homework) == ["6.00", "3.00"]
    with zipfile.ZipFile(homework.root / "filled-feedback.zip") as pages:
        assert len(pages.namelist()) == 3


@pytest.fixture(scope="module")
def graded_by_stock(small_course, tmp_path_factory):
    homework = small_course.copy(tmp_path_factory.mktemp("stock") / "course", LATE)
    nbgrader("db", "assignment", "add", "ps1", "--duedate", "2027-03-01 12:00:00 UTC", cwd=homework.root)
    for student in "ann", "bo", "late", "archived":
        homework.submit(student, homework.work(solve=slice(1) if student == "bo" else slice(None)))
    homework.submit("late", "2027-03-02 12:00:00 UTC", "timestamp.txt")
    homework.autograde()
    for student in "ann", "late":
        mark(homework, student)
    for step in "submitted", "autograded":
        shutil.rmtree(homework.root / step / "archived")
    return homework


def test_grades_that_stock_made_stand(graded_by_stock, tmp_path):
    before = exported(graded_by_stock)
    assert before == {"ann": 6, "bo": 2, "late": 1, "archived": 5}
    homework = graded_by_stock.copy(tmp_path / "course", OURS)
    assert exported(homework) == before
    assert "3 already graded" in homework.autograde()
    nbgrader("generate_feedback", "ps1", cwd=homework.root)
    assert (homework.root / "feedback/ann/ps1/p1.html").is_file()
    assert (exported(homework), homework.cells()) == (before, graded_by_stock.cells())
    homework.submit("ann", homework.work(square="square = abs"))
    assert exported(homework)["ann"] == ""
    homework.autograde()
    assert exported(homework)["ann"] == 3


def test_a_regrade_says_that_it_moved_a_penalty_of_stocks(graded_by_stock, tmp_path):
    homework = graded_by_stock.copy(tmp_path / "course", OURS)
    assert "late's score moved from 1 to 0" in homework.autograde("--force", "--student", "late")


def test_cells_and_notebooks_change_after_marking(tmp_path):
    cells = [*small(), task("style", 2)]
    homework = Homework.make(tmp_path / "stock", {"p1": cells}).copy(tmp_path / "ours")
    homework.submit("ann", homework.work())
    homework.autograde()
    mark(homework, "ann")
    mark(homework, "ann", cell="style")

    def regraded(name, cells):
        notebook = nbformat.read(homework.root / "source/ps1/p1.ipynb", 4)
        notebook.cells = cells
        nbformat.write(notebook, homework.root / f"source/ps1/{name}.ipynb")
        nbgrader("generate_assignment", "ps1", "--force", cwd=homework.root)
        assert exported(homework) == {"ann": ""}
        homework.autograde()
        return exported(homework)["ann"]

    assert regraded("p1", [*cells[:-2], asserts("new", 10, "assert square(2) == 4")]) == 15
    cells[-2].metadata.nbgrader.points = 4
    assert regraded("p1", cells) == 2 + 3 + 4 + 1
    assert regraded("p2", [asserts("other", 1, "assert 2 > 1")]) == 10

    (homework.root / "source/ps1/p2.ipynb").unlink()
    said = nbgrader("generate_assignment", "ps1", "--force", cwd=homework.root, status=1)
    assert "p2.ipynb has grades" in said and (homework.root / "release/ps1/p1.ipynb").is_file()


def test_a_rewritten_answer_below_its_cell_is_marked_again_and_no_mark_scheme_is_shown(tmp_path):
    style = task("style", 0)
    style.source += "\n=== BEGIN MARK SCHEME ===\nSecret.\n=== END MARK SCHEME ==="
    homework = Homework.make(tmp_path / "stock", {"p1": [style, *small()]}).copy(tmp_path / "ours")
    for text in "First.", "Second.":
        notebook = homework.work(why="YOUR ANSWER HERE")
        notebook.cells.append(prose(text))
        homework.submit("ann", notebook)
        homework.autograde()
        assert homework.cells()["ann", "p1", "why", "Grade"] == (None, True)
        mark(homework, "ann")
    nbgrader("generate_feedback", "ps1", cwd=homework.root)
    page = (homework.root / "feedback/ann/ps1/p1.html").read_text()
    assert "Keep your code tidy." in page and "Secret." not in page


def test_a_submission_that_changed_after_stock_graded_it_is_graded_again(graded_by_stock, tmp_path):
    homework = graded_by_stock.copy(tmp_path / "course", "")
    homework.submit("bo", homework.work())
    autograder("init", ".", cwd=homework.root)
    assert exported(homework)["bo"] == ""
    homework.autograde()
    assert exported(homework)["bo"] == 5


def test_a_students_html_stays_text(homework):
    shows = (
        "from IPython.display import *\n"
        "display(HTML('<table><tr><td onclick=\"mine()\">1</td></tr></table><script>mine()</script>'))\n"
        "display(Javascript('mine()'), SVG('<svg onload=\"mine()\"></svg>'))\n"
        "display(Markdown('<script>mine()</script>'), Math('E = mc^2'))"
    )
    homework.submit(
        "ann", homework.work(double=shows, why="<img src=x onerror=mine()> <script>mine()</script>")
    )
    homework.autograde()
    nbgrader("generate_feedback", "ps1", cwd=homework.root)
    page = BeautifulSoup((homework.root / "feedback/ann/ps1/p1.html").read_text(), "html.parser")
    assert not [tag for tag in page.find_all(True) if "mine()" in str(tag.attrs)]
    assert not [script for script in page.find_all("script") if "mine()" in script.text]
    assert page.find("td", string="1") and "Math object" not in page.text
