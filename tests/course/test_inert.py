"""Whatever a student saved, nbgrader's renderer makes only text, mathematics and images of it."""

import base64
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html_mistune

from autograder.intake.notebook import Cell
from autograder.outputs import inert

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(30)).decode()
PLAIN = "p a em strong del code pre div span ul ol li blockquote hr br table thead tbody tr th td dl dt dd"
TAGS = {*PLAIN.split(), "h1", "h2", "h3", "h4", "h5", "h6", "input"}
ATTRIBUTES = {"class", "href", "id", "title", "start", "style", "type", "disabled", "checked"}
PIECES = [
    *"$`<>&\\\"'[]()!:#*|-=x",
    *["$$", "```", "```mermaid", "~~~", r"\begin{a}", r"\end{a}", r"\(", r"\)", "&lt;", "&#60;", "&colon;"],
    *["[a](", "[a]:", "javascript", "data:"],
    *["\n", "\n\n", " ", "    ", "\t", "\x0b", "\u2028", "script>", "<script>", "<img src=x onerror=f()>"],
    *["[a](javascript:f())", "[a]: javascript:f()", "[a]", "](https://", "<javascript:f()>", " onclick=f() "],
]


def render(source, **saved):
    text = inert.markdown(Cell("cell 1", "markdown", source, saved), inert.Pictures())
    return BeautifulSoup(markdown2html_mistune(text), "html.parser")


@settings(max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_markdown_never_becomes_live(source):
    for tag in render(source).find_all():
        assert tag.name in TAGS
        assert tag.attrs.keys() <= ATTRIBUTES
        assert re.match(r"https?://|(?![A-Za-z][\w+.-]*:)", tag.get("href", "").strip())


@pytest.mark.parametrize(
    "source",
    [
        "<b onclick=f()>x</b>\n```\n<i>",
        "![](https://example.org/seen.png)",
        r"$\href{x}{y}$",
        r"\$&#92;href{x}{y}\$",
    ],
)
def test_what_could_be_live_is_shown_verbatim(source):
    assert render(source).pre.get_text().strip() == source


def test_ordinary_answers_stay_typeset():
    page = render(
        "If $a<b$ and 1 < 2, **then** see [this](https://example.org) and `G[i](x)`, `s[y[i]]: true`."
    )
    assert r"$a\lt b$" in page.get_text() and page.strong and page.a and not page.pre


def test_an_attached_image_is_kept_only_if_it_is_one():
    attachments = {
        "my a.png": {"image/png": PNG},
        "b.png": {"image/png": '"><script>'},
        "c": {"image/svg+xml": "<svg/>"},
    }
    page = render(
        "![a](attachment:my%20a.png) ![b](attachment:b.png) ![c](attachment:c)", attachments=attachments
    )
    assert [image["src"] for image in page.find_all("img")] == [f"data:image/png;base64,{PNG}"]


def test_outputs_are_reduced_to_images_and_text():
    saved = [
        {
            "data": {
                "text/html": "<script></script>",
                "application/javascript": "f()",
                "text/plain": ["a", "b"],
            }
        },
        {"data": {"image/png": [PNG, "\n"]}, "metadata": {"width": '"><script>'}},
        {"data": {"image/png": "bm90IGEgcG5n", "image/jpeg": "é"}},
        {"output_type": "error", "ename": "E", "evalue": "\x1b[31mred"},
        *[None, 3, {"data": 3}, {"text": {}}],
    ]
    text, image, error = inert.outputs(Cell("cell 1", "code", "", {"outputs": saved}), inert.Pictures())
    assert (text, error) == (inert.printed("ab"), inert.printed("E: red"))
    assert image["data"] == {"image/png": PNG} and "width" not in image["metadata"]
