import json
import re
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from shipped import HOSTILE
from support import notebook, write

from autograder.intake.files import read_upload
from autograder.intake.submission import read_submission
from autograder.outputs import terminal
from autograder.outputs.github import publish, summary
from autograder.outputs.gradescope import to_gradescope
from autograder.outputs.html import checks_html
from autograder.outputs.junit import to_junit
from autograder.outputs.notebook import rebuild
from autograder.outputs.pytest import require
from autograder.outputs.text import checks_text
from autograder.results import CheckResult, Result, Suspect, to_json

SUSPECT = Suspect("cell 14", 7, "        loss = margin")
SECOND = Suspect("cell 14", 12, "    return loss, dW")
MESSAGE = """Your loss is wrong.

Look at cell 14, line 7 and at cell 14, line 12:
>  7 | loss = margin
> 12 | return loss, dW

W = [[1.]]"""


def failing(*suspects, id="f.loss", function="f"):
    message = "Your loss is wrong.\n\nW = [[1.]]"
    return CheckResult(id, "The loss", function, "failed", 0, 2, message=message, suspects=suspects)


def graded(*checks, path="ada/svm.ipynb"):
    return Result(path, "graded", 2 * len(checks), checks)


def test_json_has_the_place_and_the_line_and_reads_back_whole():
    result = graded(failing(SUSPECT))
    (record,) = json.loads("".join(to_json([result])))["submissions"]
    assert record["checks"][0]["suspects"] == [{"place": "cell 14", "line": 7}]
    assert Result.from_dict(record) == result


def test_a_record_from_before_suspects_opens():
    record = graded(failing()).to_dict()
    del record["checks"][0]["suspects"], record["checks"][0]["suspect_sources"]
    assert Result.from_dict(record) == graded(failing())


@pytest.fixture
def texts(capsys, request):
    """What each output that is plain text says of a result."""

    def of(result):
        terminal.show([result])
        with pytest.raises(pytest.fail.Exception) as failure:
            require(result, "f.loss", request)
        return {
            "terminal": capsys.readouterr().out,
            "pytest": failure.value.msg,
            "junit": ElementTree.fromstring(to_junit([result])).findtext(".//failure"),
            "gradescope": to_gradescope(result)["tests"][0]["output"],
            "summary": BeautifulSoup(MarkdownIt().render(summary([result])), "html.parser").pre.text,
        }

    return of


def test_every_text_has_the_diagnosis_then_the_marked_lines_then_the_evidence(texts):
    for name, text in texts(graded(failing(SUSPECT, SECOND))).items():
        assert MESSAGE in re.sub("^    ", "", text, flags=re.M), name


def test_no_text_obeys_the_students_line(texts):
    for name, text in texts(graded(failing(Suspect(HOSTILE, 1, HOSTILE)))).items():
        assert not re.search(r"[\0-\x09\x0b-\x1f]|^\s*::|##\[", text, re.M), name
        (line,) = re.findall(r"> 1 \| (.*)", text)
        assert "<script>alert(1)</script>" in line and line.endswith("[link](x)"), name


def test_html_marks_the_lines_between_the_diagnosis_and_the_evidence():
    page = BeautifulSoup(checks_html([failing(SUSPECT, SECOND)]), "html.parser")
    assert [mark.text for mark in page("mark")] == ["loss = margin", "return loss, dW"]
    assert re.search(r"is wrong.*cell 14, line 7 and at cell 14, line 12:.*W = ", page.text)


def test_html_shows_the_students_line_as_it_is():
    source = "x = '`a` </mark></pre><script>alert(1)</script> &amp;'"
    page = BeautifulSoup(checks_html([failing(Suspect("<img src=x>.py", 1, source))]), "html.parser")
    assert page.mark.text == source and "<img src=x>.py, line 1" in page.text
    assert not page(["script", "img", "code"])


@pytest.mark.parametrize("show", [checks_text, checks_html])
def test_a_repeated_message_shows_only_the_lines_that_are_new(show):
    shown = show([failing(SUSPECT), failing(SUSPECT, id="f.b"), failing(SUSPECT, SECOND, id="f.c")])
    assert shown.count("loss = margin") == 1 and shown.count("return loss, dW") == 1


@pytest.mark.parametrize("show", [checks_text, checks_html])
def test_a_very_long_line_is_cut(show):
    assert len(show([failing(Suspect("cell 1", 1, "x" * 100_000))])) < 2000


def test_the_autograded_notebook_points_from_its_summary_and_marks_the_line(assignment, tmp_path):
    submission = read_submission(read_upload(write(tmp_path / "svm.ipynb", notebook())), assignment.template)
    result = graded(failing(Suspect("<b>.py", 7, "a <b> c"), function="predict"))
    cells = {
        cell["id"]: cell for cell in json.loads(rebuild(assignment, submission, result).notebook)["cells"]
    }
    assert "is wrong. Look at &lt;b&gt;.py, line 7." in cells["grader-notes"]["source"]
    data = cells["predict"]["outputs"][0]["data"]
    assert BeautifulSoup(data["text/html"], "html.parser").mark.text == "a <b> c"
    assert "> 7 | a <b> c" in data["text/plain"]


@pytest.mark.parametrize(
    ("submission", "place", "where"),
    [
        ("ada/svm.py", "svm.py", "file=ada/svm.py,line=7"),
        ("ada", "lib/a,b.py", "file=ada/lib/a%2Cb.py,line=7"),
        ("ada", "cell 14", "file=ada"),
        ("ada.zip", "svm.py", "file=ada.zip"),
        ("ada", "x" * 5000 + "\0.py", "file=ada"),
    ],
    ids=["file", "folder", "cell", "archive", "no name"],
)
def test_github_annotates_the_line_of_a_script(submission, place, where, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.chdir(tmp_path)
    for name in "ada/svm.py", "ada/lib/a,b.py", "ada.zip", "svm.py":
        write(tmp_path / name, "")
    publish([graded(failing(Suspect(place, 7, "n %= 2\r\n::error::x")), path=submission)])
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith(f"::error {where},title=f.loss 0/2::Your loss is wrong.%0A%0ALook at ")
    assert line.endswith(r", line 7:%0A> 7 | n %25= 2\r\n: :error::x")
