"""Results as JUnit XML: a suite for each submission and a test case for each check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from autograder.outputs.text import explain, printable
from autograder.results import CheckResult, Result


def to_junit(results: Sequence[Result]) -> str:
    """The XML document of these results."""
    root = Element("testsuites", name="autograder")
    seen: Counter[str] = Counter()
    for result in results:
        # GitLab drops a test whose name it has already seen.
        name = printable(result.path)
        seen[name] += 1
        root.append(_suite(result, name if seen[name] == 1 else f"{name} ({seen[name]})"))
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _suite(result: Result, name: str) -> Element:
    """One submission's suite. If it was not graded, that is a test case with an error."""
    suite = Element("testsuite", name=name)
    suite.append(_properties(result))
    suite.extend([_case(check, name) for check in result.checks])
    if result.status != "graded":
        case = SubElement(suite, "testcase", classname=name, name="submission")
        SubElement(case, "error", type=result.status, message=printable(result.error))
    if result.notes:
        SubElement(suite, "system-out").text = printable("\n".join(result.notes))
    _count(suite)
    return suite


def _case(check: CheckResult, suite: str) -> Element:
    case = Element("testcase", classname=suite, name=check.id)
    # Even a stub is a failure: CI counts a skipped test as a success.
    if check.status != "passed":
        failure = SubElement(case, "failure", type=check.status, message=printable(check.diagnosis))
        failure.text = printable(explain(check))
    return case


def _properties(result: Result) -> Element:
    """The points, for which the format has no field. Jenkins's schema allows properties only in a suite."""
    values: dict[str, float | str | None] = {
        "status": result.status,
        "score": result.score,
        "max_score": result.max_score,
    }
    for check in result.checks:
        values[f"{check.id}.score"] = check.score
        values[f"{check.id}.max_score"] = check.max_score
        values[f"{check.id}.mistakes"] = " ".join(check.mistakes) or None
    properties = Element("properties")
    for name, value in values.items():
        if value is not None:
            text = value if isinstance(value, str) else f"{value:g}"
            SubElement(properties, "property", name=name, value=text)
    return properties


def _count(element: Element) -> None:
    """Set an element's totals of tests, failures and errors."""
    for name, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
        element.set(name, str(len(element.findall(f".//{tag}"))))
