import re

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from shipped import HOSTILE

from autograder.outputs.github import publish, summary
from autograder.results import CheckResult, Result


def failing(path, message):
    return Result(
        path, "graded", 2, (CheckResult("f.loss", "The loss", "f", "failed", 0, 2, ("m",), message),)
    )


def test_annotations_are_escaped_and_few(capsys, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    publish(
        [failing("a,b::c.py", "50% of\nit\n\nevidence"), *[Result("d", "unreadable", 2, error="no")] * 20]
    )
    assert capsys.readouterr().out.splitlines() == [
        "::error file=a%2Cb%3A%3Ac.py,title=f.loss 0/2::50%25 of%0Ait",
        *["::error file=d,title=unreadable::no"] * 9,
    ]


def test_a_students_text_stays_text(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    publish([failing(HOSTILE, HOSTILE), Result(HOSTILE + "\udc80", "unreadable", 2, error=HOSTILE)])
    assert re.fullmatch(r"(::error file=[^\0-\x1f]+\n){2}", capsys.readouterr().out)
    page = BeautifulSoup(MarkdownIt().render((tmp_path / "summary").read_text()), "html.parser")
    assert {tag.name for tag in page()} == {"h2", "table", "tr", "th", "td", "details", "summary", "pre"}
    assert "<script>alert(1)</script>" in page.pre.text and "[link](x)" in page.td.text


def test_a_large_class_keeps_its_scores_within_the_limit(monkeypatch, tmp_path):
    file = tmp_path / "summary"
    file.write_text("earlier\n" * 50_000)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(file))
    publish([failing(f"student{n}", "é<" * 2000) for n in range(1000)])
    assert 1_000_000 < file.stat().st_size <= 1 << 20
    text = file.read_text()
    assert text.startswith("earlier") and text.count("<td>0/2</td>") == 1000 and "does not fit" in text


def test_a_small_class_is_not_cut():
    text = summary([failing("ada", "Look again.")])
    assert "Look again." in text and "does not fit" not in text
