"""A result as Gradescope's results.json."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from autograder.outputs.reveal import revealed
from autograder.outputs.text import explain, printable
from autograder.results import Result, total

# Gradescope renders an output as HTML unless it is told otherwise.
_TEXT = {"output_format": "text", "visibility": "visible"}


def to_gradescope(result: Result, reveal: str = "example", private: Collection[str] = ()) -> dict[str, Any]:
    """The result, cut to what `reveal` allows. The `private` checks show once grades are published.

    The format has no way to say "no score", so a 0 that is not a grade says so in words.
    """
    result = replace(result, checks=tuple(revealed(result.checks, reveal)))
    public = [check for check in result.checks if check.id not in private]
    score, shown = total(check.score for check in public), total(check.max_score for check in public)
    hidden = f" Private checks hold {total([result.max_score, -shown]):g} more." if private else ""
    heading = {
        "graded": f"{score:g} of {shown if private else result.max_score:g} automatic points.{hidden}",
        "unreadable": f"Your submission could not be read: {result.error}. Put that right and submit again.",
        "grader-error": f"The grader failed: {result.error}. This 0 is not your grade: tell your instructor.",
    }[result.status]
    tests = [
        {
            "number": str(number),
            "name": f"{check.id}: {check.title}",
            "name_format": "text",
            "score": check.score,
            "max_score": check.max_score,
            "status": "passed" if check.status == "passed" else "failed",
            "output": printable(explain(check)),
            **_TEXT,
            "visibility": "after_published" if check.id in private else "visible",
        }
        for number, check in enumerate(result.checks, 1)
    ]
    return {
        "score": result.score or 0,
        "output": printable("\n".join([heading, *result.notes])),
        **_TEXT,
        "stdout_visibility": "hidden",
        "tests": tests,
        "extra_data": {
            "status": result.status,
            "confinement": result.confinement,
            "mistakes": result.mistakes,
        },
    }
