from xml.etree import ElementTree

from shipped import HOSTILE

from autograder.outputs.junit import to_junit
from autograder.results import CheckResult, Result

# What Jenkins's junit-10.xsd allows of the elements that we write: children, required and other attributes.
COUNTS = {"tests", "failures", "errors"}
JENKINS = {
    "testsuites": ({"testsuite"}, set(), {"name", *COUNTS}),
    "testsuite": ({"properties", "testcase", "system-out"}, {"name", *COUNTS}, set()),
    "properties": ({"property"}, set(), set()),
    "property": (set(), {"name", "value"}, set()),
    "testcase": ({"failure", "error", "system-out"}, {"name"}, {"classname"}),
    "failure": (set(), set(), {"type", "message"}),
    "error": (set(), set(), {"type", "message"}),
    "system-out": (set(), set(), set()),
}


def parse(*results):
    """The report, which must be one that Jenkins accepts."""
    root = ElementTree.fromstring(to_junit(results).encode())
    for element in root.iter():
        children, required, optional = JENKINS[element.tag]
        assert {child.tag for child in element} <= children
        assert required <= set(element.attrib) <= required | optional
        assert element.tag in ("failure", "error", "system-out") or not (element.text or "").strip()
    return root


def test_each_checks_points_and_mistakes_are_properties_of_the_suite():
    checks = (
        CheckResult("naive.loss", "", "f", "passed", 1.5, 1.5),
        CheckResult("predict", "", "f", "failed", 0, 1, ("wrong-axis", "exception"), "Why."),
    )
    properties = parse(Result("ada", "graded", 2.5, checks)).findall("testsuite/properties/property")
    assert {entry.get("name"): entry.get("value") for entry in properties} == {
        "status": "graded",
        "score": "1.5",
        "max_score": "2.5",
        "naive.loss.score": "1.5",
        "naive.loss.max_score": "1.5",
        "predict.score": "0",
        "predict.max_score": "1",
        "predict.mistakes": "wrong-axis exception",
    }


def test_all_but_a_pass_is_a_failure_and_no_score_is_an_error():
    statuses = "passed", "failed", "not-attempted", "blocked"
    checks = tuple(
        CheckResult(s, "", "f", s, 1.5 * (s == "passed"), 1.5, (), "Why.\n\nx = 1") for s in statuses
    )
    root = parse(Result("ada", "graded", 6, checks), Result("bo", "unreadable", 6, error="it is empty"))
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["5", "3", "1"]
    assert [(f.get("type"), f.get("message"), f.text) for f in root.iter("failure")] == [
        (status, "Why.", "Why.\n\nx = 1") for status in statuses[1:]
    ]
    assert root.find(".//error").attrib == {"type": "unreadable", "message": "it is empty"}
    scores = root.findall("testsuite/properties/property[@name='score']")
    assert [score.get("value") for score in scores] == ["1.5"]


def test_no_two_tests_have_the_same_name():
    result = Result("ada", "grader-error", 1)
    assert [case.get("classname") for case in parse(result, result).iter("testcase")] == ["ada", "ada (2)"]


def test_a_students_text_stays_text():
    text = HOSTILE + "\udc80\uffff"
    check = CheckResult("id", "", "f", "failed", 0, 1, (), text)
    root = parse(Result(text, "graded", 1, (check,), (text,)), Result(text, "unreadable", 1, error=text))
    assert root.find(".//script") is None
    assert r"\x00\x1b[2J\x07\r]]></failure>" in root.findtext(".//failure")
