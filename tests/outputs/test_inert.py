"""Whatever a student saved, nbgrader's renderer makes only text, mathematics and images of it."""

import base64
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html_mistune

from autograder.intake.notebook import Cell
from autograder.outputs import markup, sanitize

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(30)).decode()
PIECES = [
    *"$`<>&\\\"'[]()!:#*|-=x",
    *["$$", "```", "```mermaid", "~~~", r"\begin{a}", r"\end{a}", r"\(", r"\)", "&lt;", "&#60;", "&colon;"],
    *[
        "<b ",
        "<a href=",
        "<img src=",
        "<!--",
        "-->",
        "<math>",
        "<svg>",
        "<style>",
        r"\text{",
        r"\href{x}{",
        "}",
    ],
    *["[a](", "[a]:", "javascript", "data:"],
    *["\n", "\n\n", " ", "    ", "\t", "\x0b", "\u2028", "script>", "<script>", "<img src=x onerror=f()>"],
    *["[a](javascript:f())", "[a]: javascript:f()", "[a]", "](https://", "<javascript:f()>", " onclick=f() "],
]


def render(source, files=None, **saved):
    text = sanitize.markdown(
        Cell("cell 1", "markdown", source, saved), sanitize.Pictures(), (files or {}).get
    )
    return BeautifulSoup(markdown2html_mistune(text), "html.parser")


@settings(max_examples=1000, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_markdown_never_becomes_live(source):
    page = render(source)
    assert [tag["class"][-1] for tag in page.find_all(recursive=False)] == ["rendered"]
    for tag in page.div.find_all():
        assert tag.name not in ("script", "style", "svg", "iframe", "form", "link", "object")
        assert not [
            name for name in tag.attrs if name.startswith("on") or name in ("style", "id", "class", "src")
        ]
        assert re.match("https?://|$", tag.get("href", ""))


@pytest.mark.parametrize(
    "source",
    [
        "<b onclick=f()>x <script>f()</script>",
        "If m<h and k>2, or a<b and c>d",
        "<!-- never closed",
        "x[i](j)",
        "2*reg*W and W**2 + X**2",
    ],
)
def test_what_is_no_markup_stays_text(source):
    assert render(source).get_text().strip() == source


def test_ordinary_answers_stay_typeset():
    page = render(
        "If $a<b$ and `m<h`, **then** see [this](https://example.org), <sub>x</sub> and \\(\\theta\\)."
    )
    assert [formula.text for formula in page("math")] == ["a<b", "θ"]
    assert (page.code.text, page.strong.text, page.sub.text) == ("m<h", "then", "x")
    assert page.a["href"] == "https://example.org"


@pytest.mark.parametrize(
    ("source", "text", "rows"),
    [
        (r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$", "a=bc=d", 2),
        (r"\begin{equation} \mathbb{1}\mathbf{Wx} \end{equation}", "𝟙𝐖𝐱", 0),
        (r"$\text{<b>}$", "<b>", 0),
        (r"$$a = b \tag{2} \label{two} \nonumber$$", "a=b(2)", 0),
    ],
)
def test_formulas(source, text, rows):
    formula = render(source).math
    assert (formula.text, len(formula("mtr"))) == (text, rows)


def test_bars_in_a_formula_do_not_end_a_tables_cell():
    assert [cell.text for cell in render("| a | b |\n|---|---|\n| $|x|$ | 2 |")("td")] == ["|x|", "2"]


def test_a_formula_with_macros_is_shown_as_typed():
    formula = r"\def\a{xx}\def\b{\a\a}\b"
    assert render(f"${formula}$").code.text == formula


@pytest.mark.parametrize(
    "source",
    [
        "![Shot [2], 50% at 9\u202fAM](attachment:a%20b.png)",
        f"![](data:image/png;base64,{PNG})",
        f'<img src="data:image/png;base64,{PNG}" width=300>',
        '<img src="attachment:a b.png" style="zoom:50%">',
        "![](./figures/my%20plot.png)",
    ],
)
def test_a_picture_is_kept_however_it_was_put_in(source):
    page = render(
        source, {"figures/my plot.png": base64.b64decode(PNG)}, attachments={"a b.png": {"image/png": PNG}}
    )
    assert page.img["src"] == f"data:image/png;base64,{PNG}"


def test_a_picture_on_the_web_is_only_linked():
    page = render("![](https://example.org/seen.png) <img src='https://example.org/seen.png'>")
    assert page.a["href"] == "https://example.org/seen.png" and not page.img.get("src")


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
    text, image, error = sanitize.outputs(Cell("cell 1", "code", "", {"outputs": saved}), sanitize.Pictures())
    assert (text, error) == (sanitize.printed("ab"), sanitize.printed("E: red"))
    assert image["data"] == {"image/png": PNG} and "width" not in image["metadata"]


def test_a_picture_can_be_shown_three_times():
    picture = "![](data:image/png;base64,iVBORw0KGgoA) "
    page = BeautifulSoup(markup.render(picture * 5), "html.parser")
    assert [image.has_attr("src") for image in page("img")] == [True, True, True, False, False]
