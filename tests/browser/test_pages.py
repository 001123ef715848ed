"""What a student and a marker see, in a real browser."""

import json
import re
import shutil

import pytest
from assignment1.students import VECTORIZED, edit
from playwright.sync_api import expect
from support import CASES, cell, code, configure, gradebook, markdown, nbgrader, notebook, submit, write

from autograder.course.layout import RESULT_FILE

pytestmark = pytest.mark.slow

WRONG = {"svm_loss_vectorized": (CASES / "true_class_updated_once.py").read_text()}
SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


def test_a_check_in_jupyterlab_shows_the_diagnosis(course, page, jupyter, tmp_path):
    home = tmp_path / "student"
    shutil.copytree(course / "release/assignment1", home)
    document = notebook({"svm_loss_vectorized": edit(VECTORIZED, "-G.sum(1) => G.sum(1)").strip()})
    document["cells"] = [
        cell(document, id) for id in ("imports", "svm_loss_vectorized_code", "svm_loss_vectorized")
    ]
    write(home / "svm.ipynb", document)
    page.goto(f"{jupyter(home)}lab/tree/svm.ipynb")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    output = page.locator(".jp-OutputArea-output", has_text="vectorized.gradient")
    expect(output).to_contain_text("vectorized.gradient 0/3")
    expect(output).to_contain_text(re.compile("true class.*same way", re.S | re.I))
    expect(output.locator("mark")).to_have_text("G[rows, y] = G.sum(1)")
    expect(output.locator("table")).to_have_count(2)
    # This is the picture in docs/.
    page.locator(".jp-CodeCell", has=output).screenshot(
        path=tmp_path / "diagnosis.png", style=".Toastify, .jp-cell-toolbar { display: none !important }"
    )


def test_a_mark_survives_a_regrade_in_the_formgrader_and_no_script_runs(course, page, jupyter, tmp_path):
    functions = WRONG | {"predict": f"def predict(W, X):\n    raise ValueError({SCRIPT!r})"}
    document = notebook(
        functions, {"kinks": f"It crosses a kink. {SCRIPT}", "indexing": "A **mask** selects."}
    )
    output = {
        "output_type": "display_data",
        "data": {"text/html": SCRIPT, "text/plain": SCRIPT},
        "metadata": {},
    }
    document["cells"] += [
        code(f"# {SCRIPT}", [output]),
        markdown(SCRIPT),
        markdown(SCRIPT) | {"cell_type": "raw"},
    ]
    submit(course, "ada", document, "<img src=x onerror=ran=1>.ipynb")
    nbgrader("autograde", "assignment1", cwd=course)
    result = course / "autograded/ada/assignment1" / RESULT_FILE
    checks = json.loads(result.read_text())["submissions"][0]["checks"]
    diagnosis = next(check["message"] for check in checks if check["id"] == "vectorized.gradient")
    with gradebook(course) as book:
        submission = book.find_submission_notebook("svm", "assignment1", "ada").id

    def shows_all_and_runs_nothing():
        expect(page.locator("body")).to_contain_text(diagnosis.partition("\n")[0].replace("`", ""))
        expect(page.locator("body")).to_contain_text(f"It crosses a kink. {SCRIPT}")
        assert page.evaluate("window.ran") is None

    (tmp_path / "exchange").mkdir()
    configure(course, f"c.Exchange.root = {str(tmp_path / 'exchange')!r}")
    address = jupyter(course)
    page.goto(f"{address}formgrader/submissions/{submission}/")
    shows_all_and_runs_nothing()
    page.wait_for_function("formgrader.grades?.loaded")
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.locator("input#kinks").fill("0.5")
        page.locator("input#kinks").press("Tab")

    graded = result.stat().st_mtime_ns
    page.goto(f"{address}formgrader/manage_submissions/assignment1")
    page.locator("td.autograde a").click()
    expect(page.locator("#success-modal")).to_contain_text("1 graded")
    assert result.stat().st_mtime_ns > graded
    page.goto(f"{address}formgrader/submissions/{submission}/")
    expect(page.locator("input#kinks")).to_have_value("0.5")
    shows_all_and_runs_nothing()

    page.goto(f"{address}formgrader/manage_submissions/assignment1")
    page.locator("td.generate-feedback a").click()
    expect(page.locator("#success-modal")).to_contain_text("1 feedback pages")
    page.goto((course / "feedback/ada/assignment1/svm.html").as_uri())
    expect(page.locator("h1")).to_have_text("Score: 14.5 / 26.0")
    shows_all_and_runs_nothing()

    # The control: the same script, put on a page as it is, does run.
    page.goto(write(tmp_path / "control.html", SCRIPT).as_uri())
    assert page.evaluate("window.ran") == 1
