"""A result as Gradescope's results.json."""

from __future__ import annotations

from typing import Any

from autograder.outputs.text import explain, printable
from autograder.results import Result

# Gradescope renders an output as HTML unless it is told otherwise.
_TEXT = {"output_format": "text", "visibility": "visible"}


def to_gradescope(result: Result) -> dict[str, Any]:
    """The format has no way to say "no score", so a 0 that is not a grade says so in words."""
    heading = {
        "graded": f"{result.score or 0:g} of {result.max_score:g} automatic points.",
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
