"""Renders anybody's Markdown as HTML that runs nothing and loads nothing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from autograder.outputs import mathml

# Gives the `data:` address of the picture that a text names, or None if there is none.
FindPicture = Callable[[str], str | None]

MAX_REPEATS = 3

_TAGS = (nh3.ALLOWED_TAGS | {"font"}) - {"area", "map"}
_ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    **dict.fromkeys(("td", "th"), {"colspan", "rowspan"}),  # noqa: RUF024
    **dict.fromkeys(mathml.TAGS, set(mathml.ATTRIBUTES)),  # noqa: RUF024
}
# A `<` that starts no harmless tag is text, as in `m<h and k>2`. Cleaning alone would drop such words.
_USUAL = (
    "align|alt|border|class|color|colspan|height|href|id|name|rowspan|size|src|start|style|target|title|width"
)
_PAIR = rf"""\s++(?:{_USUAL})\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
_NO_TAG = re.compile(rf"<(?!/?(?:{'|'.join(sorted(_TAGS))})(?:{_PAIR})*+\s*+/?>|!--[^<]*?-->)", re.I)
_WEB = "http://", "https://", "mailto:"
_TABLE_ROW = re.compile(r"^ {0,3}\|.*", re.M)
_FORMULA = re.compile(r"\$[^$]++\$")
_EMBEDDED = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]*+")
_PRODUCT = re.compile(r"(?<=[A-Za-z0-9)\]])\*{1,2}(?=[A-Za-z0-9(])")
_BRACKETED = re.compile(r"\\\((.{1,2000}?)\\\)|\\\[(.{1,2000}?)\\\]", re.S)


def embedded(address: str) -> str | None:
    """The address itself, if it is a `data:` picture. This is the default `FindPicture`."""
    return address if _EMBEDDED.fullmatch(address) else None


def render(source: str, find_picture: FindPicture = embedded) -> str:
    """Render Markdown with its mathematics, links to the web, and the pictures that `find_picture` gives."""
    found = cache(find_picture)
    shown: Counter[str] = Counter()

    def a_few_times(address: str) -> str | None:
        """Find a picture only so often, or a short text could repeat a large one without end."""
        shown[address] += 1
        return found(address) if shown[address] <= MAX_REPEATS else None

    source = _TABLE_ROW.sub(lambda row: _FORMULA.sub(_without_bars, row[0]), source)
    return clean(_parser().render(source, {"find_picture": found}), a_few_times)


def clean(html: str, find_picture: FindPicture = embedded) -> str:
    """The HTML without whatever could run, load, or reach beyond its own place on a page."""

    def keep(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "href":
            return value if value.startswith(_WEB) else None
        return find_picture(value) if attribute == "src" else value

    return nh3.clean(
        html,
        tags=_TAGS | set(mathml.TAGS),
        attributes=_ATTRIBUTES,
        attribute_filter=keep,
        url_schemes={"http", "https", "mailto", "data", "attachment"},
    )


def _without_bars(formula: re.Match[str]) -> str:
    """Spell out the bars in a formula such as `$|x|$`, since in a table they would end its cell."""
    return formula[0].replace(r"\|", r"\Vert ").replace("|", r"\vert ")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_labels=False, allow_blank_lines=False, double_inline=True)
    parser.use(amsmath_plugin)
    parser.inline.ruler.before("emphasis", "product", _product)
    parser.inline.ruler.before("escape", "bracketed", _bracketed)
    for name in "math_inline", "math_inline_double", "math_block", "amsmath":
        parser.add_render_rule(name, _formula)
    for name in "html_inline", "html_block":
        parser.add_render_rule(name, _html)
    for name in "link_open", "link_close":
        parser.add_render_rule(name, _link)
    parser.add_render_rule("image", _image)
    return parser


def _product(state: StateInline, silent: bool) -> bool:
    """Take the stars in `2*reg*W` and `W**2` for text, and not for emphasis."""
    if not (stars := _PRODUCT.match(state.src, state.pos)):
        return False
    if not silent:
        state.pending += stars[0]
    state.pos = stars.end()
    return True


def _bracketed(state: StateInline, silent: bool) -> bool:
    r"""Read \(x\) and \[x\] as mathematics."""
    if not (found := _BRACKETED.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("math_inline" if found[1] else "math_inline_double", "math", 0)
        token.content = found[1] or found[2]
    state.pos = found.end()
    return True


def _formula(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return mathml.typeset(tokens[index].content.strip(), block=tokens[index].type != "math_inline")


def _html(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return _NO_TAG.sub("&lt;", tokens[index].content)


def _link(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Render a link's start or end. Unless it leads to the web it is shown as typed, as in `f[i](x)`."""
    start = next(tokens[at] for at in range(index, -1, -1) if tokens[at].type == "link_open")
    address, is_open = str(start.attrs["href"]), start is tokens[index]
    if address.startswith(_WEB):
        return f'<a href="{escape(address)}">' if is_open else "</a>"
    return "[" if is_open else f"]({escape(address)})"


def _image(_: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    address, alt = str(tokens[index].attrs["src"]), escape(tokens[index].content)
    if env["find_picture"](address):
        return f'<img src="{escape(address)}" alt="{alt}">'
    return f'<a href="{escape(address)}">[a picture that cannot be shown here: {escape(address[:200])}]</a>'
