"""Results as a fragment of HTML, for Jupyter and for feedback pages.

Styles are inline, and suit a dark theme too.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape

from autograder.outputs.text import look_at, points_text, quoted_line, without_repeats
from autograder.results import CheckResult, Grid, Picture, Suspect

_LOOKS = {
    "passed": ("#1a7f37", "&#10003;"),
    "failed": ("#cf222e", "&#10007;"),
    "blocked": ("#9a6700", "&#8230;"),
    "not-attempted": ("#6e7781", "&#9675;"),
    "undecided": ("#0969da", "?"),
}
_CODE = re.compile(r"`([^`]+)`")


def checks_html(
    checks: Sequence[CheckResult],
    remarks: Sequence[str] = (),
    *,
    summary: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> str:
    """The checks, then a summary in bold, warnings in amber boxes, and remarks."""
    parts = []
    for check in without_repeats(checks):
        colour, sign = _LOOKS[check.status]
        parts.append(
            f'<div style="border-left:4px solid {colour};padding:2px 10px;margin:6px 0">'
            f'<span style="color:{colour}" title="{check.status}">{sign}</span> <b>{escape(check.id)}</b> '
            f'{points_text(check)} <span style="opacity:.7">{escape(check.title)}</span>'
            f"{message_html(check.diagnosis)}{_suspects(check.suspects)}{_evidence(check)}</div>"
        )
    parts += [f'<div style="font-weight:bold;margin:10px 0">{message_html(line)}</div>' for line in summary]
    amber = "border-left:4px solid #bf8700;background:rgba(212,167,44,.18);padding:2px 10px;margin:6px 0"
    parts += [f'<div style="{amber}">{message_html(f"Warning: {warning}")}</div>' for warning in warnings]
    # These classes keep MathJax from reading a student's dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{"".join([*parts, *map(message_html, remarks)])}</div>'
    )


def message_html(text: str) -> str:
    """A message of the grader's, in which backquotes mark code."""
    if not text:
        return ""
    marked = _CODE.sub(r"<code>\1</code>", escape(text))
    return f'<div style="margin:4px 0;max-width:52em">{marked}</div>'


def _suspects(suspects: Sequence[Suspect]) -> str:
    """The suspected lines as HTML, numbered and highlighted."""
    if not suspects:
        return ""
    style = "margin:2px 0;padding:4px 8px;border:0;white-space:pre-wrap;overflow-wrap:anywhere;font-size:90%"
    style += ";color:inherit;background:rgba(128,128,128,.1)"
    mark = "padding:2px 4px;color:inherit;background:rgba(212,167,44,.35)"
    width = max(len(str(suspect.line)) for suspect in suspects)
    lines = "".join(
        f'<pre style="{style}"><span style="opacity:.7">{suspect.line:>{width}}</span>  '
        f'<mark style="{mark}">{escape(quoted_line(suspect))}</mark></pre>'
        for suspect in suspects
    )
    return f'<div style="margin:6px 0;max-width:52em">{escape(look_at(suspects))}:{lines}</div>'


def _evidence(check: CheckResult) -> str:
    if not check.evidence:
        return ""
    style = "margin:0;padding:8px;background:rgba(128,128,128,.1);white-space:pre-wrap;font-size:90%"
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:8px 24px;align-items:flex-start;margin:6px 0">'
        f'<pre style="{style}">{escape(check.evidence)}</pre>'
        f"{_picture(check.picture) if check.picture else ''}</div>"
    )


def _picture(picture: Picture) -> str:
    caption = f"{picture.caption}. " if picture.caption else ""
    return (
        f'<div style="max-width:30em"><div>{escape(caption)}Differences are framed.</div>'
        f'<div style="display:flex;flex-wrap:wrap;gap:0 20px">{_grid("Yours", picture.returned, picture)}'
        f"{_grid('Expected', picture.expected, picture)}</div></div>"
    )


def _grid(title: str, grid: Grid, picture: Picture) -> str:
    """A grid as a table, tinted by its values and framed where it differs from the expected one."""
    rows = []
    for row, right, label in zip(grid, picture.expected, picture.labels, strict=True):
        cells = []
        for column, (weight, wanted) in enumerate(zip(row, right, strict=True)):
            tint = "230,120,20" if weight > 0 else "40,120,220"
            style = f"background:rgba({tint},{min(abs(weight), 3) * 0.2:.2f})"
            style += ";text-align:center;padding:5px;min-width:2.4em"
            style += ";border:2px solid #cf222e" if abs(weight - wanted) > 2e-3 else ";border:1px solid #aaa"
            text = f"<u><b>{weight:.3g}</b></u>" if column == label else f"{weight:.3g}"
            cells.append(f'<td style="{style}">{text}</td>')
        rows.append(f'<tr style="background:none">{"".join(cells)}</tr>')
    table = f'<table style="border-collapse:collapse;table-layout:auto;margin:0">{"".join(rows)}</table>'
    return f'<div style="margin-top:6px"><b>{title}</b>{table}</div>'
