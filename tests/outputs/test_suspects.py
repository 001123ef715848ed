import json

from autograder.results import CheckResult, Result, Suspect, to_json

SUSPECT = Suspect("cell 14", 7, "        loss = margin")


def failing(*suspects, id="f.loss"):
    message = "Your loss is wrong.\n\nW = [[1.]]"
    return CheckResult(id, "The loss", "f", "failed", 0, 2, message=message, suspects=suspects)


def graded(*checks, path="ada/svm.ipynb"):
    return Result(path, "graded", 2 * len(checks), checks)


def test_json_has_the_place_and_the_line_and_reads_back_whole():
    result = graded(failing(SUSPECT))
    (record,) = json.loads("".join(to_json([result])))["submissions"]
    assert record["checks"][0]["suspects"] == [{"place": "cell 14", "line": 7}]
    assert Result.from_dict(record) == result


def test_a_record_from_before_suspects_opens():
    record = graded(failing()).to_dict()
    del record["checks"][0]["suspects"], record["checks"][0]["suspect_sources"]
    assert Result.from_dict(record) == graded(failing())
