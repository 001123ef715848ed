"""The templates of HTML pages. They escape every value that is not marked as `Markup`."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import jinja2

from autograder.results import rounded


@cache
def templates(*more: Path) -> jinja2.Environment:
    """The Jinja environment with this folder's templates, and those in the folders `more`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*more, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters["number"] = lambda value: f"{float(rounded(value)):g}"
    return environment
